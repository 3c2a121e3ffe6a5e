//! What the lines of a session log record.

use serde_json::{Value, json};

use super::CopilotCli;
use crate::agents::session_log::{Entry, SessionLog};

pub(super) static LOG: SessionLog =
    SessionLog { agent: &CopilotCli, claims: |first| first["type"] == "session.start", root_beside: |_| None, entries };

fn entries(line: &Value) -> Vec<Entry> {
    let data = &line["data"];
    let text = |value: &Value| value.as_str().map(String::from);
    let id = text(&data["toolCallId"]).unwrap_or_default();
    let entry = match line["type"].as_str().unwrap_or_default() {
        "session.start" => {
            let context = &data["context"];
            Some(Entry::Start {
                root: text(&context["gitRoot"]).or(text(&context["cwd"])),
                branch: text(&context["branch"]),
            })
        }
        "hook.end" if data["hookType"] == "agentStop" && data["output"]["decision"] == "block" => {
            Some(Entry::Continued)
        }
        "user.message" => text(&data["content"]).map(Entry::Prompt),
        "assistant.message" => text(&data["content"]).filter(|said| !said.is_empty()).map(Entry::Said),
        "tool.execution_start" => {
            text(&data["toolName"]).map(|tool| Entry::Call { id, tool, input: data["arguments"].clone() })
        }
        "tool.execution_complete" => {
            let result = json!({"resultType": "success", "textResultForLlm": data["result"]["content"]});
            Some(Entry::Done { id, response: (data["success"] == true).then_some(result) })
        }
        _ => None,
    };
    Vec::from_iter(entry)
}
