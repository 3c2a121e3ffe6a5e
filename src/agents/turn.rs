//! What came earlier in a conversation.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Agent, Event, InvalidEvent, Moment, Part};
use crate::util::text;

/// One turn as a case writes it: what the user said, what the model said, or a call that it made.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Turn {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assistant: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_input: Option<Value>,
    /// Text, or the object that the tool returned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_response: Option<Value>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
}

impl Turn {
    /// What `event` adds to the conversation.
    pub(crate) fn of(event: &Event) -> Option<Self> {
        let said = || event.action().map(|action| action.subject().to_owned());
        match event.kind().moment {
            Moment::Prompt => Some(Self { user: said(), ..Self::default() }),
            Moment::Stop => Some(Self { assistant: said(), ..Self::default() }),
            Moment::AfterCall | Moment::AfterFailedCall => Some(Self {
                tool_name: event.tool_name().map(String::from),
                tool_input: event.tool_input().cloned(),
                tool_response: event.tool_response().or(event.fields.get("error")).cloned(),
                is_error: event.fields.contains_key("error"),
                ..Self::default()
            }),
            _ => None,
        }
    }

    pub(super) fn prompt(text: &str) -> Self {
        Self { user: Some(text.into()), ..Self::default() }
    }

    pub(super) fn response_as_text(&self) -> String {
        match &self.tool_response {
            Some(Value::String(text)) => text.clone(),
            other => other.as_ref().map(Value::to_string).unwrap_or_default(),
        }
    }

    /// Refuses fields that its tool never has. A response may also be the text that the model was shown.
    pub(crate) fn check(&self, agent: &dyn Agent) -> Result<(), InvalidEvent> {
        let (Some(tool), shapes) = (&self.tool_name, &agent.tools().shapes) else { return Ok(()) };
        shapes.check(tool, Part::Input, self.tool_input.as_ref().filter(|input| input.is_object()))?;
        shapes.check(tool, Part::Response, self.tool_response.as_ref().filter(|response| response.is_object()))
    }

    pub(crate) fn map_text(&self, change: &impl Fn(&str) -> String) -> Self {
        let mut turn = Self {
            user: self.user.as_deref().map(change),
            assistant: self.assistant.as_deref().map(change),
            ..self.clone()
        };
        for value in turn.tool_input.iter_mut().chain(&mut turn.tool_response) {
            text::map_strings(value, change);
        }
        turn
    }
}
