//! What each hook event carries.

use std::sync::LazyLock;
use std::time::Duration;

use super::tools::TOOLS;
use crate::agents::{EventKind, Moment};

const REQUEST: &str = r#"{"llm_request":{"model":"gemini-2.5-flash","messages":[{"role":"user","content":"Do the task."}],
    "config":{"temperature":1,"topP":0.95,"topK":64}}}"#;
const RESPONSE: &str = r#"{"llm_request":{"model":"gemini-2.5-flash","messages":[{"role":"user","content":"Do the task."}],
    "config":{"temperature":1,"topP":0.95,"topK":64}},
    "llm_response":{"text":"All done.","candidates":[{"content":{"role":"model","parts":["All done."]},
    "finishReason":"STOP","index":0}],"usageMetadata":{"promptTokenCount":1,"candidatesTokenCount":1,"totalTokenCount":2}}}"#;

fn event(name: &'static str, moment: Moment, own: &'static str) -> EventKind {
    let others = "session_id transcript_path cwd hook_event_name timestamp";
    EventKind { timeout: Duration::from_secs(60), ..EventKind::new(name, moment, own, others, &TOOLS) }
}

fn of_a_call(name: &'static str, moment: Moment, own: &'static str) -> EventKind {
    let mut kind = event(name, moment, own).with_call("tool_name", "tool_input", "tool_response");
    kind.fields.push("mcp_context".into());
    kind
}

pub(super) static KINDS: LazyLock<Vec<EventKind>> = LazyLock::new(|| {
    let stop = r#"{"prompt":"Do the task.","prompt_response":"All done.","stop_hook_active":false}"#;
    let notification = r#"{"notification_type":"ToolPermission","message":"Tool Confirm Shell Command requires execution",
        "details":{"type":"exec","title":"Confirm Shell Command","command":"ls","rootCommand":"ls"}}"#;
    vec![
        of_a_call("BeforeTool", Moment::BeforeCall, r#"{"tool_name":"","tool_input":{}}"#),
        of_a_call("AfterTool", Moment::AfterCall, r#"{"tool_name":"","tool_input":{},"tool_response":{}}"#),
        event("BeforeAgent", Moment::Prompt, r#"{"prompt":"Do the task."}"#).with_text("prompt"),
        event("AfterAgent", Moment::Stop, stop).with_text("prompt_response"),
        event("SessionStart", Moment::Opening, r#"{"source":"startup"}"#)
            .matched_on("source", &["startup", "resume", "clear"]),
        event("SessionEnd", Moment::Other, r#"{"reason":"exit"}"#)
            .matched_on("reason", &["exit", "clear", "logout", "prompt_input_exit", "other"]),
        EventKind { refusable: true, tells_why: false, ..event("BeforeModel", Moment::Other, REQUEST) },
        EventKind { tells_why: false, ..event("AfterModel", Moment::Other, RESPONSE) },
        event("BeforeToolSelection", Moment::Other, REQUEST),
        event("PreCompress", Moment::Other, r#"{"trigger":"auto"}"#).matched_on("trigger", &["auto", "manual"]),
        event("Notification", Moment::Other, notification),
    ]
});
