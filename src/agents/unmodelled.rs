//! The hooks of the agents that have no folder here.

use std::path::Path;

use super::json::JsonDocument;
use super::listed::{self, Listed};
use crate::util::files;

/// Each agent's key, its name, and the files of a project in which it looks for hooks.
const AGENTS: [(&str, &str, &[&str]); 4] = [
    ("codex", "Codex CLI", &[".codex/hooks.json", ".codex/config.toml"]),
    ("gemini", "Gemini CLI", &[".gemini/settings.json"]),
    ("copilot", "Copilot CLI", &[".github/hooks/**/*.json", ".github/copilot/settings*.json"]),
    ("cursor", "Cursor", &[".cursor/hooks.json"]),
];

pub(crate) fn hooks(project: &Path) -> Vec<Listed> {
    let mut hooks = Vec::new();
    for (key, name, patterns) in AGENTS {
        let why = format!("the hooks of {name} are not checked");
        for file in patterns.iter().flat_map(|pattern| files::matching(project, pattern)) {
            let text = files::read_text(&file).unwrap_or_default();
            let found = if files::has_extension(&file, "toml") { in_toml(&text) } else { in_json(&text) };
            // A file that does not parse stands for whatever hooks it has.
            let whole = || Vec::from_iter(text.contains("hooks").then(|| (String::new(), 1)));
            hooks.extend(found.unwrap_or_else(whole).into_iter().map(|one| Listed::hook(key, &file, one, &why)));
        }
    }
    hooks
}

fn in_json(text: &str) -> Option<Vec<(String, usize)>> {
    let document = JsonDocument::parse(text).ok()?;
    Some(document.root().object()?.get("hooks").copied().map(listed::handlers_in_json).unwrap_or_default())
}

fn in_toml(text: &str) -> Option<Vec<(String, usize)>> {
    let handlers = in_json(&serde_json::to_string(&text.parse::<toml::Table>().ok()?).ok()?)?;
    let line_of = |command: &str| {
        // The parser keeps no positions, and the file may have escaped any of these.
        let longest = command.split(['"', '\\', '\n']).max_by_key(|part| part.len()).unwrap_or_default();
        text.lines().position(|line| line.contains(longest)).map_or(1, |index| index + 1)
    };
    Some(handlers.into_iter().map(|(command, _)| (command.clone(), line_of(&command))).collect())
}
