//! Drives the real client against a scripted chat completions API.

use std::io;
use std::path::Path;

use serde_json::{Value, json};

use super::folders::FOLDERS;
use crate::agents::scripted::{Invocation, Reply, Scripted, Setting, variables};
use crate::confine::process::Finished;
use crate::util::files;

pub(super) static CLIENT: Scripted = Scripted {
    diagnosis: "copilot",
    endpoint: "/chat/completions",
    stream,
    prepare,
    refusal: "Denied by preToolUse hook",
    turned_away: None,
    was_stopped,
};

fn stream(reply: Reply) -> String {
    let (message, finish) = match reply {
        Reply::Text(text) => (json!({"role": "assistant", "content": text}), "stop"),
        Reply::Call(event) => {
            let own = event.raised_as(event.agent.before_a_call());
            let (name, input) = (own.tool_name(), own.tool_input().unwrap_or(&Value::Null));
            let call = match input.is_string() {
                true => json!({"index": 0, "id": "call_1", "type": "custom", "custom": {"name": name, "input": input}}),
                false => {
                    json!({"index": 0, "id": "call_1", "type": "function", "function": {"name": name, "arguments": input.to_string()}})
                }
            };
            (json!({"role": "assistant", "content": null, "tool_calls": [call]}), "tool_calls")
        }
    };
    let chunk = json!({
        "id": "reply_1", "object": "chat.completion.chunk", "created": 0, "model": "scripted",
        "choices": [{"index": 0, "finish_reason": finish, "delta": message}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    });
    format!("data: {chunk}\n\ndata: [DONE]\n\n")
}

/// The tools do not exist in the session, and hooks still get their calls. A hook's allow would beat `--deny-tool`.
fn prepare(&Setting { home, address, prompt, .. }: &Setting) -> io::Result<Invocation> {
    let fixed = "--output-format json --trust-folder --allow-all-tools --available-tools=list_bash";
    let arguments = fixed.split(' ').map(String::from).chain([format!("--prompt={prompt}")]).collect();
    let env = variables([
        (FOLDERS.moved_by, &files::slashed(home)),
        ("XDG_CACHE_HOME", &files::slashed(&home.join("cache"))),
        ("COPILOT_PROVIDER_BASE_URL", &format!("{address}/v1")),
        ("COPILOT_OFFLINE", "true"),
        ("COPILOT_MODEL", "scripted"),
    ]);
    Ok(Invocation { arguments, env })
}

fn was_stopped(_: &Finished, home: &Path) -> bool {
    let logs = files::matching(&home.join(FOLDERS.transcripts), "*/events.jsonl");
    let text: String = logs.iter().filter_map(|log| files::read_text(log).ok()).collect();
    let mut lines = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    lines.any(|line| line["type"] == "hook.end" && line["data"]["output"]["decision"] == "block")
}
