//! A hook that the client does not run on this machine, for want of trust.

use super::{Find, Rule};
use crate::report::Finding;
use crate::scan::hook::Hook;

pub(super) static RULE: Rule = Rule {
    code: "untrusted",
    meaning: "The client keeps some hooks back until the user has said that they trust the folder. That is no fault of \
        the hook.",
    explains: &[],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let finding = hook.handlers().find_map(|handler| {
        let why = hook.agent().distrust(handler, &hook.source.project, &hook.project.home)?;
        let fix = "Start the client in this folder, and say that you trust it.";
        Some(Finding::doubt(RULE.code, why, fix).at(&handler.file, handler.line()))
    });
    Vec::from_iter(finding)
}
