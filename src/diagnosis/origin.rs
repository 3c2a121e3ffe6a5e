//! Follows a decision back to where a wrong or empty value arose.

use super::cause::is_empty;
use super::decision::Decision;
use super::{Cause, Failed};
use crate::scan::Symptom;
use crate::trace::{Relation, Role};

impl Failed<'_> {
    /// The cause that the test at `step` comes down to.
    pub(super) fn followed_back(&self, step: usize) -> Cause {
        let trace = self.trace;
        let (sources, of_the_pattern) = (trace.ancestry([step]), trace.pattern_ancestry(step));
        let all = [&sources[..], &of_the_pattern].concat();
        let (own, matched) = (&trace.steps[step], trace.matched(step));
        let is_of_the_input = own.subject().is_some_and(|subject| self.is_of_the_input(subject, &sources));
        let cause = match own.status {
            Some(141) => self.broken_pipe(step),
            _ => self
                .lost_value(step)
                .or_else(|| self.empty_operand(step))
                .or_else(|| self.absent_among(step, &sources).filter(|_| !is_of_the_input))
                .or_else(|| self.damaged_subject(step, &sources).filter(|_| !matched))
                .or_else(|| self.other_value(step, &sources).filter(|_| !is_of_the_input))
                .unwrap_or_else(|| self.at_the_test(step)),
        };
        let cause = cause.note(trace.place(step), self.outcome_of(step));
        let cause = match (self.exit_through(step), self.symptom) {
            (Some(exit), Symptom::Silent) => cause.note(trace.place(exit), "the hook left here"),
            (_, Symptom::Loud) => {
                self.last_answer().into_iter().fold(cause, |own, at| own.note(trace.place(at), "it answered here"))
            }
            _ => cause,
        };
        cause.resting_on(all)
    }

    /// Whether `value`, which comes from `sources`, is a text of the input or a part that was taken from one.
    fn is_of_the_input(&self, value: &str, sources: &[usize]) -> bool {
        let holds_it = |source: &usize| {
            let own = self.trace.steps[*source].value.as_deref().unwrap_or_default();
            self.input.is_whole(own) && own.to_lowercase().contains(&value.trim().to_lowercase())
        };
        self.input.is_whole(value) || self.input.has_part(value) && sources.iter().any(holds_it)
    }

    /// A variable that was set in a subshell, and tested outside it.
    fn lost_value(&self, step: usize) -> Option<Cause> {
        let (trace, test) = (self.trace, self.trace.point(step));
        let subject = trace.steps[step].subject()?;
        let lost_in = |source: usize| {
            let (point, value) = (trace.point(source), trace.steps[source].value.as_deref()?);
            let subshell =
                point.subshell.as_ref().filter(|own| !test.is_within(point, own) && !subject.contains(value))?;
            Some((source, point.writes.iter().find(|name| test.reads.contains(name))?, subshell.start))
        };
        let (source, name, start) = trace.sources(step).into_iter().find_map(lost_in)?;
        let (script, fix) =
            (trace.script(source), "Run it in the main shell, with `< <(…)` or `<<<` in place of a pipe.");
        let cause = Cause::new("lost-value", format!("`{name}` is set in a subshell, and tested outside it"), fix)
            .note((script.path.clone(), script.line_at(start)), "this starts a subshell");
        Some(cause.note(trace.place(source), format!("this gave {}", self.value_of(source)?)))
    }

    fn empty_operand(&self, step: usize) -> Option<Cause> {
        let (trace, comparison) = (self.trace, self.trace.steps[step].comparison.as_ref()?);
        let lacks_a_pattern =
            comparison.relation != Relation::Truth && comparison.patterns.iter().all(|own| is_empty(own));
        let origin = match comparison.subject.as_deref() {
            Some(subject) if is_empty(subject) => self.empty_origin(step, trace.sources(step)),
            _ if lacks_a_pattern => self.empty_origin(step, trace.pattern_sources(step)),
            _ => None,
        }?;
        Some(self.empty_value(origin, step))
    }

    /// The first step on the way to `step` that gave nothing. `sources` are those of `step`.
    pub(super) fn empty_origin(&self, step: usize, mut sources: Vec<usize>) -> Option<usize> {
        let trace = self.trace;
        let mut origin = Some(step).filter(|step| !self.absent_at(*step).is_empty());
        let mut visited = Vec::new();
        loop {
            let value = |source: usize| trace.steps[source].value.as_deref();
            // A call passes values on, and has none of its own yet.
            let passes_on = |source: usize| source < step && trace.steps[source].until > step;
            let mut new = sources.iter().copied().filter(|source| !visited.contains(source));
            let gave_nothing = new.clone().find(|own| value(*own).is_some_and(is_empty) && !passes_on(*own));
            let Some(next) = gave_nothing.or_else(|| new.find(|own| passes_on(*own) || value(*own).is_none())) else {
                return origin;
            };
            let is_a_literal = trace.point(next).reads.is_empty() && self.absent_at(next).is_empty();
            if gave_nothing.is_some() && !is_a_literal || !self.absent_at(next).is_empty() {
                origin = Some(next);
            }
            visited.push(next);
            sources = trace.sources(next);
        }
    }

    /// `origin` gave nothing, and `user` went by that.
    pub(super) fn empty_value(&self, origin: usize, user: usize) -> Cause {
        if let Some(catch) = self.exception_behind(&self.trace.ancestry([user])) {
            return self.exception(catch);
        }
        let line = self.line_from(origin, user);
        let (why, fix) = self.what_was_absent(origin).unwrap_or_else(|| {
            let failed = self.trace.steps[origin].status.filter(|status| *status != 0 && origin != user);
            let why = failed.map(|status| format!("a command failed with status {status}"));
            (why.unwrap_or_default(), format!("Have this give the value that {line} needs."))
        });
        let so = if why.is_empty() { String::new() } else { format!("{why}, so ") };
        let note = match self.value_of(origin) {
            Some(value) => format!("{so}this gave {value}"),
            None if why.is_empty() => "this gave nothing".into(),
            None => why,
        };
        Cause::new("empty-value", format!("{so}it tested an empty value"), fix).note(self.trace.place(origin), note)
    }

    /// A default that stood in for a variable or a field.
    fn absent_among(&self, step: usize, sources: &[usize]) -> Option<Cause> {
        let trace = self.trace;
        let subject = trace.steps[step].subject()?;
        let got_there = |source: &usize| {
            let value = trace.steps[*source].value.as_deref().filter(|value| !is_empty(value));
            *source == step || value.is_some_and(|value| subject.contains(value))
        };
        let origin = sources.iter().copied().filter(got_there).rfind(|own| !self.absent_at(*own).is_empty())?;
        let (why, fix) = self.what_was_absent(origin)?;
        let note = self.value_of(origin).map_or(why.clone(), |value| format!("{why}, so this gave {value}"));
        Some(Cause::new("empty-value", why, fix).note(trace.place(origin), note))
    }

    /// The pattern matches the input, and not what the script made of that.
    fn damaged_subject(&self, step: usize, sources: &[usize]) -> Option<Cause> {
        let comparison = self.trace.steps[step].comparison.as_ref()?;
        let subject = comparison.subject.as_deref().filter(|subject| !self.input.is_whole(subject))?;
        self.input.texts.iter().find(|text| comparison.would_match(text) == Some(true))?;
        let origin = self.first_to_give(subject, sources)?;
        let line = self.line_from(origin, step);
        let message = format!("the input has what {line} looks for, and that line got only {}", self.quoted(subject));
        let cause = Cause::new("wrong-value", message, format!("Have this give {line} the whole text."));
        Some(cause.note(self.trace.place(origin), format!("this gave {}", self.value_of(origin)?)))
    }

    /// A value from a program, a file or the script itself.
    fn other_value(&self, step: usize, sources: &[usize]) -> Option<Cause> {
        let (trace, comparison) = (self.trace, self.trace.steps[step].comparison.as_ref()?);
        let subject = comparison.subject.as_deref().filter(|subject| !is_empty(subject))?;
        let is_a_count = comparison.relation != Relation::Truth && subject.trim().parse::<f64>().is_ok();
        let origin =
            self.first_to_give(subject, sources).filter(|_| !is_a_count && !subject.starts_with(['[', '{', '<']))?;
        // A flag or a function's result only tells what other tests found.
        let point = trace.point(origin);
        let setters =
            trace.tracer.points.iter().filter(|other| other.writes.iter().any(|name| point.writes.contains(name)));
        let is_a_flag = point.reads.is_empty() && setters.count() > 1;
        let is_a_result = matches!(&*subject.to_lowercase(), "true" | "false")
            && (!point.reads.is_empty() || point.writes.is_empty());
        if is_a_flag || is_a_result {
            return None;
        }
        let (line, value) = (self.line_from(origin, step), self.value_of(origin)?);
        let fix = format!(
            "Have this give the value that is meant, or change the test on {line}. If both are right, give the case \
             the state that it needs."
        );
        let cause = Cause::new("wrong-value", format!("it tested {value}"), fix);
        Some(cause.note(trace.place(origin), format!("this gave {value}")))
    }

    fn first_to_give(&self, value: &str, sources: &[usize]) -> Option<usize> {
        let gave_it = |source: &usize| self.trace.steps[*source].value.as_deref().is_some_and(|own| own == value);
        let of_its_own = |source: &usize| !self.trace.holds(sources[0], *source);
        sources.iter().copied().filter(of_its_own).filter(gave_it).min_by_key(|source| self.trace.steps[*source].until)
    }

    fn broken_pipe(&self, step: usize) -> Cause {
        let message =
            "the reader of a pipe stopped early, and under `pipefail` the writer's SIGPIPE counts as a failure";
        Cause::new("large-input", message, "Give the input with `<<<`, not through a pipe.")
            .note(self.trace.place(step), "the writer was killed")
    }

    /// A loop that held the rules, and had nothing to go through.
    pub(super) fn empty_loop(&self, decision: Option<&Decision>) -> Option<Cause> {
        let (trace, passed) = (self.trace, self.trace.passed());
        let skipped_a_rule = |step: &usize| {
            let point = trace.point(*step);
            let Role::Loop { body } = &point.role else { return false };
            let inside = || trace.tracer.points.iter().enumerate().filter(|(_, other)| other.is_within(point, body));
            inside().any(|(_, other)| other.test().is_some()) && inside().all(|(id, _)| !passed.contains(&id))
        };
        let step = trace.own().rfind(skipped_a_rule).filter(|_| decision.is_none_or(|own| own.nearness == 0))?;
        let origin = self.empty_origin(step, trace.sources(step)).unwrap_or(step);
        let cause = self.empty_value(origin, step).note(trace.place(step), "this loop had nothing to go through");
        Some(cause.resting_on(trace.ancestry([step])))
    }
}
