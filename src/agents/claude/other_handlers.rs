//! What is certain about `http`, `prompt`, `agent` and `mcp_tool` handlers, which mustfire does not run.

use indexmap::IndexMap;

use crate::agents::Caution;
use crate::agents::json::JsonNode;
use crate::report::Severity;

/// Whether the client never runs a handler of this type on `event`.
pub(super) fn never_runs(handler_type: &str, event: &str) -> bool {
    let has_no_model = matches!(event, "SessionStart" | "SessionEnd" | "SubagentStart" | "PreCompact" | "PostCompact");
    match handler_type {
        "prompt" => has_no_model,
        "agent" => has_no_model || event == "PermissionRequest",
        "http" => event == "SessionStart",
        "mcp_tool" => event == "SessionEnd",
        _ => false,
    }
}

/// What the client reads otherwise than the author of these `members` must have meant.
pub(super) fn cautions(handler_type: &str, members: &IndexMap<String, JsonNode>) -> Vec<Caution> {
    let mut cautions = Vec::new();
    let mut caution = |key: &str, applies: &dyn Fn(&str) -> bool, cause: &str, fix: &str| {
        let node = members.get(key).filter(|node| applies(&node.value().to_string()));
        cautions.extend(node.map(|node| Caution {
            severity: Severity::Advisory,
            line: node.line(),
            cause: cause.into(),
            fix: fix.into(),
        }));
    };
    match handler_type {
        "prompt" => {
            let fix = "Use a `command` hook where a failure must block.";
            caution("onFailure", &|value| value.contains("block"), "a `prompt` hook ignores `onFailure`", fix);
            let cause = "`$TOOL_INPUT` stays as it is in a prompt";
            caution("prompt", &|text| text.contains("$TOOL_INPUT"), cause, "Write `$ARGUMENTS`.");
        }
        "http" => {
            let allowed: Vec<String> = members.get("allowedEnvVars").and_then(|node| node.get()).unwrap_or_default();
            let is_empty = |rest: &str| {
                let name = rest.trim_start_matches('{').split(|c: char| !c.is_alphanumeric() && c != '_').next();
                name.is_some_and(|name| !name.is_empty() && allowed.iter().all(|own| own != name))
            };
            let cause = "a variable in its `headers` is sent empty";
            caution("headers", &|text| text.split('$').skip(1).any(is_empty), cause, "List it in `allowedEnvVars`.");
            caution("url", &|url| url.contains('$'), "a variable in its `url` stays as it is", "Write the address.");
            caution("async", &|value| value == "true", "an `http` hook ignores `async`", "Remove it.");
        }
        "mcp_tool" if !members.contains_key("input") => {
            let fix = "Give it an `input`, such as {\"command\": \"${tool_input.command}\"}.";
            caution("tool", &|_| true, "its tool gets `{}`, and nothing of the event", fix);
        }
        _ => {}
    }
    cautions
}
