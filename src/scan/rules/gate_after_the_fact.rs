//! A gate on the event after a call.

use super::{Find, Rule, every_agent};
use crate::agents::{Handler, Key, Moment};
use crate::report::Finding;
use crate::scan::hook::Hook;

pub(super) static RULE: Rule = Rule {
    code: "gate-after-the-fact",
    meaning: "The hook gets the call after the tool has run. Exit 2 then only tells the model.",
    applies_to: every_agent,
    explains: &[],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let reads = |start: &str| hook.spots(|script| &script.fields).any(|(_, spot)| spot.text.contains(start));
    // A check of the result, such as a linter's, belongs there.
    let judges_the_request = reads("tool_input.command") && !reads("tool_response") && !hook.reads_state();
    let is_late = hook.can_refuse()
        && !hook.is_on(|kind| kind.refusable)
        && (judges_the_request || hook.own_scripts().any(|script| script.source.contains("permissionDecision")));
    let finding = |(handler, _): (&Handler, _)| {
        let finding = Finding::advisory(
            RULE.code,
            "it objects to a call that has already run",
            format!("To stop the call, register it under {}.", hook.agent().before_a_call().name),
        );
        finding.at(&handler.file, handler.line_of(Key::Event))
    };
    hook.live().filter(|(_, kind)| is_late && kind.moment == Moment::AfterCall).map(finding).collect()
}
