//! A matcher on an event that has none.

use super::{Find, Rule, Symptom, every_agent};
use crate::agents::{EventKind, Handler, Key};
use crate::report::Finding;
use crate::scan::hook::{Hook, severity};
use crate::scan::probe::Purpose;

pub(super) static RULE: Rule = Rule {
    code: "ignored-matcher",
    meaning: "Some events, such as a prompt or a stop, ignore the matcher, so the hook runs every time.",
    applies_to: every_agent,
    explains: &[Symptom::Loud],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let refuses_the_ordinary = hook.tried(&Purpose::Ordinary).next().is_some()
        && hook.tried(&Purpose::Ordinary).all(|probed| probed.refused());
    let finding = |(handler, kind): (&Handler, &EventKind)| {
        let text = handler
            .matcher
            .as_deref()
            .filter(|text| !["", "*", ".*"].contains(text) && kind.matched.is_none() && kind.is_modelled)?;
        let message = format!("{} ignores the matcher `{text}`, so the hook runs every time", kind.name);
        let finding = Finding::new(
            severity(refuses_the_ordinary && !hook.reads_state()),
            RULE.code,
            message,
            "Remove it, and make that choice in the script.",
        );
        Some(finding.at(&handler.file, handler.line_of(Key::Matcher)))
    };
    hook.live().filter_map(finding).collect()
}
