//! Where a value came from. Variables are followed by name, to the step that last set them.

use indexmap::IndexSet;

use super::{Role, Trace};

/// How many steps a value is followed back through.
const MOST_SOURCES: usize = 60;

impl Trace {
    /// The steps that last set `names`, as `step` saw them, the latest first. A function is set by its last step.
    fn sources_of(&self, step: usize, names: &[String]) -> Vec<usize> {
        let (point, until) = (self.point(step), self.steps[step].until);
        let mut sources = IndexSet::new();
        for name in names {
            let is_its = |other: &usize| self.point(*other).function.as_ref().is_some_and(|own| own.name == *name);
            let is_a_parameter = point.function.as_ref().is_some_and(|own| own.parameters.contains(name));
            let since = is_a_parameter.then(|| self.caller(step)).flatten();
            let earlier = since.map_or(self.event_starts.min(step), |call| call + 1)..step;
            let set =
                earlier.rev().find(|other| self.point(*other).writes.contains(name) && !self.is_inside(step, *other));
            let returned = || (step + 1..until).rev().filter(is_its).find(|own| self.point(*own).test().is_none());
            sources.extend(set.or(since).or_else(returned));
        }
        let mut sources = Vec::from_iter(sources);
        sources.sort_unstable_by(|a, b| b.cmp(a));
        sources
    }

    /// Those of what it reads, and the steps that are a part of it.
    pub(crate) fn sources(&self, step: usize) -> Vec<usize> {
        let parts = (step + 1..self.steps[step].until).filter(|part| self.holds(step, *part));
        parts.take(MOST_SOURCES).chain(self.sources_of(step, &self.point(step).reads)).collect()
    }

    /// `steps`, and all that their values came from, the nearest first.
    pub(crate) fn ancestry(&self, steps: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let (mut all, mut next) = (IndexSet::<usize>::from_iter(steps), 0);
        while let Some(&step) = all.get_index(next).filter(|_| all.len() < MOST_SOURCES) {
            all.extend(self.sources(step));
            next += 1;
        }
        all.into_iter().collect()
    }

    /// Those of the pattern of the test at `step`.
    pub(crate) fn pattern_sources(&self, step: usize) -> Vec<usize> {
        self.sources_of(step, self.point(step).test().map_or(&[], |test| &test.pattern_reads))
    }

    pub(crate) fn pattern_ancestry(&self, step: usize) -> Vec<usize> {
        self.ancestry(self.pattern_sources(step))
    }

    /// Whether the source of `part` is a part of that of `whole`.
    pub(crate) fn holds(&self, whole: usize, part: usize) -> bool {
        let whole = self.point(whole);
        self.point(part).is_within(whole, &whole.bytes)
    }

    /// Whether `step` ran before `other` had its value.
    fn is_inside(&self, step: usize, other: usize) -> bool {
        step < self.steps[other].until
    }

    /// The step that called the function of `step`, or else the one that started or loaded its script.
    pub(crate) fn caller(&self, step: usize) -> Option<usize> {
        let point = self.point(step);
        let mut earlier = (self.event_starts.min(step)..step).rev();
        if let Some(function) = &point.function {
            let names_it = |other: &usize| {
                let other = self.point(*other);
                other.reads.contains(&function.name)
                    || other.test().is_some_and(|test| test.pattern_reads.contains(&function.name))
            };
            return earlier.find(names_it);
        }
        let first = self.own().find(|other| self.point(*other).script == point.script)?;
        self.steps[first].during
    }

    /// `step`, its caller, and so on.
    pub(crate) fn callers(&self, step: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(step), |step| self.caller(*step))
    }

    /// The last step that exits with one of `codes`.
    pub(crate) fn exit_with(&self, codes: &[i32]) -> Option<usize> {
        self.own().rfind(|step| matches!(self.point(*step).role, Role::Exit) && self.gave_one_of(*step, codes))
    }

    pub(crate) fn gave_one_of(&self, step: usize, codes: &[i32]) -> bool {
        let value = self.steps[step].value.as_deref().and_then(|value| value.trim().parse().ok());
        value.is_some_and(|code| codes.contains(&code))
    }
}
