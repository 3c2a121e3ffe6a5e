//! A fault in the hook's own code that it catches every time.

use super::{Find, Rule};
use crate::report::Finding;
use crate::scan::hook::Hook;
use crate::scan::probe::Probed;
use crate::scan::stand_in;
use crate::trace::{Role, Trace};

pub(super) static RULE: Rule = Rule {
    code: "swallowed-exception",
    meaning: "The hook caught an error of its own, and so skipped a rule or went on with a default.",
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
    let traces = || hook.real_probes().filter_map(|probed| Some((probed, probed.trace.as_deref()?)));
    let is_in_doubt = hook.probes.iter().any(|probed| !probed.is_conclusive());
    // `fetch` reports any failure as a TypeError.
    if is_in_doubt || stand_in::fetches(hook) || hook.real_probes().any(Probed::did_something) {
        return Vec::new();
    }
    let finding = |(probed, trace): (&Probed, &Trace)| {
        let catch = trace.own().rfind(|step| is_a_fault(trace, *step))?;
        let raiser = trace.steps[catch].during?;
        // Every run that came to that statement failed there, and decided nothing afterwards.
        let fails_there = |other: &Trace| {
            let is_the_same = |step: &usize| {
                other.steps[*step].during.is_some_and(|own| other.steps[own].point == trace.steps[raiser].point)
            };
            other.own().filter(|step| is_a_fault(other, *step)).rfind(is_the_same).is_some_and(|catch| {
                let Role::Catch { handler, .. } = &other.point(catch).role else { return false };
                (catch..other.steps.len()).all(|later| {
                    other.point(later).test().is_none()
                        || other.point(later).is_within(other.point(catch), handler)
                        || hook.unreached_answers().count() > 0 && is_on_every_input(hook, other.steps[catch].point)
                })
            })
        };
        let mut came_there = traces().filter(|(_, other)| other.passed().contains(&trace.steps[raiser].point));
        came_there.all(|(_, other)| fails_there(other)).then_some(())?;
        let (error, (file, line), (handler, at)) =
            (trace.steps[catch].value.as_ref()?, trace.place(raiser), trace.place(catch));
        let message = format!("this raises `{error}` whenever it is reached, and the hook swallows that");
        let fix = "Remove the error, and have the handler refuse or report what it does not expect.";
        Some(probed.shows(Finding::blocking(RULE.code, message, fix).at(file, line).also_at(
            &handler,
            at,
            "it is caught here",
        )))
    };
    traces()
        .filter(|(probed, _)| !probed.probe.setup.is_contrived() && probed.calls.is_empty())
        .find_map(finding)
        .into_iter()
        .collect()
}

fn is_on_every_input(hook: &Hook, catch: usize) -> bool {
    hook.real_probes().filter_map(|probed| probed.trace.as_ref()).all(|trace| trace.passed().contains(&catch))
}

fn is_a_fault(trace: &Trace, step: usize) -> bool {
    let kind = trace.steps[step].value.as_deref().and_then(|error| error.split(':').next());
    let lacked_something = |source: usize| {
        let own = &trace.steps[source];
        !own.missing_programs.is_empty()
            || !own.missing_files.is_empty()
            || own.absent.iter().any(|own| matches!(own, crate::trace::Absent::Variable(_)))
    };
    matches!(trace.point(step).role, Role::Catch { .. })
        && kind.is_some_and(|kind| OF_THE_CODE.contains(&kind))
        && !trace.ancestry(trace.steps[step].during).into_iter().any(lacked_something)
}
