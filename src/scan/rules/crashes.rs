//! A hook that fails.

use super::{Find, Rule, every_agent, exit_1};
use crate::confine::process::End;
use crate::report::{Effect, Finding};
use crate::run::Crash;
use crate::scan::hook::{Hook, severity};
use crate::scan::probe::{Probed, Purpose};

pub(super) static RULE: Rule = Rule {
    code: "crashes",
    meaning: "An error is not a refusal: the action goes ahead, and the model hears nothing. Under `set -e`, a grep that \
        finds nothing is such an error.",
    applies_to: every_agent,
    explains: &[],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let failed =
        |probed: &&Probed| probed.crashed() && !probed.result.answer.timed_out && probed.run.end != End::Exit(0);
    let ordinary: Vec<_> = hook.tried(&Purpose::Ordinary).collect();
    let finding = |probed: &Probed| {
        // A hook that exits 1 with a message of its own may be reporting on a project that a probe did not set up.
        let Crash { cause, place, .. } = probed.result.crash().cloned().unwrap_or_default();
        let is_in_its_code =
            place.as_ref().is_some_and(|(file, _)| hook.scripts.iter().any(|script| script.path == *file));
        let is_an_accident = is_in_its_code
            || probed.effects().contains(&Effect::Block)
            || probed.printed().trim().is_empty() && hook.is_a_gate();
        let is_always = !ordinary.is_empty() && ordinary.iter().all(failed);
        let message =
            format!("it fails {} ({})", if is_always { "on every ordinary event" } else { "on some events" }, cause);
        let finding = Finding::new(
            severity(is_always && is_an_accident),
            RULE.code,
            message,
            "Remove the error. A failure stops nothing, or under `onFailure: block` everything.",
        );
        probed.shows(hook.placed(finding, place.as_ref().map(|(file, line)| (file.as_path(), *line))))
    };
    hook.real_probes()
        .filter(|probed| {
            !matches!(probed.probe.purpose, Purpose::Variant(_))
                && !probed.probe.setup.is_contrived()
                && probed.calls.is_empty()
        })
        .find(failed)
        .filter(|probed| exit_1::objection_in(hook, probed).is_none())
        .map(finding)
        .into_iter()
        .collect()
}
