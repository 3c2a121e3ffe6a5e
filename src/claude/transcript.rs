//! Earlier turns, written in the client's own transcript format.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use super::event::Event;

/// One turn as a case writes it: what the user said, what the model said, or a call that it made.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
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
        let (facts, text) = (event.facts(), |field| event.text(field).map(String::from));
        match facts.name {
            "UserPromptSubmit" => Some(Self { user: text("prompt"), ..Self::default() }),
            "PostToolUse" | "PostToolUseFailure" => Some(Self {
                tool_name: text("tool_name"),
                tool_input: event.0.get("tool_input").cloned(),
                tool_response: event.0.get("tool_response").or(event.0.get("error")).cloned(),
                is_error: event.0.contains_key("error"),
                ..Self::default()
            }),
            _ => facts.is_stop().then(|| Self { assistant: text("last_assistant_message"), ..Self::default() }),
        }
    }

    pub(crate) fn map_text(&self, change: &impl Fn(&str) -> String) -> Self {
        let mut turn = Self {
            user: self.user.as_deref().map(change),
            assistant: self.assistant.as_deref().map(change),
            ..self.clone()
        };
        turn.tool_input
            .iter_mut()
            .chain(&mut turn.tool_response)
            .for_each(|value| crate::text::map_strings(value, change));
        turn
    }
}

/// Whose transcript it is.
pub(super) struct Heading<'a> {
    pub session: &'a str,
    pub cwd: &'a Path,
    pub branch: &'a str,
    pub sidechain: bool,
}

/// One compact JSON object per line.
pub(super) fn render(turns: &[Turn], heading: &Heading) -> String {
    let mut text = String::new();
    let mut parent = Value::Null;
    let mut push = |kind: &str, message: Value, result: Option<&Value>| {
        let id = json!(Uuid::new_v4().to_string());
        let mut line = json!({
            "parentUuid": std::mem::replace(&mut parent, id.clone()), "isSidechain": heading.sidechain, "type": kind,
            "message": message, "uuid": id, "timestamp": format!("{:.3}", jiff::Timestamp::now()),
            "userType": "external", "entrypoint": "cli", "cwd": heading.cwd.to_string_lossy(),
            "sessionId": heading.session, "version": super::VERSION, "gitBranch": heading.branch,
        });
        if let Some(result) = result {
            line["toolUseResult"] = result.clone();
        }
        text += &format!("{line}\n");
    };
    for (number, turn) in turns.iter().enumerate() {
        let from_model = |block: Value, stop_reason: &str| {
            json!({"id": format!("msg_{number:04}"), "type": "message", "role": "assistant", "model": super::MODEL,
                   "content": [block], "stop_reason": stop_reason,
                   "usage": {"input_tokens": 1, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0,
                             "output_tokens": 1}})
        };
        if let Some(prompt) = &turn.user {
            push("user", json!({"role": "user", "content": prompt}), None);
        }
        if let Some(answer) = &turn.assistant {
            push("assistant", from_model(json!({"type": "text", "text": answer}), "end_turn"), None);
        }
        if let Some(name) = &turn.tool_name {
            let (id, input) = (tool_use_id(number), turn.tool_input.clone().unwrap_or_else(|| json!({})));
            push(
                "assistant",
                from_model(json!({"type": "tool_use", "id": id, "name": name, "input": input}), "tool_use"),
                None,
            );
            let response = turn.tool_response.clone().unwrap_or_else(|| json!(""));
            let shown =
                response.as_str().or(response["stdout"].as_str()).map_or_else(|| response.to_string(), String::from);
            let block = json!({"tool_use_id": id, "type": "tool_result", "content": shown, "is_error": turn.is_error});
            push("user", json!({"role": "user", "content": [block]}), Some(&response));
        }
    }
    text
}

pub(super) fn tool_use_id(turn: usize) -> String {
    format!("toolu_01{turn:022}")
}
