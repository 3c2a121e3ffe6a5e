//! Any program as an instrument: a CI gate, a scanner, a monitor.

mod live;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use regex::{Regex, RegexBuilder};

use super::{DEFAULT_TIMEOUT, Input, Inputs, Kind, Live};
use crate::config::fixture::{Case, ExitCodes, Expectation, InstrumentFile, Says};
use crate::config::project::Project;
use crate::confine::process::{End, Finished};
use crate::report::{Card, Effect, Summary, Verdict};
use crate::run::job::{Job, JobOutput, Work};
use crate::run::{self, Crash, Ending, Program, place_in};
use crate::script::{self, Language, Script};
use crate::suite::observation::{Attempt, Observation, Obstacle};
use crate::util::error::Malformed;
use crate::util::{files, shell};
use crate::world::Needs;
use crate::world::template::Template;

pub(crate) struct CommandInstrument {
    pub text: String,
    fires: Option<Regex>,
    examined: Option<Regex>,
    codes: ExitCodes,
    pub timeout: Duration,
    pub place: (PathBuf, usize),
}

/// What one run means.
struct Meaning {
    /// `Block` stands for firing.
    pub effect: Effect,
    /// Why it is neither a plain firing nor plain quiet.
    pub why: Option<String>,
    pub printed: String,
}

impl CommandInstrument {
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

    pub(in crate::suite) fn needs_says(&self) -> bool {
        self.fires.is_none()
    }

    /// `says` tells a firing from a crash where there is no `fires` pattern.
    fn meaning(&self, run: &Finished, says: impl Fn(&str) -> bool) -> Meaning {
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

    fn announces(&self, printed: &str, says: impl Fn(&str) -> bool) -> bool {
        self.fires.as_ref().map_or_else(|| says(printed), |pattern| pattern.is_match(printed))
    }

    /// The number in its last receipt.
    fn count(&self, printed: &str) -> Option<usize> {
        self.examined.as_ref()?.captures_iter(printed).last()?.get(1)?.as_str().replace([',', '_'], "").parse().ok()
    }
}

impl Kind for CommandInstrument {
    fn inputs(self: Arc<Self>, case: &Case) -> Result<Inputs, Malformed> {
        let inputs = super::whole_case(self.clone(), case)?;
        if case.expectation == Expectation::MustFire && self.needs_says() && case.keys.says.is_none() {
            let cause =
                "a crash exits 1 too, so firing needs a `fires` pattern in instrument.yaml or a `says` in the case";
            return Err(case.mistake("command", cause));
        }
        Ok(inputs)
    }

    fn own_scripts(&self, needs: &Needs) -> Vec<PathBuf> {
        let paths = self.paths(&needs.project, &needs.home);
        Vec::from_iter(paths.into_iter().find(|path| files::is_code(path) && path.is_file()))
    }

    fn code(&self, needs: &Needs, project: &Project) -> Option<(Vec<PathBuf>, Vec<Script>)> {
        let (root, home) = (needs.project.as_path(), project.home.as_path());
        let path_of = |word: &str| {
            let path =
                files::normalize(&shell::expand_root(word, &[("HOME", home)], home).unwrap_or_else(|| root.join(word)));
            (path.starts_with(root) || path.starts_with(home)).then_some(path)
        };
        let entries: Vec<_> =
            shell::commands(&self.text).iter().filter_map(|words| shell::started_file(words, path_of)).collect();
        let scripts = script::with_imports(&entries, &[root, home]);
        Some((entries, scripts))
    }

    fn is_a_program(&self) -> bool {
        true
    }

    fn inline_code(&self) -> Vec<Script> {
        vec![Script::parse(&self.place.0, Language::Shell, self.text.clone(), Some(self.place.1))]
    }

    fn refusals(&self) -> &[i32] {
        &self.codes.fires
    }

    fn describe(&self, card: &mut Card, _: &Project) {
        card.notes.push("the command is run by itself, so its wiring into git or CI is not tested".into());
    }

    fn live(&self) -> Option<&dyn Live> {
        Some(self)
    }
}

impl Input for CommandInstrument {
    fn observe(&self, attempt: &Attempt) -> Result<Observation, Obstacle> {
        let (program, mut spec) = (InControl { command: self, attempt }, attempt.spec_with_code()?);
        if let Some(tracing) = &attempt.plan.variation.tracing {
            tracing.apply_to(&mut spec);
        }
        let (mut done, site, difference) = run::perform(attempt.context, attempt.needs, &spec, &program)
            .map_err(|failure| attempt.obstacle(failure))?;
        let mut seen = attempt.observation(&site, &done.missed, done.recording.as_ref())?;
        let (_, run) = done.dispatch.runs.remove(0);
        let says =
            |printed: &str| done.recorded || seen.wanted_text.as_ref().is_some_and(|text| printed.contains(text));
        let Meaning { effect, why, printed } = self.meaning(&run, says);
        let result = &mut seen.result;
        result.ending = match (difference, effect) {
            (Some(difference), _) => Ending::Inconclusive(difference.into()),
            (None, Effect::Error | Effect::Timeout) => Ending::Crashed(Crash {
                cause: why.clone().unwrap_or_default(),
                timed_out: effect == Effect::Timeout,
                place: place_in(&run.stderr, attempt.needs),
            }),
            (None, _) => Ending::Decided,
        };
        let (claimed, verdict) = match effect {
            Effect::Block => (Some(attempt.plan.effect()), Verdict::Broken),
            Effect::Quiet => (None, Verdict::Clean),
            other => (Some(other), Verdict::CannotTell),
        };
        result.outcome.effects.extend(claimed.into_iter().chain(done.recorded.then_some(Effect::Record)));
        (result.answer.ignored_output, result.finished, result.place) = (why, Some(run), Some(self.place.clone()));
        Ok(Observation { told: printed, summary: Some(Summary::only(verdict)), ..seen })
    }
}

/// A command as one control runs it.
struct InControl<'a> {
    command: &'a CommandInstrument,
    attempt: &'a Attempt<'a>,
}

impl Program for InControl<'_> {
    fn job(&self, template: &Template) -> Job {
        let (CommandInstrument { text, timeout, .. }, plan) = (self.command, self.attempt.plan);
        let work = Work::Command {
            command: template.fill(plan.variation.command(text)),
            stdin: template.fill(&self.input()),
            timeout: plan.variation.time_limit.map_or(*timeout, |limit| limit.min(*timeout)),
        };
        Job { work, watch: self.attempt.target.watch(plan).filled(template) }
    }

    fn code(&self) -> Vec<Script> {
        [self.attempt.target.code(&self.attempt.context.project).scripts, self.command.inline_code()].concat()
    }

    fn input(&self) -> String {
        self.attempt.plan.case.keys.stdin.clone().unwrap_or_default()
    }

    fn effects(&self, done: &JobOutput) -> BTreeSet<(usize, Effect)> {
        let says = |printed: &str| match &self.attempt.plan.case.keys.says {
            Some(Says::Text(text)) => printed.contains(text),
            _ => done.recorded,
        };
        done.dispatch.runs.iter().map(|(place, run)| (*place, self.command.meaning(run, says).effect)).collect()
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
