//! Any program as an instrument: a CI gate, a git hook, a monitor.

use std::path::{Path, PathBuf};
use std::time::Duration;

use regex::{Regex, RegexBuilder};

use super::observation::{Observation, Obstacle, Outing};
use crate::confine::process::{End, Finished};
use crate::error::Malformed;
use crate::fixture::{Case, ExitCodes, Expectation, InstrumentFile};
use crate::job::Work;
use crate::report::{Effect, Summary, Verdict};
use crate::shell;
use crate::world::Wishes;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) struct Command {
    pub text: String,
    fires: Option<Regex>,
    examined: Option<Regex>,
    codes: ExitCodes,
    pub timeout: Duration,
    pub place: (PathBuf, usize),
}

/// What one run means.
pub(crate) struct Meaning {
    /// `Block` stands for firing.
    pub effect: Effect,
    /// Why it is neither a plain firing nor plain quiet.
    pub why: Option<String>,
    pub printed: String,
}

impl Command {
    pub(super) fn new(text: &str, file: &InstrumentFile) -> Result<Self, Malformed> {
        let pattern = |key: &str, pattern: &String| {
            let built = RegexBuilder::new(pattern).multi_line(true).crlf(true).build();
            match built
                .map_err(|error| file.yaml.mistake(key, format!("`{key}` is not a regular expression: {error}")))?
            {
                regex if regex.is_match("") => {
                    Err(file.yaml.mistake(key, format!("`{key}` matches even when nothing is printed")))
                }
                regex if key == "examined" && regex.captures_len() < 2 => Err(file
                    .yaml
                    .mistake(key, r"`examined` needs a group around the count, as in 'scanned (\d+) files'")),
                regex => Ok(regex),
            }
        };
        let keys = &file.keys;
        Ok(Self {
            text: text.into(),
            fires: keys.fires.as_ref().map(|text| pattern("fires", text)).transpose()?,
            examined: keys.examined.as_ref().map(|text| pattern("examined", text)).transpose()?,
            codes: keys.exit_codes.clone().unwrap_or_default(),
            timeout: keys.timeout.map_or(DEFAULT_TIMEOUT, |limit| limit.0.unsigned_abs()),
            place: (file.yaml.path.clone(), file.yaml.line_of("command", 0).unwrap_or(1)),
        })
    }

    pub(super) fn paths(&self, project: &Path, home: &Path) -> Vec<PathBuf> {
        shell::commands(&self.text)
            .concat()
            .iter()
            .filter_map(|word| shell::path_in(word, &[("HOME", home)], project, home))
            .collect()
    }

    pub(crate) fn firing_codes(&self) -> &[i32] {
        &self.codes.fires
    }

    pub(super) fn needs_says(&self) -> bool {
        self.fires.is_none()
    }

    pub(super) fn check(&self, case: &Case) -> Result<(), Malformed> {
        if case.expectation == Expectation::MustFire && self.needs_says() && case.keys.says.is_none() {
            let cause =
                "a crash exits 1 too, so firing needs a `fires` pattern in instrument.yaml or a `says` in the case";
            return Err(case.mistake("command", cause));
        }
        Ok(())
    }

    pub(super) fn observe(&self, outing: &Outing, wishes: &Wishes) -> Result<Observation, Obstacle> {
        let stdin = outing.case.keys.stdin.as_deref().unwrap_or_default();
        let work = |template: &crate::world::template::Template| Work::Command {
            command: template.fill(outing.tweak.command(&self.text)),
            stdin: template.fill(stdin),
            timeout: outing.tweak.time_limit.map_or(self.timeout, |limit| limit.min(self.timeout)),
        };
        let (mut done, mut seen) = outing.run(wishes, work)?;
        let (_, run) = done.dispatch.runs.remove(0);
        let says =
            |printed: &str| done.recorded || seen.wanted_text.as_ref().is_some_and(|text| printed.contains(text));
        let Meaning { effect, why, printed } = self.meaning(&run, says);
        match effect {
            Effect::Block => drop(seen.effects.insert(outing.case.keys.effect.unwrap_or(effect))),
            Effect::Error | Effect::Timeout => seen.crash.clone_from(&why),
            _ => seen.unheeded = why,
        }
        seen.effects.extend(Some(effect).filter(|effect| !matches!(effect, Effect::Block | Effect::Quiet)));
        let verdict = match effect {
            Effect::Block => Verdict::Broken,
            Effect::Quiet => Verdict::Clean,
            _ => Verdict::CannotTell,
        };
        Ok(Observation {
            told: printed,
            summary: Some(Summary::only(verdict)),
            run: Some(run),
            place: Some(self.place.clone()),
            ..seen
        })
    }

    /// `says` tells a firing from a crash where there is no `fires` pattern.
    pub(crate) fn meaning(&self, run: &Finished, says: impl Fn(&str) -> bool) -> Meaning {
        let printed = without_quoted_source(&format!("{}\n{}", run.stdout, run.stderr));
        let is = |codes: &[i32]| matches!(run.end, End::Exit(code) if codes.contains(&code));
        let announced = self.announces(&printed, says);
        let (effect, why) = if is(&self.codes.fires) && announced {
            (Effect::Block, None)
        } else if is(&self.codes.quiet) {
            match (&self.examined, self.count(&printed)) {
                (Some(_), None) => (Effect::CannotTell, Some("it did not print its `examined` receipt".into())),
                (Some(_), Some(0)) => (Effect::CannotTell, Some("it examined nothing".into())),
                _ => (Effect::Quiet, announced.then(|| format!("it announced a finding, but ended with {}", run.end))),
            }
        } else if is(&self.codes.fires) {
            (Effect::Error, Some(format!("{} without the text that a firing prints", run.end)))
        } else if is(&self.codes.cannot_tell) {
            (Effect::CannotTell, Some(format!("{} means that it cannot tell", run.end)))
        } else {
            (
                if matches!(run.end, End::Timeout(_)) { Effect::Timeout } else { Effect::Error },
                Some(run.end.to_string()),
            )
        };
        Meaning { effect, why, printed }
    }

    pub(crate) fn announces(&self, printed: &str, says: impl Fn(&str) -> bool) -> bool {
        self.fires.as_ref().map_or_else(|| says(printed), |pattern| pattern.is_match(printed))
    }

    /// The number in its last receipt.
    pub(crate) fn count(&self, printed: &str) -> Option<usize> {
        self.examined.as_ref()?.captures_iter(printed).last()?.get(1)?.as_str().replace([',', '_'], "").parse().ok()
    }
}

/// Python and Node quote the line that crashed, which may be the very line that prints the finding.
fn without_quoted_source(printed: &str) -> String {
    let lines: Vec<_> = printed.lines().collect();
    let is_quoted = |at: usize| {
        let follows_a_frame = at > 0 && lines[at - 1].starts_with("  File \"") && lines[at].starts_with("    ");
        follows_a_frame
            || printed.contains("\nNode.js v")
                && lines.get(at + 1).is_some_and(|next| next.trim_start().starts_with('^'))
    };
    (0..lines.len()).filter(|at| !is_quoted(*at)).map(|at| lines[at]).collect::<Vec<_>>().join("\n")
}
