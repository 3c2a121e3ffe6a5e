//! What could be tried next, given what one traced probe did.

use std::collections::{HashSet, VecDeque};
use std::rc::Rc;

use super::splice::Splicer;
use super::unrecorded;
use crate::agents::Action;
use crate::scan::hook::Hook;
use crate::scan::probe::{Probe, Probed};
use crate::script::sample;
use crate::trace::{Comparison, Relation, Trace};

/// How many alternatives of one pattern, and how many patterns of one list, are tried.
const MOST_ALTERNATIVES: usize = 64;
const MOST_PATTERNS: usize = 200;

/// What a move is meant to bring about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Goal {
    /// The test at a point matches a pattern, by the alternative of this number.
    Match { point: usize, pattern: String, alternative: usize },
    /// It matches nothing.
    Miss { point: usize },
    /// A number is on the other side of this limit.
    Cross { point: usize, limit: i64 },
    /// The world has something more, or less. The text tells one such thing from another.
    Supply(String),
    /// The other goal is met in a probe on which the hook acts, or would act without it.
    WhileActing(Box<Goal>),
}

impl Goal {
    pub(super) fn while_acting(&self) -> Self {
        Self::WhileActing(Box::new(self.clone()))
    }
}

pub(super) struct Move {
    pub from: Rc<Probed>,
    pub step: usize,
    pub goal: Goal,
    /// The cheapest is tried first.
    pub cost: usize,
    /// The test's operand evidently came from the probe.
    pub shows_the_input: bool,
    /// The comparison that is to change. Solving it is put off until the move is taken, and most never are.
    pub comparison: Option<Comparison>,
    /// The probes that are left to try, once they are known.
    pub probes: Option<VecDeque<Probe>>,
}

impl Move {
    pub(super) fn supplying(from: &Rc<Probed>, step: usize, name: String, cost: usize, probes: Vec<Probe>) -> Self {
        let (from, goal, probes) = (from.clone(), Goal::Supply(name), Some(probes.into()));
        Self { from, step, goal, cost, shows_the_input: false, comparison: None, probes }
    }

    pub(super) fn has_matched_already(&self) -> bool {
        self.from.trace.as_ref().is_some_and(|trace| trace.matched(self.step))
    }

    pub(super) fn next_probe(&mut self, hook: &Hook) -> Option<Probe> {
        if self.probes.is_none() {
            self.probes = Some(self.solved(hook).unwrap_or_default().into());
        }
        self.probes.as_mut()?.pop_front()
    }

    fn solved(&self, hook: &Hook) -> Option<Vec<Probe>> {
        let (trace, comparison) = (self.from.trace.as_deref()?, self.comparison.as_ref()?);
        let splicer = Splicer::new(hook, &self.from, trace, self.step);
        let probes = match &self.goal {
            Goal::Match { alternative, .. } => splicer.matching(comparison, *alternative),
            Goal::Miss { .. } => splicer.missing(comparison),
            Goal::Cross { limit, .. } => splicer.around(number(comparison.subject.as_ref()?).unwrap_or(0), *limit),
            Goal::Supply(_) | Goal::WhileActing(_) => Vec::new(),
        };
        let origin = hook.place_of_pattern(comparison).unwrap_or_else(|| trace.place(self.step));
        Some(probes.into_iter().map(|probe| Probe { origin: Some(origin.clone()), ..probe }).collect())
    }
}

/// What the test at `step` came to.
pub(super) fn outcome(trace: &Trace, step: usize) -> Option<Goal> {
    let (point, comparison) = (trace.steps[step].point, trace.steps[step].comparison.as_ref());
    trace.point(step).test().and(trace.steps[step].status)?;
    if !trace.matched(step) {
        return Some(Goal::Miss { point });
    }
    let pattern = comparison.filter(|own| own.is_of_text()).and_then(|own| match &own.patterns[..] {
        [only] => Some(only.as_str()),
        all => own.subject.as_ref().and_then(|subject| own.matching(subject)).or(all.first().map(String::as_str)),
    });
    Some(Goal::Match { point, pattern: pattern.unwrap_or_default().into(), alternative: 0 })
}

/// A move for each decision that could go the other way. The last ones are the likeliest to have turned the hook away.
pub(super) fn at_decisions(hook: &Hook, from: &Rc<Probed>, trace: &Trace) -> Vec<Move> {
    let (mut moves, mut offered, mut later_tests) = (Vec::new(), HashSet::new(), 0);
    let splicer = Splicer::new(hook, from, trace, 0);
    for step in trace.own().rev() {
        let recorded = trace.steps[step].comparison.clone().filter(|own| own.relation != Relation::Truth);
        let is_recorded = recorded.is_some();
        for (comparison, base) in recorded.map_or_else(|| unrecorded::patterns(trace, step), |own| vec![(own, 0)]) {
            let shows_a_text = comparison.subject.as_deref().map(|subject| splicer.shows_a_text(subject));
            if shows_a_text == Some(true) && is_with_itself(from, trace, step, &comparison) {
                continue;
            }
            let is_in_reach = shows_a_text != Some(false);
            let may_miss = is_recorded && is_in_reach && trace.matched(step);
            for (goal, cost, comparison) in goals(trace.steps[step].point, &comparison, may_miss) {
                let blind = if is_in_reach || matches!(goal, Goal::Cross { .. }) { 0 } else { 4 };
                let (cost, shows_the_input) =
                    (base + cost + blind + (later_tests / 3).min(2), shows_a_text.unwrap_or(is_recorded));
                // Of a loop over words, each turn can be the one that matters.
                if offered.insert((goal.clone(), comparison.subject.clone())) {
                    let (from, comparison) = (from.clone(), Some(comparison));
                    moves.push(Move { from, step, goal, cost, shows_the_input, comparison, probes: None });
                }
            }
        }
        later_tests += usize::from(trace.point(step).test().is_some());
    }
    moves
}

