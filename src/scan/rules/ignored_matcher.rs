//! A matcher on an event that has none.

use super::{Find, Rule, Symptom};
use crate::report::Finding;
use crate::scan::hook::{Hook, severity};
use crate::scan::probe::Purpose;

pub(super) static RULE: Rule = Rule {
    code: "ignored-matcher",
    meaning: "Events such as UserPromptSubmit and Stop ignore the matcher, so the hook runs every time.",
    explains: &[Symptom::Loud],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let refuses_the_ordinary = hook.tried(&Purpose::Ordinary).next().is_some()
        && hook.tried(&Purpose::Ordinary).all(|probed| probed.refused());
    let finding =
        |(handler, facts): (&crate::agents::claude::handler::Handler, &crate::agents::claude::events::Facts)| {
            let text = handler
                .matcher
                .as_deref()
                .filter(|text| !["", "*", ".*"].contains(text) && facts.matched.is_none() && facts.rules.is_some())?;
            let message = format!("{} ignores the matcher `{text}`, so the hook runs every time", facts.name);
            let finding = Finding::new(
                severity(refuses_the_ordinary && !hook.reads_state()),
                RULE.code,
                message,
                "Remove it, and make that choice in the script.",
            );
            Some(finding.at(&handler.file, handler.line_of("matcher")))
        };
    hook.live().filter_map(finding).collect()
}
