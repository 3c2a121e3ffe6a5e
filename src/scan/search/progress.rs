//! What a search has seen so far, and so which move is worth the next run.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::moves::{self, Goal, Move};
use crate::scan::probe::Probed;
use crate::script::Language;
use crate::trace::{Trace, Tracer};
use crate::util::files;

/// How many runs in a row may find nothing new: before the hook was seen to work, and after.
const MOST_IDLE_RUNS: usize = 36;
const MOST_IDLE_RUNS_ONCE_SEEN: usize = 8;
/// For one registration, and for all of a project's together. See [`effort_of`].
const MOST_EFFORT: usize = 6_000;
const MOST_EFFORT_IN_ALL: usize = 45_000;
/// How many times that a thorough search may take.
const THOROUGH: usize = 5;
/// The greatest cost of a move that is still taken once the hook was seen to work.
const DEAREST_ONCE_SEEN: usize = 6;
/// How often one goal is tried.
const MOST_ATTEMPTS: usize = 6;
/// Below it, at it and above it.
const SIDES_OF_A_LIMIT: usize = 3;

#[derive(Default)]
pub(super) struct Progress {
    queue: Vec<Move>,
    passed: HashSet<usize>,
    /// The points that a run passed in which it fired.
    passed_to_fire: HashSet<usize>,
    reached: HashSet<Goal>,
    attempts: HashMap<Goal, usize>,
    /// The tests whose match was seen to make it fire.
    rules: HashSet<usize>,
    sent: HashSet<String>,
    idle_runs: usize,
    effort: usize,
}

/// What a search is after.
pub(super) struct Aim {
    pub tracer: Arc<Tracer>,
    /// By point.
    pub answers: Vec<usize>,
    pub objections: Vec<usize>,
    /// How many the project has.
    pub registrations: usize,
    pub is_thorough: bool,
    /// The hook was seen to do its job, and a gate also to let something through.
    pub is_seen: bool,
}

/// Which moves are still taken.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Anything,
    OnlyNews,
    /// Those towards a pattern that may make the hook fire.
    OnlyRules,
}

/// What one run added.
pub(super) struct Gain {
    pub is_news: bool,
    /// It got where its move was meant to lead.
    pub has_led_on: bool,
}

impl Progress {
    /// For a short search of its own, to which all that this one has seen is no news.
    pub(super) fn branch_off(&self) -> Self {
        Self { passed: self.passed.clone(), reached: self.reached.clone(), effort: self.effort / 2, ..Self::default() }
    }

    /// Allows half as many idle runs as a new search has.
    pub(super) fn resume(&mut self) {
        self.idle_runs = MOST_IDLE_RUNS / 2;
    }

    /// For a goal that is queued already the earlier probe is tried first, since it is the plainer.
    pub(super) fn add(&mut self, moves: impl Iterator<Item = Move>) {
        let mut queued = HashMap::new();
        for own in &self.queue {
            queued
                .entry(own.goal.clone())
                .and_modify(|cost: &mut usize| *cost = own.cost.min(*cost))
                .or_insert(own.cost);
        }
        let cost = |own: &Move| {
            queued.get(&own.goal).filter(|cost| **cost <= own.cost + 1).map_or(own.cost, |cost| own.cost.max(cost + 1))
        };
        self.queue.extend(moves.map(|own| Move { cost: cost(&own), ..own }));
    }

    pub(super) fn put_back(&mut self, taken: Move) {
        self.queue.push(Move { cost: taken.cost + 3, ..taken });
    }

    /// Counts a run of `input`, unless there has been one.
    pub(super) fn begin(&mut self, input: String, taken: Option<&Move>) -> bool {
        let is_new = self.sent.insert(input);
        self.idle_runs += usize::from(is_new);
        if let Some(taken) = taken.filter(|_| is_new) {
            *self.attempts.entry(taken.goal.clone()).or_default() += 1;
            *self.attempts.entry(taken.goal.while_acting()).or_default() += usize::from(taken.from.acted());
        }
        is_new
    }

