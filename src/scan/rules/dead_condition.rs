//! An `if` rule that can never hold.

use super::{Find, Rule};
use crate::agents::{CallRule, Deed, EventKind, Handler, Key};
use crate::report::Finding;
use crate::scan::hook::Hook;

pub(super) static RULE: Rule = Rule {
    code: "dead-condition",
    meaning: "An `if` is one permission rule about one tool. It never holds on an event without a tool, for a tool that \
        the matcher keeps out, or when it joins rules or uses regex syntax.",
    applies_to: |agent| agent.conventions().has_conditions,
    explains: &[],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let tools = hook.agent().tools();
    let finding = |(handler, kind): (&Handler, &EventKind)| {
        let (rule, CallRule { tool, is_misspelt, .. }) = handler.condition.as_deref().zip(handler.read_condition())?;
        let why = if !kind.is_about_a_tool() {
            format!("{} has no tool", kind.name)
        } else if !tools.exists(tools.picked_by(tool)) {
            format!("`{tool}` is not a tool")
        } else if !handler.matcher_on(kind).matches(tool) {
            format!("the matcher keeps {tool} out")
        } else if is_misspelt {
            "it is one rule about one simple command or path, and only `*` is special in it".into()
        } else {
            return None;
        };
        let shell = tools.usual_for(Deed::Shell).map_or(tool, |shell| shell.name);
        let fix = format!("Write one rule for each handler, such as `{shell}(git push *)`.");
        let finding = Finding::blocking(RULE.code, format!("the rule `{rule}` never holds: {why}"), fix);
        Some(finding.at(&handler.file, handler.line_of(Key::Condition)))
    };
    hook.live().filter_map(finding).collect()
}
