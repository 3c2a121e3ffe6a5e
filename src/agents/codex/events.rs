//! What each hook event carries.

use std::sync::LazyLock;
use std::time::Duration;

use super::tools::TOOLS;
use crate::agents::{EventKind, Moment};

const SESSION: &str = "session_id transcript_path cwd hook_event_name";

fn event(name: &'static str, moment: Moment, own: &'static str, others: &str) -> EventKind {
    EventKind::new(name, moment, own, &format!("{SESSION} {others}"), &TOOLS)
}

/// One that comes during a turn, which may be a subagent's.
fn in_a_turn(name: &'static str, moment: Moment, own: &'static str, others: &str) -> EventKind {
    event(name, moment, own, &format!("turn_id model permission_mode agent_id agent_type {others}"))
}

fn of_a_call(name: &'static str, moment: Moment, own: &'static str) -> EventKind {
    let others = "parent_tool_use_id workspace_cwd tool_target_is_remote";
    in_a_turn(name, moment, own, others).with_call("tool_name", "tool_input", "tool_response")
}

fn compaction(name: &'static str) -> EventKind {
    let kind = event(name, Moment::Other, r#"{"trigger":"auto"}"#, "turn_id model agent_id agent_type");
    EventKind { tells_why: false, ..kind.matched_on("trigger", &["auto", "manual"]) }
}

fn request(name: &'static str, own: &'static str) -> EventKind {
    event(name, Moment::Other, own, "turn_id model agent_id agent_type")
}

fn brief(kind: EventKind) -> EventKind {
    EventKind { timeout: Duration::from_secs(1), ..kind }
}

pub(super) static KINDS: LazyLock<Vec<EventKind>> = LazyLock::new(|| {
    let stop = r#"{"stop_hook_active":false,"last_assistant_message":"All done."}"#;
    let subagent = r#"{"agent_id":"01a2d728-2d2b-7cf1-a50d-b32796eb502e","agent_type":"default"}"#;
    let subagent_stop = r#"{"agent_id":"01a2d728-2d2b-7cf1-a50d-b32796eb502e","agent_type":"default",
        "agent_transcript_path":"","stop_hook_active":false,"last_assistant_message":"All done."}"#;
    let opening = event("SessionStart", Moment::Opening, r#"{"source":"startup"}"#, "model permission_mode");
    vec![
        of_a_call("PreToolUse", Moment::BeforeCall, r#"{"tool_name":"","tool_input":{},"tool_use_id":"call_1"}"#),
        of_a_call(
            "PostToolUse",
            Moment::AfterCall,
            r#"{"tool_name":"","tool_input":{},"tool_response":"","tool_use_id":"call_1"}"#,
        ),
        of_a_call("PermissionRequest", Moment::Asking, r#"{"tool_name":"","tool_input":{}}"#),
        in_a_turn("UserPromptSubmit", Moment::Prompt, r#"{"prompt":"Do the task."}"#, "").with_text("prompt"),
        in_a_turn("Stop", Moment::Stop, stop, "").with_text("last_assistant_message"),
        in_a_turn("SubagentStop", Moment::Stop, subagent_stop, "")
            .with_text("last_assistant_message")
            .matched_on("agent_type", &[]),
        in_a_turn("SubagentStart", Moment::Other, subagent, "").matched_on("agent_type", &[]),
        opening.matched_on("source", &["startup", "resume", "clear", "compact", "fork"]),
        brief(event("SessionEnd", Moment::Other, r#"{"reason":"other"}"#, "").matched_on("reason", &["other"])),
        compaction("PreCompact"),
        compaction("PostCompact"),
        brief(in_a_turn("Interrupt", Moment::Other, "{}", "")),
        request("PreModelRequest", r#"{"kind":"sampling","request_id":"request-1","attempt_number":1,"thread_id":""}"#),
        request(
            "PostModelRequest",
            r#"{"kind":"sampling","request_id":"request-1","attempt_number":1,"thread_id":"","status":"completed",
                "error":null,"token_usage":{"input_tokens":0,"output_tokens":0,"total_tokens":0},"response_id":"resp_1"}"#,
        ),
    ]
});

/// The session is over, or about to be, so a hook there gets three seconds at most.
pub(super) fn is_brief(event: &str) -> bool {
    matches!(event, "SessionEnd" | "Interrupt")
}

pub(super) fn takes_context(event: &str) -> bool {
    matches!(event, "PreToolUse" | "PostToolUse" | "UserPromptSubmit" | "SessionStart" | "SubagentStart")
}
