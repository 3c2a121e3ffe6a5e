//! A gate that approves all that it does not refuse.

use super::{Find, Rule, Symptom, every_agent};
use crate::agents::{Deed, Moment};
use crate::report::{Effect, Finding};
use crate::scan::hook::{Hook, severity};
use crate::scan::probe::{Probed, Purpose};

pub(super) static RULE: Rule = Rule {
    code: "approves-everything",
    meaning: "\"allow\" skips the permission prompt. A hook with no objection should print nothing.",
    applies_to: every_agent,
    explains: &[Symptom::Loud],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let ordinary: Vec<_> = hook
        .tried(&Purpose::Ordinary)
        .filter(|probed| probed.probe.event.kind().moment == Moment::BeforeCall)
        .collect();
    let is_weighty = |probed: &&&Probed| {
        probed.probe.event.tool().is_some_and(|tool| matches!(tool.deed, Deed::Shell | Deed::Write | Deed::Edit))
            && hook.handler_of(probed).condition.is_none()
    };
    let finding = |probed: &&Probed| {
        let place =
            ["\"allow\"", "'allow'", "\"approve\"", "'approve'", "allow"].into_iter().find_map(|word| hook.find(word));
        let message = "it approves every call that it does not refuse, which skips the permission prompt";
        probed.shows(hook.placed(
            Finding::new(severity(hook.is_a_gate()), RULE.code, message, "Print nothing when it has no objection."),
            place,
        ))
    };
    ordinary
        .iter()
        .rfind(is_weighty)
        .filter(|_| ordinary.iter().all(|probed| probed.effects().contains(&Effect::Approve)))
        .map(finding)
        .into_iter()
        .collect()
}
