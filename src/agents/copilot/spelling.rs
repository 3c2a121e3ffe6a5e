//! One call or stop raises the event under both of its names. This gives each the fields and the tool's name that it has.

use serde_json::{Map, Value, json};

use super::events::is_in_pascal_case;
use super::tools::{NAMES, PATCH, TOOLS, result_keys};
use crate::agents::{Action, Event, EventKind, Moment, patch};

/// The names that one field has.
const SYNONYMS: [&[&str]; 14] = [
    &["sessionId", "session_id"],
    &["toolName", "tool_name"],
    &["toolArgs", "tool_input", "toolInput"],
    &["toolResult", "tool_result"],
    &["initialPrompt", "initial_prompt"],
    &["transcriptPath", "transcript_path"],
    &["stopReason", "stop_reason"],
    &["agentId", "agent_id"],
    &["agentType", "agent_type"],
    &["agentName", "agent_name"],
    &["parentAgentId", "parent_agent_id"],
    &["customInstructions", "custom_instructions"],
    &["errorContext", "error_context"],
    &["response", "last_assistant_message"],
];

pub(super) fn respell(event: &Event, kind: &EventKind) -> Event {
    let name_of = |field: &String| {
        let synonyms = SYNONYMS.iter().find(|names| names.contains(&field.as_str()) && !kind.has_field(field))?;
        synonyms
            .iter()
            .find(|name| kind.has_field(name) && !event.fields.contains_key(**name))
            .map(|name| (*name).to_owned())
    };
    let renamed = event.fields.iter().map(|(field, value)| (name_of(field).unwrap_or(field.clone()), value.clone()));
    let mut fields: Map<_, _> = renamed.collect();
    fields.insert(Event::NAME.into(), kind.name.into());
    if let Some(call) = kind.call
        && let Some(name) = fields.get(call.tool).and_then(Value::as_str)
    {
        let input = fields.get(call.input).unwrap_or(&Value::Null);
        let own = match NAMES.iter().find(|(_, other)| *other == name) {
            Some(("edit", _)) if input.is_string() => PATCH,
            other => other.map_or(name, |(own, _)| own),
        };
        let (name, input) = match kind.moment {
            Moment::Asking => at_the_prompt(own, input),
            _ => (
                NAMES
                    .iter()
                    .find(|names| names.0 == own && is_in_pascal_case(kind))
                    .map_or(own, |names| names.1)
                    .into(),
                None,
            ),
        };
        fields.insert(call.tool.into(), name.into());
        fields.extend(input.map(|input| (call.input.into(), input)));
        if let Some(Value::Object(result)) = fields.get_mut(call.response) {
            let twin = kind.twin.and_then(|twin| event.agent.event_named(twin)).map_or(result_keys(kind), result_keys);
            for (theirs, ours) in twin.into_iter().zip(result_keys(kind)) {
                let value = result.shift_remove(theirs);
                result.extend(value.map(|value| (ours.into(), value)));
            }
        }
    }
    Event { fields, ..event.clone() }
}

/// The name under which the user is asked about a call, and the input if that differs.
fn at_the_prompt(tool: &str, input: &Value) -> (String, Option<Value>) {
    let text = |field: &str| input[field].as_str().map(String::from);
    let change = match (tool, text("path")) {
        ("bash", _) => return (tool.into(), text("command").map(|command| json!({"command": command}))),
        ("create", Some(path)) => Some(Action::Write { path, text: text("file_text") }),
        ("edit", Some(path)) => Some(Action::Edit { path, old: text("old_str"), new: text("new_str") }),
        (PATCH, _) => input.as_str().and_then(patch::read),
        _ => None,
    };
    match change {
        Some(change) => ("edit".into(), Some(json!({"file_path": change.subject(), "diff": diff(&change)}))),
        None if TOOLS.mcp.server_of(tool).is_some() && !tool.contains('/') => (tool.replacen('-', "/", 1), None),
        None => (tool.into(), None),
    }
}

fn diff(change: &Action) -> String {
    let old = if let Action::Edit { old: Some(old), .. } = change { old } else { "" };
    let (path, new) = (change.subject().trim_start_matches('/'), change.written().unwrap_or_default());
    let marked = |sign: char, text: &str| text.lines().map(|line| format!("{sign}{line}\n")).collect::<String>();
    let counts = format!("-1,{} +1,{}", old.lines().count(), new.lines().count());
    format!(
        "\ndiff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ {counts} @@\n{}{}",
        marked('-', old),
        marked('+', new)
    )
}
