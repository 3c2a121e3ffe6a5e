//! A part of a handler that the client reads otherwise than it is meant.

use super::{Find, Rule};
use crate::agents::Handler;
use crate::report::Finding;
use crate::scan::hook::Hook;

pub(super) static RULE: Rule = Rule {
    code: "handler-misread",
    meaning: "An `http`, `prompt` or `mcp_tool` handler has a key or a variable that does nothing there, or lacks the key \
        that would give it the event.",
    explains: &[],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let of_handler = |handler: &Handler| {
        let cautions = handler.cautions.iter();
        Vec::from_iter(
            cautions.map(|own| Finding::advisory(RULE.code, &own.cause, &own.fix).at(&handler.file, own.line)),
        )
    };
    hook.handlers().flat_map(of_handler).collect()
}
