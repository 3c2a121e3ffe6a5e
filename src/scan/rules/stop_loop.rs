//! A Stop hook that refuses again and again.

use super::{Find, Rule, Symptom, every_agent};
use crate::report::Finding;
use crate::scan::hook::{Hook, severity};
use crate::scan::probe::Probed;

pub(super) static RULE: Rule = Rule {
    code: "stop-loop",
    meaning: "After a refused stop the payload has `stop_hook_active: true`. A hook that ignores it keeps the model going \
        until the client overrules it.",
    applies_to: every_agent,
    explains: &[Symptom::Loud],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let again = hook.real_probes().find(|probed| probed.refused() && probed.probe.event.is_a_repeated_stop());
    let finding = |probed: &Probed| {
        // A hook that counts its refusals, or waits for a state to change, has its own way out.
        let finding = Finding::new(
            severity(!hook.reads_state()),
            RULE.code,
            "it refuses the stop again although `stop_hook_active` is true",
            "Exit 0 first when `stop_hook_active` is true.",
        );
        let first_read =
            hook.spots(|script| &script.fields).next().map(|(script, spot)| (script.path.as_path(), spot.line));
        probed.shows(hook.placed(finding, hook.find("stop_hook_active").or(first_read).or(hook.find("exit 2"))))
    };
    again.map(finding).into_iter().collect()
}
