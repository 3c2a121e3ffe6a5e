//! What could be tried next, given what one traced probe did.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use super::splice::Splicer;
use crate::scan::hook::Hook;
use crate::scan::probe::{Probe, Probed};
use crate::script::{Language, sample};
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
    let (mut moves, mut later_tests) = (Vec::<Move>::new(), 0);
    let (splicer, mut offered) = (Splicer::new(hook, from, trace, 0), std::collections::HashSet::new());
    for step in trace.own().rev() {
        let (point, distance) = (trace.steps[step].point, (later_tests / 3).min(2));
        let mut add = |goal: Goal, cost: usize, comparison: Comparison| {
            // Of a loop over words, each turn can be the one that matters.
            if offered.insert((goal.clone(), comparison.subject.clone())) {
                let (from, cost) = (from.clone(), cost + distance);
                let shows_the_input = comparison
                    .subject
                    .as_deref()
                    .map_or(trace.point(step).test().is_some() && trace.steps[step].comparison.is_some(), |own| {
                        splicer.shows_a_text(own)
                    });
                moves.push(Move {
                    from,
                    step,
                    goal,
                    cost,
                    shows_the_input,
                    comparison: Some(comparison),
                    probes: None,
                });
            }
        };
        let recorded = trace.steps[step].comparison.clone().filter(|own| own.relation != Relation::Truth);
        let comparisons = match recorded {
            Some(comparison) => vec![(comparison, 0)],
            None => unrecorded(trace, step),
        };
        for (comparison, extra) in comparisons {
            let shows = comparison.subject.as_deref().is_none_or(|subject| splicer.shows_a_text(subject));
            let is_of_numbers = comparison.patterns.iter().chain(&comparison.subject).all(|own| number(own).is_some());
            // A text that is compared with another form of itself would grow without end.
            let is_with_itself = comparison.relation != Relation::Contains
                && shows
                && comparison.subject.is_some()
                && trace.point(step).test().is_some_and(|test| !test.pattern_reads.is_empty())
                && comparison.patterns.iter().all(|own| own.contains(from.probe.event.gist()));
            if is_with_itself && from.probe.origin.is_some() {
                continue;
            }
            if !comparison.is_of_text() || is_of_numbers {
                // Against 0 it is nearly always a status or a count, which other moves change.
                let limit = comparison.patterns.first().and_then(|limit| number(limit)).filter(|limit| *limit != 0);
                limit.into_iter().for_each(|limit| add(Goal::Cross { point, limit }, 4, comparison.clone()));
                continue;
            }
            if extra == 0 && trace.matched(step) && shows {
                add(Goal::Miss { point }, 3, comparison.clone());
            }
            for (number, pattern) in comparison.patterns.iter().take(MOST_PATTERNS).enumerate() {
                let one = Comparison { patterns: vec![pattern.clone()], ..comparison.clone() };
                let alternatives = match comparison.relation {
                    _ if pattern.trim().is_empty() => 0,
                    Relation::Regex(_) | Relation::Glob => sample::alternatives(&one.as_regex(pattern)),
                    _ => 1,
                };
                for alternative in 0..alternatives.min(MOST_ALTERNATIVES) {
                    let cost = extra + if shows { 0 } else { 4 } + 2 * usize::from(number > 0) + 3 * alternative.min(2);
                    add(Goal::Match { point, pattern: pattern.clone(), alternative }, cost, one.clone());
                }
            }
        }
        later_tests += usize::from(trace.point(step).test().is_some());
    }
    moves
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

/// `pattern` with the value that each shell variable in it had at `step`.
fn with_values(trace: &Trace, step: usize, pattern: &str) -> String {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$(?:\\?\{(\w+)\\?\}|(\w+))").expect("it is valid"));
    let value = |found: &regex::Captures| {
        let (_, [name]) = found.extract();
        let set = (0..step).rfind(|earlier| trace.point(*earlier).writes.iter().any(|own| own == name));
        set.and_then(|set| trace.steps[set].value.clone()).unwrap_or_else(|| found[0].into())
    };
    VARIABLE.replace_all(pattern, value).into()
}

fn number(text: &str) -> Option<i64> {
    text.trim().parse::<f64>().ok().filter(|number| number.abs() < 1e12).map(|number| number as i64)
}

/// The patterns in a step whose operands no trace shows, as in `sed`, `awk` or `jq`, each with what trying it costs.
fn unrecorded(trace: &Trace, step: usize) -> Vec<(Comparison, usize)> {
    static SED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\bsed\b([^'"|]*)['"]s?/((?:[^/\\]|\\.)+)/"#).expect("it is valid"));
    static GLOB: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\w/]*\*+[/*]*\.\w+").expect("it is valid"));
    let (point, script, text) = (trace.point(step), trace.script(step), trace.text(step));
    let has_a_point_of_its_own = |byte: &usize| {
        let inner =
            trace.tracer.points.iter().filter(|own| own.is_within(point, &point.bytes) && own.bytes != point.bytes);
        inner.into_iter().any(|own| own.bytes.contains(byte))
    };
    let is_its = |byte: &usize| point.bytes.contains(byte) && !has_a_point_of_its_own(byte);
    let of = |relation: Relation, pattern: &str| Comparison { relation, subject: None, patterns: vec![pattern.into()] };
    // A list of patterns that is only being defined is met again where it is used.
    let runs_a_program = script.language == Language::Shell && !trace.steps[step].started.is_empty();
    let cost = if runs_a_program { 1 } else { 9 };
    let is_a_definition = !point.writes.is_empty()
        && point.function.is_none()
        && !runs_a_program
        && point.reads.iter().all(|name| name == "re" || name == "compile");
    let patterns = script.patterns.iter().filter(|pattern| is_its(&pattern.bytes.start) && !is_a_definition);
    let mut found: Vec<_> =
        patterns.map(|own| (of(Relation::Regex("m".into()), &with_values(trace, step, &own.regex)), cost)).collect();
    if runs_a_program {
        for (_, [options, pattern]) in SED.captures_iter(text).map(|found| found.extract()) {
            found.push((of(Relation::Regex(if options.contains(['E', 'r']) { "m" } else { "mb" }.into()), pattern), 4));
        }
    }
    if !trace.steps[step].started.is_empty() {
        found.extend(GLOB.find_iter(text).map(|glob| (of(Relation::Glob, glob.as_str()), 4)));
    }
    found
}
