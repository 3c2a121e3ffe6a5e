//! One hook in a replay: what it is sent, and what its answers add up to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use serde_json::Value;
use sha1::{Digest, Sha1};

use crate::agents::past::{Past, PastRun};
use crate::agents::{Event, Handler};
use crate::config::fixture::{CaseKeys, Says};
use crate::confine::process::{End, Finished};
use crate::git;
use crate::report::secrets::Secrets;
use crate::report::{Effect, Finding};
use crate::run::{Ending, Events, RunResult};
use crate::scan::Hook;
use crate::suite::{HookInstrument, Suite, Target, Variation};
use crate::util::stats::Durations;
use crate::util::{files, text};
use crate::world::{self, template};

/// No replayed run lasts longer, whatever the hook's own limit.
pub(super) const LONGEST: Duration = Duration::from_secs(30);
const EXCERPT: usize = 100;

/// What became of one event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum EventResult {
    Fired,
    Quiet,
    Error,
    Timeout,
    /// Its world may be the cause of what happened, or it was not run.
    Unjudged,
    /// The client would have refused the call before any hook heard of it.
    NotSent,
}

/// One run, kept to be shown.
pub(super) struct SampleRun {
    pub past: Past,
    pub run_result: Result<RunResult, Box<Finding>>,
}

pub(crate) struct Replayed<'a> {
    suite: &'a Suite,
    pub target: &'a Target,
    pub hook: &'a HookInstrument,
    /// What its must-fire controls show that firing is.
    effects: BTreeSet<Effect>,
    /// For a logger: the file that it is to add to.
    log: Option<String>,
    pub reads_the_transcript: bool,
    pub reads_the_branch: bool,
    pub routed: usize,
    /// By a hash of their ids, so that it is the same sample on every run.
    pub sample: BTreeMap<u128, Past>,
    pub(super) results: BTreeMap<EventResult, usize>,
    pub(super) samples: BTreeMap<EventResult, Vec<SampleRun>>,
    pub durations: Durations,
    /// The events that got only the end of their transcript.
    pub cut: usize,
    /// Each labelled event's id, whether it should fire, and its result.
    pub(super) labelled: Vec<(String, bool, EventResult)>,
    pub recorded: BTreeMap<Effect, usize>,
    pub recorded_durations: Durations,
}

impl<'a> Replayed<'a> {
    pub(crate) fn new(suite: &'a Suite, target: &'a Target) -> Option<Self> {
        let hook = target.hook()?;
        let log = target.cases().find_map(|case| match &case.keys.says {
            Some(Says::Files(files)) if case.keys.effect == Some(Effect::Record) => files.keys().next().cloned(),
            _ => None,
        });
        let code = Hook::new(&hook.source, &suite.context.project, hook.chosen.clone());
        let has = |key: fn(&CaseKeys) -> bool| target.cases().any(|case| key(&case.keys));
        let may_read = |signs: &[&str]| code.has_unread_code || code.mentions(signs);
        let (routed, sample, results, samples, durations, cut, labelled, recorded, recorded_durations) =
            Default::default();
        Some(Self {
            suite,
            target,
            hook,
            effects: if target.has_controls() {
                target.firing_effects()
            } else {
                [Effect::Advise, Effect::Rewrite].into()
            },
            log,
            reads_the_transcript: may_read(&["transcript"]) || has(|keys| keys.transcript.is_some()),
            reads_the_branch: may_read(&["branch", "HEAD", "status"]) || has(|keys| keys.branch.is_some()),
            routed,
            sample,
            results,
            samples,
            durations,
            cut,
            labelled,
            recorded,
            recorded_durations,
        })
    }

    /// A first, cheap sieve.
    pub(crate) fn may_get(&self, event: &str, tool: Option<&str>) -> bool {
        let lets_in = |handler: &Handler, tool: &str| {
            handler.agent.tools().named(tool).is_some_and(|tool| tool.also_sent_as.is_some())
                || handler.tool_matcher().is_none_or(|matcher| matcher.matches(tool))
        };
        // Under the event's other spelling the tool has another name.
        let is_for_it = |handler: &Handler| match handler.event == event {
            true => tool.is_none_or(|tool| lets_in(handler, tool)),
            false => handler.event_kind().is_some_and(|kind| kind.is_called(event)),
        };
        self.hook.handlers().any(is_for_it)
    }

    pub(crate) fn gets(&self, event: &Event) -> bool {
        self.hook.handlers().any(|handler| handler.is_for(event.kind()))
            && !self.hook.reached_by([event], &self.suite.context.project).is_empty()
    }

