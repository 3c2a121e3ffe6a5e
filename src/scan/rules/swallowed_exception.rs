//! A fault in the hook's own code that it catches every time.

use super::{Find, Rule, every_agent};
use crate::report::Finding;
use crate::scan::hook::Hook;
use crate::scan::probe::Probed;
use crate::scan::stand_in;
use crate::trace::{Absent, Role, Trace};

pub(super) static RULE: Rule = Rule {
    code: "swallowed-exception",
    meaning: "The hook caught an error of its own, and so skipped a rule or went on with a default.",
    applies_to: every_agent,
    explains: &[],
    find: Find::InHook(find),
};

/// The exceptions that come of the code itself, as against a file, a program or a service that is not there.
const OF_THE_CODE: [&str; 9] = [
    "AttributeError",
    "IndexError",
    "KeyError",
    "NameError",
    "PatternError",
    "ReferenceError",
    "TypeError",
    "UnboundLocalError",
    "error",
];

fn find(hook: &Hook) -> Vec<Finding> {
    let is_in_doubt = hook.probes.iter().any(|probed| !probed.is_conclusive());
    // `fetch` reports any failure as a TypeError.
    if is_in_doubt || stand_in::fetches(hook) || hook.real_probes().any(Probed::did_something) {
        return Vec::new();
    }
    let finding = |probed: &Probed| {
        let trace = probed.trace.as_ref()?;
        let catch = trace.own().rfind(|step| is_a_fault(trace, *step))?;
        let raiser = trace.steps[catch].during.filter(|raiser| always_stops_at(hook, trace.steps[*raiser].point))?;
        let (error, (file, line), handler) =
            (trace.steps[catch].value.as_ref()?, trace.place(raiser), trace.place(catch));
        let message = format!("this raises `{error}` whenever it is reached, and the hook swallows that");
        let fix = "Remove the error, and have the handler refuse or report what it does not expect.";
        let finding = Finding::blocking(RULE.code, message, fix).at(file, line);
        Some(probed.shows(finding.also_at(&handler.0, handler.1, "it is caught here")))
    };
    let plain = hook.real_probes().filter(|probed| !probed.probe.setup.is_contrived() && probed.calls.is_empty());
    plain.filter_map(finding).take(1).collect()
}

/// Whether each run that came to `point` failed there, and then decided nothing more or had no input to decide on.
fn always_stops_at(hook: &Hook, point: usize) -> bool {
    let traces: Vec<_> = hook.traces().map(|(_, trace)| trace).collect();
    let came_there: Vec<_> = traces.iter().filter(|trace| trace.passed().contains(&point)).collect();
    let is_blinded = came_there.len() == traces.len() && hook.unreached_answers().next().is_some();
    let stops = |trace: &&Trace| {
        let is_its_catch = |step: &usize| {
            is_a_fault(trace, *step)
                && trace.steps[*step].during.is_some_and(|raiser| trace.steps[raiser].point == point)
        };
        let Some(catch) = trace.own().rfind(is_its_catch) else { return false };
        let Role::Catch { handler, .. } = &trace.point(catch).role else { return false };
        let decides = |later: usize| {
            trace.point(later).test().is_some() && !trace.point(later).is_within(trace.point(catch), handler)
        };
        is_blinded || !(catch..trace.steps.len()).any(decides)
    };
    came_there.into_iter().all(stops)
}

fn is_a_fault(trace: &Trace, step: usize) -> bool {
    let kind = trace.steps[step].value.as_deref().and_then(|error| error.split(':').next());
    let lacked_something = |source: usize| {
        let own = &trace.steps[source];
        !own.missing_programs.is_empty()
            || !own.missing_files.is_empty()
            || own.absent.iter().any(|own| matches!(own, Absent::Variable(_)))
    };
    matches!(trace.point(step).role, Role::Catch { .. })
        && kind.is_some_and(|kind| OF_THE_CODE.contains(&kind))
        && !trace.ancestry(trace.steps[step].during).into_iter().any(lacked_something)
}
