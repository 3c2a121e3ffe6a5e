//! The places in a hook's code where it refuses or advises.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use super::hook::Hook;
use super::rules;
use crate::report::Effect;
use crate::script::Script;
use crate::trace::{Point, Role, Stream, Trace, Tracer};

/// The keys under which a hook says something in JSON, other than a decision.
const SPEAKING_KEYS: [&str; 3] = ["additionalContext", "updatedInput", "systemMessage"];
/// How many functions deep an answer is followed to its callers.
const MOST_HELPERS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum AnswerKind {
    Advice,
    Refusal,
}

/// By point.
pub(super) type Answers = BTreeMap<usize, AnswerKind>;

/// `hears_text` is whether the client takes plain stdout as advice.
///
/// A helper such as `deny(reason)` is no answer itself: each of its calls is one.
pub(super) fn listed(tracer: &Tracer, hears_text: bool) -> Answers {
    let mut answers = BTreeMap::new();
    for (index, script) in tracer.scripts.iter().enumerate() {
        for (byte, kind) in marks(script) {
            let holders = tracer.points.iter().enumerate().filter(|(_, own)| own.script == index);
            let holders = holders.filter(|(_, point)| point.bytes.contains(&byte));
            let innermost = holders.min_by_key(|(_, point)| point.bytes.len());
            if let Some((id, _)) = innermost.filter(|(_, point)| point.test().is_none()) {
                add(&mut answers, id, kind);
            }
        }
    }
    if hears_text {
        let prints = |point: &Point| matches!(point.role, Role::Print(Stream::Stdout));
        let mut has_spoken = false;
        for (id, point) in tracer.points.iter().enumerate() {
            // Lines that are printed one after another are one answer.
            if prints(point) && !has_spoken {
                add(&mut answers, id, AnswerKind::Advice);
            }
            has_spoken = prints(point) || has_spoken && point.test().is_none();
        }
    }
    for _ in 0..MOST_HELPERS {
        answers = at_their_callers(tracer, &answers);
    }
    let in_use = in_use(tracer);
    answers.retain(|id, _| in_use.contains(id));
    answers
}

/// The points at which it chooses to exit 1, which may be meant as an answer.
pub(super) fn objections(tracer: &Tracer) -> Vec<usize> {
    let is_one = |point: &Point| {
        let mut exits = tracer.scripts[point.script].exits.iter();
        matches!(point.role, Role::Exit)
            && exits.any(|exit| exit.spot.line == point.line && rules::is_an_objection(exit))
    };
    (0..tracer.points.len()).filter(|id| is_one(&tracer.points[*id])).collect()
}

fn add(answers: &mut Answers, id: usize, kind: AnswerKind) {
    let own = answers.entry(id).or_insert(kind);
    *own = kind.max(*own);
}

/// The bytes that show an answer.
fn marks(script: &Script) -> Vec<(usize, AnswerKind)> {
    let exits = script.exit_codes.iter().filter(|number| number.code == 2).map(|number| number.bytes.start);
    let refusals = exits.chain(script.decisions.iter().map(|word| word.start)).map(|at| (at, AnswerKind::Refusal));
    let keys = SPEAKING_KEYS.iter().flat_map(|key| script.source.match_indices(key));
    let mut marks: Vec<_> = refusals.chain(keys.map(|(at, _)| (at, AnswerKind::Advice))).collect();
    marks.retain(|(at, _)| !script.comments.iter().any(|comment| comment.contains(at)));
    marks
}

fn at_their_callers(tracer: &Tracer, answers: &Answers) -> Answers {
    let mut lifted = BTreeMap::new();
    for (&id, &kind) in answers {
        let point = &tracer.points[id];
        let is_steered = |other: &Point| function_of(other) == function_of(point) && other.steers(point);
        let is_after_a_way_out = |other: &Point| {
            function_of(other) == function_of(point)
                && other.script == point.script
                && other.bytes.end <= point.bytes.start
                && matches!(other.role, Role::Exit | Role::Return)
        };
        let decides = tracer.points.iter().any(|other| is_steered(other) || is_after_a_way_out(other));
        let calls_it = |other: &Point| {
            let is_called = |name: &str| other.words.is_some() || tracer.text(other).contains(&format!("{name}("));
            function_of(point).is_some_and(|name| other.reads.iter().any(|own| own == name) && is_called(name))
                && function_of(other) != function_of(point)
                && !point.is_within(other, &other.bytes)
        };
        let calls: Vec<_> = (0..tracer.points.len()).filter(|other| calls_it(&tracer.points[*other])).collect();
        // A statement that holds a callback names all that the callback does.
        let is_innermost = |call: &&usize| {
            let outer = &tracer.points[**call];
            !calls.iter().any(|other| other != *call && tracer.points[*other].is_within(outer, &outer.bytes))
        };
        match decides || calls.is_empty() {
            true => add(&mut lifted, id, kind),
            false => calls.iter().filter(is_innermost).for_each(|call| add(&mut lifted, *call, kind)),
        }
    }
    lifted
}

