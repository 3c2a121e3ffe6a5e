//! The client's tools, and their input as actions.

use serde_json::Value;

use crate::agents::calls::{self, PartNames};
use crate::agents::shapes::Shapes;
use crate::agents::{Action, Deed, Event, FormerTool, McpNames, Moment, Part, Succession, Tool, Tools};
use crate::util::text;

const EDIT: &str = r#"{"old_string":"old text","new_string":"new text","replace_all":false}"#;

#[rustfmt::skip]
pub(super) static TOOLS: Tools = Tools {
    described: &[
        Tool::new("Bash", Deed::Shell, "command", "{}"),
        Tool { also_sent_as: Some("Bash"), ..Tool::new("Monitor", Deed::Shell, "command", r#"{"description":"Watch","timeout_ms":2000}"#) },
        Tool { written: Some("content"), ..Tool::new("Write", Deed::Write, "file_path", r#"{"content":""}"#) },
        Tool { written: Some("new_string"), ..Tool::new("Edit", Deed::Edit, "file_path", EDIT) },
        Tool::new("Read", Deed::Read, "file_path", "{}"),
        Tool { written: Some("new_source"), ending: Some("ipynb"), ..Tool::new("NotebookEdit", Deed::Edit, "notebook_path", r#"{"new_source":""}"#) },
        Tool::new("Glob", Deed::Other, "pattern", "{}"),
        Tool::new("Grep", Deed::Other, "pattern", "{}"),
        Tool::new("WebFetch", Deed::Fetch, "url", r#"{"prompt":"Summarise the page."}"#),
        Tool::new("WebSearch", Deed::Other, "query", "{}"),
        Tool { aliases: &["Task"], ..Tool::new("Agent", Deed::Delegate, "prompt", r#"{"description":"A task"}"#) },
        Tool::new("Skill", Deed::Other, "skill", "{}"),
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
    makeshifts: &[],
    mcp: McpNames { prefix: "mcp__", separator: "__", hyphen: '-' },
    // As the type definitions in the client's package give them, with the few more that captured payloads show.
    shapes: Shapes::new(include_str!("shapes.json")),
};

const NAMES: PartNames = PartNames { old: "old_string", delegate: "subagent_type" };

pub(super) fn read_call(event: &Event) -> Option<Action> {
    let mut action = calls::read(event, &NAMES)?;
    if let Action::Shell { output, .. } = &mut action {
        *output = event.tool_response().and_then(|response| response["stdout"].as_str()).map(String::from);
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
    calls::write(event, action, &NAMES);
    if let Action::Shell { output: Some(output), .. } = action
        && has_run
        && event.tool_name() == Some("Bash")
    {
        calls::set(event, "tool_response", "stdout", output);
    }
}
