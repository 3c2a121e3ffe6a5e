//! One of the events that an agent has.

use std::time::Duration;

use serde_json::{Map, Value};

/// Where an event stands in a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Moment {
    Opening,
    Prompt,
    BeforeCall,
    /// The user is about to be asked whether a call may run.
    Asking,
    AfterCall,
    AfterFailedCall,
    /// The model, or a subagent, wants to end its turn.
    Stop,
    Other,
}

/// The fields that hold a tool call.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CallFields {
    pub tool: &'static str,
    pub input: &'static str,
    pub response: &'static str,
}

#[derive(Debug)]
pub(crate) struct EventKind {
    pub name: &'static str,
    pub moment: Moment,
    /// Its own fields, with ordinary values.
    pub usual: Map<String, Value>,
    /// The fields that tell where and how a session runs, with a value for each.
    pub optional: Map<String, Value>,
    /// Every top-level field that its payload can have.
    pub fields: Vec<String>,
    pub call: Option<CallFields>,
    /// The field that holds a prompt, or the model's last message.
    pub text: Option<&'static str>,
    /// The field that a matcher is tested against. Without one, matchers are ignored.
    pub matched: Option<&'static str>,
    /// Every value of that field, where they are a closed set.
    pub values: &'static [&'static str],
    /// It stands before an action, so a hook there is taken to be a gate.
    pub refusable: bool,
    /// The model is asked again after a refusal, and so can be told the reason.
    pub tells_why: bool,
    /// An experiment has shown what an answer does there.
    pub is_modelled: bool,
    /// For a handler that sets none.
    pub timeout: Duration,
}

impl EventKind {
    pub(crate) fn is_about_a_tool(&self) -> bool {
        self.call.is_some()
    }

    pub(crate) fn is_stop(&self) -> bool {
        self.moment == Moment::Stop
    }

    pub(crate) fn has_field(&self, name: &str) -> bool {
        self.fields.iter().any(|field| field == name)
    }
}
