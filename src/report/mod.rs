//! The one result of every command, and the ways to show it.

mod card;
#[cfg(feature = "cli")]
mod change;
mod finding;
#[cfg(feature = "cli")]
pub(crate) mod formats;
#[cfg(feature = "cli")]
mod guardrail;
#[cfg(feature = "cli")]
mod ids;
#[cfg(feature = "cli")]
mod inventory;
mod measures;
#[cfg(feature = "cli")]
mod portability;
mod reading;
pub(crate) mod secrets;
pub(crate) mod text;
#[cfg(feature = "cli")]
mod trial;
#[cfg(feature = "cli")]
mod whole;

#[cfg(feature = "cli")]
pub(crate) use card::Standing;
pub(crate) use card::{
    Card, ControlResult, DecidedBy, Effect, Environment, Permission, RULE, Registration, guardrail_id,
};
#[cfg(feature = "cli")]
pub(crate) use change::Change;
pub use finding::Finding;
pub(crate) use finding::{Evidence, GAP_CLOSED, Severity, path_for_a_diff};
#[cfg(feature = "cli")]
pub(crate) use finding::{Mend, diff};
#[cfg(feature = "cli")]
pub(crate) use guardrail::{Guardrail, GuardrailKind, State};
pub(crate) use measures::{Day, Measures};
#[cfg(feature = "cli")]
pub(crate) use measures::{Estimate, Example};
pub(crate) use reading::{HANDLERS, Reading, Topic};
pub use reading::{Receipt, Summary, Verdict};
use serde::{Deserialize, Serialize};
#[cfg(feature = "cli")]
pub(crate) use trial::{Trial, TriedHook};
#[cfg(feature = "cli")]
pub(crate) use whole::{Report, StoppingCondition};

/// What the process exits with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "u8", try_from = "u8")]
pub(crate) enum Exit {
    /// Everything proven, every reading CLEAN.
    Clean = 0,
    Broken = 1,
    /// Also our own failure, which is never CLEAN or BROKEN.
    CannotTell = 2,
    Unproven = 3,
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    Usage = 64,
}

impl From<Exit> for u8 {
    fn from(exit: Exit) -> Self {
        exit as Self
    }
}

impl TryFrom<u8> for Exit {
    type Error = &'static str;

    fn try_from(code: u8) -> Result<Self, Self::Error> {
        Self::BEST_FIRST.into_iter().find(|exit| *exit as u8 == code).ok_or("no report has this exit code")
    }
}

impl Exit {
    const BEST_FIRST: [Self; 4] = [Self::Clean, Self::CannotTell, Self::Broken, Self::Unproven];
}

impl From<Exit> for std::process::ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// A guardrail that `mustfire.yaml` excuses from having controls.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct Exemption {
    pub hook: String,
    pub reason: String,
    pub registrations: Vec<Registration>,
    /// The ids of the rules and git hooks that it covers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guardrails: Vec<String>,
}

impl Exemption {
    #[cfg(feature = "cli")]
    fn covers_nothing(&self) -> bool {
        self.registrations.is_empty() && self.guardrails.is_empty()
    }
}
