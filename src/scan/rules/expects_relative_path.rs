//! A condition that only a relative path can meet.

use super::{Find, Rule};
use crate::report::Finding;
use crate::scan::hook::Hook;
use crate::scan::probe::{Probe, Probed, Purpose, Unreal};

pub(super) static RULE: Rule = Rule {
    code: "expects-relative-path",
    meaning: "The client sends every file's path as an absolute one, so a test for a start such as `src/` never holds.",
    applies_to: |agent| agent.conventions().sends_absolute_paths,
    explains: &[],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let finding = |probed: &Probed| {
        let (trace, path) = (probed.trace.as_ref()?, probed.probe.event.path()?);
        let holds_in_real_use = |point: usize| {
            let mut traces = hook.traces().map(|(_, other)| other);
            traces.any(|other| other.own().any(|step| other.steps[step].point == point && other.matched(step)))
        };
        let is_it = |step: &usize| {
            let own = &trace.steps[*step];
            let is_of_the_path = own.subject().is_some_and(|subject| !subject.is_empty() && path.starts_with(subject));
            is_of_the_path
                && own.comparison.as_ref().is_some_and(|own| own.is_of_text())
                && trace.matched(*step)
                && !holds_in_real_use(own.point)
        };
        let (file, line) = trace.place(trace.own().find(is_it)?);
        let message =
            format!("this holds only for a relative path such as `{path}`, and the client sends an absolute one");
        let fix = format!("Take ${} off the front of the path first.", hook.agent().variables().project);
        Some(Finding::blocking(RULE.code, message, fix).at(file, line).with_input(probed.probe.in_real_use().input()))
    };
    hook.works_only_with(&Unreal::RelativePath).and_then(finding).into_iter().collect()
}

pub(super) fn what_ifs(hook: &Hook, probe: &Probe) -> Vec<Probe> {
    let mut probe = Probe { purpose: Purpose::WhatIf(Unreal::RelativePath), ..probe.clone() };
    probe.event.is_verbatim = true;
    // The rule goes by a trace, which only a search has.
    Vec::from_iter(
        ((RULE.applies_to)(hook.agent())
            && probe.event.path().is_some()
            && hook.real_probes().any(|own| own.trace.is_some()))
        .then_some(probe),
    )
}
