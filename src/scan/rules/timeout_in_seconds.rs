//! A timeout that looks like seconds, where the client counts milliseconds.

use super::{Find, Rule, Symptom};
use crate::agents::{Handler, Key};
use crate::report::{Finding, Severity};
use crate::scan::hook::Hook;

pub(super) static RULE: Rule = Rule {
    code: "timeout-in-seconds",
    meaning: "This client counts `timeout` in milliseconds. A hook that takes longer is cancelled, and the action goes ahead.",
    applies_to: |agent| agent.conventions().counts_timeouts_in_milliseconds,
    explains: &[Symptom::Crash],
    find: Find::InHook(find),
};

/// Nobody means so few milliseconds.
const LONGEST: f64 = 0.3;

pub(super) fn is_meant_in_seconds(handler: &Handler) -> bool {
    (RULE.applies_to)(handler.agent) && handler.timeout.is_some_and(|seconds| seconds <= LONGEST)
}

fn find(hook: &Hook) -> Vec<Finding> {
    let finding = |(handler, _): (&Handler, _)| {
        let given = (handler.timeout.filter(|_| is_meant_in_seconds(handler))? * 1000.0).round();
        let timed_out =
            hook.real_probes().find(|probed| probed.timed_out() && hook.handler_of(probed).is_same_as(handler));
        // A quick hook makes it in time on an idle machine, and only there.
        let (severity, outcome) = match timed_out {
            Some(_) => (Severity::Blocking, "it was cancelled, and the action went ahead"),
            None => (Severity::Doubt, "whenever it takes longer, the action goes ahead"),
        };
        let message = format!("`timeout` is in milliseconds, so the hook gets {given} ms: {outcome}");
        let finding = Finding::new(severity, RULE.code, message, format!("Write {}.", given * 1000.0));
        let finding = finding.at(&handler.file, handler.line_of(Key::Timeout));
        Some(super::shown_by(timed_out, finding.replacing(&format!(": {given}"), &format!(": {}", given * 1000.0))))
    };
    hook.live().filter_map(finding).collect()
}
