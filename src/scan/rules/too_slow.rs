//! A hook that exceeds its timeout.

use super::{Find, Rule, Symptom, every_agent};
use crate::agents::Key;
use crate::report::Finding;
use crate::scan::hook::Hook;
use crate::scan::probe::{Probed, Purpose};

pub(super) static RULE: Rule = Rule {
    code: "too-slow",
    meaning: "The client cancels the hook, drops its answer and lets the action through.",
    applies_to: every_agent,
    explains: &[Symptom::Crash],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let finding = |probed: &Probed| {
        let handler = hook.handler_of(probed);
        let finding = Finding::blocking(
            RULE.code,
            format!("it {}, and the action went ahead", probed.run.end),
            "Raise its `timeout`, or make it faster.",
        );
        probed.shows(finding.at(&handler.file, handler.line_of(Key::Timeout)))
    };
    let is_padded =
        |probed: &&Probed| matches!(probed.probe.purpose, Purpose::Variant(_)) || probed.probe.setup.is_contrived();
    hook.real_probes()
        .filter(|probed| !super::timeout_in_seconds::is_meant_in_seconds(hook.handler_of(probed)))
        .filter(|probed| !is_padded(probed))
        .find(|probed| probed.result.answer.timed_out && probed.crashed())
        .map(finding)
        .into_iter()
        .collect()
}
