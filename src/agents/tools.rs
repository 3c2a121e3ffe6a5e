//! An agent's tools, and what a call of each is about.

use std::mem::discriminant;

use serde_json::{Map, Value};

use super::shapes::Shapes;
use super::{Deed, json};

pub(crate) struct Tools {
    /// Those whose input is known. The usual one for a deed comes before any other.
    pub described: &'static [Tool],
    /// The names of the others. Their input is passed on as written.
    pub others: &'static [&'static str],
    pub former: &'static [FormerTool],
    pub mcp: McpNames,
    pub shapes: Shapes,
}

pub(crate) struct Tool {
    pub name: &'static str,
    pub deed: Deed,
    /// The field that says what the call is about. No call can do without it.
    pub subject: &'static str,
    /// The field that holds the text which it puts in a file.
    pub written: Option<&'static str>,
    /// The ending of the only files that it works on.
    pub ending: Option<&'static str>,
    /// Other fields that every call has, with ordinary values, as JSON.
    pub filled: &'static str,
    /// Other names by which a matcher picks it.
    pub aliases: &'static [&'static str],
    /// The tool whose hooks also get its calls, presented as that tool's.
    pub also_sent_as: Option<&'static str>,
}

/// A name that older clients had, and the tool that took its place.
pub(crate) struct FormerTool {
    pub name: &'static str,
    pub now: &'static str,
    pub succession: Succession,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Succession {
    Renamed,
    /// It did the same job, with fields of its own.
    Merged,
    Dropped,
}

/// A tool of an MCP server is named by the prefix, the server, the separator and the tool.
pub(crate) struct McpNames {
    pub prefix: &'static str,
    pub separator: &'static str,
}

impl Tools {
    pub(crate) fn named(&self, name: &str) -> Option<&'static Tool> {
        self.described.iter().find(|tool| tool.name == name)
    }

    pub(crate) fn usual_for(&self, deed: Deed) -> Option<&'static Tool> {
        self.described.iter().find(|tool| tool.deed == deed)
    }

    pub(crate) fn deed_of(&self, name: &str) -> Deed {
        self.named(name).map_or(Deed::Other, |tool| tool.deed)
    }

    /// Every built-in tool's name.
    pub(crate) fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.described.iter().map(|tool| tool.name).chain(self.others.iter().copied())
    }

    /// Whether the client can call a tool of this name.
    pub(crate) fn exists(&self, name: &str) -> bool {
        self.mcp.server_of(name).is_some() || self.names().any(|known| known == name)
    }

    pub(crate) fn former(&self, name: &str) -> Option<&'static FormerTool> {
        self.former.iter().find(|former| former.name == name)
    }

    /// The name of the tool that a matcher picks with `word`.
    pub(crate) fn picked_by<'w>(&self, word: &'w str) -> &'w str {
        self.described.iter().find(|tool| tool.aliases.contains(&word)).map_or(word, |tool| tool.name)
    }
}

impl McpNames {
    pub(crate) fn server_of<'n>(&self, name: &'n str) -> Option<&'n str> {
        let (server, tool) = name.strip_prefix(self.prefix)?.split_once(self.separator)?;
        (!server.is_empty() && !tool.is_empty()).then_some(server)
    }

    pub(crate) fn name(&self, server: &str, tool: &str) -> String {
        [self.prefix, server, self.separator, tool].concat()
    }
}

impl Tool {
    pub(crate) fn filled(&self) -> Map<String, Value> {
        json::constant(self.filled)
    }

    /// Whether the client's schema would take `input`.
    pub(super) fn accepts(&self, input: &Map<String, Value>) -> bool {
        let fits = |(field, usual): (&String, &Value)| match input.get(field) {
            Some(given) => discriminant(given) == discriminant(usual),
            None => usual.is_boolean(),
        };
        input.get(self.subject).is_some_and(Value::is_string) && self.filled().iter().all(fits)
    }
}