    pub(super) fn is_spent(&self, aim: &Aim) -> bool {
        let share = MOST_EFFORT.min(MOST_EFFORT_IN_ALL / aim.registrations.min(30));
        self.effort > share * if aim.is_thorough { THOROUGH } else { 1 }
    }

    /// The cheapest move that is worth a run, and of equals the latest.
    pub(super) fn next(&mut self, aim: &Aim) -> Option<Move> {
        let has_all = !aim.answers.is_empty() && aim.answers.iter().all(|point| self.passed_to_fire.contains(point));
        let may_idle = if aim.is_seen && !aim.is_thorough { MOST_IDLE_RUNS_ONCE_SEEN } else { MOST_IDLE_RUNS };
        let stage = match aim.is_seen && has_all {
            true if !aim.is_thorough => Stage::OnlyRules,
            _ if self.idle_runs >= may_idle => Stage::OnlyRules,
            true => Stage::OnlyNews,
            false => Stage::Anything,
        };
        let costs =
            self.queue.iter().enumerate().filter_map(|(at, next)| Some((self.cost_of(next, aim, stage)?, Reverse(at))));
        let (_, Reverse(at)) = costs.min().filter(|_| !self.is_spent(aim))?;
        Some(self.queue.remove(at))
    }

    /// `None` for a move that is not worth a run.
    fn cost_of(&self, next: &Move, aim: &Aim, stage: Stage) -> Option<usize> {
        let attempts_at = |goal: &Goal| self.attempts.get(goal).copied().unwrap_or(0);
        let (attempts, is_reached) = (attempts_at(&next.goal), self.reached.contains(&next.goal));
        let cost = next.cost + 2 * attempts;
        if let Goal::Match { point, alternative, pattern } = &next.goal {
            let may_be_dead = pattern.contains("(?") && aim.tracer.is_of_a_shell(*point);
            let is_wanted = *alternative == 0 || aim.is_thorough || may_be_dead;
            let is_a_rule = self.rules.contains(point);
            if !is_wanted && aim.is_seen && is_a_rule {
                return None;
            }
            let is_untried = is_wanted && !is_reached && attempts < 2;
            if is_untried && next.shows_the_input && (is_a_rule || steers_an_answer(aim, *point)) {
                return Some(cost);
            }
            // An exception, or one of several conditions, shows only beside the rest of a violation.
            if aim.is_thorough && next.from.acted() && (!is_a_rule || next.has_matched_already()) {
                let goal = next.goal.while_acting();
                let is_left = !self.reached.contains(&goal) && attempts_at(&goal) < MOST_ATTEMPTS / 2;
                return (is_left && next.shows_the_input).then_some(next.cost + 4);
            }
        }
        if matches!(next.goal, Goal::Cross { .. }) && aim.is_thorough && is_reached && attempts < SIDES_OF_A_LIMIT {
            return Some(0);
        }
        let is_too_dear = aim.is_seen && !aim.is_thorough && next.cost > DEAREST_ONCE_SEEN;
        if stage == Stage::OnlyRules || attempts >= MOST_ATTEMPTS || is_too_dear {
            return None;
        }
        // Two conditions that are tested apart may have to hold at once, so a goal is worth reaching again.
        let may_combine = !matches!(next.goal, Goal::Match { alternative: 1.., .. } | Goal::Miss { .. });
        match is_reached {
            true => (stage == Stage::Anything && may_combine && attempts < MOST_ATTEMPTS / 2).then_some(cost + 7),
            false => Some(cost),
        }
    }

