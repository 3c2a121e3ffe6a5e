//! Writes a conversation as the client's rollout file has it.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::folders::FOLDERS;
use crate::agents::{Event, Moment, Turn};
use crate::util::site::Site;

pub(super) fn path(site: &Site) -> PathBuf {
    let name = site.now.strftime("%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S");
    FOLDERS.of_user_in(site).join(FOLDERS.transcripts).join(format!("{name}-{}.jsonl", site.session))
}

/// Before a call, the file already holds that call.
pub(super) fn lines(turns: &[Turn], event: &Event, site: &Site) -> Vec<Value> {
    let meta = json!({"id": site.session, "session_id": site.session, "timestamp": site.now, "cwd": site.project,
                      "cli_version": super::VERSION, "git": {"branch": site.branch_as_recorded()}});
    let mut items = Vec::new();
    for (number, turn) in turns.iter().enumerate() {
        items.extend(turn.user.iter().map(|text| message("user", "input_text", text)));
        items.extend(turn.assistant.iter().map(|text| message("assistant", "output_text", text)));
        if let Some(tool) = &turn.tool_name {
            let call = call(tool, turn.tool_input.as_ref().unwrap_or(&Value::Null), &format!("call_0{number}"));
            let kind = format!("{}_output", call["type"].as_str().unwrap_or_default());
            let output = json!({"type": kind, "call_id": call["call_id"], "output": turn.response_as_text()});
            items.extend([call, output]);
        }
    }
    let pending = event.tool_name().zip(event.tool_input()).filter(|_| event.kind().moment != Moment::AfterCall);
    items.extend(pending.map(|(tool, input)| call(tool, input, event.text("tool_use_id").unwrap_or("call_1"))));
    let all = [("session_meta", meta)].into_iter().chain(items.into_iter().map(|item| ("response_item", item)));
    let line = |(ordinal, (kind, payload))| json!({"timestamp": site.now, "ordinal": ordinal, "type": kind, "payload": payload});
    all.enumerate().map(line).collect()
}

pub(super) fn message(role: &str, kind: &str, text: &str) -> Value {
    json!({"type": "message", "role": role, "content": [{"type": kind, "text": text}]})
}

/// The call that the model makes, for one that hooks see as `tool` with `input`.
pub(super) fn call(tool: &str, input: &Value, id: &str) -> Value {
    let function = |name: &str, input: &Value| json!({"type": "function_call", "name": name, "arguments": input.to_string(), "call_id": id});
    match tool {
        "Bash" => function("exec_command", &json!({"cmd": input["command"]})),
        "apply_patch" => json!({"type": "custom_tool_call", "name": tool, "input": input["command"], "call_id": id}),
        _ => function(tool, input),
    }
}
