//! The client's tools, and their input as actions.

use serde_json::{Map, Value};

use crate::agents::shapes::Shapes;
use crate::agents::{Action, Deed, Event, FormerTool, McpNames, Moment, Part, Succession, Tool, Tools};
use crate::util::text;

const fn tool(name: &'static str, deed: Deed, subject: &'static str, filled: &'static str) -> Tool {
    Tool { name, deed, subject, filled, written: None, ending: None, aliases: &[], also_sent_as: None }
}

const EDIT: &str = r#"{"old_string":"old text","new_string":"new text","replace_all":false}"#;

#[rustfmt::skip]
pub(super) static TOOLS: Tools = Tools {
    described: &[
        tool("Bash", Deed::Shell, "command", "{}"),
        Tool { also_sent_as: Some("Bash"), ..tool("Monitor", Deed::Shell, "command", r#"{"description":"Watch","timeout_ms":2000}"#) },
        Tool { written: Some("content"), ..tool("Write", Deed::Write, "file_path", r#"{"content":""}"#) },
        Tool { written: Some("new_string"), ..tool("Edit", Deed::Edit, "file_path", EDIT) },
        tool("Read", Deed::Read, "file_path", "{}"),
        Tool { written: Some("new_source"), ending: Some("ipynb"), ..tool("NotebookEdit", Deed::Edit, "notebook_path", r#"{"new_source":""}"#) },
        tool("Glob", Deed::Other, "pattern", "{}"),
        tool("Grep", Deed::Other, "pattern", "{}"),
        tool("WebFetch", Deed::Fetch, "url", r#"{"prompt":"Summarise the page."}"#),
        tool("WebSearch", Deed::Other, "query", "{}"),
        Tool { aliases: &["Task"], ..tool("Agent", Deed::Delegate, "prompt", r#"{"description":"A task"}"#) },
        tool("Skill", Deed::Other, "skill", "{}"),
    ],
    others: &[
        "AskUserQuestion", "CronCreate", "CronDelete", "CronList", "EnterPlanMode", "EnterWorktree", "ExitPlanMode",
        "ExitWorktree", "ListAgents", "ListMcpResourcesTool", "LSP", "PowerShell", "PushNotification",
        "ReadMcpResourceTool", "RemoteTrigger", "ReportFindings", "ScheduleWakeup", "SendMessage", "TaskCreate",
        "TaskGet", "TaskList", "TaskOutput", "TaskStop", "TaskUpdate", "TodoWrite", "ToolSearch", "Workflow",
    ],
    former: &[
        FormerTool { name: "Task", now: "Agent", succession: Succession::Renamed },
        FormerTool { name: "MultiEdit", now: "Edit", succession: Succession::Merged },
        FormerTool { name: "LS", now: "Bash", succession: Succession::Dropped },
        FormerTool { name: "NotebookRead", now: "Read", succession: Succession::Dropped },
    ],
    mcp: McpNames { prefix: "mcp__", separator: "__" },
    // As the type definitions in the client's package give them, with the few more that captured payloads show.
    shapes: Shapes::new(include_str!("shapes.json")),
};

pub(super) fn read_call(event: &Event) -> Option<Action> {
    let (tool, input) = (event.tool()?, |field: &str| event.input(field).map(String::from));
    let mut action = Action::call(tool.deed, input(tool.subject)?, tool.written.and_then(input));
    match &mut action {
        Action::Shell { output, .. } => {
            *output = event.tool_response().and_then(|response| response["stdout"].as_str()).map(String::from);
        }
        Action::Edit { old, .. } => *old = input("old_string"),
        Action::Delegate { to, .. } => *to = input("subagent_type"),
        _ => {}
    }
    Some(action)
}

pub(super) fn write_call(event: &mut Event, action: &Action) {
    let (tool, has_run) = (event.tool(), event.kind().moment == Moment::AfterCall);
    let name = event.tool_name().filter(|name| tool.is_none() && TOOLS.shapes.fields(name, Part::Input).is_some());
    if let Some(example) = name.map(|name| TOOLS.shapes.example(name, Part::Input)) {
        // Its first field says what the call is about.
        let mut input: Value =
            example.into_iter().filter(|(_, value)| !text::strings(value).is_empty()).take(1).collect();
        let first = text::strings(&input).first().map(|text| (*text).to_owned());
        text::map_strings(&mut input, &|text| {
            if Some(text) == first.as_deref() { action.subject() } else { text }.into()
        });
        event.fields.insert("tool_input".into(), input);
        return;
    }
    let mut set = |part: &str, field: &str, text: &str| {
        if let Value::Object(fields) = event.fields.entry(part).or_insert_with(|| Map::new().into()) {
            fields.insert(field.into(), text.into());
        }
    };
    // Any field will do for a tool whose input is not known.
    let Some(tool) = tool else { return set("tool_input", "text", action.subject()) };
    set("tool_input", tool.subject, action.subject());
    match action {
        Action::Shell { output: Some(output), .. } if has_run && tool.name == "Bash" => {
            set("tool_response", "stdout", output);
        }
        Action::Edit { old: Some(old), .. } if tool.name == "Edit" => set("tool_input", "old_string", old),
        Action::Delegate { to: Some(to), .. } => set("tool_input", "subagent_type", to),
        _ => {}
    }
    if let Some((field, text)) = tool.written.zip(action.written()) {
        set("tool_input", field, text);
    }
}