fn function_of(point: &Point) -> Option<&str> {
    point.function.as_ref().map(|function| function.name.as_str())
}

/// The points outside the functions that nothing names. A shared library has many of those.
pub(super) fn in_use(tracer: &Tracer) -> HashSet<usize> {
    let (mut in_use, mut named) = (HashSet::new(), HashSet::<&str>::new());
    let own_functions: HashSet<_> =
        tracer.points.iter().filter_map(|point| Some((point.script, function_of(point)?))).collect();
    loop {
        let before = in_use.len();
        for (id, point) in tracer.points.iter().enumerate() {
            if function_of(point).is_none_or(|name| named.contains(name)) && in_use.insert(id) {
                let of_its_pattern = point.test().into_iter().flat_map(|test| &test.pattern_reads);
                // A variable in another file may have the name of a function.
                let is_used = |name: &str| {
                    point.words.is_some()
                        || own_functions.contains(&(point.script, name))
                        || tracer.text(point).contains(&format!("{name}("))
                };
                // To define a function, as in an object's literal, is not to use it or what it calls.
                let inner = tracer.points[id + 1..].iter().take_while(|own| own.is_within(point, &point.bytes));
                let defined = inner.filter(|own| function_of(own) != function_of(point));
                let defined: HashSet<_> =
                    defined.flat_map(|own| own.reads.iter().map(String::as_str).chain(function_of(own))).collect();
                named.extend(
                    point
                        .reads
                        .iter()
                        .chain(of_its_pattern)
                        .map(String::as_str)
                        .filter(|name| !defined.contains(name) && is_used(name)),
                );
            }
        }
        if in_use.len() == before {
            return in_use;
        }
    }
}

impl Hook<'_> {
    pub(super) fn unreached_answers(&self) -> impl Iterator<Item = (usize, AnswerKind)> {
        let heard = self.real_probes().filter(|probed| probed.fired() || probed.result.decided(&[Effect::Notify]));
        let steps = heard.filter_map(|probed| probed.trace.as_ref()).flat_map(|trace| &trace.steps);
        let passed: HashSet<_> = steps.map(|step| step.point).collect();
        self.answers.iter().filter(move |(point, _)| !passed.contains(point)).map(|(point, kind)| (*point, *kind))
    }

    pub(super) fn has_an_unreached_refusal(&self) -> bool {
        self.unreached_answers().any(|(_, kind)| kind == AnswerKind::Refusal)
    }

    pub(super) fn steers_an_unreached_answer(&self, test: &Point) -> bool {
        let Some(tracer) = &self.tracer else { return false };
        self.unreached_answers().any(|(answer, _)| test.steers(&tracer.points[answer]))
    }

    /// Whether a match at `step` would lead to an answer, as far as the source shows.
    pub(super) fn is_a_rule(&self, trace: &Trace, step: usize) -> bool {
        let answers = || self.answers.keys().filter_map(|answer| trace.tracer.points.get(*answer));
        trace.callers(step).any(|frame| answers().any(|answer| trace.point(frame).steers(answer)))
    }

    pub(super) fn place_of_point(&self, point: usize) -> Option<(&Path, usize)> {
        let tracer = self.tracer.as_ref()?;
        let point = &tracer.points[point];
        Some((&tracer.scripts[point.script].path, point.line))
    }

    pub(super) fn says_it_in_json(&self, point: usize) -> bool {
        let is_plain_text = |tracer: &Arc<Tracer>| {
            let point = &tracer.points[point];
            matches!(point.role, Role::Print(_)) && SPEAKING_KEYS.iter().all(|key| !tracer.text(point).contains(key))
        };
        !self.tracer.as_ref().is_some_and(is_plain_text)
    }
}
