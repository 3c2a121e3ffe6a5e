//! `replay`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Args;
use jiff::Timestamp;

use super::CaseKind;
use crate::agents;
use crate::commands::replay::{self, LabelSheet, Labels, Replay};
use crate::report::Report;
use crate::suite::{Suite, Target};
use crate::util::age::Age;
use crate::util::error::Error;
use crate::util::time;

#[derive(Args)]
#[command(after_help = "Examples:
  mustfire replay --since 30d
  mustfire replay publish-gate --sample 100 --write-labels labels.yaml
  mustfire replay publish-gate --labels labels.yaml
  mustfire replay publish-gate --save 5b1e0c7a:41 --as must-stay-quiet")]
pub(super) struct Arguments {
    /// A hook's instrument or script, or part of its name
    filter: Option<String>,
    /// A transcript, or a folder of them; may be repeated [default: this project's]
    #[arg(long, value_name = "PATH")]
    transcripts: Vec<PathBuf>,
    /// Only events since this date or time, or within this length of time, such as 30d
    #[arg(long, value_name = "WHEN", value_parser = since)]
    since: Option<Timestamp>,
    /// Replay only N events for each hook, chosen at random and the same on every run
    #[arg(long, value_name = "N")]
    sample: Option<NonZeroUsize>,
    /// Give precision and recall against the labels in FILE
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// List the replayed events in a new FILE, to be labelled
    #[arg(long, value_name = "FILE")]
    write_labels: Option<PathBuf>,
    /// Replay only the event with this id, and save it as a control; may be repeated
    #[arg(long, value_name = "ID", conflicts_with_all = ["sample", "labels", "write_labels"])]
    save: Vec<String>,
    /// Save it as this kind of control [default: as what the hook does now]
    #[arg(long = "as", value_name = "KIND", requires = "save")]
    kind: Option<CaseKind>,
}

fn since(text: &str) -> Result<Timestamp, String> {
    let ago = text.parse::<Age>().ok().map(|age| Age(age.0.abs()).before(Timestamp::now()));
    let is_a_date = !text.contains('/');
    ago.or_else(|| time::parse(text).filter(|_| is_a_date))
        .ok_or_else(|| "write a date such as 2027-01-31, a time, or a length of time such as 30d".into())
}

impl Arguments {
    pub(super) fn run(&self, suite: &Suite, folder: &Path) -> Result<Report, Error> {
        let (context, project) = (&suite.context, &suite.context.project);
        let named = self.transcripts.iter().map(|path| super::existing(folder, path)).collect::<Result<Vec<_>, _>>()?;
        let names: Vec<_> = suite
            .targets
            .iter()
            .map(|target| target.name.clone())
            .chain(suite.faults.iter().filter_map(|fault| fault.card.clone()))
            .collect();
        let labels_path = self.labels.as_ref().map(|path| super::existing(folder, path)).transpose()?;
        let labels = labels_path.as_ref().map(|path| Labels::load(path, &names)).transpose()?;
        if let Some(path) = self.write_labels.as_ref().filter(|path| folder.join(path).exists()) {
            return Err(Error::Usage(format!("{} exists, and may hold labels; name a new file", path.display())));
        }
        let (proven, bare, mut report) = suite.prove_hooks_first(self.filter.as_deref().unwrap_or_default())?;
        let targets: Vec<_> = proven.into_iter().chain(&bare).collect();

        let mut flags: Vec<_> = named.iter().map(|path| format!("--transcripts={}", path.display())).collect();
        flags.extend(self.since.map(|since| format!("--since={since}")));
        let sample = self.sample.map_or(String::new(), |size| format!("--sample={size}"));
        let again = |hook: &str, more: &[&str]| {
            let more = if more.is_empty() { &[sample.as_str()][..] } else { more };
            context.command_for(
                "replay",
                hook,
                &[&flags.iter().map(String::as_str).collect::<Vec<_>>()[..], more].concat(),
            )
        };
        let mut replays = Vec::new();
        for agent in agents::ALL {
            let is_its = |target: &&Target| target.source().is_some_and(|source| source.stack.agent == agent);
            let own = Vec::from_iter(targets.iter().copied().filter(is_its));
            let Some((transcripts, places)) = replay::transcripts(agent, &named, project).filter(|_| !own.is_empty())
            else {
                report.notes.extend((!own.is_empty()).then(|| {
                    format!("left out: the hooks of {}, since the transcripts are another agent's", agent.name())
                }));
                continue;
            };
            let (sample, labels) = (self.sample.map(usize::from), labels.as_ref());
            replays
                .push((Replay { suite, transcripts, places, since: self.since, sample, labels, again: &again }, own));
        }
        if !replays.is_empty() && !self.save.is_empty() {
            for id in &self.save {
                // Only one agent has the transcript.
                let tries =
                    replays.iter().map(|(replay, own)| replay::save(replay, own, id, self.kind.map(Into::into)));
                report.notes.extend(tries.reduce(|first, next| first.or(next)).transpose()?.into_iter().flatten());
            }
            return Ok(report);
        }
        if !replays.is_empty() {
            let mut sheet = self.write_labels.as_ref().map(|path| LabelSheet::new(folder.join(path)));
            report.readings = replays.iter().flat_map(|(replay, own)| replay.readings(own, sheet.as_mut())).collect();
            sheet.as_ref().map(LabelSheet::write).transpose()?;
        } else if !targets.is_empty() {
            return Err(Error::Usage("the transcripts are of an agent that none of these hooks is for".into()));
        }
        Ok(report.judged_by_readings())
    }
}
