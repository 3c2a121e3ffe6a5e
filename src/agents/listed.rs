//! A guardrail that mustfire finds and cannot run. It is listed, so that no report looks more complete than it is.

use std::path::{Path, PathBuf};

use super::json::JsonNode;
use crate::report::GuardrailKind;

/// The keys under which agents have what a handler runs or asks.
const DEEDS: [&str; 7] = ["command", "bash", "exec", "powershell", "prompt", "url", "tool"];

pub(crate) struct Listed {
    pub kind: GuardrailKind,
    pub agent: Option<&'static str>,
    /// The command of a hook, or the text of a rule. It is empty for a whole file.
    pub text: String,
    pub file: PathBuf,
    pub line: usize,
    pub why: String,
}

impl Listed {
    pub(super) fn hook(agent: &'static str, file: &Path, (text, line): (String, usize), why: &str) -> Self {
        Self { kind: GuardrailKind::Hook, agent: Some(agent), text, file: file.to_owned(), line, why: why.into() }
    }
}

/// The command and the line of each handler below `node`, however an agent groups them.
pub(super) fn handlers_in_json(node: JsonNode) -> Vec<(String, usize)> {
    let members = node.object().unwrap_or_default();
    match DEEDS.iter().find_map(|key| Some((members.get(*key)?.get::<String>()?, members[*key].line()))) {
        Some(handler) => vec![handler],
        None => members.into_values().chain(node.array().unwrap_or_default()).flat_map(handlers_in_json).collect(),
    }
}
