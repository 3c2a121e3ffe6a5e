//! Where a hook failed.

use super::{Cause, Failed};
use crate::confine::process::End;
use crate::script::Language;
use crate::trace::Role;

pub(super) const CRASHES: &str = "crashes";

impl Failed<'_> {
    pub(super) fn crash(&self) -> Option<Cause> {
        let (trace, crash, run) = (self.trace, self.result.crash()?, self.result.finished.as_ref()?);
        if let End::Exit(code) = run.end
            && let Some(exit) = trace.exit_with(&[code]).filter(|_| crash.place.is_none())
        {
            return Some(self.chosen_exit(exit, code));
        }
        let is_named = |step: &usize| {
            let ((file, line), last) = (trace.place(*step), trace.last_line(*step));
            crash.place.as_ref().is_some_and(|named| named.0 == file && (line..=last).contains(&named.1))
        };
        let named = trace.own().rfind(is_named);
        let step = named.or(trace.last_running).filter(|_| named.is_some() || crash.place.is_none())?;
        let (place, script) = (crash.place.clone().unwrap_or_else(|| trace.place(step)), trace.script(step));
        let stops_at_errors = script.commands.iter().any(|(words, _)| {
            words.first().is_some_and(|name| name == "set")
                && words.iter().any(|word| word == "errexit" || word.starts_with('-') && word.contains('e'))
        });
        let (message, fix, note) = match run.end {
            End::Timeout(_) => {
                ("it was still at work", "Make this faster, or raise its `timeout`.", "it had got to here")
            }
            End::Exit(1..126) if script.language == Language::Shell && crash.place.is_none() && stops_at_errors => (
                "a command failed, and `set -e` ends the script there",
                "If that status is expected, add `|| true`. If it is to refuse, add `|| exit 2`.",
                "this failed",
            ),
            End::Exit(1..126) if script.language == Language::Shell && crash.place.is_none() => (
                "it ends with the status of its last command",
                "End it with `exit 0`, and refuse with `exit 2`.",
                "this was that command",
            ),
            _ => ("an error ended it", "Remove the error, or catch it and refuse.", "it failed here"),
        };
        let cause = self.blaming_what_was_absent(Cause::new(CRASHES, message, fix), step);
        // A statement fails with the commands that it substitutes.
        let whole = trace.own().rfind(|other| *other < step && trace.holds(*other, step));
        Some(cause.note(place, note).resting_on(trace.ancestry([step].into_iter().chain(whole))))
    }

    /// An exit that the hook meant, with a code that counts as a failure.
    fn chosen_exit(&self, exit: usize, code: i32) -> Cause {
        let trace = self.trace;
        // The code may have been chosen by a `return`, or by the script that a wrapper ran.
        let is_a_choice =
            |step: &usize| trace.gave_one_of(*step, &[code]) && trace.text(*step).contains(&code.to_string());
        let may_choose = |step: &usize| matches!(trace.point(*step).role, Role::Exit | Role::Return);
        let sources = trace.ancestry([exit]);
        let chosen =
            sources.iter().copied().find(is_a_choice).or_else(|| trace.own().filter(may_choose).rfind(is_a_choice));
        if let Some(catch) = self.exception_behind(&Vec::from_iter([exit].into_iter().chain(chosen))) {
            return self.exception(catch).note(trace.place(exit), format!("it left here with {code}"));
        }
        let refusal = self.refusals.first().copied().unwrap_or(2);
        let fix = format!("To refuse, exit {refusal} with the reason. Otherwise exit 0.");
        let guard =
            trace.own().rfind(|step| trace.steers(*step, exit)).filter(|own| trace.steps[*own].status > Some(0));
        Cause::new("exit-1", format!("exit {code} is an error, and no refusal"), fix)
            .note(trace.place(chosen.unwrap_or(exit)), "it chose that code here")
            .resting_on([sources, trace.ancestry(guard), Vec::from_iter(chosen)].concat())
    }
}
