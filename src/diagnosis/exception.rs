//! Exceptions that the hook caught. Most are harmless, so one counts only where it cut a rule short or fed a test.

use super::decision::Decision;
use super::{Cause, Failed};
use crate::trace::{Point, Role};

impl Failed<'_> {
    pub(super) fn swallowed_exception(&self, decision: Option<&Decision>) -> Option<Cause> {
        let trace = self.trace;
        let is_near = decision.is_some_and(|decision| decision.nearness > 0);
        let counts = |catch: &usize| match self.cut_short(*catch) {
            Some(Cut::TheHook) => true,
            Some(Cut::ARule) => !is_near || self.raiser(*catch).is_some_and(|own| self.nearness(trace, own) > 0),
            None => false,
        };
        self.catches().rfind(counts).map(|catch| self.exception(catch))
    }

    fn catches(&self) -> impl DoubleEndedIterator<Item = usize> {
        let is_an_error = |step: &usize| {
            matches!(self.trace.point(*step).role, Role::Catch { .. })
                && !self.trace.steps[*step].value.as_deref().is_some_and(|own| own.starts_with("SystemExit"))
        };
        self.trace.own().filter(is_an_error)
    }

    /// The step that raised what `catch` caught.
    fn raiser(&self, catch: usize) -> Option<usize> {
        self.trace.steps[catch].during
    }

    fn cut_short(&self, catch: usize) -> Option<Cut> {
        let (trace, passed, own) = (self.trace, self.trace.passed(), self.trace.point(catch));
        let Role::Catch { tried, handler } = &own.role else { return None };
        let raiser = self.raiser(catch)?;
        let same_function = |a: &Point, b: &Point| {
            a.script == b.script && a.function.as_ref().map(|own| &own.name) == b.function.as_ref().map(|own| &own.name)
        };
        let skipped_after = |from: &Point| {
            let all = trace.tracer.points.iter().enumerate().filter(|(id, _)| !passed.contains(id));
            let later = all.map(|(_, point)| point).filter(|point| point.bytes.start > from.bytes.start);
            let rules = later.filter(|point| matches!(point.role, Role::Test(_) | Role::Exit | Role::Print(_)));
            rules.filter(|point| same_function(point, from) && !point.is_within(own, handler)).collect::<Vec<_>>()
        };
        let mut later = catch + 1..trace.steps.len();
        let leaves = later.clone().any(|step| {
            matches!(trace.point(step).role, Role::Exit | Role::Return) && trace.point(step).is_within(own, handler)
        });
        let mut cut = trace.point(raiser).test().is_some() || leaves && !skipped_after(own).is_empty();
        for frame in trace.callers(raiser).map(|step| trace.point(step)) {
            let is_the_last = frame.is_within(own, tried) && same_function(frame, own);
            cut |= skipped_after(frame).iter().any(|point| !is_the_last || point.is_within(own, tried));
            if is_the_last {
                break;
            }
        }
        let is_the_end =
            later.all(|step| trace.point(step).test().is_none() || trace.point(step).is_within(own, handler));
        let only_logs = !leaves && trace.own().any(|step| step < raiser && self.nearness(trace, step) > 0);
        cut.then_some(if is_the_end && !only_logs { Cut::TheHook } else { Cut::ARule })
    }

    /// The last exception that one of `steps` raised, handled or was left with the old value by.
    pub(super) fn exception_behind(&self, steps: &[usize]) -> Option<usize> {
        let trace = self.trace;
        let bears = |catch: &usize| {
            let own = trace.point(*catch);
            let Role::Catch { tried, handler } = &own.role else { return false };
            let was_to_be_set = |step: usize| {
                let mut skipped = trace.tracer.points.iter().filter(|point| point.is_within(own, tried));
                step < *catch
                    && *tried != (0..trace.script(*catch).source.len())
                    && skipped.any(|point| point.writes.iter().any(|name| trace.point(step).writes.contains(name)))
                    && steps[0] > *catch
                    && !trace.point(step).is_within(own, tried)
            };
            let handles =
                |step: usize| step > *catch && trace.callers(step).any(|at| trace.point(at).is_within(own, handler));
            steps.iter().any(|step| self.raiser(*catch) == Some(*step) || handles(*step) || was_to_be_set(*step))
        };
        self.catches().rfind(bears)
    }

    pub(super) fn exception(&self, catch: usize) -> Cause {
        let (trace, raiser) = (self.trace, self.raiser(catch).unwrap_or(catch));
        let error = self.quoted(trace.steps[catch].value.as_deref().unwrap_or_default());
        let fix = "Remove the error, and have the handler refuse or report what it does not expect.";
        let cause = Cause::new("swallowed-exception", format!("it swallowed {error}"), fix);
        let cause = self.blaming_what_was_absent(cause, raiser);
        let cause = cause.note(trace.place(raiser), format!("this raised {error}"));
        cause.note(trace.place(catch), "it was caught here").resting_on(trace.ancestry([raiser]))
    }

    /// `cause`, starting at an absent field or variable if `step` failed on the nothing that this gave.
    pub(super) fn blaming_what_was_absent(&self, cause: Cause, step: usize) -> Cause {
        let origin = self.empty_origin(step, self.trace.sources(step)).filter(|origin| *origin != step);
        let told = origin.and_then(|origin| Some((origin, self.what_was_absent(origin)?, self.value_of(origin)?)));
        match told {
            Some((origin, (why, fix), value)) => {
                Cause { fix, ..cause }.note(self.trace.place(origin), format!("{why}, so this gave {value}"))
            }
            None => cause,
        }
    }
}

/// What an exception cut short.
enum Cut {
    TheHook,
    ARule,
}
