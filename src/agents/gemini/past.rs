//! What the lines of a chat file record. A message is written again whenever it changes.

use std::path::Path;

use serde_json::{Value, json};

use super::GeminiCli;
use crate::agents::session_log::{Entry, SessionLog};
use crate::util::files;

pub(super) static LOG: SessionLog =
    SessionLog { agent: &GeminiCli, claims: |first| first.get("projectHash").is_some(), root_beside, entries };

fn root_beside(path: &Path) -> Option<String> {
    let folder = path.ancestors().find(|folder| folder.ends_with("chats"))?;
    Some(files::read_text(&folder.with_file_name(".project_root")).ok()?.trim().into())
}

fn entries(line: &Value) -> Vec<Entry> {
    let parts = line["content"].as_array().into_iter().flatten().filter_map(|part| part["text"].as_str());
    let said = line["content"].as_str().map_or_else(|| parts.collect(), String::from);
    match (line["type"].as_str(), line["toolCalls"].as_array()) {
        _ if line.get("projectHash").is_some() && line["kind"] != "subagent" => {
            vec![Entry::Start { root: None, branch: None }]
        }
        (_, Some(calls)) if !calls.is_empty() => calls.iter().flat_map(of_a_call).collect(),
        _ if said.is_empty() || said.starts_with("<session_context>") => Vec::new(),
        (Some("user"), _) if line["displayContent"].is_array() => vec![Entry::Continued, Entry::Prompt(said)],
        (Some("user"), _) => vec![Entry::Prompt(said)],
        (Some("gemini"), _) => vec![Entry::Said(said)],
        _ => Vec::new(),
    }
}

fn of_a_call(call: &Value) -> Vec<Entry> {
    let [id, tool] = ["id", "name"].map(|key| call[key].as_str().unwrap_or_default().to_owned());
    let result = &call["result"][0]["functionResponse"]["response"];
    let response = match result["error"].as_str() {
        _ if result.is_null() => None,
        Some(error) if error.starts_with("Tool execution") => Some(None),
        Some(error) => Some(Some(json!({"llmContent": error, "returnDisplay": error, "error": {"message": error}}))),
        None => Some(Some(json!({"llmContent": result["output"], "returnDisplay": call["resultDisplay"]}))),
    };
    let done = response.map(|response| Entry::Done { id: id.clone(), response });
    [Entry::Call { id, tool, input: call["args"].clone() }].into_iter().chain(done).collect()
}
