//! A path variable without quotes.

use super::{Find, Rule, Symptom};
use crate::agents::Handler;
use crate::report::Finding;
use crate::scan::hook::{Hook, severity};
use crate::util::syntax::{Language, Node};

pub(super) static RULE: Rule = Rule {
    code: "unquoted-path",
    meaning: "In a folder with a space in its name, the shell splits the path and the hook does not start.",
    applies_to: |agent| !agent.conventions().expands_commands,
    explains: &[Symptom::Crash],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let variables = hook.agent().variables();
    let finding = |(handler, _): (&Handler, _)| {
        let (command, tree) = (&handler.command, Language::Shell.parse(&handler.command));
        let is_bare = |node: &Node| {
            node.kind().ends_with("expansion")
                && node.parent().is_some_and(|parent| !matches!(parent.kind(), "string" | "variable_assignment"))
        };
        let mut bare = tree.root().descendants().filter(is_bare).map(|node| &command[node.bytes()]);
        let variable = bare
            .find(|text| [variables.project, variables.plugin].iter().any(|name| text.contains(name)))
            .filter(|_| handler.args.is_none())?;
        let root = handler
            .plugin
            .as_ref()
            .filter(|_| variable.contains(variables.plugin))
            .map_or(&hook.source.project, |plugin| &plugin.root);
        let message =
            format!("`{variable}` has no quotes, so the hook cannot start in a folder with a space in its name");
        let is_shown = root.to_string_lossy().contains(' ');
        let finding = Finding::new(severity(is_shown), RULE.code, message, "Put double quotes around it.");
        Some(finding.at(&handler.file, handler.line()).replacing(variable, &format!("\\\"{variable}\\\"")))
    };
    hook.live().filter_map(finding).collect()
}
