//! A part of a handler that the client reads otherwise than it is meant.

use super::{Find, Rule, every_agent};
use crate::agents::Handler;
use crate::report::Finding;
use crate::scan::hook::Hook;

pub(super) static RULE: Rule = Rule {
    code: "handler-misread",
    meaning: "A handler has a key or a variable that does nothing there, such as another agent's `args` or `if`, or it \
        lacks the key that would give it the event.",
    applies_to: every_agent,
    explains: &[],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let of_handler = |handler: &Handler| {
        let cautions = handler.cautions.iter();
        Vec::from_iter(
            cautions.map(|own| Finding::new(own.severity, RULE.code, &own.cause, &own.fix).at(&handler.file, own.line)),
        )
    };
    hook.handlers().flat_map(of_handler).collect()
}
