//! `continue: false` meant as a refusal.

use super::{Find, Rule, Symptom, every_agent};
use crate::agents::Moment;
use crate::report::Finding;
use crate::scan::hook::Hook;
use crate::scan::probe::{Probed, Purpose};

pub(super) static RULE: Rule = Rule {
    code: "halts-too-late",
    meaning: "Before a call, `continue: false` ends the turn only once the tool has run. Only exit 2 or a deny stops the call.",
    applies_to: every_agent,
    explains: &[Symptom::Silent],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let halts = |probed: &&Probed| {
        let is_before_a_call = probed.probe.event.kind().moment == Moment::BeforeCall;
        is_before_a_call && probed.result.answer.halts && !probed.refused()
    };
    // A hook that ends the turn whatever the call is objects to no call.
    let is_selective = !hook.tried(&Purpose::Ordinary).any(|probed| halts(&probed));
    let finding = |probed: &Probed| {
        let message = "it answers with `continue: false`, and the tool still runs";
        let finding = Finding::blocking(RULE.code, message, hook.how_to(probed).refuse);
        probed.shows(
            hook.placed(finding, ["\"continue\"", "continue:", "continue"].into_iter().find_map(|key| hook.find(key))),
        )
    };
    hook.tried(&Purpose::Violation).find(halts).filter(|_| is_selective).map(finding).into_iter().collect()
}
