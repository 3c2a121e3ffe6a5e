//! A gate on PostToolUse.

use super::{Find, Rule};
use crate::report::Finding;
use crate::scan::hook::Hook;

pub(super) static RULE: Rule = Rule {
    code: "gate-after-the-fact",
    meaning: "By PostToolUse the tool has run. Exit 2 there only tells the model.",
    explains: &[],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let reads = |start: &str| hook.spots(|script| &script.fields).any(|(_, spot)| spot.text.contains(start));
    // A check of the result, such as a linter's, belongs there.
    let judges_the_request = reads("tool_input.command") && !reads("tool_response") && !hook.reads_state();
    let is_late = hook.can_refuse()
        && !hook.is_on(|facts| facts.refusable)
        && (judges_the_request || hook.own_scripts().any(|script| script.source.contains("permissionDecision")));
    let finding = |(handler, _): (&crate::agents::claude::handler::Handler, _)| {
        let finding = Finding::advisory(
            RULE.code,
            "it objects to a call that has already run",
            "To stop the call, register it under PreToolUse.",
        );
        finding.at(&handler.file, handler.line_of("event"))
    };
    hook.live().filter(|(_, facts)| is_late && facts.name == "PostToolUse").map(finding).collect()
}
