//! What an instrument saw in real data, and the one rule that turns that into a verdict.

#[cfg(feature = "cli")]
use std::path::Path;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Finding, Measures, Registration, Severity};

/// What the reading of a settings file counts.
pub(crate) const HANDLERS: &str = "handlers";

/// The verdict of a reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    /// Something was examined, all of it could be read, and nothing is wrong.
    Clean,
    /// There is a blocking finding.
    Broken,
    /// Neither.
    CannotTell,
}

/// What an instrument scanned and what it found. It cannot state a verdict; that follows from these.
///
/// ```
/// use mustfire::{Receipt, Verdict};
///
/// assert_eq!(Receipt::examined(12).verdict(), Verdict::Clean);
/// assert_eq!(Receipt::examined(0).verdict(), Verdict::CannotTell);
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
#[cfg_attr(feature = "cli", schemars(description = "What an instrument scanned and what it found."))]
pub struct Receipt {
    /// Where it looked.
    pub source: String,
    /// How many things it judged.
    pub examined: usize,
    /// How many it met and could not read.
    pub unreadable: usize,
    /// Other counts that show the size of what it scanned.
    pub corpus: IndexMap<String, usize>,
    /// What it found.
    pub findings: Vec<Finding>,
    /// Remarks that change no verdict.
    pub notes: Vec<String>,
    #[serde(flatten)]
    pub(crate) measures: Measures,
}

impl Receipt {
    /// A receipt for `count` things, with nothing found yet.
    pub fn examined(count: usize) -> Self {
        Self { examined: count, ..Self::default() }
    }

    /// All its counts, in one line.
    #[cfg(feature = "cli")]
    pub(crate) fn size(&self) -> String {
        let corpus: String =
            self.corpus.iter().map(|(name, count)| format!(", {} {count}", name.replace('_', " "))).collect();
        format!("examined {}, unreadable {}{corpus}", self.examined, self.unreadable)
    }

    /// Every CANNOT_TELL says what to do, even where the instrument did not.
    pub(crate) fn explained(mut self) -> Self {
        if self.verdict() == Verdict::CannotTell
            && self.findings.iter().all(|finding| finding.severity != Severity::Doubt)
        {
            self.findings.push(match self.unreadable {
                0 => Finding::doubt(
                    "examined-nothing",
                    "it examined nothing",
                    "Give it something to read, or check where it looks.",
                ),
                count => Finding::doubt(
                    "unreadable",
                    format!("{count} of what it met could not be read"),
                    "Repair or remove those.",
                ),
            });
        }
        self
    }

    /// BROKEN with a blocking finding. Otherwise CLEAN only with something examined, nothing unreadable and no doubt.
    pub fn verdict(&self) -> Verdict {
        match self.findings.iter().map(|finding| finding.severity).min() {
            Some(Severity::Blocking) => Verdict::Broken,
            Some(Severity::Doubt) => Verdict::CannotTell,
            _ if self.examined == 0 || self.unreadable > 0 => Verdict::CannotTell,
            _ => Verdict::Clean,
        }
    }
}

/// A kind of reading that also belongs on the card of the instrument of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Topic {
    Ledger,
    Replay,
    Mutation,
    Challenge,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct Reading {
    pub check: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topic: Option<Topic>,
    pub verdict: Verdict,
    pub question: String,
    pub broken_when: String,
    #[serde(flatten)]
    pub receipt: Receipt,
    pub blind_spots: Vec<String>,
    /// Those of the hook that it is about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub registrations: Vec<Registration>,
    /// For a scan: the instruments whose controls proved the hook.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub proven_by: Vec<String>,
}

impl Reading {
    pub(crate) fn new(check: &str, receipt: Receipt) -> Self {
        let (question, broken_when, blind_spots) = Default::default();
        Self {
            check: check.into(),
            topic: None,
            registrations: Vec::new(),
            proven_by: Vec::new(),
            verdict: receipt.verdict(),
            question,
            broken_when,
            receipt: receipt.explained(),
            blind_spots,
        }
    }

    #[cfg(feature = "cli")]
    pub(crate) fn is_a_hooks_scan(&self) -> bool {
        self.topic.is_none() && !self.registrations.is_empty()
    }

    /// Of a hook, or of a settings file.
    #[cfg(feature = "cli")]
    pub(crate) fn is_a_scan(&self) -> bool {
        self.is_a_hooks_scan() || self.topic.is_none() && self.receipt.corpus.contains_key(HANDLERS)
    }

    /// Its verdict without the findings that are filed.
    #[cfg(feature = "cli")]
    pub(crate) fn open_verdict(&self) -> Verdict {
        let findings = &self.receipt.findings;
        if findings.iter().all(|finding| finding.filed.is_none()) {
            return self.verdict;
        }
        Receipt { findings: findings.iter().filter(|own| own.counts()).cloned().collect(), ..Receipt::examined(1) }
            .verdict()
    }

    /// The letter keeps YAML from reading an id as a number.
    #[cfg(feature = "cli")]
    pub(crate) fn id(check: &str, code: &str, about: &str) -> String {
        format!("f{}", crate::util::text::digest(&[check, code, about], 11))
    }

    /// Gives each blocking finding an id that is the same on every run, and finishes all of them.
    #[cfg(feature = "cli")]
    pub(crate) fn finished(mut self, project: &Path, home: &Path, reproduce: &str) -> Self {
        let finish = |finding: Finding| {
            let mut finding = finding.finished(project, home, reproduce);
            let about = finding.subject.as_ref().or(finding.file.as_ref()).unwrap_or(&finding.message);
            finding.id = (finding.severity == Severity::Blocking).then(|| Self::id(&self.check, &finding.code, about));
            finding
        };
        self.receipt.findings = self.receipt.findings.into_iter().map(finish).collect();
        self
    }
}

/// What a fixture and its corpus must agree on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The verdict.
    pub verdict: Verdict,
    /// Each finding's code and subject, sorted. For a `command` only the verdict counts, and this is empty.
    pub findings: Vec<(String, Option<String>)>,
}

impl Summary {
    pub(crate) fn of(receipt: &Receipt) -> Self {
        let mut findings: Vec<_> =
            receipt.findings.iter().map(|finding| (finding.code.clone(), finding.subject.clone())).collect();
        findings.sort();
        Self { verdict: receipt.verdict(), findings }
    }

    pub(crate) fn only(verdict: Verdict) -> Self {
        Self { verdict, findings: Vec::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::{Receipt, Verdict};

    #[test]
    fn clean_needs_something_examined_and_nothing_unreadable() {
        let verdict = |examined, unreadable| Receipt { unreadable, ..Receipt::examined(examined) }.verdict();
        assert_eq!(
            [verdict(1, 0), verdict(0, 0), verdict(1, 1)],
            [Verdict::Clean, Verdict::CannotTell, Verdict::CannotTell]
        );
    }
}
