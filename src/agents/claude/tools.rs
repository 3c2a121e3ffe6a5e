//! The client's tools, and what a call of each is about.

use serde_json::{Map, Value};

/// Names that older clients had, and what took their place.
pub(crate) const GONE: [(&str, &str); 4] =
    [("Task", "Agent"), ("MultiEdit", "Edit"), ("LS", "Bash"), ("NotebookRead", "Read")];

/// Tools that no one field speaks for. Their input is passed on as written.
const OTHERS: &str = "AskUserQuestion CronCreate CronDelete CronList EnterPlanMode EnterWorktree ExitPlanMode \
    ExitWorktree ListAgents ListMcpResourcesTool LSP PowerShell PushNotification ReadMcpResourceTool RemoteTrigger \
    ReportFindings ScheduleWakeup SendMessage TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate TodoWrite \
    ToolSearch Workflow";

pub(crate) struct Tool {
    pub name: &'static str,
    /// The field that says what the call is about. No call can do without it.
    pub subject: &'static str,
    /// Other fields that every call has, with ordinary values, as JSON.
    filled: &'static str,
}

const fn tool(name: &'static str, subject: &'static str, filled: &'static str) -> Tool {
    Tool { name, subject, filled }
}

static TOOLS: [Tool; 12] = [
    tool("Bash", "command", "{}"),
    tool("Monitor", "command", r#"{"description":"Watch","timeout_ms":2000}"#),
    tool("Write", "file_path", r#"{"content":""}"#),
    tool("Edit", "file_path", r#"{"old_string":"old text","new_string":"new text","replace_all":false}"#),
    tool("Read", "file_path", "{}"),
    tool("NotebookEdit", "notebook_path", r#"{"new_source":""}"#),
    tool("Glob", "pattern", "{}"),
    tool("Grep", "pattern", "{}"),
    tool("WebFetch", "url", r#"{"prompt":"Summarise the page."}"#),
    tool("WebSearch", "query", "{}"),
    tool("Agent", "prompt", r#"{"description":"A task"}"#),
    tool("Skill", "skill", "{}"),
];

/// Every built-in tool's name.
pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    TOOLS.iter().map(|tool| tool.name).chain(OTHERS.split_whitespace())
}

/// Whether the client can call a tool of this name.
pub(crate) fn exists(name: &str) -> bool {
    mcp_server(name).is_some() || names().any(|known| known == name)
}

pub(crate) fn mcp_server(name: &str) -> Option<&str> {
    let (server, tool) = name.strip_prefix("mcp__")?.split_once("__")?;
    (!server.is_empty() && !tool.is_empty()).then_some(server)
}

impl Tool {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        TOOLS.iter().find(|tool| tool.name == name)
    }

    pub(crate) fn is_about_a_file(&self) -> bool {
        self.subject.ends_with("_path")
    }

    pub(crate) fn filled(&self) -> Map<String, Value> {
        super::json::constant(self.filled)
    }

    /// Whether the client's schema would take `input`.
    pub(crate) fn accepts(&self, input: &Map<String, Value>) -> bool {
        let fits = |(field, usual): (&String, &Value)| match input.get(field) {
            Some(given) => std::mem::discriminant(given) == std::mem::discriminant(usual),
            None => usual.is_boolean(),
        };
        input.get(self.subject).is_some_and(Value::is_string) && self.filled().iter().all(fits)
    }
}
