//! A hook that the client does not run on this machine, for want of trust.

use super::{Find, Rule, every_agent};
use crate::report::Finding;
use crate::scan::hook::Hook;

pub(super) static RULE: Rule = Rule {
    code: "untrusted",
    meaning: "The client keeps some hooks back until the user has said that they trust the folder or the hook. That is no fault of \
        the hook.",
    applies_to: every_agent,
    explains: &[],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let finding = hook.handlers().filter(|handler| handler.lost.is_none()).find_map(|handler| {
        let distrust = hook.agent().distrust(handler, &hook.source.project, &hook.project.home)?;
        Some(Finding::doubt(RULE.code, distrust.why, distrust.fix).at(&handler.file, handler.line()))
    });
    Vec::from_iter(finding)
}
