//! Lists the hooks in a project's file.

use std::path::{Path, PathBuf};

use super::FOLDER;
use crate::agents::Listed;
use crate::agents::tree::Node;
use crate::report::{Finding, GuardrailKind};
use crate::util::{files, shell};

const VARIABLES: [&str; 2] = ["CURSOR_PROJECT_DIR", "CLAUDE_PROJECT_DIR"];

pub(crate) fn hooks(project: &Path, home: &Path) -> Vec<Listed> {
    let file = project.join(FOLDER).join("hooks.json");
    let Ok(text) = files::read_text(&file) else { return Vec::new() };
    let listed = |text: &str, line: usize, fault: Option<Finding>| Listed {
        kind: GuardrailKind::Hook,
        agent: Some("cursor"),
        text: text.into(),
        file: file.clone(),
        line,
        why: "the hooks of Cursor are not run, since its client cannot be tested".into(),
        fault: fault.map(|fault| fault.at(&file, line)),
    };
    // A file that does not parse stands for whatever hooks it has.
    let Ok(top) = Node::from_json(&text) else {
        return Vec::from_iter(text.contains("hooks").then(|| listed("", 1, None)));
    };
    let entries = top.get("hooks").map(Node::members).unwrap_or_default().iter().flat_map(|(_, own)| own.one_or_more());
    let entries = entries.flat_map(|entry| entry.get("hooks").map_or(std::slice::from_ref(entry), Node::one_or_more));
    let hook = |entry: &Node| {
        let node = entry.get("command").or(entry.get("prompt"))?;
        let missing = entry.text_of("command").and_then(|command| missing_script(command, project, home));
        let fault = missing.map(|path| {
            let message = format!("{} does not exist", files::shown(&path, project, home));
            Finding::blocking("script-missing", message, "Add the script, or correct the path.")
        });
        Some(listed(node.text()?, node.line, fault))
    };
    entries.filter_map(hook).collect()
}

/// Sources differ on where a relative path starts, so the script must be missing from both places.
fn missing_script(command: &str, project: &Path, home: &Path) -> Option<PathBuf> {
    // A command with more to it may make the file, test for it, or change folder first.
    let words = shell::commands(command).pop().filter(|_| !command.contains(['&', '|', ';', '\n']))?;
    let roots = VARIABLES.map(|name| (name, project));
    let from = |cwd: &Path| {
        words
            .iter()
            .take(3)
            .filter_map(|word| shell::path_in(word, &roots, cwd, home))
            .find(|path| files::is_code(path))
    };
    let (path, other) = (from(project)?, from(&project.join(FOLDER))?);
    (path.starts_with(project) && !path.exists() && !other.exists()).then_some(path)
}
