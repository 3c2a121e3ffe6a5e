//! What a client makes of a hook's answer, and of all the answers to one event.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::report::Effect;

/// Among hooks, the later one wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Decision {
    Allow,
    Ask,
    Defer,
    Deny,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Answer {
    pub decision: Option<Decision>,
    /// Why it decided so, where the model is told.
    pub reason: String,
    /// Other text that reaches the model.
    pub context: Vec<String>,
    /// Text that only the user sees.
    pub notice: Vec<String>,
    /// `continue: false`, where the event heeds it.
    pub halts: bool,
    /// A new input or output for the tool.
    pub rewrite: Option<Value>,
    /// The client reports an error or a timeout.
    pub failure: Option<String>,
    pub timed_out: bool,
    /// It refused only because it failed.
    pub failed_closed: bool,
    /// Something that the hook evidently meant and the client passes over.
    pub ignored_output: Option<String>,
    /// A key of its JSON that holds a sentence, and that the client does not know.
    pub invented_key: Option<String>,
    /// Why the model cannot say what the client would do.
    pub unknown: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Outcome {
    /// Everything that happened. Empty when the hooks were quiet.
    pub effects: BTreeSet<Effect>,
    pub model_sees: Vec<String>,
    pub user_sees: Vec<String>,
    pub rewrite: Option<Value>,
}

impl Outcome {
    /// False when the hooks refuse, defer or ask.
    #[cfg(feature = "cli")]
    pub(crate) fn proceeds(&self) -> bool {
        !self.effects.contains(&Effect::Block) && !self.effects.contains(&Effect::Ask)
    }
}
