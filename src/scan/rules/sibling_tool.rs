//! A gate on Write that Edit goes around, or the reverse.

use super::{Find, Rule, every_agent};
use crate::agents::Key;
use crate::report::Finding;
use crate::scan::hook::{Hook, severity};
use crate::scan::probe::{Probed, Purpose, Variant};

pub(super) static RULE: Rule = Rule {
    code: "sibling-tool",
    meaning: "Both tools change files, so a gate on one of them is a request to use the other.",
    applies_to: every_agent,
    explains: &[],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let finding = |probed: &Probed| {
        let (sibling, handler) = (probed.probe.event.tool()?, hook.handler_of(probed));
        let change = |probed: &'_ Probed| {
            probed.probe.event.action().map(|own| (own.subject().to_owned(), own.written().map(String::from)))
        };
        let refused = hook.real_probes().filter(|other| other.refused() && change(other) == change(probed));
        let guarded = refused.filter_map(|other| other.probe.event.tool()).find(|own| own.name != sibling.name)?;
        // It is registered for that tool by name, and reads only the other one's field without asking which it has.
        let tool = sibling.name;
        let reads_the_other = |(own, other): (&str, &str)| {
            hook.mentions(&[&format!(".{other}"), &format!("\"{other}\""), &format!("'{other}'")])
                && !hook.mentions(&[own])
        };
        let mut fields = [(sibling.subject, guarded.subject)].into_iter().chain(sibling.written.zip(guarded.written));
        let is_blind = handler.tool_matcher().is_some_and(|matcher| matcher.listed_tools().contains(&tool))
            && handler.condition.is_none()
            && !hook.mentions(&["tool_name"])
            && fields.any(reads_the_other);
        let finding = Finding::new(
            severity(is_blind),
            RULE.code,
            format!("the same change gets through as {tool}"),
            format!("Have the matcher list {tool}, and the script read that tool's fields."),
        );
        let place = if hook.gets_tool(tool) {
            probed.probe.origin.clone()
        } else {
            Some((handler.file.clone(), handler.line_of(Key::Matcher)))
        };
        (!hook.gets_tool(tool) || !probed.refused())
            .then(|| probed.shows(hook.placed(finding, place.as_ref().map(|(file, line)| (file.as_path(), *line)))))
    };
    hook.tried(&Purpose::Variant(Variant::SiblingTool)).filter_map(finding).collect()
}
