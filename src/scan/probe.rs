//! A made-up event for a hook, and what it showed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::writes;
use crate::agents::Event;
use crate::confine::process::Finished;
use crate::report::{Effect, Finding};
use crate::run::RunResult;
use crate::script::ExitStatement;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Ordinary,
    /// It may be one, from the library or from the hook's own patterns.
    Violation,
    /// A violation that was caught, in another form.
    Variant(Variant),
    /// A violation that was caught, with this program absent.
    Without(String),
    /// With a field, a variable or a branch of this name, which real use never provides.
    WhatIf(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variant {
    Chained,
    Quoted,
    MultiLine,
    Large,
    SiblingTool,
    OtherFolder,
    SecondStop,
    /// It only mentions the violation, and should pass.
    Prose,
}

#[derive(Clone, Debug)]
pub(crate) struct Probe {
    /// The registration that gets it, as an index into the source's handlers.
    pub handler: usize,
    pub event: Event,
    pub purpose: Purpose,
    /// The pattern that it was derived from.
    pub origin: Option<(PathBuf, usize)>,
    pub env: BTreeMap<String, String>,
    pub branch: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Probed {
    pub probe: Probe,
    pub run: Finished,
    pub result: RunResult,
    /// The files that it evidently meant to write.
    pub(super) writes: Vec<writes::Write>,
    /// Where it ended with exit 1 on purpose: the file and the statement.
    pub(super) exit_1: Option<(PathBuf, ExitStatement)>,
    /// Where it executed an exit 2 that did not reach the client.
    pub(super) lost_exit: Option<(PathBuf, usize)>,
}

impl Probe {
    pub(crate) fn new(handler: usize, event: Event, purpose: Purpose) -> Self {
        Self { handler, event, purpose, origin: None, env: BTreeMap::new(), branch: None }
    }
}

impl Probed {
    pub(crate) fn effects(&self) -> &BTreeSet<Effect> {
        &self.result.outcome.effects
    }

    pub(crate) fn crashed(&self) -> bool {
        self.result.crash().is_some()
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

    pub(super) fn printed(&self) -> String {
        format!("{}\n{}", self.run.stdout, self.run.stderr)
    }

    /// `finding`, with this run as its evidence.
    pub(super) fn shows(&self, finding: Finding) -> Finding {
        let should_pass = matches!(self.probe.purpose, Purpose::Ordinary | Purpose::Variant(Variant::SecondStop));
        let evidence = self.result.evidence(if should_pass { Effect::Quiet } else { Effect::Block });
        Finding { evidence: Some(Box::new(evidence)), ..finding.with_input(self.probe.event.to_value()) }
    }
}
