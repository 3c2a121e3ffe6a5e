//! Makes up the response that a tool would give.

use serde_json::{Value, json};

use crate::agents::Event;
use crate::agents::staging::FileChange;

/// The response with its usual fields, under those that the case gives.
pub(super) fn response(event: &Event, change: &FileChange) -> Value {
    let input = &event.fields["tool_input"];
    let mut usual = match event.tool_name().unwrap_or_default() {
        "Bash" => {
            json!({"stdout": "", "stderr": "", "interrupted": false, "isImage": false, "noOutputExpected": false})
        }
        "Write" => json!({
            "type": if change.before.is_some() { "update" } else { "create" }, "filePath": input["file_path"],
            "content": change.after, "structuredPatch": patch(change), "originalFile": change.before,
            "userModified": false,
        }),
        "Edit" => json!({
            "filePath": input["file_path"], "oldString": input["old_string"], "newString": input["new_string"],
            "originalFile": change.before, "structuredPatch": patch(change), "userModified": false,
            "replaceAll": input["replace_all"],
        }),
        "Read" => {
            let lines = change.after.split('\n').count();
            let file = json!({"filePath": input["file_path"], "content": change.after, "numLines": lines,
                              "startLine": 1, "totalLines": lines});
            json!({"type": "text", "file": file})
        }
        "Glob" => json!({"filenames": [], "durationMs": 12, "numFiles": 0, "truncated": false}),
        "Grep" => json!({"mode": "files_with_matches", "filenames": [], "numFiles": 0}),
        "Skill" => json!({"success": true, "commandName": input["skill"]}),
        "WebFetch" => {
            json!({"bytes": 0, "code": 200, "codeText": "OK", "result": "", "durationMs": 12, "url": input["url"]})
        }
        "Agent" => {
            json!({"status": "completed", "prompt": input["prompt"], "content": [{"type": "text", "text": "All done."}]})
        }
        name if name.starts_with("mcp__") => json!([]),
        _ => json!({}),
    };
    match (usual.as_object_mut(), &event.fields["tool_response"]) {
        (Some(fields), Value::Object(given)) => fields.extend(given.clone()),
        (None, Value::Object(given)) if given.is_empty() => {}
        (_, given) => usual = given.clone(),
    }
    usual
}

/// One hunk around all that changed, with three lines of context.
fn patch(change: &FileChange) -> Value {
    let Some(before) = &change.before else { return json!([]) };
    let (old, new): (Vec<_>, Vec<_>) = (before.lines().collect(), change.after.lines().collect());
    let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (start, context) = (head.saturating_sub(3), tail.min(3));
    let (old_end, new_end) = (old.len() - tail, new.len() - tail);
    let parts = [
        (' ', &old[start..head]),
        ('-', &old[head..old_end]),
        ('+', &new[head..new_end]),
        (' ', &old[old_end..][..context]),
    ];
    let lines: Vec<_> =
        parts.iter().flat_map(|(sign, lines)| lines.iter().map(move |line| format!("{sign}{line}"))).collect();
    json!([{"oldStart": start + 1, "oldLines": old_end + context - start, "newStart": start + 1,
            "newLines": new_end + context - start, "lines": lines}])
}
