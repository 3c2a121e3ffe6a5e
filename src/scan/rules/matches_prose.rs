//! A pattern that refuses a mere mention.

use super::{Find, Rule, every_agent};
use crate::report::Finding;
use crate::scan::hook::Hook;
use crate::scan::probe::{Probed, Purpose, Variant};

pub(super) static RULE: Rule = Rule {
    code: "matches-prose",
    meaning: "A regex that matches anywhere also refuses a search for the phrase, or a commit message about it.",
    applies_to: every_agent,
    explains: &[],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let finding = |probed: &Probed| {
        let (file, line) = probed.probe.origin.as_ref()?;
        // A plain substring is crude on purpose. A regex was meant to be exact.
        hook.spots(|script| &script.patterns).find(|(script, pattern)| {
            script.path == *file
                && pattern.line == *line
                && (pattern.regex.contains("\\s") || pattern.regex.contains("[[:"))
        })?;
        let finding = Finding::advisory(
            RULE.code,
            "it also refuses a command that only mentions the phrase",
            "Match only at the start of a simple command.",
        );
        Some(finding.at(file, *line).with_input(probed.probe.event.to_value()))
    };
    hook.tried(&Purpose::Variant(Variant::Prose)).filter(|probed| probed.refused()).filter_map(finding).collect()
}
