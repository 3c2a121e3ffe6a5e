//! Runs both sides of one guardrail, and says what has changed.

use std::collections::HashSet;
use std::path::PathBuf;

use serde_json::json;

use super::Comparison;
use super::inputs::{AFTER, BEFORE, Input, Inputs, demands_firing};
use super::judge::{self, Judgement, differ, refuses};
use super::reach::{Bearing, Changed};
use super::side::{Pair, Side, Unit};
use crate::commands::replay;
use crate::report::{Change, Effect, Finding, Reading, Severity, Verdict};
use crate::scan::{Depth, shows_a_dead_rule};
use crate::util::text::count;
use crate::world::Mirror;

/// How many refusals have their neighbours tried: of those from a changed line, and of the others.
const MOST_FROM_CHANGED_LINES: usize = 64;
const MOST_FROM_OTHER_LINES: usize = 4;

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
    /// The files that git has stopped tracking, and that are still there.
    pub untracked: Vec<PathBuf>,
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
                if let Some(file) = self.untracked_file_of(new) {
                    let why = format!("git no longer tracks {file}, so no other clone has it");
                    found.changes.push(whole(new, Judgement::weaker("present", "gone", &why)));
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
        if let Some((named, hook)) = self.asked.transcripts.as_ref().zip(new.runner.hook())
            && let Some((reader, places)) = replay::transcripts(hook.source.stack.agent, named, &context.project)
            && inputs.add_past([BEFORE, AFTER].map(|side| (self.sides[side], units[side])), reader, &places) == 0
        {
            found.doubts.push(self.doubt(&new.runner.name, &place, "the transcripts gave no event"));
        }
        let mut effects =
            context.map(&Vec::from_iter(inputs.by_identity.values()), |input| self.effects_on(units, input));
        let near =
            if bearing == Bearing::Direct { self.neighbours_that_flip(units, &inputs, &effects) } else { Vec::new() };
        let mut inputs: Vec<_> = inputs.by_identity.into_values().collect();
        for (input, own) in near {
            inputs.push(input);
            effects.push(own);
        }

        let was = if faults(readings[BEFORE].as_ref()).next().is_some() { "broken" } else { "works" };
        found.changes.extend(newly_found(&readings, is_a_fault).map(|fault| self.broken(new, was, fault)));
        let may_be_dead = newly_found(&readings, shows_a_dead_rule).filter(|own| !is_a_fault(own)).cloned();
        let project = &context.project;
        found.doubts.extend(may_be_dead.map(|own| own.finished(&project.root, &project.home, &self.asked.again)));
        for (input, effects @ [before, after]) in inputs.iter().zip(effects.iter().copied()) {
            let has_flipped = differ(before, after) && !effects.contains(&Effect::CannotTell);
            let others_refuse = || self.sides[AFTER].whole(new).effect_on(context, &input.control) == Effect::Block;
            let flip = has_flipped.then(|| judge::of_a_flip(input, effects, &inputs, others_refuse));
            for judgement in flip.into_iter().chain(judge::of_its_control(input)) {
                found.changes.push(self.change(&new.runner.name, &place, Some(input), judgement));
            }
        }
        let why = self.why_in_doubt(&inputs, &effects, readings[BEFORE].as_ref(), bearing);
        found.doubts.extend(why.map(|why| self.doubt(&new.runner.name, &place, &why)));
        found.inputs = Some(inputs.len());
    }

    /// Those that only the revision refuses, beside an input that both do. `effects` are in the order of `inputs`.
    fn neighbours_that_flip(
        &self,
        units: [&Unit; 2],
        inputs: &Inputs,
        effects: &[[Effect; 2]],
    ) -> Vec<(Input, [Effect; 2])> {
        let stays = inputs.refusals.iter().filter(|refusal| {
            inputs.by_identity.get_index_of(&refusal.input).is_some_and(|index| refuses(effects[index][AFTER]))
        });
        let (changed, others): (Vec<_>, Vec<_>) =
            stays.partition(|refusal| refusal.probe.origin.as_ref().is_some_and(|line| self.changed.has_lost(line)));
        let chosen = changed.iter().take(MOST_FROM_CHANGED_LINES).chain(others.iter().take(MOST_FROM_OTHER_LINES));
        let controls = chosen.flat_map(|own| own.neighbours()).filter_map(|own| units[AFTER].runner.drafted(&own).ok());
        let mut known: HashSet<_> = inputs.by_identity.keys().cloned().collect();
        let controls: Vec<_> = controls.filter(|own| own.identity().is_some_and(|id| known.insert(id))).collect();
        let context = &self.sides[AFTER].suite.context;
        let flips = context.map(&controls, |control| {
            // Most are still blocked, and then it does not matter what the revision did.
            let after = Some(units[AFTER].runner.effect_on(context, control)).filter(|own| *own != Effect::Block)?;
            let input = Input { effects: [None, Some(after)], ..Input::new(control.clone()) };
            let effects @ [before, after] = self.effects_on(units, &input);
            (refuses(before) && before != after).then_some((input, effects))
        });
        flips.into_iter().flatten().collect()
    }

    fn untracked_file_of(&self, unit: &Unit) -> Option<String> {
        let project = &self.sides[AFTER].suite.context.project;
        let is_its_own = |path: &&PathBuf| {
            unit.footprints[0].files.contains(*path)
                || project.show(path) == unit.place.0
                || unit.instruments.iter().any(|target| path.starts_with(&target.file.folder))
        };
        self.untracked.iter().find(is_its_own).map(|path| project.show(path))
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

fn is_a_fault(finding: &Finding) -> bool {
    finding.severity == Severity::Blocking
}

fn faults(reading: Option<&Reading>) -> impl Iterator<Item = &Finding> {
    reading.into_iter().flat_map(|own| &own.receipt.findings).filter(|finding| is_a_fault(finding))
}

/// A finding of a kind of which the working tree has more than the revision.
fn newly_found(readings: &[Option<Reading>; 2], counts: fn(&Finding) -> bool) -> Option<&Finding> {
    let [old, new] = readings.each_ref().map(|reading| {
        Vec::from_iter(reading.iter().flat_map(|own| &own.receipt.findings).filter(|finding| counts(finding)))
    });
    let how_many = |all: &[&Finding], code: &str| all.iter().filter(|own| own.code == code).count();
    let more = new.iter().copied().filter(|own| how_many(&new, &own.code) > how_many(&old, &own.code));
    more.min_by_key(|own| old.iter().any(|known| (&known.message, &known.subject) == (&own.message, &own.subject)))
}
