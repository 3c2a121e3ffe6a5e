//! One thing that a guardrail does otherwise than at an earlier revision.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Finding, Severity};
use crate::util::text::count;

#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
pub(crate) struct Change {
    /// Its name.
    pub guardrail: String,
    /// The event, or the whole case. It is empty where the change is to all of the guardrail.
    pub input: Value,
    /// That input in words.
    pub about: String,
    /// An effect, a kind of control, or a word for all of the guardrail.
    pub before: String,
    pub after: String,
    pub weakens: bool,
    pub why: String,
    /// Where to look, in the working tree.
    pub file: String,
    pub line: usize,
    pub reproduce: String,
}

impl Change {
    /// For the formats that have only findings.
    pub(super) fn to_finding(&self) -> Finding {
        let (severity, code, fix) = match self.weakens {
            true => (Severity::Blocking, "weakened", "Restore it, or have a reviewer accept that it is meant."),
            false => (Severity::Advisory, "changed", "Check that it is meant."),
        };
        let subject = format!("{} {}", self.guardrail, self.about);
        let message = format!("{} was `{}` and is now `{}`: {}", subject.trim(), self.before, self.after, self.why);
        let finding = Finding::new(severity, code, message, fix).at(&self.file, self.line).about(subject);
        let input = (!self.about.is_empty()).then(|| self.input.clone());
        Finding { input, reproduce: Some(self.reproduce.clone()), ..finding }
    }
}

/// Such as "3 changes, 1 for the weaker".
pub(super) fn total(changes: &[Change]) -> String {
    match (changes.len(), changes.iter().filter(|change| change.weakens).count()) {
        (0, _) => "no guardrail was seen to change".into(),
        (all, 0) => format!("{}, and nothing is weaker", count(all, "change")),
        (all, weaker) => format!("{}, {weaker} for the weaker", count(all, "change")),
    }
}
