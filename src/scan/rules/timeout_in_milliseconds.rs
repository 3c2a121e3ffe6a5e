//! A timeout that looks like milliseconds.

use super::{Find, Rule};
use crate::agents::{Handler, Key};
use crate::report::Finding;
use crate::scan::hook::Hook;

pub(super) static RULE: Rule = Rule {
    code: "timeout-in-milliseconds",
    meaning: "`timeout` is in seconds, so a hook that hangs holds the session for that long.",
    applies_to: |agent| !agent.conventions().counts_timeouts_in_milliseconds,
    explains: &[],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let finding = |(handler, _): (&Handler, _)| {
        let seconds = handler.timeout.filter(|seconds| *seconds >= 1000.0 && seconds % 500.0 == 0.0)?;
        let message = format!("`timeout` is in seconds, so {seconds} is {:.0} minutes", seconds / 60.0);
        Some(
            Finding::advisory(RULE.code, message, format!("Write {}.", seconds / 1000.0))
                .at(&handler.file, handler.line_of(Key::Timeout)),
        )
    };
    hook.live().filter_map(finding).collect()
}
