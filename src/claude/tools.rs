//! The client's tools, and the fields of their inputs and responses.

use serde_json::{Map, Value};

/// Names that older clients had, and what took their place.
pub(crate) const GONE: [(&str, &str); 4] =
    [("Task", "Agent"), ("MultiEdit", "Edit"), ("LS", "Bash"), ("NotebookRead", "Read")];

/// Tools whose fields are not modelled: any input is passed on as written.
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
    optional: &'static str,
    /// The fields that its response can have. Empty where they are not known.
    response: &'static str,
}

const fn tool(name: &'static str, subject: &'static str, [filled, optional, response]: [&'static str; 3]) -> Tool {
    Tool { name, subject, filled, optional, response }
}

static TOOLS: [Tool; 12] = [
    tool(
        "Bash",
        "command",
        [
            "{}",
            "description timeout run_in_background dangerouslyDisableSandbox",
            "stdout stderr interrupted isImage noOutputExpected rawOutputPath backgroundTaskId backgroundedByUser \
             timedOutAfterMs backgroundCwdHint backgroundEndsWithFinalResponse backgroundWakesOwner \
             dangerouslyDisableSandbox returnCodeInterpretation structuredContent persistedOutputPath \
             persistedOutputSize staleReadFileStateHint ghRateLimitHint gitOperation",
        ],
    ),
    tool("Monitor", "command", [r#"{"description":"Watch","timeout_ms":2000}"#, "persistent ws", ""]),
    tool(
        "Write",
        "file_path",
        [r#"{"content":""}"#, "", "type filePath content structuredPatch originalFile userModified gitDiff staged"],
    ),
    tool(
        "Edit",
        "file_path",
        [
            r#"{"old_string":"old text","new_string":"new text","replace_all":false}"#,
            "",
            "filePath oldString newString originalFile structuredPatch userModified replaceAll gitDiff staged",
        ],
    ),
    tool("Read", "file_path", ["{}", "offset limit pages allow_large", ""]),
    tool("NotebookEdit", "notebook_path", [r#"{"new_source":""}"#, "cell_id cell_type edit_mode", ""]),
    tool("Glob", "pattern", ["{}", "path", ""]),
    tool(
        "Grep",
        "pattern",
        ["{}", "path glob output_mode -A -B -C context -n -i -o type head_limit offset multiline", ""],
    ),
    tool("WebFetch", "url", [r#"{"prompt":"Summarise the page."}"#, "offset", ""]),
    tool("WebSearch", "query", ["{}", "allowed_domains blocked_domains", ""]),
    tool(
        "Agent",
        "prompt",
        [
            r#"{"description":"A task"}"#,
            "subagent_type model effort run_in_background name team_name mode isolation",
            "",
        ],
    ),
    tool("Skill", "skill", ["{}", "args", ""]),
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

    pub(crate) fn input_fields(&self) -> Vec<String> {
        let filled = self.filled().into_iter().map(|(field, _)| field);
        [self.subject].into_iter().chain(self.optional.split_whitespace()).map(String::from).chain(filled).collect()
    }

    pub(crate) fn response_fields(&self) -> Vec<String> {
        self.response.split_whitespace().map(String::from).collect()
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
