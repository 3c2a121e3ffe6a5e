//! Follows a decision back to where a wrong or empty value arose.

use std::path::PathBuf;

use super::cause::{is_empty, shown};
use super::{Cause, Failed};
use crate::confine::Access;
use crate::report::secrets;
use crate::scan::Symptom;
use crate::script;
use crate::trace::{Absent, Comparison, Relation, Role};
use crate::util::files;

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
            _ => (self.empty_operand(step))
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
        let message = format!("the input has what {line} looks for, and that line got only {}", shown(subject));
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
            "Have this give the value that is meant, or change the test on {line}. If it is right, give the case the state that it needs."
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

    /// The values are as they should be, so it is the test or its pattern.
    fn at_the_test(&self, step: usize) -> Cause {
        let (trace, own) = (self.trace, &self.trace.steps[step]);
        let (place, matched) = (trace.place(step), trace.matched(step));
        let pattern =
            own.comparison.as_ref().filter(|own| own.is_of_text()).and_then(|own| self.telling_pattern(own, matched));
        let (Some(pattern), Some(0 | 1)) = (pattern, own.status) else {
            let fix = match own.status {
                Some(0 | 1) => format!("Change this condition, so that it is {} for this input.", !own.is_true()),
                _ => "Correct this command, or treat its failure apart from a plain no.".into(),
            };
            let message = match own.status {
                Some(0 | 1) => format!("the test on line {} was {}", place.1, own.is_true()),
                _ => format!("the test on line {} ended in an error", place.1),
            };
            return Cause::new("wrong-branch", message, fix);
        };
        let subject = own.subject().map_or("its input".into(), shown);
        let has_rivals = !matched && self.nearness(trace, step) == 0 && self.patterns_tried() > 1;
        let (message, fix) = match matched {
            true => (format!("{} matches {subject}", shown(pattern)), "Narrow it, so that it leaves this input alone."),
            false if has_rivals => (format!("no pattern matches {subject}"), "Add a pattern for this input."),
            false => {
                (format!("{} does not match {subject}", shown(pattern)), "Widen it, or add a pattern for this input.")
            }
        };
        let cause = Cause::new("wrong-pattern", message, fix);
        match self.place_of_pattern(step, pattern).filter(|written| *written != place) {
            Some(written) if has_rivals => cause.note(written, "its patterns are here"),
            Some(written) => cause.note(written, if matched { "this is the pattern" } else { "this is the nearest" }),
            None => cause,
        }
    }

    fn patterns_tried(&self) -> usize {
        let unmatched = self.trace.own().filter(|step| !self.trace.matched(*step));
        let comparisons = unmatched.filter_map(|step| self.trace.steps[step].comparison.as_ref());
        comparisons.filter(|own| own.is_of_text()).map(|own| own.patterns.len()).sum()
    }

    /// The one that matched, or else the nearest.
    fn telling_pattern<'c>(&self, comparison: &'c Comparison, matched: bool) -> Option<&'c str> {
        let matching = comparison.subject.as_deref().filter(|_| matched).and_then(|own| comparison.matching(own));
        matching.or_else(|| Some(comparison.nearest(&self.input.subject)?.0))
    }

    /// Where `pattern` is written: in the test, in a statement that it came from, or in a file that was read.
    fn place_of_pattern(&self, step: usize, pattern: &str) -> Option<(PathBuf, usize)> {
        let trace = self.trace;
        if let Some((source, at)) = trace.written_in_code(step, pattern) {
            return Some((trace.script(source).path.clone(), trace.script(source).line_at(at)));
        }
        trace.data_files(|path| self.is_the_users(path)).iter().find_map(|file| {
            let (bytes, _) = trace.written_in_data(step, pattern, file).into_iter().next()?;
            Some((file.path.to_owned(), file.text[..bytes.start].matches('\n').count() + 1))
        })
    }

    /// Such as "`topic` is not `main`, so this was false".
    fn outcome_of(&self, step: usize) -> String {
        let (own, matched) = (&self.trace.steps[step], self.trace.matched(step));
        let result = match own.status {
            Some(status @ 2..) => return format!("this failed with status {status}"),
            _ => format!("this was {}", own.is_true()),
        };
        let missed = self.file_missed_by(step).map(|path| format!("{path} does not exist, so {result}"));
        let Some(comparison) = own.comparison.as_ref().filter(|_| !self.is_secret(step)) else {
            return missed.unwrap_or(result);
        };
        let subject = comparison.subject.as_deref().map_or("its input".into(), shown);
        let verbs = match &comparison.relation {
            Relation::Truth => return missed.unwrap_or(format!("with {subject}, {result}")),
            Relation::Order => return format!("with {subject} and {}, {result}", shown(&comparison.patterns.concat())),
            Relation::Equals => ["is", "is not"],
            Relation::Contains | Relation::Has => ["contains", "does not contain"],
            Relation::Starts => ["starts with", "does not start with"],
            Relation::Ends => ["ends with", "does not end with"],
            Relation::Glob | Relation::Regex(_) => ["matches", "does not match"],
        };
        let pattern = match (self.telling_pattern(comparison, matched), comparison.patterns.len()) {
            (_, 2..) if !matched => "any of them".into(),
            (pattern, _) => shown(pattern.or(comparison.patterns.first().map(String::as_str)).unwrap_or_default()),
        };
        format!("{subject} {} {pattern}, so {result}", verbs[usize::from(!matched)])
    }

    /// What `step` read in vain, and the fix for that.
    pub(super) fn what_was_absent(&self, step: usize) -> Option<(String, String)> {
        let missing_file = || {
            let path = self.file_missed_by(step)?;
            Some((format!("{path} does not exist"), "Correct the path, or plant that file in the case.".into()))
        };
        let told = |absent: &Absent| match absent {
            Absent::Variable(name) => (
                format!("`{name}` is not set"),
                format!("Set {name} in the `env` block of the settings, or get the value in another way."),
            ),
            Absent::Field(name) => (
                format!("there is no field `{name}`"),
                "Read a field that is there; `mustfire try` shows what a hook gets.".into(),
            ),
        };
        self.absent_at(step).first().map(told).or_else(missing_file)
    }

    /// Also the fields that a shell script asks jq for.
    pub(super) fn absent_at(&self, step: usize) -> Vec<Absent> {
        let (trace, (_, line)) = (self.trace, self.trace.place(step));
        let is_asked = |name: &str| trace.point(step).words.is_some() && trace.text(step).contains(&format!(".{name}"));
        let asked: Vec<_> =
            trace.script(step).fields.iter().filter(|own| own.line == line && is_asked(&own.text)).collect();
        let lacks_all = asked.iter().all(|field| (self.input.lacks)(&field.text));
        let fields = asked.iter().filter(|_| lacks_all).map(|field| Absent::Field(field.text.clone()));
        trace.steps[step].absent.iter().cloned().chain(fields).collect()
    }

    /// A file that it names, as against one that an interpreter looked for.
    pub(super) fn file_missed_by(&self, step: usize) -> Option<String> {
        let trace = self.trace;
        let sources = trace.ancestry([step]);
        let is_named = |path: &&PathBuf| {
            let name = files::name(path);
            let values = sources
                .iter()
                .flat_map(|own| trace.steps[*own].value.as_deref().into_iter().chain(trace.steps[*own].subject()));
            values.chain([trace.text(step)]).any(|text| text.contains(&*name))
        };
        let parts = (step..trace.steps[step].until).flat_map(|part| &trace.steps[part].missing_files);
        let path = parts
            .filter(|path| !trace.opened(&[Access::Read]).iter().any(|own| own.file_name() == path.file_name()))
            .rfind(is_named)?;
        Some(self.project.show(path))
    }

    fn is_the_users(&self, path: &std::path::Path) -> bool {
        let is_beside_its_code =
            |script: &script::Script| script.path.parent().is_some_and(|own| path.starts_with(own));
        path.starts_with(&self.project.root) || self.trace.tracer.scripts.iter().any(is_beside_its_code)
    }

    pub(super) fn value_of(&self, step: usize) -> Option<String> {
        let value = self.trace.steps[step].value.as_deref()?;
        Some(if self.is_secret(step) && !is_empty(value) { "a secret".into() } else { shown(value) })
    }

    fn is_secret(&self, step: usize) -> bool {
        let point = self.trace.point(step);
        let of_the_pattern = point.test().into_iter().flat_map(|test| &test.pattern_reads);
        let is_one = |name: &String| secrets::names_a_secret(name);
        let names = if matches!(point.role, Role::Test(_)) { &point.reads } else { &point.writes };
        names.iter().chain(of_the_pattern).any(is_one)
    }

    /// What to call the line of `step` in a sentence about `from`.
    pub(super) fn line_from(&self, from: usize, step: usize) -> String {
        match self.trace.place(step) {
            (file, line) if file == self.trace.place(from).0 => format!("line {line}"),
            (file, line) => format!("line {line} of {}", files::name(&file)),
        }
    }

    /// A loop that held the rules, and had nothing to go through.
    pub(super) fn empty_loop(&self, decision: Option<&super::decision::Decision>) -> Option<Cause> {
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
