//! A checker whose failure nobody hears of.

use super::{Find, Rule, every_agent};
use crate::confine::process::End;
use crate::report::{Effect, Finding};
use crate::scan::hook::Hook;
use crate::scan::probe::Probed;
use crate::scan::work;
use crate::trace::Trace;

pub(super) static RULE: Rule = Rule {
    code: "lost-check",
    meaning: "The hook runs a linter or the tests, and goes on in the same way when they fail. A pipe has the status of its \
        last command, and a checker's own exit 1 is an error that the model never hears of.",
    applies_to: every_agent,
    explains: &[],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    if hook.has_fired() || hook.handlers().any(|handler| handler.background) {
        return Vec::new();
    }
    let only_checks = hook
        .real_probes()
        .all(|probed| !work::starts_its_program(hook, probed) && !probed.effects().contains(&Effect::Notify))
        && work::at_work(hook).is_none();
    let finding = |probed: &Probed| {
        let trace = probed.trace.as_ref()?;
        let (program, _) = probed.probe.setup.stand_ins.iter().find(|(_, stand_in)| stand_in.fails)?;
        let name = program.rsplit('/').next()?;
        let call = probed.call_of(name)?;
        let step = trace.own().find(|step| trace.steps[*step].started.iter().any(|path| path.ends_with(name)))?;
        let failed = format!("when `{}` fails", hook.shown_call(probed));
        let finding = if status_is_read_behind_a_pipe(hook, trace, step) {
            let fix = "Put `set -o pipefail` first, or keep the output in a variable.";
            Finding::blocking(RULE.code, format!("{failed}, the pipe drops that status"), fix)
        } else if only_checks && hook.unreached_answers().next().is_none() && work::is_a_check(hook, call) {
            let (message, fix) =
                (format!("{failed}, the model is not told"), "Print its findings on stderr, and exit 2.");
            let passes_its_status_on = probed.run.end != End::Exit(0) && probed.exit_1.is_none();
            if passes_its_status_on && !work::never_exits_2(hook, call) {
                Finding::doubt(RULE.code, format!("{message}, unless that program exits 2 itself"), fix)
            } else if !work::is_a_known_checker(hook, call) {
                Finding::doubt(RULE.code, format!("{message}, which matters unless it also mends what it finds"), fix)
            } else {
                Finding::blocking(RULE.code, message, fix)
            }
        } else {
            return None;
        };
        let (file, line) = trace.place(step);
        Some(probed.shows(finding.at(file, line)))
    };
    hook.real_probes().find_map(finding).into_iter().collect()
}

/// Whether a refusal depends on the status of the pipeline at `step`, and that is 0 although a program in it failed.
fn status_is_read_behind_a_pipe(hook: &Hook, trace: &Trace, step: usize) -> bool {
    let whole = trace.own().filter(|outer| {
        *outer == step || *outer < step && trace.steps[*outer].until > step && trace.holds(*outer, step)
    });
    let is_piped = trace.point(step).words.is_some()
        && trace.text(step).replace("||", "").contains('|')
        && trace.steps[step].comparison.is_none();
    let reads_its_status = |test: &usize| {
        let sources = trace.ancestry([*test]);
        let first = sources.iter().copied().filter(|source| trace.text(*source).contains("$?")).min();
        first.is_some_and(|first| first == step + 1) && trace.steps[*test].subject() == Some("0")
    };
    let tests = whole.filter(|own| {
        trace.point(*own).test().is_some() && trace.steps[*own].comparison.is_none() && trace.steps[*own].is_true()
    });
    let mut tests = tests.chain((step + 1..trace.steps.len()).filter(reads_its_status));
    is_piped && tests.any(|test| hook.steers_an_unreached_answer(trace.point(test)))
}
