//! Everything that mustfire knows about Claude Code: its settings, events, tools and verdict rules.

pub(crate) mod answer;
mod env_values;
pub(crate) mod event;
pub(crate) mod events;
pub(crate) mod folders;
pub(crate) mod handler;
mod json;
pub(crate) mod matcher;
pub(crate) mod outcome;
mod output;
#[cfg(feature = "cli")]
pub(crate) mod past;
pub(crate) mod real;
pub(crate) mod rule;
mod schema;
pub(crate) mod scopes;
pub(crate) mod session;
pub(crate) mod settings;
pub(crate) mod shapes;
pub(crate) mod stack;
mod tool_call;
pub(crate) mod tools;
pub(crate) mod transcript;

/// The client whose behaviour is modelled here.
pub(crate) const VERSION: &str = "2.1.358";
const MODEL: &str = "claude-opus-5-6";

/// What a card calls the model of the client.
pub(crate) fn simulated() -> String {
    format!("simulated Claude Code {VERSION}")
}
