//! Finds the test that decided a wrong verdict: one that gives the right verdict when it is flipped.
//!
//! Any refusal that is forced gives that verdict, so among such tests the one nearest to the input is taken.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::HashSet;

use super::Failed;
use crate::trace::{Flip, Relation, Role, Trace};

const MOST_RUNS: usize = 24;
/// So many of the nearest tests, and of the last, are all tried, since a flip can show how near it is.
const ALWAYS_TRIED: usize = 3;
/// How many tests may stand between the input and the answer.
const MOST_FLIPS: usize = 3;

pub(super) struct Decision {
    pub step: usize,
    /// How much the input has in common with the rule that it belongs to.
    pub nearness: usize,
}

impl Failed<'_> {
    /// The test that kept it from answering.
    pub(super) fn turned_away(&self) -> Option<Decision> {
        let (trace, runs) = (self.trace, Cell::new(0));
        let ranked = self.ranked(trace, &HashSet::new());
        let mut latest: Vec<_> = ranked.iter().collect();
        latest.sort_by_key(|decision| Reverse(decision.step));
        let first = ranked.iter().take(ALWAYS_TRIED).chain(latest.into_iter().take(ALWAYS_TRIED));
        let first: indexmap::IndexMap<_, _> = first.map(|decision| (decision.step, decision)).collect();
        let confirmed = |decision: &Decision| {
            let gain = self.passes_with(vec![trace.steps[decision.step].flip()], trace, &runs)?;
            Some(Decision { step: decision.step, nearness: decision.nearness + gain })
        };
        let best = first.values().copied().filter_map(confirmed).max_by_key(|decision| self.rank(trace, decision));
        let others = || ranked.iter().filter(|decision| !first.contains_key(&decision.step)).find_map(confirmed);
        best.or_else(others).or_else(|| self.evident(ranked))
    }

    /// Without a flip to confirm it: a test by which it left early, or a near miss in front of code that did not run.
    fn evident(&self, ranked: Vec<Decision>) -> Option<Decision> {
        let (trace, passed) = (self.trace, self.trace.passed());
        let guards_an_answer = |step: usize| {
            let (point, points) = (trace.point(step), trace.tracer.points.iter().enumerate());
            let mut unreached = points.filter(|(id, other)| !passed.contains(id) && other.script == point.script);
            let is_behind = |other| match self.exit_through(step) {
                Some(_) => true,
                None => point.test().is_some_and(|test| test.scope.contains(&other)),
            };
            unreached.any(|(_, other)| {
                matches!(other.role, Role::Exit | Role::Print(_))
                    && other.bytes.start > point.bytes.start
                    && is_behind(other.bytes.start)
            })
        };
        let is_evident = |own: &Decision| {
            self.exit_through(own.step).is_some() || !trace.matched(own.step) && self.nearness(trace, own.step) > 0
        };
        ranked.into_iter().find(|decision| is_evident(decision) && guards_an_answer(decision.step))
    }

    /// The step by which the hook left, if that came straight after the test at `step` and in its scope.
    pub(super) fn exit_through(&self, step: usize) -> Option<usize> {
        let (trace, point) = (self.trace, self.trace.point(step));
        let mut later = trace.steps[step].until..trace.steps.len();
        let exit = later.clone().find(|other| matches!(trace.point(*other).role, Role::Exit | Role::Return))?;
        let is_last = later.all(|other| trace.point(other).test().is_none());
        (is_last && trace.point(exit).is_within(point, &point.test()?.scope)).then_some(exit)
    }

    /// The test that made it give the `answer`.
    pub(super) fn turned_towards(&self, answer: Option<usize>) -> Option<usize> {
        let (trace, runs) = (self.trace, Cell::new(0));
        let mut tests: Vec<_> = self.ranked(trace, &HashSet::new()).iter().map(|decision| decision.step).collect();
        tests.sort_by_key(|step| Reverse((trace.steps[*step].until, *step)));
        let is_confirmed = |step: &usize| self.run(&[trace.steps[*step].flip()], &runs).is_some_and(|(_, is)| is);
        let feeders = |later: usize| self.feeders(later, &tests);
        // Every check that the hook got past could have ended it, as `cd "$DIR" || exit 0` could.
        let is_a_rule = |step: &usize| {
            trace.steps[*step].comparison.as_ref().is_some_and(|own| own.relation != Relation::Truth)
                || answer.is_some_and(|answer| self.leads_to(*step, answer))
                || self.file_missed_by(*step).is_some()
                || !feeders(*step).is_empty()
        };
        let last = tests.iter().copied().filter(is_a_rule).find(is_confirmed)?;
        let found = feeders(last).into_iter().find(is_confirmed).unwrap_or(last);
        if !self.examines_the_input(trace, found) || trace.matched(found) {
            return Some(found);
        }
        // An exemption that is further from the input than the rule is not too narrow: the rule is too wide.
        let is_nearer =
            |step: &usize| trace.matched(*step) && self.nearness(trace, *step) >= self.nearness(trace, found).max(1);
        tests.iter().copied().filter(is_nearer).find(is_confirmed).or(Some(found))
    }

    /// Those of `tests` that examine the input, and whose outcome reaches the one at `later` through flags and results.
    fn feeders(&self, later: usize, tests: &[usize]) -> Vec<usize> {
        let (trace, mut flags, mut found) = (self.trace, vec![later], Vec::new());
        if self.examines_the_input(trace, later) {
            return found;
        }
        for &test in tests.iter().filter(|test| **test != later) {
            if flags.iter().any(|flag| self.feeds(test, *flag)) {
                if self.examines_the_input(trace, test) { &mut found } else { &mut flags }.push(test);
            }
        }
        found
    }

    /// Whether the test at `later` only reads a flag or a result that the one at `test` settled.
    fn feeds(&self, test: usize, later: usize) -> bool {
        let (trace, sources) = (self.trace, self.trace.sources(later));
        let results = sources.iter().flat_map(|source| *source..trace.steps[*source].until);
        let settles =
            |step: usize| step == test || trace.steers(test, step) || trace.callers(step).any(|own| own == test);
        let is_nested = later < test && test < trace.steps[later].until;
        test != later && !trace.steers(test, later) && (is_nested || test < later && results.into_iter().any(settles))
    }

    /// Whether it holds what the input is about against a pattern.
    fn examines_the_input(&self, trace: &Trace, step: usize) -> bool {
        let is_of_it = |subject: &str| self.input.is_about(subject);
        trace.steps[step]
            .comparison
            .as_ref()
            .is_some_and(|own| own.is_of_text() && own.subject.as_deref().is_none_or(is_of_it))
    }

    /// How near the tests are that `flips` lead to, if the verdict is then right. It may flip some of those too.
    fn passes_with(&self, flips: Vec<Flip>, before: &Trace, runs: &Cell<usize>) -> Option<usize> {
        let (trace, passes) = self.run(&flips, runs)?;
        let new = self.ranked(&trace, &before.passed());
        if passes {
            let matched = new.iter().filter(|decision| trace.matched(decision.step));
            return Some(matched.map(|decision| self.nearness(&trace, decision.step)).max().unwrap_or(0));
        }
        let next = new.iter().find(|decision| !trace.matched(decision.step)).or(new.first())?;
        let flips = (flips.len() < MOST_FLIPS).then(|| [flips, vec![trace.steps[next.step].flip()]].concat())?;
        Some(self.passes_with(flips, &trace, runs)?.max(self.nearness(&trace, next.step)))
    }

    fn run(&self, flips: &[Flip], runs: &Cell<usize>) -> Option<(Trace, bool)> {
        (runs.replace(runs.get() + 1) < MOST_RUNS).then(|| (self.flipping)(flips))?
    }

    /// The tests of `trace` but those of the points in `known`, the likeliest first. Each point has one of each outcome.
    fn ranked(&self, trace: &Trace, known: &HashSet<usize>) -> Vec<Decision> {
        let is_one = |step: &usize| {
            trace.point(*step).test().is_some_and(|test| !test.steers_a_loop)
                && trace.steps[*step].status.is_some()
                && !known.contains(&trace.steps[*step].point)
        };
        let mut all: Vec<_> =
            trace.own().filter(is_one).map(|step| Decision { step, nearness: self.nearness(trace, step) }).collect();
        all.sort_by_key(|decision| Reverse((decision.nearness, decision.step)));
        let mut seen = HashSet::new();
        all.retain(|decision| seen.insert((trace.steps[decision.step].point, trace.matched(decision.step))));
        // A test is as near as the ones that let the run through to it.
        let is_a_gate = |own: &&Decision| own.nearness > 0 && trace.matched(own.step);
        let gates: Vec<_> = all.iter().filter(is_a_gate).map(|gate| (gate.step, gate.nearness)).collect();
        for decision in &mut all {
            let lets_through = |(gate, _): &&(usize, usize)| trace.steers(*gate, decision.step);
            decision.nearness += gates.iter().filter(lets_through).map(|(_, nearness)| nearness).sum::<usize>();
        }
        all.sort_by_cached_key(|decision| Reverse(self.rank(trace, decision)));
        all
    }

    fn rank(&self, trace: &Trace, decision: &Decision) -> impl Ord + use<> {
        let (step, has_failed) = (decision.step, trace.steps[decision.step].status > Some(1));
        (decision.nearness, has_failed, self.examines_the_input(trace, step), step)
    }

    /// How much the pattern of the test at `step` has in common with the input.
    pub(super) fn nearness(&self, trace: &Trace, step: usize) -> usize {
        let nearest = trace.steps[step].comparison.as_ref().and_then(|own| own.nearest(&self.input.subject));
        nearest.map_or(0, |(_, score)| score)
    }
}
