//! An `if` rule that can never hold.

use super::{Find, Rule};
use crate::claude::matcher::Matcher;
use crate::claude::tools;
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
    let finding = |(handler, facts): (&crate::claude::handler::Handler, &crate::claude::events::Facts)| {
        let rule = handler.condition.as_deref()?;
        let (tool, pattern) = rule.strip_suffix(')').and_then(|rule| rule.split_once('(')).unwrap_or((rule, ""));
        let why = if !facts.is_about_a_tool() {
            format!("{} has no tool", facts.name)
        } else if !tools::exists(tool) && tool != "Task" {
            format!("`{tool}` is not a tool")
        } else if !Matcher::parse(handler.matcher.as_deref()).matches(tool) {
            format!("the matcher keeps {tool} out")
        } else if [")|", "),", ") ", "&&", "|", "\\s", "{"].iter().any(|mark| pattern.contains(mark)) {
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
