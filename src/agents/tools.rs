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
    /// For a deed that has no tool of its own, the one through which the model does it.
    pub makeshifts: &'static [(Deed, &'static str)],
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
    /// Its subject is a patch. Without a field for that, the patch is all of its input.
    pub takes_a_patch: bool,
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
    /// What a hyphen in a server's name becomes.
    pub hyphen: char,
}

impl Tools {
    pub(crate) fn named(&self, name: &str) -> Option<&'static Tool> {
        self.described.iter().find(|tool| tool.name == name)
    }

    pub(crate) fn usual_for(&self, deed: Deed) -> Option<&'static Tool> {
        self.described.iter().find(|tool| tool.deed == deed)
    }

    /// The tool through which the model does `deed`.
    pub(crate) fn for_deed(&self, deed: Deed) -> Option<&'static Tool> {
        let makeshift = || self.named(self.makeshifts.iter().find(|(own, _)| *own == deed)?.1);
        self.usual_for(deed).or_else(makeshift)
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
        let aliased = || self.described.iter().find(|tool| tool.aliases.contains(&word));
        self.named(word).or_else(aliased).map_or(word, |tool| tool.name)
    }
}

impl McpNames {
    pub(crate) fn server_of<'n>(&self, name: &'n str) -> Option<&'n str> {
        let (server, tool) = name.strip_prefix(self.prefix)?.split_once(self.separator)?;
        (!server.is_empty() && !tool.is_empty()).then_some(server)
    }

    /// Whether `text` starts as the name of such a tool does, where they have a start in common.
    pub(crate) fn begins(&self, text: &str) -> bool {
        !self.prefix.is_empty() && text.starts_with(self.prefix)
    }

    pub(crate) fn name(&self, server: &str, tool: &str) -> String {
        [self.prefix, &server.replace('-', &self.hyphen.to_string()), self.separator, tool].concat()
    }
}

impl Tool {
    pub(super) const fn new(name: &'static str, deed: Deed, subject: &'static str, filled: &'static str) -> Self {
        Self {
            name,
            deed,
            subject,
            filled,
            written: None,
            ending: None,
            aliases: &[],
            also_sent_as: None,
            takes_a_patch: false,
        }
    }

    /// The text in `input` that says what the call is about, or that is its patch.
    pub(super) fn subject_in<'i>(&self, input: &'i Value) -> Option<&'i str> {
        if self.subject.is_empty() { input } else { input.get(self.subject)? }.as_str()
    }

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
