//! A comparison with a tool name that is gone.

use super::{Find, Rule, Symptom};
use crate::agents::{FormerTool, Succession};
use crate::report::Finding;
use crate::scan::hook::Hook;

pub(super) static RULE: Rule = Rule {
    code: "renamed-tool",
    meaning: "The script compares the tool's name with one that older clients had. The payload has the new one, even where a matcher for the old one still matches.",
    applies_to: |agent| !agent.tools().former.is_empty(),
    explains: &[Symptom::Silent],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let has = |name: &str| {
        hook.spots(|script| &script.patterns)
            .find(|(_, pattern)| pattern.regex.split(|c: char| !c.is_alphanumeric()).any(|word| word == name))
    };
    let finding = |&FormerTool { name: gone, now, .. }: &FormerTool| {
        let (script, pattern) = has(gone).filter(|(_, pattern)| {
            has(now).is_none() && hook.gets_tool(now) && hook.mentions(&["tool_name"]) && !pattern.regex.contains(' ')
        })?;
        let finding = Finding::advisory(
            RULE.code,
            format!("`tool_name` is never `{gone}`; the client sends `{now}`"),
            format!("Compare with `{now}`."),
        );
        Some(finding.at(&script.path, pattern.line).replacing(gone, now))
    };
    hook.agent()
        .tools()
        .former
        .iter()
        .filter(|former| former.succession != Succession::Dropped)
        .filter_map(finding)
        .collect()
}