    pub(super) fn take_note(&mut self, traced: &Probed, taken: Option<&Move>, aim: &Aim) -> Gain {
        self.effort += effort_of(traced);
        let Some(trace) = &traced.trace else { return Gain { is_news: true, has_led_on: traced.fired() } };
        let outcomes: HashSet<_> = trace.own().filter_map(|step| moves::outcome(trace, step)).collect();
        let passed = trace.passed();
        let answers_anew = traced.fired()
            && traced.is_conclusive()
            && aim.answers.iter().any(|own| passed.contains(own) && !self.passed_to_fire.contains(own));
        let mut has_got_further = answers_anew || !passed.is_subset(&self.passed);
        let mut is_news = has_got_further || !outcomes.is_subset(&self.reached) || traced.has_a_faulty_test();
        let mut has_led_on = has_got_further;
        if let Some(taken) = taken {
            let differs = traced.outcome() != taken.from.outcome();
            has_led_on = match &taken.goal {
                Goal::Match { point, .. } if aim.tracer.is_a_recorded_test(*point) => has_matched(trace, taken),
                Goal::Miss { .. } => outcomes.contains(&taken.goal),
                _ => is_news || differs,
            };
            let is_first = has_led_on && self.reached.insert(taken.goal.clone());
            is_news |= is_first;
            match taken.goal {
                Goal::Match { point, .. } if has_led_on => {
                    let is_a_rule = differs && traced.fired();
                    let is_about_an_act = traced.acted() || taken.from.acted();
                    let is_new = is_about_an_act && self.reached.insert(taken.goal.while_acting());
                    has_got_further |= is_a_rule && is_first || is_new && aim.is_thorough;
                    is_news |= is_new || is_a_rule && self.rules.insert(point);
                    self.rules.extend(is_a_rule.then_some(point));
                }
                // Each side of a limit is worth a control.
                Goal::Cross { .. } if aim.is_thorough && self.reached.contains(&taken.goal) => {
                    (is_news, has_led_on) = (true, self.attempts[&taken.goal] >= SIDES_OF_A_LIMIT);
                }
                _ => {}
            }
        }
        if traced.fired() && traced.is_conclusive() {
            self.passed_to_fire.extend(&passed);
        }
        if has_got_further {
            self.idle_runs = 0;
        }
        self.passed.extend(passed);
        self.reached.extend(outcomes);
        Gain { is_news, has_led_on }
    }
}

/// About the milliseconds that a run takes, counted from what it did, so that it is the same on every machine.
fn effort_of(traced: &Probed) -> usize {
    let Some(trace) = traced.recorded.as_ref().filter(|_| !traced.timed_out()) else {
        return if traced.timed_out() { MOST_EFFORT * THOROUGH } else { 50 };
    };
    let of_a_program = |path: &PathBuf| match &*files::name(path) {
        "sleep" => 300,
        "git" => 10,
        name if name == "jq" || Language::of_interpreter(name).is_some_and(|(own, _)| own != Language::Shell) => 35,
        _ => 3,
    };
    let lookups = trace.lookups.as_ref().map_or(0, Vec::len);
    10 + trace.steps.len() / 20
        + lookups / 50
        + trace.steps.iter().flat_map(|step| &step.started).map(of_a_program).sum::<usize>()
}

fn steers_an_answer(Aim { tracer, answers, objections, .. }: &Aim, test: usize) -> bool {
    answers.iter().chain(objections).any(|answer| tracer.points[test].steers(&tracer.points[*answer]))
}

/// Whether the test that `taken` was aimed at matched in `trace`, by that pattern.
fn has_matched(trace: &Trace, taken: &Move) -> bool {
    let (Goal::Match { point, pattern, .. }, Some(wanted)) = (&taken.goal, &taken.comparison) else { return false };
    let is_by_it = |step: usize| {
        let own = trace.steps[step].comparison.as_ref().filter(|own| own.patterns.contains(pattern));
        own.is_some_and(|own| {
            own.patterns.len() == 1 || own.subject.as_ref().is_none_or(|own| wanted.would_match(own) != Some(false))
        })
    };
    trace.own().any(|step| trace.steps[step].point == *point && trace.matched(step) && is_by_it(step))
}
