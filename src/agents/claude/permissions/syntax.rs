//! `Tool`, or `Tool(content)`.

use serde_json::Value;

use crate::agents::claude::tools::TOOLS;
use crate::agents::{Event, PermissionRule};
use crate::report::Permission;
use crate::util::text::wildcard;

pub(super) struct Rule<'a> {
    /// Its place among all the rules.
    pub index: usize,
    pub written: &'a PermissionRule,
    /// All of its text, where that has no content.
    pub tool: &'a str,
    /// `None` where it is for every call.
    pub content: Option<String>,
}

impl<'a> Rule<'a> {
    pub(super) fn new(index: usize, written: &'a PermissionRule) -> Self {
        let text = written.text.as_str();
        let (tool, content) = match text.strip_suffix(')').and_then(|text| text.split_once('(')) {
            Some((tool, "*")) if !tool.starts_with(TOOLS.mcp.prefix) => (tool, None),
            Some((tool, content)) => (tool, Some(content.replace(r"\(", "(").replace(r"\)", ")").replace(r"\\", r"\"))),
            None => (text, None),
        };
        Self { index, written, tool: if tool == "Task" { "Agent" } else { tool }, content }
    }

    /// Its content, if that is about `tool`.
    pub(super) fn content_for(&self, tool: &str) -> Option<&str> {
        self.content.as_deref().filter(|_| self.tool == tool)
    }

    /// Whether it is for every call of `tool`.
    pub(super) fn is_for_all_of(&self, tool: &str) -> bool {
        let server = TOOLS.mcp.server_of(tool);
        let names_its_server = server.is_some() && TOOLS.mcp.server_of(self.tool) == server;
        let may_be_a_glob = self.written.list != Permission::Allow || names_its_server;
        self.content.is_none()
            && (self.tool == tool
                || (self.tool, tool) == ("Bash", "Monitor")
                || server.is_some() && self.tool.strip_prefix(TOOLS.mcp.prefix) == server
                || may_be_a_glob && wildcard(self.tool, tool))
    }

    /// The two halves of `Tool(field:value)`. The field that says what a call is about cannot be named so.
    pub(super) fn field(&self) -> Option<(&str, &str)> {
        let (field, value) = self.content.as_ref()?.split_once(':')?;
        TOOLS.named(self.tool).is_none_or(|tool| tool.subject != field).then_some((field, value))
    }

    pub(super) fn matches_a_field_of(&self, event: &Event) -> bool {
        let Some((field, wanted)) = self.field().filter(|_| event.tool_name() == Some(self.tool)) else { return false };
        match event.tool_input().and_then(|input| input.get(field)) {
            Some(Value::String(text)) => wildcard(wanted, text),
            Some(other @ (Value::Bool(_) | Value::Number(_))) => wildcard(wanted, &other.to_string()),
            _ => false,
        }
    }
}
