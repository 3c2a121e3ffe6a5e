//! What the client would do with one event.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Effect, Environment};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct Trial {
    pub input: Value,
    pub environment: Environment,
    /// False when the hooks refuse, defer or ask. `None` when that depends on something that is not modelled.
    pub proceeds: Option<bool>,
    pub effects: Vec<Effect>,
    pub model_sees: Vec<String>,
    pub user_sees: Vec<String>,
    pub rewrite: Option<Value>,
    pub hooks: Vec<TriedHook>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct TriedHook {
    pub command: String,
    pub file: String,
    pub line: usize,
    pub ran: bool,
    pub observed: Effect,
    /// Why it did not run, failed, or was not heeded.
    pub why: Option<String>,
    pub end: Option<String>,
    pub milliseconds: u64,
    pub stdout: String,
    pub stderr: String,
    /// Its place in the stack.
    #[serde(skip)]
    pub index: usize,
}

impl TriedHook {
    pub(crate) fn of(command: String, file: String, line: usize, index: usize) -> Self {
        let (ran, why, end, milliseconds, stdout, stderr) = Default::default();
        Self { command, file, line, ran, observed: Effect::NotRun, why, end, milliseconds, stdout, stderr, index }
    }
}
