//! Exit 1 meant as a refusal.

use std::path::PathBuf;

use super::{Find, Rule, Symptom, every_agent};
use crate::report::{Finding, Severity};
use crate::scan::hook::Hook;
use crate::scan::probe::{Probed, Purpose};
use crate::scan::work;
use crate::script::{ExitStatement, names_a_decision};

pub(super) static RULE: Rule = Rule {
    code: "exit-1",
    meaning: "Only exit 2, or a JSON decision, refuses. Exit 1 is an error that the model never hears of, and the action \
        goes ahead.",
    applies_to: every_agent,
    explains: &[Symptom::Crash],
    find: Find::InHook(find),
};

/// How many words before an exit tell it from the others, wherever its line moves.
const NAMING_WORDS: usize = 12;

pub(in crate::scan) fn is_an_objection(exit: &ExitStatement) -> bool {
    exit.code == 1 && !exit.handles_an_error && !names_a_decision(&exit.block)
}

fn find(hook: &Hook) -> Vec<Finding> {
    // Exit 1 is also how a hook warns the user, and an author who refuses properly elsewhere may mean that.
    let severity = if hook.can_refuse() { Severity::Doubt } else { Severity::Blocking };
    let shown = |probed: &Probed| {
        Some(probed.shows(finding(severity, objection_in(hook, probed)?, hook.how_to(probed).refuse)))
    };
    hook.tried(&Purpose::Violation).filter_map(shown).collect()
}

/// The file and the statement with which the hook chose to exit 1 on `probed`.
pub(super) fn objection_in<'p>(hook: &Hook, probed: &'p Probed) -> Option<&'p (PathBuf, ExitStatement)> {
    // A hook whose own tool has failed reports an error, and means no refusal.
    let a_tool_failed = || probed.probe.setup.has_a_failing_stand_in() && work::starts_its_program(hook, probed);
    probed.exit_1.as_ref().filter(|(_, exit)| {
        is_an_objection(exit)
            && probed.probe.purpose == Purpose::Violation
            && probed.probe.event.kind().refusable
            && !probed.result.answer.failed_closed
            && !hook.tried(&Purpose::Ordinary).any(Probed::crashed)
            && !a_tool_failed()
            && !hook.met_a_failure(probed)
    })
}

fn finding(severity: Severity, (file, exit): &(PathBuf, ExitStatement), to_refuse: &str) -> Finding {
    let message = "exit 1 does not refuse: the action goes ahead";
    let fix = match severity {
        Severity::Doubt => format!("{to_refuse} If it is meant as a warning, file it."),
        _ => to_refuse.into(),
    };
    let words: Vec<_> = exit.block.split_whitespace().collect();
    let name = words[words.len().saturating_sub(NAMING_WORDS)..].join(" ");
    let finding = Finding::new(severity, RULE.code, message, fix).at(file, exit.spot.line).about(name);
    // Python exits 1 when it is given a message, and no digit in that is the code.
    if exit.spot.text.contains(['"', '\'']) || !to_refuse.contains("xit 2") {
        finding
    } else {
        finding.replacing(&exit.spot.text, &exit.spot.text.replace('1', "2"))
    }
}
