//! What the client would do with one event.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{DecidedBy, Effect, Environment, Permission};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct Trial {
    pub input: Value,
    pub environment: Environment,
    /// What the permission rules and the mode alone decide. `None` where that is not known, or the event is no call.
    #[serde(default)]
    pub permission: Option<Permission>,
    /// The rule that decided so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<DecidedBy>,
    /// Why it is not known whether it proceeds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
    /// False when a rule or a hook refuses, defers or asks. `None` when that depends on something that is not modelled.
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
    /// When it runs, if that is not for every such event.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub only: Option<String>,
    pub end: Option<String>,
    pub milliseconds: u64,
    pub stdout: String,
    pub stderr: String,
    /// Its place in the stack.
    #[serde(skip)]
    pub index: usize,
    /// It got another event than the one that was tried.
    #[serde(skip)]
    pub is_at_the_prompt: bool,
}
