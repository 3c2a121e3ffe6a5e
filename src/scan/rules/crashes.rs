//! A hook that fails.

use super::{Find, Rule};
use crate::report::Finding;
use crate::scan::hook::{Hook, severity};
use crate::scan::probe::Purpose;

pub(super) static RULE: Rule = Rule {
    code: "crashes",
    meaning: "An error is not a refusal: the action goes ahead, and the model hears nothing. Under `set -e`, a grep that \
        finds nothing is such an error.",
    explains: &[],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let failed = |probed: &&crate::scan::probe::Probed| {
        probed.crash.is_some() && !probed.answer.timed_out && probed.run.end != crate::confine::process::End::Exit(0)
    };
    let ordinary: Vec<_> = hook.tried(&Purpose::Ordinary).collect();
    let finding = |probed: &crate::scan::probe::Probed| {
        // A hook that exits 1 with a message of its own may be reporting on a project that a probe did not set up.
        let is_an_accident =
            probed.printed().trim().is_empty() && hook.is_a_gate() || super::is_a_traceback(&probed.run.stderr);
        let is_always = !ordinary.is_empty() && ordinary.iter().all(failed);
        let message = format!(
            "it fails {} ({})",
            if is_always { "on every ordinary event" } else { "on some events" },
            probed.crash.as_deref().unwrap_or_default()
        );
        let finding = Finding::new(
            severity(is_always && is_an_accident),
            RULE.code,
            message,
            "Remove the error, since a hook that fails stops nothing.",
        );
        let place = crate::engine::place_in(&probed.run.stderr, &hook.source.needs(hook.project));
        probed.shows(hook.placed(finding, place.as_ref().map(|(file, line)| (file.as_path(), *line))))
    };
    hook.real_probes()
        .filter(|probed| !matches!(probed.probe.purpose, Purpose::Variant(_)))
        .find(failed)
        .map(finding)
        .into_iter()
        .collect()
}
