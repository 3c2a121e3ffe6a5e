//! One of the events that an agent has.

use std::time::Duration;

use serde_json::{Map, Value};

use super::{Tools, json};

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

pub(crate) struct EventKind {
    pub name: &'static str,
    /// Another spelling of the same event. Its hooks run too, with a payload of their own.
    pub twin: Option<&'static str>,
    pub moment: Moment,
    /// Its own fields, with ordinary values.
    pub usual: Map<String, Value>,
    /// The fields that tell where and how a session runs, with a value for each.
    pub optional: Map<String, Value>,
    /// Every top-level field that its payload can have.
    pub fields: Vec<String>,
    pub call: Option<CallFields>,
    /// The tools, by the names that they have on this event.
    pub tools: &'static Tools,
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
    /// One with its `own` fields and their usual values as JSON, and the names of the `others`. The rest follows from
    /// its `moment`.
    pub(super) fn new(
        name: &'static str,
        moment: Moment,
        own: &'static str,
        others: &str,
        tools: &'static Tools,
    ) -> Self {
        let usual = json::constant(own);
        Self {
            name,
            twin: None,
            moment,
            fields: usual.keys().cloned().chain(others.split_whitespace().map(String::from)).collect(),
            usual,
            optional: Map::new(),
            call: None,
            tools,
            text: None,
            matched: None,
            values: &[],
            refusable: matches!(moment, Moment::Prompt | Moment::BeforeCall | Moment::Asking | Moment::Stop),
            tells_why: moment != Moment::Prompt,
            is_modelled: true,
            timeout: Duration::from_secs(600),
        }
    }

    /// The same, about a tool call in these fields.
    pub(super) fn with_call(self, tool: &'static str, input: &'static str, response: &'static str) -> Self {
        Self { call: Some(CallFields { tool, input, response }), matched: Some(tool), ..self }
    }

    pub(super) fn with_text(self, field: &'static str) -> Self {
        Self { text: Some(field), ..self }
    }

    pub(super) fn matched_on(self, field: &'static str, values: &'static [&'static str]) -> Self {
        Self { matched: Some(field), values, ..self }
    }

    pub(crate) fn is_called(&self, name: &str) -> bool {
        self.name == name || self.twin == Some(name)
    }

    pub(crate) fn is_about_a_tool(&self) -> bool {
        self.call.is_some()
    }

    pub(crate) fn is_stop(&self) -> bool {
        self.moment == Moment::Stop
    }

    /// Whether a case may give it. The event's name and its text are always among those, even if no hook gets them.
    pub(crate) fn has_field(&self, name: &str) -> bool {
        self.fields.iter().any(|field| field == name) || name == super::Event::NAME || self.text == Some(name)
    }
}
