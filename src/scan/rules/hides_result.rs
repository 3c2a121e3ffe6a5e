//! An objection after a call that takes the place of the tool's result.

use super::{Find, Rule};
use crate::agents;
use crate::report::Finding;
use crate::scan::hook::Hook;
use crate::scan::probe::Probed;

pub(super) static RULE: Rule = Rule {
    code: "hides-result",
    meaning: "After a call, the reason of a block replaces the tool's result. A formatter or a linter that blocks there \
        keeps the model from seeing what the tool did.",
    applies_to: |agent| agent != agents::DEFAULT,
    explains: &[],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let finding = |probed: &Probed| {
        let message = "its objection replaces the tool's result, which the model then never sees";
        let fix = format!("Unless it is meant to hide the result: {}", hook.how_to(probed).tell);
        let exit = probed.trace.as_ref().and_then(|trace| Some(trace.place(trace.exit_with(&[2])?)));
        let place = exit.as_ref().map(|(file, line)| (file.as_path(), *line)).or_else(|| hook.find("decision"));
        probed.shows(hook.placed(Finding::advisory(RULE.code, message, fix), place))
    };
    Vec::from_iter(hook.firings().find(|probed| probed.result.answer.hides_result).map(finding))
}
