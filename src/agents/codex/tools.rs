//! The client's tools, as hooks see them.

use serde_json::Value;

use crate::agents::calls::{self, PartNames};
use crate::agents::shapes::Shapes;
use crate::agents::{Action, Deed, Event, McpNames, Moment, Tool, Tools};

#[rustfmt::skip]
pub(super) static TOOLS: Tools = Tools {
    described: &[
        Tool::new("Bash", Deed::Shell, "command", "{}"),
        Tool { written: Some("command"), aliases: &["Edit", "Write"], takes_a_patch: true, ..Tool::new("apply_patch", Deed::Edit, "command", "{}") },
        Tool { aliases: &["Agent"], ..Tool::new("spawn_agent", Deed::Delegate, "message", "{}") },
        Tool::new("collaborationspawn_agent", Deed::Delegate, "message", r#"{"task_name":"task"}"#),
        Tool::new("view_image", Deed::Other, "path", "{}"),
    ],
    others: &["update_plan", "request_user_input", "list_agent_models"],
    former: &[],
    makeshifts: &[(Deed::Write, "apply_patch"), (Deed::Read, "Bash")],
    mcp: McpNames { prefix: "mcp__", separator: "__", hyphen: '_' },
    shapes: Shapes::new(
        r#"{"Bash": {"tool_input": {"command": "text", "description": "text"}},
            "apply_patch": {"tool_input": {"command": "text"}},
            "view_image": {"tool_input": {"path": "text", "detail": "text"}}}"#,
    ),
};

const NAMES: PartNames = PartNames { old: "", delegate: "agent_type" };

pub(super) fn read_call(event: &Event) -> Option<Action> {
    let mut action = calls::read(event, &NAMES)?;
    if let Action::Shell { output, .. } = &mut action {
        *output = event.tool_response().and_then(Value::as_str).map(String::from);
    }
    Some(action)
}

pub(super) fn write_call(event: &mut Event, action: &Action) {
    calls::write(event, action, &NAMES);
    if let (Action::Shell { output: Some(output), .. }, Moment::AfterCall) = (action, event.kind().moment) {
        event.fields.insert("tool_response".into(), output.as_str().into());
    }
}

/// What a patch that applies returns.
pub(super) fn patch_response(event: &Event) -> Option<String> {
    let (mark, path) = match event.action().filter(|_| event.tool_name() == Some("apply_patch"))? {
        Action::Write { path, .. } => ('A', path),
        other => ('M', other.subject().into()),
    };
    Some(format!(
        "Exit code: 0\nWall time: 0.1 seconds\nOutput:\nSuccess. Updated the following files:\n{mark} {path}\n"
    ))
}
