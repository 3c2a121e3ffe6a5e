//! Registrations in a file that the client does not load.

use super::{Find, Rule, every_agent};
use crate::agents::Settings;
use crate::report::{Finding, Severity};
use crate::run::Source;
use crate::scan::hook::Hook;

pub(super) static RULE: Rule = Rule {
    code: "unread-file",
    meaning: "A project's hooks are read from its shared and its local settings file only. A hooks.json is \
        for plugins.",
    applies_to: every_agent,
    explains: &[],
    find: Find::InSettings(find),
};

fn find(source: &Source, _: &[&Hook]) -> Vec<Finding> {
    let (agent, folders) = (source.stack.agent, source.stack.agent.folders());
    let unread =
        folders.never_read.iter().map(|name| source.project.join(name)).filter(|path| !source.files.contains(path));
    let finding = |settings: Settings| {
        let is_elsewhere = |text: String| source.stack.handlers.iter().any(|other| other.text() == text);
        let handler = settings.handlers.iter().find(|handler| !is_elsewhere(handler.text()))?;
        let fix = format!("Move the `hooks` object into {}.", folders.project_settings);
        // A project that has hooks of its own may keep this file as a template.
        let severity = if source.stack.handlers.iter().any(|other| other.file.starts_with(&source.project)) {
            Severity::Advisory
        } else {
            Severity::Blocking
        };
        Some(
            Finding::new(severity, RULE.code, "the client does not load this file, so its hooks never run", fix)
                .at(&settings.path, handler.line_above_its_event()),
        )
    };
    unread.filter_map(|path| finding(agent.load_file(&path)?)).collect()
}
