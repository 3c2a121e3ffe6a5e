//! A gate on Write that Edit goes around, or the reverse.

use super::{Find, Rule};
use crate::agents::claude::matcher;
use crate::report::Finding;
use crate::scan::hook::{Hook, severity};
use crate::scan::probe::{Probed, Purpose, Variant};

pub(super) static RULE: Rule = Rule {
    code: "sibling-tool",
    meaning: "Both tools change files, so a gate on one of them is a request to use the other.",
    explains: &[],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let finding = |probed: &Probed| {
        let (tool, handler) = (probed.probe.event.tool_name()?, hook.handler_of(probed));
        // It is registered for that tool by name, and reads only the other one's text without asking which it has.
        let (own, other) = if tool == "Edit" { ("new_string", "content") } else { ("content", "new_string") };
        let is_blind = matcher::listed_tools(handler.matcher.as_deref().unwrap_or_default()).contains(&tool)
            && handler.condition.is_none()
            && hook.mentions(&[&format!(".{other}"), &format!("\"{other}\""), &format!("'{other}'")])
            && !hook.mentions(&[own, "tool_name"]);
        let finding = Finding::new(
            severity(is_blind),
            RULE.code,
            format!("the same change gets through as {tool}"),
            format!("Have the matcher list {tool}, and the script read that tool's fields."),
        );
        let place = if hook.gets_tool(tool) {
            probed.probe.origin.clone()
        } else {
            Some((handler.file.clone(), handler.line_of("matcher")))
        };
        (!hook.gets_tool(tool) || !probed.refused())
            .then(|| probed.shows(hook.placed(finding, place.as_ref().map(|(file, line)| (file.as_path(), *line)))))
    };
    hook.tried(&Purpose::Variant(Variant::SiblingTool)).filter_map(finding).collect()
}
