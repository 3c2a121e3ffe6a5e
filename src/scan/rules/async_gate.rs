//! A gate that runs in the background.

use super::{Find, Rule, Symptom};
use crate::agents::{Decision, Handler, Key};
use crate::report::Finding;
use crate::scan::hook::{Hook, severity};

pub(super) static RULE: Rule = Rule {
    code: "async-gate",
    meaning: "The client does not wait for an `async` hook, so its refusal stops nothing.",
    applies_to: |agent| agent.conventions().has_background_hooks,
    explains: &[Symptom::Silent],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let tried = hook.real_probes().find(|probed| {
        let awaited = Handler { background: false, ..hook.handler_of(probed).clone() };
        hook.agent().answer(&awaited, &probed.probe.event, &probed.run).decision >= Some(Decision::Ask)
            && !probed.crashed()
    });
    // A script that serves several events may refuse only on those where it is waited for.
    let is_its_only_use =
        hook.live().all(|(_, kind)| kind.refusable) && hook.live().all(|(handler, _)| handler.background);
    let gates = hook.live().filter(|(handler, kind)| {
        handler.background && kind.refusable && (tried.is_some() || hook.can_refuse() && is_its_only_use)
    });
    let finding = |(handler, _): (&Handler, _)| {
        let is_shown = tried.is_some_and(|probed| hook.handler_of(probed).background) || hook.probes.is_empty();
        let finding = Finding::new(
            severity(is_shown),
            RULE.code,
            "it is `async`, so its refusal stops nothing",
            "Remove `async`.",
        );
        super::shown_by(tried, finding.at(&handler.file, handler.line_of(Key::Background)).replacing("true", "false"))
    };
    gates.map(finding).collect()
}
