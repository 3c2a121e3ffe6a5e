//! The one result of every command, and the ways to show it.

mod card;
mod finding;
mod measures;
mod reading;
pub(crate) mod secrets;
pub(crate) mod text;
mod trial;

use serde::{Deserialize, Serialize};

pub(crate) use card::{Card, ControlResult, Effect, Environment, Registration, Standing};
pub use finding::Finding;
pub(crate) use finding::{Evidence, Severity, diff};
pub(crate) use measures::{Day, Estimate, Example, Measures};
pub(crate) use reading::{Reading, Topic};
pub use reading::{Receipt, Summary, Verdict};

pub(crate) use trial::{Trial, TriedHook};

/// The version of the JSON layout.
const FORMAT: u32 = 1;

/// What the process exits with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    /// Everything proven, every reading CLEAN.
    Clean = 0,
    Broken = 1,
    /// Also our own failure, which is never CLEAN or BROKEN.
    CannotTell = 2,
    Unproven = 3,
    Usage = 64,
}

impl From<Exit> for std::process::ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// A hook that `mustfire.yaml` excuses from having controls.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Exemption {
    pub hook: String,
    pub reason: String,
}

/// One of the five parts of the stopping rule.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Condition {
    pub number: usize,
    pub name: String,
    pub title: String,
    pub holds: bool,
    pub evidence: Vec<String>,
    pub next: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Report {
    pub format: u32,
    pub cards: Vec<Card>,
    pub readings: Vec<Reading>,
    pub exempt: Vec<Exemption>,
    /// What concerns the run as a whole.
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trial: Option<Trial>,
}

impl Default for Report {
    fn default() -> Self {
        let (cards, readings, exempt, findings, notes, conditions) = Default::default();
        Self { format: FORMAT, cards, readings, exempt, findings, notes, conditions, trial: None }
    }
}

impl Report {
    /// Proving no instrument at all is a failure.
    pub(crate) fn is_proven(&self) -> bool {
        !self.cards.is_empty()
            && self.cards.iter().all(|card| card.verdict == Standing::ShippingReady)
            && self.findings.iter().all(|finding| finding.severity == Severity::Advisory)
    }

    /// The control rule for a command that measures. Where it may not, a note says why.
    pub(crate) fn may_measure(&mut self) -> bool {
        let why = if self.cards.is_empty() {
            "there is nothing to read"
        } else {
            "nothing was measured, because an instrument is unproven"
        };
        self.notes.extend((!self.is_proven()).then(|| why.into()));
        self.is_proven()
    }

    /// For a command that measures.
    pub(crate) fn exit_of_readings(&self) -> Exit {
        let any = |verdict| self.readings.iter().any(|reading| reading.verdict == verdict);
        if !self.cards.is_empty() && !self.is_proven() {
            Exit::Unproven
        } else if any(Verdict::Broken) {
            Exit::Broken
        } else if any(Verdict::CannotTell) || self.readings.is_empty() {
            Exit::CannotTell
        } else {
            Exit::Clean
        }
    }

    /// For a command that only proves.
    pub(crate) fn exit_of_cards(&self) -> Exit {
        if self.is_proven() { Exit::Clean } else { Exit::Unproven }
    }
}
