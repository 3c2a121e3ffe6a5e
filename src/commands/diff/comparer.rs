//! Runs both sides of one guardrail, and says what has changed.

use serde_json::json;

use super::Comparison;
use super::inputs::{AFTER, BEFORE, Input, Inputs, demands_firing};
use super::judge::{self, Judgement, differ, refuses};
use super::reach::{Bearing, Changed};
use super::side::{Pair, Side, Unit};
use crate::report::{Change, Effect, Finding, Reading, Severity, Verdict};
use crate::scan::Depth;
use crate::util::text::count;
use crate::world::Mirror;

/// What was found for one guardrail.
#[derive(Default)]
pub(super) struct Found {
    pub changes: Vec<Change>,
    pub doubts: Vec<Finding>,
    /// How many inputs both sides were given, if it was run.
    pub inputs: Option<usize>,
}

pub(super) struct Comparer<'a> {
    pub asked: &'a Comparison<'a>,
    pub sides: [&'a Side<'a>; 2],
    pub changed: Changed<'a>,
    pub mirror: &'a Mirror,
}

impl Comparer<'_> {
    pub(super) fn compare(&self, pair: Pair) -> Found {
        let whole = |unit: &Unit, judgement| self.change(&unit.runner.name, &unit.place, None, judgement);
        let mut found = Found::default();
        match pair {
            (Some(old), Some(new)) => {
                if !old.is_exempt && new.is_exempt && old.controls().any(|control| demands_firing(control)) {
                    found.changes.push(whole(
                        new,
                        Judgement::weaker("must-fire", "exempt", "its controls are no longer demanded"),
                    ));
                }
                let bearing = self.changed.bearing_on(old, new);
                if bearing != Bearing::None {
                    self.run_both([old, new], bearing, &mut found);
                }
            }
            (Some(old), None) => found.changes.push(whole(old, Judgement::gone())),
            (None, Some(new)) => {
                let reading = Inputs::default().add_probes(self.sides[AFTER], new, AFTER, Depth::Probing);
                found.changes.push(match faults(reading.as_ref()).next() {
                    Some(fault) => self.broken(new, "absent", fault),
                    None => whole(new, Judgement::added()),
                });
            }
            (None, None) => {}
        }
        found.changes.sort_by_key(|change| !change.weakens);
        found
    }

    fn run_both(&self, units: [&Unit; 2], bearing: Bearing, found: &mut Found) {
        let (new, mut inputs) = (units[AFTER], Inputs::default());
        let place = self.place_of(new);
        let depth = if bearing == Bearing::Unknown { Depth::Probing } else { Depth::Thorough };
        for side in [BEFORE, AFTER] {
            inputs.add_controls(units[side], side);
        }
        let context = &self.sides[AFTER].suite.context;
        let readings = [BEFORE, AFTER].map(|side| inputs.add_probes(self.sides[side], units[side], side, depth));
        if let Some((reader, places)) = self.asked.transcripts.as_ref().filter(|_| new.runner.hook().is_some())
            && inputs.add_past([BEFORE, AFTER].map(|side| (self.sides[side], units[side])), *reader, places) == 0
        {
            found.doubts.push(self.doubt(&new.runner.name, &place, "the transcripts gave no event"));
        }
        let inputs: Vec<_> = inputs.0.into_values().collect();
        let effects = context.map(&inputs, |input| self.effects_on(units, input));

        let is_new = |fault: &&Finding| faults(readings[BEFORE].as_ref()).all(|old| old.code != fault.code);
        let was = if faults(readings[BEFORE].as_ref()).next().is_some() { "broken" } else { "works" };
        found.changes.extend(faults(readings[AFTER].as_ref()).find(is_new).map(|fault| self.broken(new, was, fault)));
        for (input, effects @ [before, after]) in inputs.iter().zip(effects.iter().copied()) {
            let has_flipped = differ(before, after) && !effects.contains(&Effect::CannotTell);
            let others_refuse = || self.sides[AFTER].whole().effect_on(context, &input.control) == Effect::Block;
            let flip = has_flipped.then(|| judge::of_a_flip(input, effects, &inputs, others_refuse));
            for judgement in flip.into_iter().chain(judge::of_its_control(input)) {
                found.changes.push(self.change(&new.runner.name, &place, Some(input), judgement));
            }
        }
        let why = self.why_in_doubt(&inputs, &effects, readings[BEFORE].as_ref(), bearing);
        found.doubts.extend(why.map(|why| self.doubt(&new.runner.name, &place, &why)));
        found.inputs = Some(inputs.len());
    }

    /// A guardrail that did not change itself is only in doubt where it used to refuse.
    fn why_in_doubt(
        &self,
        inputs: &[Input],
        effects: &[[Effect; 2]],
        scan: Option<&Reading>,
        bearing: Bearing,
    ) -> Option<String> {
        let has_changed = bearing == Bearing::Direct;
        let is_unknown = |(input, [before, after]): &(&Input, &[Effect; 2])| {
            let is_demanded = has_changed && input.written[BEFORE].as_deref().is_some_and(demands_firing);
            [before, after].contains(&&Effect::CannotTell) && (refuses(*before) || is_demanded && !refuses(*after))
        };
        let unknown: Vec<_> = inputs.iter().zip(effects).filter(is_unknown).collect();
        if let Some((first, _)) = unknown.first() {
            return Some(format!(
                "{} gave no result on one side, such as {}",
                count(unknown.len(), "input"),
                first.in_words()
            ));
        }
        let was_seen = effects.iter().any(|[before, _]| before.is_firing())
            || scan.is_some_and(|own| own.verdict != Verdict::CannotTell);
        (has_changed && !was_seen).then(|| format!("no input shows what it did at {}", self.asked.revision))
    }

    /// A difference has to show twice, since a hook may go by the time or by chance.
    fn effects_on(&self, units: [&Unit; 2], input: &Input) -> [Effect; 2] {
        let run = |side: usize| units[side].runner.effect_on(&self.sides[side].suite.context, &input.control);
        let first @ [before, after] = [BEFORE, AFTER].map(|side| input.effects[side].unwrap_or_else(|| run(side)));
        if !differ(before, after) || [BEFORE, AFTER].map(run) == first { first } else { [before, Effect::CannotTell] }
    }

    /// The first line of its code that has changed, or else where it is registered.
    fn place_of(&self, unit: &Unit) -> (String, usize) {
        let project = &self.sides[AFTER].suite.context.project;
        let mut code = self.changed.changed_code(unit);
        let first = code.find_map(|file| Some((project.show(&file), self.changed.first_line_in(&file)?)));
        first.unwrap_or_else(|| unit.place.clone())
    }

    pub(super) fn change(
        &self,
        name: &str,
        place: &(String, usize),
        input: Option<&Input>,
        judgement: Judgement,
    ) -> Change {
        let (Judgement { before, after, weakens, why }, (file, line)) = (judgement, place.clone());
        let happened = input.and_then(|input| input.past.as_ref()).map(|id| format!("; it happened at {id}"));
        Change {
            guardrail: self.mirror.in_real_terms(name),
            input: input.map_or_else(|| json!({}), Input::to_value),
            about: input.map(Input::in_words).unwrap_or_default(),
            before,
            after,
            weakens,
            why: format!("{why}{}", happened.unwrap_or_default()),
            file,
            line,
            reproduce: self.asked.again.clone(),
        }
    }

    fn broken(&self, unit: &Unit, was: &str, fault: &Finding) -> Change {
        let project = &self.sides[AFTER].suite.context.project;
        let own = fault.file.as_ref().zip(fault.line).map(|(file, line)| (project.show(file.as_ref()), line));
        self.change(
            &unit.runner.name,
            &own.unwrap_or(unit.place.clone()),
            None,
            Judgement::weaker(was, "broken", &fault.message),
        )
    }

    pub(super) fn doubt(&self, name: &str, (file, line): &(String, usize), why: &str) -> Finding {
        let project = &self.sides[AFTER].suite.context.project;
        let fix = "Review this change by hand. Controls that plant what a hook needs let it be compared.";
        let doubt = Finding::doubt("not-compared", format!("{name} could not be compared: {why}"), fix).at(file, *line);
        doubt.about(name).finished(&project.root, &project.home, &self.asked.again)
    }
}

fn faults(reading: Option<&Reading>) -> impl Iterator<Item = &Finding> {
    reading.into_iter().flat_map(|own| &own.receipt.findings).filter(|finding| finding.severity == Severity::Blocking)
}
