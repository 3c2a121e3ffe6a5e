//! A hook that executes its refusal, and lets the call through.

use super::{Find, Rule, Symptom, every_agent};
use crate::confine::process::End;
use crate::report::Finding;
use crate::scan::hook::Hook;
use crate::scan::probe::Probed;
use crate::trace::Role;

pub(super) static RULE: Rule = Rule {
    code: "says-blocked",
    meaning: "The hook reaches its exit 2, and a subshell, a pipe, a wrapper or `|| true` swallows that code.",
    applies_to: every_agent,
    explains: &[Symptom::Silent],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let finding = |probed: &Probed| {
        let trace = probed.trace.as_ref().filter(|_| probed.run.end != End::Exit(2) && !probed.fired())?;
        let exit = trace.exit_with(&[2]).filter(|_| hook.hears_exit_2(probed.probe.handler))?;
        // A helper may tell its caller something by that code, and the caller then decides.
        let is_asked_about = (exit..trace.steps.len()).any(|later| trace.steps[later].subject() == Some("2"));
        let is_an_error = trace.own().any(|step| step < exit && matches!(trace.point(step).role, Role::Catch { .. }));
        let was_heard = hook
            .firings()
            .any(|other| other.trace.as_ref().is_some_and(|own| own.passed().contains(&trace.steps[exit].point)));
        let is_meant = hook.spoke_up(probed) || !hook.has_fired() && !is_an_error && !probed.probe.setup.is_contrived();
        (is_meant && !is_asked_about && !was_heard).then_some(())?;
        let (file, line) = trace.place(exit);
        let message = "it reaches its exit 2, and that code is lost on the way out, so the action goes ahead";
        let finding =
            Finding::blocking(RULE.code, message, "Let the code of that subshell, pipe or script reach the client.");
        let wrapper = hook.handlers().find(|handler| handler.command.contains(['|', ';']) && handler.file != file);
        Some(probed.shows(match wrapper {
            Some(handler) => finding.at(&handler.file, handler.line()).also_at(&file, line, "it refuses here"),
            None => finding.at(file, line),
        }))
    };
    hook.real_probes().find_map(finding).into_iter().collect()
}
