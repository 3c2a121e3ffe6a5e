//! Writes a conversation as the client's chat file has it.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::folders::FOLDERS;
use crate::agents::{Event, Moment, Turn};
use crate::util::files;
use crate::util::site::Site;

/// The client's own folder for this project.
pub(super) fn folder(site: &Site) -> PathBuf {
    FOLDERS.of_user_in(site).join(FOLDERS.transcripts).join(&*files::name(&site.project))
}

pub(super) fn path(site: &Site) -> PathBuf {
    let start: String = site.session.chars().take(8).collect();
    folder(site).join(format!("chats/session-{}-{start}.jsonl", site.now.strftime("%Y-%m-%dT%H-%M")))
}

/// Before a call, the file already holds that call.
pub(super) fn lines(turns: &[Turn], event: &Event, site: &Site) -> Vec<Value> {
    let calling = |call: Value| json!({"type": "gemini", "content": "", "toolCalls": [call]});
    let mut messages = Vec::new();
    for (number, turn) in turns.iter().enumerate() {
        messages.extend(turn.user.iter().map(|text| json!({"type": "user", "content": [{"text": text}]})));
        messages.extend(turn.assistant.iter().map(|text| json!({"type": "gemini", "content": text})));
        if let Some(name) = &turn.tool_name {
            let (id, (status, key)) =
                (format!("{name}_{number}"), if turn.is_error { ("error", "error") } else { ("success", "output") });
            let content = turn.tool_response.as_ref().and_then(|own| own["llmContent"].as_str());
            let text = content.map_or_else(|| turn.response_as_text(), String::from);
            let result = json!([{"functionResponse": {"id": id, "name": name, "response": {key: text}}}]);
            messages.push(calling(
                json!({"id": id, "name": name, "args": turn.tool_input, "status": status, "result": result}),
            ));
        }
    }
    if let Some(name) = event.tool_name().filter(|_| event.kind().moment == Moment::BeforeCall) {
        messages.push(calling(json!({"id": name, "name": name, "args": event.tool_input(), "status": "scheduled"})));
    }
    for (number, message) in messages.iter_mut().enumerate() {
        (message["id"], message["timestamp"]) = (json!(format!("message-{number}")), json!(site.now));
    }
    let header = json!({"sessionId": site.session, "projectHash": "", "startTime": site.now, "lastUpdated": site.now, "kind": "main"});
    [header].into_iter().chain(messages).collect()
}
