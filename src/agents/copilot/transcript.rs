//! Writes a conversation as the client's session log has it.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::folders::FOLDERS;
use super::tools::NAMES;
use crate::agents::Turn;
use crate::util::site::Site;

pub(super) fn path(site: &Site) -> PathBuf {
    FOLDERS.of_user_in(site).join(FOLDERS.transcripts).join(&site.session).join("events.jsonl")
}

pub(super) fn lines(turns: &[Turn], site: &Site) -> Vec<Value> {
    let context = json!({"cwd": site.project, "branch": site.branch_as_recorded()});
    let start = json!({"sessionId": site.session, "version": 1, "copilotVersion": super::VERSION, "context": context});
    let mut all = vec![("session.start", start)];
    for (number, turn) in turns.iter().enumerate() {
        all.extend(turn.user.iter().map(|text| ("user.message", json!({"content": text}))));
        all.extend(
            turn.assistant.iter().map(|text| ("assistant.message", json!({"content": text, "toolRequests": []}))),
        );
        let Some(name) = turn.tool_name.as_deref() else { continue };
        let (id, input) = (format!("call_{number}"), &turn.tool_input);
        let name = NAMES.iter().find(|(_, other)| *other == name).map_or(name, |(own, _)| own);
        let given = turn
            .tool_response
            .as_ref()
            .and_then(|own| own.get("textResultForLlm").or(own.get("text_result_for_llm"))?.as_str());
        let text = given.map_or_else(|| turn.response_as_text(), String::from);
        let (key, result) =
            if turn.is_error { ("error", json!({"message": text})) } else { ("result", json!({"content": text})) };
        all.extend([
            (
                "assistant.message",
                json!({"content": "", "toolRequests": [{"toolCallId": id, "name": name, "arguments": input}]}),
            ),
            ("tool.execution_start", json!({"toolCallId": id, "toolName": name, "arguments": input})),
            ("tool.execution_complete", json!({"toolCallId": id, "success": !turn.is_error, key: result})),
        ]);
    }
    let line = |(number, (kind, data)): (usize, _)| {
        let parent = number.checked_sub(1).map(|earlier| format!("event-{earlier}"));
        json!({"type": kind, "data": data, "id": format!("event-{number}"), "timestamp": site.now, "parentId": parent})
    };
    all.into_iter().enumerate().map(line).collect()
}