    pub(super) fn keep_in_sample(&mut self, past: &Past, size: usize) {
        self.sample.insert(digest(&[past.id.as_bytes(), &self.routed.to_le_bytes()]), past.clone());
        if self.sample.len() > size {
            self.sample.pop_last();
        }
    }

    /// It is the same for two events only if the hook cannot tell them apart.
    pub(super) fn identity(&self, past: &Past) -> u128 {
        let branch = past.branch.as_deref().filter(|_| self.reads_the_branch).unwrap_or_default();
        let moment = if self.reads_the_transcript { format!("{} {}", past.id, self.routed) } else { String::new() };
        let event = past.event.to_json();
        digest(&[self.target.name.as_bytes(), branch.as_bytes(), moment.as_bytes(), event.as_bytes()])
    }

    /// `before` goes through the hooks first, in the same world.
    pub(super) fn send(&self, past: &Past, before: Vec<Event>) -> Result<RunResult, Box<Finding>> {
        let keys = CaseKeys {
            branch: past.branch.clone().filter(|_| self.reads_the_branch),
            // Any new text counts.
            says: self.log.clone().map(|log| Says::Files([(log, String::new())].into())),
            ..CaseKeys::default()
        };
        let recorded = self.reads_the_transcript.then(|| past.earlier.text());
        self.target.send(
            &self.suite.context,
            self.hook,
            keys,
            Events { before, recorded, ..Events::only(past.event.clone()) },
            Variation { patience: Some(LONGEST), ..Variation::default() },
        )
    }

    pub(super) fn classify(&self, run_result: &Result<RunResult, Box<Finding>>) -> EventResult {
        let Ok(result) = run_result else { return EventResult::Unjudged };
        let fires = |effect: &Effect| self.effects.contains(effect) || matches!(effect, Effect::Block | Effect::Ask);
        // The file may have been there at the time.
        let missed_a_file = |run: &Finished| run.end != End::Exit(127) && world::tells_of_a_missing_file(&run.stderr);
        match &result.ending {
            Ending::NotReached(_) => EventResult::NotSent,
            Ending::Inconclusive(_) => EventResult::Unjudged,
            Ending::Crashed(crash) if crash.timed_out => EventResult::Timeout,
            Ending::Crashed(_) if result.finished.as_ref().is_some_and(missed_a_file) => EventResult::Unjudged,
            Ending::Crashed(_) => EventResult::Error,
            Ending::Decided if result.outcome.effects.iter().any(fires) => EventResult::Fired,
            Ending::Decided => EventResult::Quiet,
        }
    }

    pub(super) fn count(&self, result: EventResult) -> usize {
        self.results.get(&result).copied().unwrap_or(0)
    }

    pub(super) fn note(&mut self, run: &PastRun) {
        if self.hook.handlers().any(|handler| handler.event == run.event) && self.hook.is_command(&run.command) {
            *self.recorded.entry(run.ended).or_default() += 1;
            if let Some(milliseconds) = run.milliseconds {
                self.recorded_durations.add(milliseconds);
            }
        }
    }
}

fn digest(parts: &[&[u8]]) -> u128 {
    let digest = parts.iter().fold(Sha1::new(), |hash, part| hash.chain_update(part).chain_update([0])).finalize();
    digest.iter().take(16).fold(0, |number, byte| number << 8 | u128::from(*byte))
}

/// Moves an event from the folder where it happened into whichever world it is sent in.
pub(crate) fn portable(past: Past, project: &Path) -> Past {
    let is_elsewhere = |root: &String| {
        !Path::new(root).starts_with(project)
            || past.event.agent.folders().worktrees.is_some_and(|own| root.contains(own))
    };
    let root = past.root.clone().filter(is_elsewhere).unwrap_or_else(|| files::slashed(project));
    let event = past.event.map_text(&template::escape).moved_from(&root).without_session();
    // A folder outside the project may be gone, or out of a world's reach.
    let is_outside = event.text("cwd").is_some_and(|cwd| !cwd.starts_with("${project}"));
    let branch = past.branch.filter(|branch| git::is_branch_name(branch));
    Past { event: if is_outside { event.without("cwd") } else { event }, branch, ..past }
}

/// One short line. It is masked before it is cut, since half a credential would not be recognised.
pub(super) fn excerpt(event: &Event, secrets: &Secrets) -> String {
    let event = event.without_response().map_values(&|value| secrets.mask_data(value));
    let gist = match event.tool_name() {
        Some(tool) if event.gist() == tool => format!("{tool} {}", event.tool_input().unwrap_or(&Value::Null)),
        Some(tool) => format!("{tool} {}", event.gist()),
        None => event.gist().into(),
    };
    text::shorten(&gist.split_whitespace().collect::<Vec<_>>().join(" "), EXCERPT)
}
