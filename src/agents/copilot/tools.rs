//! The client's tools. Their names depend on the event, and their input is the same under each name.

use std::path::Path;

use serde_json::{Value, json};

use super::events::is_in_pascal_case;
use crate::agents::calls::{self, PartNames};
use crate::agents::shapes::Shapes;
use crate::agents::staging::FileChange;
use crate::agents::{Action, Deed, Event, EventKind, McpNames, Moment, Ruling, Tool, Tools};
use crate::report::Permission;
use crate::util::files;

/// Each tool's own name, and the one that it has on an event in Pascal case.
pub(super) const NAMES: [(&str, &str); 7] = [
    ("bash", "Bash"),
    ("create", "Write"),
    ("edit", "Edit"),
    ("view", "Read"),
    ("grep", "Grep"),
    ("glob", "Glob"),
    ("task", "Agent"),
];
/// Some models get it in place of `create` and `edit`. In Pascal case its payload says `Edit`.
pub(super) const PATCH: &str = "apply_patch";

const BASH: Tool = Tool::new("bash", Deed::Shell, "command", "{}");
const CREATE: Tool =
    Tool { written: Some("file_text"), ..Tool::new("create", Deed::Write, "path", r#"{"file_text":""}"#) };
const EDIT: Tool = Tool {
    written: Some("new_str"),
    ..Tool::new("edit", Deed::Edit, "path", r#"{"old_str":"old text","new_str":"new text"}"#)
};
const VIEW: Tool = Tool::new("view", Deed::Read, "path", "{}");
const APPLY_PATCH: Tool = Tool { takes_a_patch: true, ..Tool::new(PATCH, Deed::Edit, "", "{}") };
const GREP: Tool = Tool::new("grep", Deed::Other, "pattern", "{}");
const GLOB: Tool = Tool::new("glob", Deed::Other, "pattern", "{}");
const TASK: Tool =
    Tool::new("task", Deed::Delegate, "prompt", r#"{"name":"job","description":"A task","agent_type":"task"}"#);

#[rustfmt::skip]
const OTHERS: &[&str] = &[
    "rg", "skill", "sql", "session_store_sql", "read_bash", "write_bash", "stop_bash", "list_bash", "read_agent",
    "write_agent", "list_agents", "fetch_copilot_cli_documentation", "web_fetch", "web_search", "ask_user", "powershell",
];

/// As the client declares them to the model.
const SHAPES: &str = r#"{
    "bash": {"tool_input": {"command": "text", "description": "text", "shellId": "text", "mode": "text", "detach": "flag", "initial_wait": "number"}},
    "Bash": {"tool_input": {"command": "text", "description": "text", "shellId": "text", "mode": "text", "detach": "flag", "initial_wait": "number"}},
    "create": {"tool_input": {"path": "text", "file_text": "text"}},
    "Write": {"tool_input": {"path": "text", "file_text": "text"}},
    "edit": {"tool_input": {"path": "text", "old_str": "text", "new_str": "text"}},
    "Edit": {"tool_input": {"path": "text", "old_str": "text", "new_str": "text"}},
    "view": {"tool_input": {"path": "text", "view_range": ["number"], "forceReadLargeFiles": "flag"}},
    "Read": {"tool_input": {"path": "text", "view_range": ["number"], "forceReadLargeFiles": "flag"}}}"#;

const fn table(described: &'static [Tool]) -> Tools {
    let mcp = McpNames { prefix: "", separator: "-", hyphen: '-' };
    Tools { described, others: OTHERS, former: &[], makeshifts: &[], mcp, shapes: Shapes::new(SHAPES) }
}

pub(super) static TOOLS: Tools = table(&[BASH, CREATE, EDIT, VIEW, APPLY_PATCH, GREP, GLOB, TASK]);

pub(super) static IN_PASCAL_CASE: Tools = table(&[
    Tool { name: "Bash", aliases: &["bash"], ..BASH },
    Tool { name: "Write", aliases: &["create"], ..CREATE },
    Tool { name: "Edit", aliases: &["edit"], ..EDIT },
    Tool { name: "Read", aliases: &["view"], ..VIEW },
    Tool { aliases: &["Edit"], ..APPLY_PATCH },
    Tool { name: "Grep", aliases: &["grep"], ..GREP },
    Tool { name: "Glob", aliases: &["glob"], ..GLOB },
    Tool { name: "Agent", aliases: &["task"], ..TASK },
]);

/// What the user can be asked about. Every change to a file is an `edit` there.
pub(super) static AT_THE_PROMPT: Tools = Tools {
    described: &[
        Tool { aliases: &["Bash"], ..BASH },
        Tool {
            aliases: &["Edit"],
            written: Some("diff"),
            ..Tool::new("edit", Deed::Write, "file_path", r#"{"diff":""}"#)
        },
    ],
    others: &[],
    former: &[],
    makeshifts: &[(Deed::Edit, "edit")],
    mcp: McpNames { prefix: "", separator: "/", hyphen: '-' },
    shapes: Shapes::new(
        r#"{"bash": {"tool_input": {"command": "text"}}, "edit": {"tool_input": {"file_path": "text", "diff": "text"}}}"#,
    ),
};

const PARTS: PartNames = PartNames { old: "old_str", delegate: "agent_type" };

/// The keys of a result's type and of its text.
pub(super) fn result_keys(kind: &EventKind) -> [&'static str; 2] {
    if is_in_pascal_case(kind) { ["result_type", "text_result_for_llm"] } else { ["resultType", "textResultForLlm"] }
}

pub(super) fn read_call(event: &Event) -> Option<Action> {
    let mut action = calls::read(event, &PARTS)?;
    if let Action::Shell { output, .. } = &mut action {
        *output = event.tool_response().and_then(|own| own[result_keys(event.kind())[1]].as_str()).map(String::from);
    }
    Some(action)
}

pub(super) fn write_call(event: &mut Event, action: &Action) {
    let kind = event.kind();
    calls::write(event, action, &PARTS);
    if let (Action::Shell { output: Some(output), .. }, Moment::AfterCall, Some(call)) =
        (action, kind.moment, kind.call)
    {
        calls::set(event, call.response, result_keys(kind)[1], output);
    }
}

/// The model is told to give absolute paths, and the client passes them on as they are.
pub(super) fn settle(event: &Event, cwd: &Path, home: &Path) -> Event {
    let mut settled = calls::filled_in(event);
    if let Some((tool, call)) = event.tool().filter(|tool| !tool.takes_a_patch).zip(event.kind().call)
        && let Some(path) = event.path().filter(|path| !event.is_verbatim && !path.starts_with('/'))
    {
        calls::set(&mut settled, call.input, tool.subject, &files::slashed(&files::written(&path, cwd, home)));
    }
    settled
}

/// The result with its usual fields, under those that the case gives.
pub(super) fn result(event: &Event, change: &FileChange) -> Value {
    let text = match event.action() {
        Some(Action::Shell { output, .. }) => match output.unwrap_or_default() {
            whole if whole.contains("<shellId: ") => whole,
            output => format!("{output}\n<shellId: 0 completed with exit code 0>"),
        },
        Some(Action::Write { path, .. }) => format!("Created file {path} with {} characters", change.after.len()),
        Some(Action::Edit { path, .. }) => format!("File {path} updated with changes."),
        _ => change.after.clone(),
    };
    let [type_key, text_key] = result_keys(event.kind());
    let mut usual = json!({type_key: "success", text_key: text});
    let is_a_command = event.tool().is_some_and(|tool| tool.deed == Deed::Shell);
    for (field, given) in event.tool_response().and_then(Value::as_object).into_iter().flatten() {
        if field != text_key || !is_a_command {
            usual[field] = given.clone();
        }
    }
    usual
}

/// No file holds rules. A command, a change and an MCP call always come to the event at the prompt, and nothing else does.
pub(super) fn rule_on(event: &Event) -> Option<Ruling> {
    let (name, tools) = (event.tool_name()?, event.kind().tools);
    let permission = match tools.named(name).map(|tool| tool.deed) {
        Some(Deed::Shell | Deed::Write | Deed::Edit) => Some(Permission::Ask),
        Some(_) => Some(Permission::Allow),
        None => tools.mcp.server_of(name).map(|_| Permission::Ask),
    };
    Some(Ruling { permission, ..Ruling::default() })
}
