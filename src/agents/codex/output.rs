//! The schema of a hook's JSON. One key that it lacks, at any level, fails the whole run.

use serde_json::{Map, Value};

use super::events;
use crate::agents::EventKind;

const EVERYWHERE: &str = "continue stopReason suppressOutput systemMessage";

/// The keys that an event adds at the top, and those of its `hookSpecificOutput`.
fn keys(event: &str) -> (&'static str, &'static str) {
    match event {
        "PreToolUse" => (
            "decision reason hookSpecificOutput",
            "permissionDecision permissionDecisionReason updatedInput additionalContext",
        ),
        "PermissionRequest" => ("hookSpecificOutput", "decision"),
        "PostToolUse" => {
            ("decision reason hookSpecificOutput", "additionalContext updatedToolOutput updatedMCPToolOutput")
        }
        "UserPromptSubmit" => ("decision reason hookSpecificOutput", "additionalContext"),
        "Stop" | "SubagentStop" => ("decision reason", ""),
        "SessionStart" | "SubagentStart" => ("hookSpecificOutput", "additionalContext"),
        _ => ("", ""),
    }
}

/// The one object that `stdout` is, or what the client has against it.
pub(super) fn parse(kind: &EventKind, stdout: &str) -> Result<Value, String> {
    let top: Map<String, Value> = serde_json::from_str(stdout)
        .map_err(|_| format!("stdout starts with `{}`, and is not one JSON object", &stdout[..1]))?;
    let (outer, inner) = keys(kind.name);
    check(kind, &top, &format!("{EVERYWHERE} {outer}"))?;
    if let Some(specific) = top.get("hookSpecificOutput").and_then(Value::as_object) {
        check(kind, specific, &format!("hookEventName {inner}"))?;
        if !events::KINDS.iter().any(|own| specific.get("hookEventName").is_some_and(|name| name == own.name)) {
            return Err("`hookSpecificOutput` needs a `hookEventName` that names the event".into());
        }
        if let Some(decision) = specific.get("decision").and_then(Value::as_object) {
            check(kind, decision, "behavior message interrupt updatedInput updatedPermissions")?;
        }
    }
    Ok(Value::Object(top))
}

fn check(kind: &EventKind, fields: &Map<String, Value>, known: &str) -> Result<(), String> {
    for (key, value) in fields {
        if !known.split_whitespace().any(|own| own == key) {
            return Err(format!("`{key}` is no key that Codex CLI takes there on {}", kind.name));
        }
        let is_among = |words: &[&str]| words.iter().any(|word| value == word);
        let fits = match key.as_str() {
            "continue" | "suppressOutput" | "interrupt" => value.is_boolean(),
            _ if value.is_null() => true,
            "decision" if kind.name == "PermissionRequest" => value.get("behavior").is_some_and(Value::is_string),
            "decision" => value == "block" || value == "approve" && kind.name == "PreToolUse",
            "permissionDecision" => is_among(&["allow", "deny", "ask"]),
            "behavior" => is_among(&["allow", "deny"]),
            "hookSpecificOutput" => value.is_object(),
            _ => value.is_string() || key.starts_with("updated"),
        };
        if !fits {
            return Err(format!("`{key}` cannot be {value} on {}", kind.name));
        }
    }
    Ok(())
}
