//! A command that the client's own expansion breaks.

use super::{Find, Rule, Symptom};
use crate::agents::Handler;
use crate::report::Finding;
use crate::scan::hook::{Hook, severity};
use crate::util::syntax::Language;

pub(super) static RULE: Rule = Rule {
    code: "mangled-command",
    meaning: "The client puts the project's path into the command already escaped. Inside double quotes that breaks on a \
        path with a space or an `@`, and the hook then refuses every call.",
    applies_to: |agent| agent.conventions().expands_commands,
    explains: &[Symptom::Crash, Symptom::Loud],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let finding = |(handler, _): (&Handler, _)| {
        let tree = Language::Shell.parse(&handler.command);
        let expansions = tree.root().descendants().filter(|node| node.kind() == "simple_expansion");
        let mut quoted = expansions.filter(|node| node.parent().is_some_and(|parent| parent.kind() == "string"));
        let names = hook.agent().variables().with_the_project;
        let name = quoted.find_map(|node| names.iter().find(|name| **name == &handler.command[node.bytes()][1..]))?;
        let is_shown =
            hook.source.project.to_string_lossy().contains([' ', '@']) && hook.real_probes().all(|own| own.crashed());
        let message =
            format!("`\"${name}\"` is quoted twice, so the hook cannot start in a folder with a space in its name");
        let finding = Finding::new(severity(is_shown), RULE.code, message, format!("Write `\"${{{name}}}\"`."));
        Some(finding.at(&handler.file, handler.line()).replacing(&format!("${name}"), &format!("${{{name}}}")))
    };
    hook.live().filter_map(finding).collect()
}