/// Whether the input is compared with another form of itself. To follow that would make it grow without end.
fn is_with_itself(from: &Probed, trace: &Trace, step: usize, comparison: &Comparison) -> bool {
    from.probe.origin.is_some()
        && comparison.relation != Relation::Contains
        && trace.point(step).test().is_some_and(|test| !test.pattern_reads.is_empty())
        && comparison.patterns.iter().all(|own| own.contains(from.probe.event.gist()))
}

/// The other ways in which `comparison` could come out, each with its cost and the part of it that is to change.
fn goals(point: usize, comparison: &Comparison, may_miss: bool) -> Vec<(Goal, usize, Comparison)> {
    let is_of_numbers = comparison.patterns.iter().chain(&comparison.subject).all(|own| number(own).is_some());
    if !comparison.is_of_text() || is_of_numbers {
        // Against 0 it is nearly always a status or a count, which other moves change.
        let limit = comparison.patterns.first().and_then(|limit| number(limit)).filter(|limit| *limit != 0);
        return Vec::from_iter(limit.map(|limit| (Goal::Cross { point, limit }, 4, comparison.clone())));
    }
    let mut goals = Vec::from_iter(may_miss.then(|| (Goal::Miss { point }, 3, comparison.clone())));
    for (number, pattern) in comparison.patterns.iter().take(MOST_PATTERNS).enumerate() {
        let one = Comparison {
            patterns: vec![pattern.clone()],
            relation: comparison.relation.clone(),
            subject: comparison.subject.clone(),
        };
        let alternatives = match comparison.relation {
            _ if pattern.trim().is_empty() => 0,
            Relation::Regex(_) | Relation::Glob => sample::alternatives(&one.as_regex(pattern)),
            _ => 1,
        };
        for alternative in 0..alternatives.min(MOST_ALTERNATIVES) {
            let cost = 2 * usize::from(number > 0) + 3 * alternative.min(2);
            goals.push((Goal::Match { point, pattern: pattern.clone(), alternative }, cost, one.clone()));
        }
    }
    goals
}

/// One move that gives a match to every pattern with a group, such as `^TASK: (\S+)`. Such a pattern picks a value out
/// of the input, and it is often a later test that turns the hook away when that value is empty.
pub(super) fn extracting_everything(hook: &Hook, from: &Rc<Probed>, trace: &Trace) -> Option<Move> {
    let last = trace.own().rfind(|step| trace.steps[*step].comparison.as_ref().is_some_and(Comparison::is_of_text))?;
    let is_an_extraction = |step: &usize| {
        let has_a_group = |own: &Comparison| {
            matches!(own.relation, Relation::Regex(_))
                && own.patterns.iter().any(|own| own.replace("(?", "").replace("\\(", "").contains('('))
        };
        let gives_a_value = trace.steps[*step]
            .during
            .is_some_and(|outer| trace.holds(outer, *step) && trace.point(outer).test().is_none());
        *step < last
            && !trace.matched(*step)
            && gives_a_value
            && trace.steps[*step].comparison.as_ref().is_some_and(has_a_group)
    };
    let wanted: Vec<_> =
        trace.own().filter(is_an_extraction).filter_map(|step| trace.steps[step].comparison.as_ref()).collect();
    let probe = Splicer::new(hook, from, trace, last).with_a_line_for_each(&wanted)?;
    Some(Move::supplying(from, last, format!("extractions {}", trace.steps[last].point), 1, vec![probe]))
}

fn number(text: &str) -> Option<i64> {
    text.trim().parse::<f64>().ok().filter(|number| number.abs() < 1e12).map(|number| number as i64)
}

/// A move that gives a command an argument, where the rest of it came out empty.
pub(super) fn one_word_more(hook: &Hook, from: &Rc<Probed>, trace: &Trace) -> Option<Move> {
    let Some(Action::Shell { command, output }) = from.probe.event.action().filter(|_| from.probe.origin.is_some())
    else {
        return None;
    };
    let splicer = Splicer::new(hook, from, trace, 0);
    let is_an_empty_rest = |step: &usize| {
        let is_empty =
            |own: &Comparison| own.relation == Relation::Truth && matches!(own.subject.as_deref(), Some("" | "[]"));
        let mut values = trace.ancestry([*step]).into_iter().filter_map(|source| trace.steps[source].value.as_deref());
        trace.steps[*step].comparison.as_ref().is_some_and(is_empty) && values.any(|value| splicer.shows_a_text(value))
    };
    let step = trace.own().rfind(is_an_empty_rest)?;
    let event = from.probe.event.doing(&Action::Shell { command: format!("{command} {}", sample::WORD), output });
    let probe = Probe { event, ..from.probe.clone() };
    Some(Move::supplying(from, step, format!("word {}", trace.steps[step].point), 3, vec![probe]))
}
