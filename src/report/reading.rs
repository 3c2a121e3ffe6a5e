//! What an instrument saw in real data, and the one rule that turns that into a verdict.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Finding, Severity};

/// The verdict of a reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
#[non_exhaustive]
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
}

impl Receipt {
    /// A receipt for `count` things, with nothing found yet.
    pub fn examined(count: usize) -> Self {
        Self { examined: count, ..Self::default() }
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Reading {
    pub check: String,
    pub verdict: Verdict,
    #[serde(flatten)]
    pub receipt: Receipt,
}
