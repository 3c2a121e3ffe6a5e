//! What the lines of a rollout file record.

use serde_json::{Value, json};

use super::CodexCli;
use super::tools::TOOLS;
use crate::agents::session_log::{Entry, SessionLog};
use crate::agents::{Action, patch};

pub(super) static LOG: SessionLog =
    SessionLog { agent: &CodexCli, claims: |first| first["type"] == "session_meta", root_beside: |_| None, entries };

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

fn entries(line: &Value) -> Vec<Entry> {
    let payload = &line["payload"];
    let id = text(&payload["call_id"]);
    let entry = match (line["type"].as_str(), payload["type"].as_str()) {
        (Some("session_meta"), _) => {
            let [root, branch] = [&payload["cwd"], &payload["git"]["branch"]].map(|own| own.as_str().map(String::from));
            Some(Entry::Start { root, branch })
        }
        (_, Some("item_completed")) => return inside_a_script(&payload["item"]),
        (Some("response_item"), Some("message")) => message(payload),
        (Some("response_item"), Some("function_call" | "custom_tool_call")) => call(payload),
        (Some("response_item"), Some("function_call_output" | "custom_tool_call_output")) => {
            let output = payload["output"].as_str().map_or_else(|| payload["output"].to_string(), String::from);
            let has_failed =
                output.contains("blocked by PreToolUse hook") || output.starts_with("apply_patch verification failed");
            // A command's output stands below a heading that hooks do not get.
            let below = output.split_once("\nOutput:\n").filter(|_| !output.starts_with("Exit code:"));
            Some(Entry::Done { id, response: (!has_failed).then(|| below.map_or(&*output, |(_, own)| own).into()) })
        }
        _ => None,
    };
    Vec::from_iter(entry)
}

fn message(payload: &Value) -> Option<Entry> {
    let said: String = payload["content"].as_array()?.iter().filter_map(|part| part["text"].as_str()).collect();
    let kinds = &payload["internal_chat_message_metadata_passthrough"]["content_item_kinds"];
    let is_typed = kinds[0].as_str().map_or(!said.starts_with(['<', '#']), |kind| kind.starts_with("user."));
    match payload["role"].as_str()? {
        "assistant" => Some(Entry::Said(said)),
        "user" if said.starts_with("<hook_prompt") => Some(Entry::Continued),
        "user" if is_typed => Some(Entry::Prompt(said)),
        _ => None,
    }
}

fn call(payload: &Value) -> Option<Entry> {
    let arguments = || serde_json::from_str::<Value>(payload["arguments"].as_str()?).ok();
    let (tool, input) = match (payload["namespace"].as_str(), payload["name"].as_str()?) {
        (_, "exec_command") => ("Bash".into(), json!({"command": arguments()?["cmd"].as_str()?})),
        (_, "apply_patch") => ("apply_patch".into(), json!({"command": payload["input"].as_str()?})),
        (Some(server), name) if TOOLS.mcp.begins(server) => {
            (format!("{}__{name}", server.trim_end_matches('_')), arguments()?)
        }
        (Some("collaboration"), name) => (format!("collaboration{name}"), arguments()?),
        (_, name) => (name.to_owned(), arguments()?),
    };
    TOOLS.exists(&tool).then(|| Entry::Call { id: text(&payload["call_id"]), tool, input })
}

/// A model that calls tools from JavaScript leaves only the record of each call that ran.
fn inside_a_script(item: &Value) -> Vec<Entry> {
    let Some(id) = item["id"].as_str().filter(|id| id.starts_with("exec-")) else { return Vec::new() };
    let ran = |(number, (tool, command, response)): (usize, (&str, String, &Value))| {
        let (id, input) = (format!("{id}:{number}"), json!({"command": command}));
        [Entry::Call { id: id.clone(), tool: tool.into(), input }, Entry::Done { id, response: Some(response.clone()) }]
    };
    let command = item["command"].as_array().and_then(|words| words.last());
    let of_a_shell = command.map(|command| ("Bash", text(command), &item["aggregated_output"]));
    let changes = item["changes"].as_object().into_iter().flatten();
    let of_patches =
        changes.map(|(path, change)| ("apply_patch", patch::write(&changing(path, change)), &item["stdout"]));
    of_a_shell.into_iter().chain(of_patches).enumerate().flat_map(ran).collect()
}

fn changing(path: &str, change: &Value) -> Action {
    let lines = |sign: char| {
        let marked = change["unified_diff"].as_str()?.lines().filter_map(|line| line.strip_prefix(sign));
        Some(marked.collect::<Vec<_>>().join("\n"))
    };
    match change["type"] == "add" {
        true => Action::Write { path: path.into(), text: Some(text(&change["content"])) },
        false => Action::Edit { path: path.into(), old: lines('-'), new: lines('+') },
    }
}
