//! The client's tools, their input as actions, and what they return.

use serde_json::{Value, json};

use crate::agents::calls::{self, PartNames};
use crate::agents::shapes::Shapes;
use crate::agents::staging::FileChange;
use crate::agents::{Action, Deed, Event, FormerTool, McpNames, Moment, Succession, Tool, Tools};

const EDIT: &str = r#"{"old_string":"old text","new_string":"new text","instruction":"Make the change."}"#;

#[rustfmt::skip]
pub(super) static TOOLS: Tools = Tools {
    described: &[
        Tool::new("run_shell_command", Deed::Shell, "command", "{}"),
        Tool { written: Some("content"), ..Tool::new("write_file", Deed::Write, "file_path", r#"{"content":""}"#) },
        Tool { written: Some("new_string"), ..Tool::new("replace", Deed::Edit, "file_path", EDIT) },
        Tool::new("read_file", Deed::Read, "file_path", "{}"),
        Tool::new("glob", Deed::Other, "pattern", "{}"),
        Tool::new("grep_search", Deed::Other, "pattern", "{}"),
        Tool::new("list_directory", Deed::Other, "dir_path", "{}"),
        Tool::new("web_fetch", Deed::Fetch, "prompt", "{}"),
        Tool::new("google_web_search", Deed::Other, "query", "{}"),
        Tool::new("invoke_agent", Deed::Delegate, "prompt", r#"{"agent_name":"generalist"}"#),
        Tool::new("activate_skill", Deed::Other, "name", "{}"),
    ],
    others: &[
        "ask_user", "complete_task", "enter_plan_mode", "exit_plan_mode", "list_background_processes",
        "read_background_output", "read_many_files", "save_memory", "update_topic", "write_todos",
    ],
    former: &[FormerTool { name: "search_file_content", now: "grep_search", succession: Succession::Renamed }],
    makeshifts: &[],
    mcp: McpNames { prefix: "mcp_", separator: "_", hyphen: '-' },
    // As the client declares them to the model.
    shapes: Shapes::new(
        r#"{"run_shell_command": {"tool_input": {"command": "text", "description": "text", "dir_path": "text", "is_background": "flag", "delay_ms": "number"}},
            "write_file": {"tool_input": {"file_path": "text", "content": "text"}},
            "replace": {"tool_input": {"file_path": "text", "instruction": "text", "old_string": "text", "new_string": "text", "allow_multiple": "flag"}},
            "read_file": {"tool_input": {"file_path": "text", "start_line": "number", "end_line": "number"}}}"#,
    ),
};

const NAMES: PartNames = PartNames { old: "old_string", delegate: "agent_name" };

pub(super) fn read_call(event: &Event) -> Option<Action> {
    let mut action = calls::read(event, &NAMES)?;
    if let Action::Shell { output, .. } = &mut action {
        *output = event.tool_response().and_then(|response| response["returnDisplay"].as_str()).map(String::from);
    }
    Some(action)
}

pub(super) fn write_call(event: &mut Event, action: &Action) {
    calls::write(event, action, &NAMES);
    if let (Action::Shell { output: Some(output), .. }, Moment::AfterCall) = (action, event.kind().moment) {
        calls::set(event, "tool_response", "returnDisplay", output);
    }
}

/// Whether the client would take `input` for the tool of `event`.
pub(super) fn accepts(event: &Event, input: &Value) -> bool {
    event.tool().is_none_or(|tool| input.as_object().is_some_and(|input| tool.accepts(input)))
}

/// The response with its usual fields, under those that the case gives.
pub(super) fn response(event: &Event, path: &str, change: &FileChange) -> Value {
    let changed = |what: String| {
        let display = json!({"filePath": path, "originalContent": change.before.as_deref().unwrap_or_default(),
                             "newContent": change.after, "fileName": path.rsplit('/').next()});
        json!({"llmContent": format!("{what}. Here is the updated code:\n{}", change.after), "returnDisplay": display})
    };
    let mut usual = match event.action() {
        Some(Action::Shell { output, .. }) => {
            let shown = output.as_deref().filter(|output| !output.is_empty()).unwrap_or("(empty)");
            let content = format!("<untrusted_context>\nOutput: {shown}\nProcess Group PGID: 1\n</untrusted_context>");
            json!({"llmContent": content, "returnDisplay": ""})
        }
        Some(Action::Write { .. }) => changed(format!("Successfully created and wrote to new file: {path}")),
        Some(Action::Edit { .. }) => changed(format!("Successfully modified file: {path} (1 replacements)")),
        _ => json!({"llmContent": change.after, "returnDisplay": ""}),
    };
    for (field, given) in event.tool_response().and_then(Value::as_object).into_iter().flatten() {
        usual[field] = given.clone();
    }
    usual
}
