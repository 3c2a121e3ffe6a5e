//! A made-up event for a hook, and what it showed.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use super::setup::Setup;
use super::stand_in::program_in;
use super::{inputs, work};
use crate::agents::{Event, Moment};
use crate::confine::process::{End, Finished};
use crate::report::{Effect, Finding};
use crate::run::RunResult;
use crate::script::ExitStatement;
use crate::trace::{Role, Trace};
use crate::util::site::Site;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Ordinary,
    /// It may be one: the search made it, to lead the hook to an answer.
    Violation,
    /// A violation that was caught, in another form.
    Variant(Variant),
    /// A violation that was caught, with this program absent.
    Without(String),
    /// With something that real use never provides.
    WhatIf(Unreal),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Unreal {
    Field(String),
    Variable(String),
    Branch(String),
    /// The client makes every path absolute.
    RelativePath,
    /// The client's stdin is a socket, which cannot be opened by a name.
    PipeAsStdin,
    /// Some clients end the event without one.
    FinalNewline,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variant {
    Chained,
    Quoted,
    MultiLine,
    /// With `-C DIR` after `git`.
    GitFolder,
    FlagsReordered,
    ThroughALink,
    InAWorktree,
    Large,
    SiblingTool,
    OtherFolder,
    SecondStop,
    /// It only mentions the violation, and should pass.
    Prose,
}

/// A draft of a control.
#[derive(Clone, Debug)]
pub(crate) struct Probe {
    /// The registration that gets it, as an index into the source's handlers.
    pub handler: usize,
    pub event: Event,
    pub setup: Setup,
    pub purpose: Purpose,
    /// The pattern that it was derived from.
    pub origin: Option<(PathBuf, usize)>,
    /// It is a small change to one on which the hook fired.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub is_near_a_firing: bool,
}

#[derive(Clone)]
pub(crate) struct Probed {
    pub probe: Probe,
    pub run: Finished,
    pub result: RunResult,
    pub(super) site: Arc<Site>,
    /// The command lines with which it started stand-ins.
    pub calls: Vec<String>,
    /// The files that it evidently meant to write.
    pub writes: Vec<work::Write>,
    /// Where it ended with exit 1 on purpose: the file and the statement.
    pub(super) exit_1: Option<(PathBuf, ExitStatement)>,
    /// What a traced run that ended in the same way recorded, even if that is only the paths that it looked up.
    pub(super) recorded: Option<Arc<Trace>>,
    /// The same, if it has any steps.
    pub trace: Option<Arc<Trace>>,
}

/// Something that a run settled.
#[cfg(feature = "cli")]
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Decision {
    Test { point: usize, is_true: bool, detail: Option<String> },
    ByAFilter { event: String },
    Excused,
}

impl Purpose {
    pub(super) fn supplied(&self) -> Option<&Unreal> {
        if let Self::WhatIf(unreal) = self { Some(unreal) } else { None }
    }
}

impl Probe {
    pub(crate) fn new(handler: usize, event: Event, purpose: Purpose) -> Self {
        Self { handler, event, setup: Setup::default(), purpose, origin: None, is_near_a_firing: false }
    }

    /// The event, or with a setup the keys of a case.
    pub(crate) fn input(&self) -> Value {
        let setup = self.setup.keys();
        match setup.is_empty() {
            true => self.event.to_value(),
            false => Value::Object([("event".into(), self.event.to_value())].into_iter().chain(setup).collect()),
        }
    }

    /// Without what real use never provides.
    pub(crate) fn in_real_use(&self) -> Self {
        let mut probe = Self { event: self.event.with_known_fields(), purpose: Purpose::Violation, ..self.clone() };
        probe.event.is_verbatim = false;
        match self.purpose.supplied() {
            Some(Unreal::Variable(_)) => probe.setup.env.clear(),
            Some(Unreal::Branch(_)) => probe.setup.branch = None,
            _ => {}
        }
        probe
    }

    /// Such as "`git push`, with a failing stand-in for make".
    pub(crate) fn in_words(&self) -> String {
        let (kind, whole) = (self.event.kind(), self.event.gist());
        let says_nothing = !kind.is_about_a_tool() && (self.event.action().is_none() || inputs::is_ordinary(whole));
        let start: String = whole.replace('\n', "\\n").chars().take(80).collect();
        let gist = if says_nothing && kind.moment != Moment::Prompt { kind.name.into() } else { format!("`{start}`") };
        let setup = self.setup.in_words();
        if setup.is_empty() { gist } else { format!("{gist}, with {}", setup.join(" and ")) }
    }
}

impl Probed {
    pub(crate) fn effects(&self) -> &BTreeSet<Effect> {
        &self.result.outcome.effects
    }

    pub(crate) fn crashed(&self) -> bool {
        self.result.crash().is_some()
    }

    pub(super) fn timed_out(&self) -> bool {
        matches!(self.run.end, End::Timeout(_))
    }

    pub(super) fn is_conclusive(&self) -> bool {
        self.result.doubt().is_none()
    }

    pub(crate) fn refused(&self) -> bool {
        self.result.decided(&[Effect::Block, Effect::Ask])
    }

    /// An approval is not counted, since many gates give one for all that they let through.
    pub(crate) fn fired(&self) -> bool {
        self.refused() || self.result.decided(&[Effect::Advise, Effect::Rewrite])
    }

    /// Whether it gave a program the file or the command of its event.
    pub(super) fn hands_on_its_event(&self) -> bool {
        self.calls.iter().any(|call| call.contains(self.probe.event.gist()))
    }

    /// The first command line with which it started the stand-in for `program`, which is a name or a path.
    pub(super) fn call_of(&self, program: &str) -> Option<&String> {
        self.calls.iter().find(|call| Some(program_in(call)) == program.rsplit('/').next())
    }

    pub(super) fn acted(&self) -> bool {
        self.fired() || !self.calls.is_empty()
    }

    /// Each decision that it made, with the text that a pattern found and the side of a limit. Two runs with the same
    /// show the same.
    #[cfg(feature = "cli")]
    pub(crate) fn decisions(&self) -> Option<BTreeSet<Decision>> {
        let trace = self.trace.as_ref()?;
        let detail = |step: usize| {
            let (comparison, subject) = (trace.steps[step].comparison.as_ref()?, trace.steps[step].subject()?);
            if comparison.is_of_text() {
                return Some(subject[comparison.found_in(subject).filter(|_| trace.matched(step))?].to_owned());
            }
            let distance = subject.parse::<i64>().ok()?.checked_sub(comparison.patterns.first()?.parse().ok()?)?;
            Some(distance.clamp(-2, 2).to_string())
        };
        let decision = |step: usize| Decision::Test {
            point: trace.steps[step].point,
            is_true: trace.steps[step].is_true(),
            detail: detail(step),
        };
        let mut decisions: BTreeSet<_> =
            trace.own().filter(|step| trace.point(*step).test().is_some()).map(decision).collect();
        // What `jq` or `awk` decides shows only in the input that it was made for.
        let is_in_sight =
            |step: usize| Some(trace.place(step)) == self.probe.origin && trace.steps[step].subject().is_some();
        if self.acted()
            && self.probe.origin.is_some()
            && trace.own().any(|step| trace.point(step).words.is_some())
            && !trace.own().any(is_in_sight)
        {
            decisions.insert(Decision::ByAFilter { event: self.probe.event.to_json() });
        }
        // An exception to a rule is only tested beside what it excuses.
        decisions.extend((self.probe.is_near_a_firing && !self.fired()).then_some(Decision::Excused));
        Some(decisions)
    }

    /// Whether it fired, told the user something, wrote a file or started a program.
    pub(super) fn did_something(&self) -> bool {
        self.fired()
            || !self.crashed()
                && (self.result.decided(&[Effect::Notify]) || !self.calls.is_empty() || !self.writes.is_empty())
    }

    pub(super) fn spoke(&self) -> bool {
        self.printed().contains(char::is_alphabetic)
    }

    /// What tells this run from one that went otherwise. Its output is left out, since that can hold a time or a random name.
    pub(super) fn outcome(&self) -> impl PartialEq + '_ {
        let prints_of = |trace: &Arc<Trace>| {
            let prints = trace.own().filter(|step| matches!(trace.point(*step).role, Role::Print(_)));
            prints.map(|step| trace.steps[step].point).collect::<BTreeSet<_>>()
        };
        let programs: Vec<_> = self.calls.iter().map(|call| program_in(call)).collect();
        let streams = [&self.run.stdout, &self.run.stderr].map(|text| text.trim().is_empty());
        (&self.run.end, self.effects(), streams, self.trace.as_ref().map(prints_of), programs, self.writes.len())
    }

    pub(super) fn has_a_faulty_test(&self) -> bool {
        self.trace.as_ref().is_some_and(|trace| trace.own().any(|step| super::rules::is_a_dead_pattern(trace, step)))
    }

    pub(super) fn printed(&self) -> String {
        format!("{}\n{}", self.run.stdout, self.run.stderr)
    }

    /// `finding`, with this run as its evidence.
    pub(super) fn shows(&self, finding: Finding) -> Finding {
        let should_pass = matches!(self.probe.purpose, Purpose::Ordinary | Purpose::Variant(Variant::SecondStop));
        let evidence = self.result.evidence(if should_pass { Effect::Quiet } else { Effect::Block });
        Finding { evidence: Some(Box::new(evidence)), ..finding.with_input(self.probe.input()) }
    }
}
