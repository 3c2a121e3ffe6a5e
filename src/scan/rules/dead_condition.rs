//! An `if` rule that can never hold.

use super::{Find, Rule};
use crate::agents::claude::matcher::Matcher;
use crate::agents::claude::{rule, tools};
use crate::report::Finding;
use crate::scan::hook::Hook;

pub(super) static RULE: Rule = Rule {
    code: "dead-condition",
    meaning: "An `if` is one permission rule about one tool. It never holds on an event without a tool, for a tool that \
        the matcher keeps out, or when it joins rules or uses regex syntax.",
    explains: &[],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let finding =
        |(handler, facts): (&crate::agents::claude::handler::Handler, &crate::agents::claude::events::Facts)| {
            let rule = handler.condition.as_deref()?;
            let (tool, pattern) = rule.strip_suffix(')').and_then(|rule| rule.split_once('(')).unwrap_or((rule, ""));
            let why = if !facts.is_about_a_tool() {
                format!("{} has no tool", facts.name)
            } else if !tools::exists(tool) && tool != "Task" {
                format!("`{tool}` is not a tool")
            } else if !Matcher::parse(handler.matcher.as_deref()).matches(tool) {
                format!("the matcher keeps {tool} out")
            } else if has_foreign_syntax(rule, tool, pattern) {
                "it is one rule about one simple command or path, and only `*` is special in it".into()
            } else {
                return None;
            };
            let finding = Finding::blocking(
                RULE.code,
                format!("the rule `{rule}` never holds: {why}"),
                "Write one rule for each handler, such as `Bash(git push *)`.",
            );
            Some(finding.at(&handler.file, handler.line_of("if")))
        };
    hook.live().filter_map(finding).collect()
}

/// Whether `pattern` joins rules or commands, or has the marks of a regex or of a glob's alternatives.
fn has_foreign_syntax(rule: &str, tool: &str, pattern: &str) -> bool {
    let joins_rules = pattern.split(')').skip(1).any(|rest| {
        rest.trim_start_matches([' ', ',', '|', '&']).split_once('(').is_some_and(|(name, _)| tools::exists(name))
    });
    let has_alternatives =
        pattern.split('{').skip(1).any(|rest| rest.split('}').next().is_some_and(|inside| inside.contains(',')));
    let is_dead = match tool {
        // A `|` or `&&` in quotes is only text, so the rule is tried on the command that it spells out.
        "Bash" => !rule::holds_for_command(rule, &pattern.replace(":*", "").replace('*', "x")),
        _ => has_alternatives || pattern.contains('|'),
    };
    joins_rules || pattern.contains("\\s") || is_dead && pattern.contains(['|', '&', ';', '{'])
}
