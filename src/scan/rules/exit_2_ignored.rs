//! Exit 2 where it refuses nothing.

use super::{Find, Rule, Symptom};
use crate::agents::{self, Moment};
use crate::confine::process::End;
use crate::report::{Effect, Finding};
use crate::scan::hook::Hook;
use crate::scan::probe::Probed;

pub(super) static RULE: Rule = Rule {
    code: "exit-2-ignored",
    meaning: "Exit 2 is no refusal in every agent. Some need a reason on stderr, some go by the JSON alone, and some take \
        it for a warning on a stop, on a prompt or after a call.",
    applies_to: |agent| agent != agents::DEFAULT,
    explains: &[Symptom::Crash, Symptom::Silent],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let finding = |probed: &Probed| {
        let (kind, why) = (probed.probe.event.kind(), probed.result.answer.failure.as_ref()?);
        let is_lost =
            probed.run.end == End::Exit(2) && !probed.effects().contains(&Effect::Block) && probed.is_conclusive();
        let trace =
            probed.trace.as_ref().filter(|_| is_lost && (kind.refusable || kind.moment == Moment::AfterCall))?;
        let (file, line) = trace.place(trace.exit_with(&[2])?);
        let lost = if kind.refusable { "the action goes ahead" } else { "the model is not told" };
        let finding = Finding::blocking(RULE.code, format!("{lost}: it ends with {why}"), hook.how_to(probed).refuse);
        Some(probed.shows(finding.at(file, line)))
    };
    hook.real_probes().filter_map(finding).collect()
}
