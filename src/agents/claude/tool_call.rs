//! Makes the files agree with a tool call, and makes up the response that the tool would give.

use std::io;

use serde_json::{Value, json};

use crate::agents::Event;
use crate::util::files;
use crate::util::site::Site;

/// What a call did to its file.
#[derive(Default)]
pub(super) struct FileChange {
    before: Option<String>,
    pub after: String,
}

/// The client only raises an Edit whose `old_string` is in the file, and raises PostToolUse after the write.
pub(super) fn stage(event: &Event, site: &Site) -> io::Result<FileChange> {
    let Some(path) = event.input("file_path").map(|path| site.cwd.join(path)) else { return Ok(FileChange::default()) };
    let path = path.as_path();
    let has_run = event.kind().name == "PostToolUse";
    let input = |field| event.input(field).unwrap_or_default();
    let on_disk = files::read_text(path).ok();
    let change = match event.tool_name() {
        Some("Write") if has_run => FileChange { before: on_disk.clone(), after: input("content").into() },
        Some("Edit") if event.kind().name != "PostToolUseFailure" => {
            let (old, new) = (input("old_string"), input("new_string"));
            let before = match on_disk.clone() {
                Some(text) if text.contains(old) => text,
                Some(text) if has_run && !new.is_empty() && text.contains(new) => text.replacen(new, old, 1),
                None if old.is_empty() && !has_run => return Ok(FileChange::default()),
                text => text.unwrap_or_default() + old,
            };
            let count = if event.fields["tool_input"]["replace_all"] == true { usize::MAX } else { 1 };
            let after = if has_run { before.replacen(old, new, count) } else { before.clone() };
            FileChange { before: Some(before), after }
        }
        _ => return Ok(FileChange { after: on_disk.unwrap_or_default(), before: None }),
    };
    if has_run || on_disk.as_ref() != Some(&change.after) {
        site.write(path, change.after.as_bytes())?;
    }
    Ok(change)
}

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
