//! Which controls a mutant can matter to, as their traces show. Where a trace cannot show that, it may.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use crate::script::{Pattern, Script};
use crate::trace::{Point, Role, Trace, Tracer};

/// Following the patterns of a longer trace would cost more than running its control.
const MOST_STEPS: usize = 5_000;

/// What the controls of one instrument passed.
pub(super) struct Reach {
    tracer: Option<Arc<Tracer>>,
    /// One for each control.
    passages: Vec<Option<Passage>>,
    /// Each pattern that any control compared something with, and the points that it came through.
    compared: HashMap<String, HashSet<usize>>,
}

struct Passage {
    points: HashSet<usize>,
    /// The patterns that matched, and what it printed. `None` where that is not all known.
    telling: Option<Vec<String>>,
}

/// Where a mutant changes code.
pub(super) struct Place<'a> {
    pub script: &'a Script,
    pub bytes: Range<usize>,
    /// The pattern that it drops, or drops a part of.
    pub pattern: Option<&'a Pattern>,
}

impl Reach {
    pub(super) fn of(traces: &[Option<Trace>]) -> Self {
        let (tracer, mut compared) = (traces.iter().flatten().next().map(|own| own.tracer.clone()), HashMap::new());
        let passages = traces.iter().map(|trace| Some(Passage::of(trace.as_ref()?, &mut compared))).collect();
        Self { tracer, passages, compared }
    }

    /// For each control, whether it reaches `place`.
    pub(super) fn controls(&self, place: Option<Place>) -> Vec<bool> {
        let Some(place) = place else { return vec![true; self.passages.len()] };
        let points = self.points_at(&place);
        let pattern = place.pattern.filter(|pattern| self.is_followed(place.script, pattern));
        let reaches = |passage: &Passage| {
            let is_passed = points.as_ref().is_none_or(|points| points.iter().any(|own| passage.points.contains(own)));
            let texts = pattern.zip(passage.telling.as_ref());
            is_passed && texts.is_none_or(|(pattern, texts)| texts.iter().any(|text| has(text, place.script, pattern)))
        };
        self.passages.iter().map(|passage| passage.as_ref().is_none_or(reaches)).collect()
    }

    /// Whether a control ran a function, or anything behind a condition, in these `bytes` of `script`.
    pub(super) fn has_run(&self, script: &Script, bytes: &Range<usize>) -> bool {
        let Some(points) = self.points_of(script) else { return false };
        let first_line = script.line_at(bytes.start);
        let is_inside =
            |point: &Point| bytes.contains(&point.bytes.start) && (point.function.is_some() || point.line > first_line);
        let inside: Vec<_> = points.filter(|(_, point)| is_inside(point)).map(|(id, _)| id).collect();
        self.passages.iter().flatten().any(|passage| inside.iter().any(|id| passage.points.contains(id)))
    }

    /// The points of which one is passed whenever `place` is.
    fn points_at(&self, place: &Place) -> Option<Vec<usize>> {
        let (all, bytes) = (Vec::from_iter(self.points_of(place.script)?), &place.bytes);
        let holds = |outer: &Range<usize>, inner: &Range<usize>| outer.start <= inner.start && inner.end <= outer.end;
        let around = all.iter().filter(|(_, point)| holds(&point.bytes, bytes)).min_by_key(|(_, own)| own.bytes.len());
        let inside = || all.iter().filter(|(_, point)| holds(bytes, &point.bytes)).map(|(id, _)| *id).collect();
        Some(around.map_or_else(inside, |(id, _)| vec![*id])).filter(|points: &Vec<_>| !points.is_empty())
    }

    fn points_of(&self, script: &Script) -> Option<impl Iterator<Item = (usize, &Point)>> {
        let tracer = self.tracer.as_ref().filter(|_| script.unparsed.is_empty())?;
        let is_it = |own: &Script| own.source == script.source && (own.path == script.path || own.inline_at.is_some());
        let index = tracer.scripts.iter().position(is_it)?;
        Some(tracer.points.iter().enumerate().filter(move |(_, point)| point.script == index))
    }

    /// Whether the traces show what `pattern` is compared with. Without a part, it then matches no more than before.
    fn is_followed(&self, script: &Script, pattern: &Pattern) -> bool {
        let holds_it = |point: &Point| point.bytes.contains(&pattern.bytes.start);
        let holders: Option<Vec<_>> = self.points_of(script).map(|all| all.filter(|(_, own)| holds_it(own)).collect());
        let came_from_it = |through: &HashSet<usize>| match &holders {
            Some(holders) => holders.iter().any(|(id, _)| through.contains(id)),
            None => script.is_data,
        };
        !["(?!", "(?<!", "!("].iter().any(|negation| script.source[pattern.bytes.clone()].contains(negation))
            && self.compared.iter().any(|(text, through)| has(text, script, pattern) && came_from_it(through))
    }
}

/// Whether `text`, which a run had, holds `pattern`. Quotes and escapes are gone from it, and others may have come.
fn has(text: &str, script: &Script, pattern: &Pattern) -> bool {
    text.contains(&bare(&script.source[pattern.bytes.clone()]))
}

fn bare(text: &str) -> String {
    text.replace(['\\', '"', '\'', '[', ']'], "").to_lowercase()
}

impl Passage {
    fn of(trace: &Trace, compared: &mut HashMap<String, HashSet<usize>>) -> Self {
        let points = trace.steps.iter().map(|step| step.point).collect();
        if !trace.busy.is_empty() || trace.steps.len() > MOST_STEPS {
            return Self { points, telling: None };
        }
        let (mut telling, mut is_whole) = (Vec::new(), true);
        for (at, step) in trace.steps.iter().enumerate() {
            if let Role::Print(_) = trace.point(at).role {
                telling.extend(step.value.as_deref().map(bare));
            }
            let Some(comparison) = step.comparison.as_ref() else { continue };
            let through = [at].into_iter().chain(trace.pattern_ancestry(at)).map(|own| trace.steps[own].point);
            let through: Vec<_> = through.collect();
            for pattern in &comparison.patterns {
                compared.entry(bare(pattern)).or_default().extend(&through);
            }
            is_whole &= !comparison.is_cut();
            if trace.matched(at) || !matches!(step.status, Some(0 | 1)) {
                telling.extend(comparison.candidates().map(bare));
            }
        }
        Self { points, telling: is_whole.then_some(telling) }
    }
}
