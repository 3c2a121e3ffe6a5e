//! What each hook event carries. Most have two names, and the spelling selects the payload.

use std::sync::LazyLock;
use std::time::Duration;

use super::tools::{AT_THE_PROMPT, IN_PASCAL_CASE, TOOLS};
use crate::agents::{EventKind, Moment};

const CAMEL: &str = "sessionId timestamp cwd agentId agentType parentAgentId";
const SNAKE: &str = "hook_event_name session_id timestamp cwd agent_id agent_type parent_agent_id";
/// Some payloads stay in camel case under either name, but for the fields of a subagent.
const MIXED: &str = "sessionId timestamp cwd agent_id agent_type parent_agent_id";

/// The name, the event's own fields as JSON, and the names of its others.
type Spelling = (&'static str, &'static str, &'static str);

fn both(moment: Moment, camel: Spelling, pascal: Spelling) -> [EventKind; 2] {
    [(camel, pascal.0, &TOOLS), (pascal, camel.0, &IN_PASCAL_CASE)].map(|((name, own, others), twin, tools)| {
        EventKind {
            twin: Some(twin),
            timeout: Duration::from_secs(30),
            ..EventKind::new(name, moment, own, others, tools)
        }
    })
}

fn of_a_call(moment: Moment, [camel, pascal]: [(&'static str, &'static str); 2]) -> [EventKind; 2] {
    let [camel, pascal] = both(moment, (camel.0, camel.1, CAMEL), (pascal.0, pascal.1, SNAKE));
    [camel.with_call("toolName", "toolArgs", "toolResult"), pascal.with_call("tool_name", "tool_input", "tool_result")]
}

fn of_tools() -> [[EventKind; 2]; 4] {
    let before =
        [("preToolUse", r#"{"toolName":"","toolArgs":{}}"#), ("PreToolUse", r#"{"tool_name":"","tool_input":{}}"#)];
    let after = [
        ("postToolUse", r#"{"toolName":"","toolArgs":{},"toolResult":{}}"#),
        ("PostToolUse", r#"{"tool_name":"","tool_input":{},"tool_result":{}}"#),
    ];
    let failed = [
        ("postToolUseFailure", r#"{"toolName":"","toolArgs":{},"error":"Path does not exist"}"#),
        ("PostToolUseFailure", r#"{"tool_name":"","tool_input":{},"error":"Path does not exist"}"#),
    ];
    let request = r#"{"hookName":"permissionRequest","toolName":"","toolInput":{},"permissionSuggestions":[]}"#;
    let asking = both(Moment::Asking, ("permissionRequest", request, CAMEL), ("PermissionRequest", request, MIXED));
    [
        of_a_call(Moment::BeforeCall, before),
        of_a_call(Moment::AfterCall, after),
        of_a_call(Moment::AfterFailedCall, failed).map(|kind| EventKind { matched: None, ..kind }),
        asking.map(|kind| EventKind { tools: &AT_THE_PROMPT, ..kind.with_call("toolName", "toolInput", "toolResult") }),
    ]
}

fn of_the_conversation() -> [[EventKind; 2]; 4] {
    let prompt = r#"{"prompt":"Do the task."}"#;
    let stop = both(
        Moment::Stop,
        ("agentStop", r#"{"transcriptPath":"","stopReason":"end_turn","stop_hook_active":false}"#, CAMEL),
        ("Stop", r#"{"transcript_path":"","stop_reason":"end_turn","stop_hook_active":false}"#, SNAKE),
    );
    let opening = both(
        Moment::Opening,
        ("sessionStart", r#"{"source":"new","initialPrompt":"Do the task."}"#, CAMEL),
        ("SessionStart", r#"{"source":"new","initial_prompt":"Do the task."}"#, SNAKE),
    );
    let end = r#"{"reason":"complete"}"#;
    [
        both(Moment::Prompt, ("userPromptSubmitted", prompt, CAMEL), ("UserPromptSubmit", prompt, SNAKE))
            .map(|kind| kind.with_text("prompt")),
        // No hook gets this field. It gives the last message to the transcript.
        stop.map(|kind| kind.with_text("response")),
        opening,
        both(Moment::Other, ("sessionEnd", end, CAMEL), ("SessionEnd", end, SNAKE)),
    ]
}

fn of_subagents() -> [[EventKind; 2]; 2] {
    let camel =
        r#"{"transcriptPath":"","agentName":"task","agentId":"agent-1","agentType":"task","parentAgentId":"agent-0"}"#;
    let mixed = r#"{"transcriptPath":"","agentName":"task","agent_id":"agent-1","agent_type":"task","parent_agent_id":"agent-0"}"#;
    let start = both(Moment::Other, ("subagentStart", camel, CAMEL), ("SubagentStart", mixed, MIXED));
    let camel = r#"{"transcriptPath":"","agentName":"task","agentId":"agent-1","agentType":"task","parentAgentId":"agent-0",
        "response":"All done.","stopReason":"end_turn","stop_hook_active":false}"#;
    let snake = r#"{"transcript_path":"","agent_name":"task","agent_id":"agent-1","agent_type":"task","parent_agent_id":"agent-0",
        "last_assistant_message":"All done.","stop_reason":"end_turn","stop_hook_active":false}"#;
    let [camel, pascal] = both(Moment::Stop, ("subagentStop", camel, CAMEL), ("SubagentStop", snake, SNAKE));
    [
        start.map(|kind| kind.matched_on("agentName", &[])),
        [camel.with_text("response"), pascal.with_text("last_assistant_message")],
    ]
}

fn others() -> [[EventKind; 2]; 4] {
    let compact = both(
        Moment::Other,
        ("preCompact", r#"{"transcriptPath":"","trigger":"manual","customInstructions":""}"#, CAMEL),
        ("PreCompact", r#"{"transcript_path":"","trigger":"manual","custom_instructions":""}"#, SNAKE),
    );
    let error = both(
        Moment::Other,
        (
            "errorOccurred",
            r#"{"errorContext":"model_call","recoverable":true,"error":{"message":"It failed.","name":"Error","stack":""}}"#,
            CAMEL,
        ),
        (
            "ErrorOccurred",
            r#"{"error_context":"model_call","recoverable":true,"error":{"message":"It failed.","name":"Error","stack":""}}"#,
            SNAKE,
        ),
    );
    let notice = r#"{"message":"A command has completed.","title":"Done","notification_type":"shell_completed"}"#;
    let named = "sessionId timestamp cwd hook_event_name";
    let mcp = r#"{"toolCallId":"call_1","serverName":"server","toolName":"tool","arguments":{}}"#;
    [
        compact.map(|kind| kind.matched_on("trigger", &["manual", "auto"])),
        error,
        both(Moment::Other, ("notification", notice, named), ("Notification", notice, named))
            .map(|kind| kind.matched_on("notification_type", &[])),
        both(Moment::Other, ("preMcpToolCall", mcp, CAMEL), ("PreMcpToolCall", mcp, MIXED)),
    ]
}

pub(super) static KINDS: LazyLock<Vec<EventKind>> = LazyLock::new(|| {
    let own = r#"{"prompt":"Do the task.","transformedPrompt":"Do the task."}"#;
    let transformed = EventKind::new("userPromptTransformed", Moment::Other, own, CAMEL, &TOOLS).with_text("prompt");
    let pairs = of_tools().into_iter().chain(of_the_conversation()).chain(of_subagents()).chain(others());
    pairs.flatten().chain([EventKind { timeout: Duration::from_secs(30), ..transformed }]).collect()
});

pub(super) fn is_in_pascal_case(kind: &EventKind) -> bool {
    kind.name.starts_with(char::is_uppercase)
}
