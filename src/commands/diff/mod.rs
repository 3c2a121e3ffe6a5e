//! `mustfire diff`: runs the guardrails of a revision and those of the working tree over the same inputs.

mod inputs;
mod judge;
mod reach;
mod side;
mod unchecked;

use std::path::PathBuf;

use inputs::{AFTER, BEFORE, Input, Inputs, demands_firing};
use judge::{Judgement, differ, refuses};
use reach::{Bearing, Changed};
use serde_json::json;
use side::{Pair, Side, Unit};

use crate::agents::past::Transcripts;
use crate::config::fixture::Expectation;
use crate::git::checkout::Checkout;
use crate::git::live::Repo;
use crate::report::{Change, Effect, Exit, Finding, Reading, Report, Severity};
use crate::scan::Depth;
use crate::suite::Suite;
use crate::util::error::Error;
use crate::util::text::count;
use crate::world::Mirror;

pub(crate) struct Comparison<'a> {
    pub revision: &'a str,
    /// Their reader, and where they are.
    pub transcripts: Option<(&'static dyn Transcripts, Vec<PathBuf>)>,
    /// The command that repeats it.
    pub again: String,
}

/// What was found for one guardrail.
#[derive(Default)]
struct Found {
    changes: Vec<Change>,
    doubts: Vec<Finding>,
    /// How many inputs both sides were given, if it was run.
    inputs: Option<usize>,
}

struct Comparer<'a> {
    asked: &'a Comparison<'a>,
    sides: [&'a Side<'a>; 2],
    changed: Changed<'a>,
    mirror: &'a Mirror,
}

impl Comparison<'_> {
    pub(crate) fn run(&self, suite: &mut Suite) -> Result<Report, Error> {
        let root = suite.context.project.root.clone();
        let unknown = |cause: std::io::Error| Error::Usage(format!("diff {}: {cause}", self.revision));
        let repo = Repo::open(&root).map_err(unknown)?;
        let revision = repo.named(self.revision).map_err(unknown)?;
        let top = Checkout::around(&root).map_or(root, |checkout| checkout.top);
        let paths: Vec<_> = repo.changed_since(revision)?.iter().map(|path| top.join(path)).collect();
        let mut report = Report { changes: Some(Vec::new()), ..Report::default() };
        if paths.is_empty() {
            report.notes.push(format!("no file differs from {}", self.revision));
            return Ok(report);
        }
        let mirror = suite.mirror(Some((&repo, revision)))?;
        let old_suite = suite.in_mirror(&mirror).map_err(|mistake| {
            std::io::Error::other(format!("at {}, {}", self.revision, mirror.in_real_terms(&mistake.to_string())))
        })?;
        let [old_source, new_source] = [&old_suite, &*suite].map(side::shared_settings);
        suite.add_secrets_of(&old_source);
        suite.add_secrets_of(&new_source);
        let (before, after) = (Side::of(&old_suite, old_source), Side::of(suite, new_source));
        let changed = Changed::new(paths, &mirror, [&before, &after]);
        let comparer = Comparer { asked: self, sides: [&before, &after], changed, mirror: &mirror };

        let pairs = side::paired(&before.units, &after.units);
        let mut all = suite.context.map_shown("comparing guardrails", &pairs, |pair| comparer.compare(*pair));
        let inputs: Vec<_> = all.iter().filter_map(|found| found.inputs).collect();
        let on_both_sides = pairs.iter().filter(|(old, new)| old.is_some() && new.is_some()).count();
        report.notes.push(format!(
            "compared {} of {} with {}, on {}{}",
            inputs.len(),
            count(on_both_sides, "guardrail"),
            self.revision,
            count(inputs.iter().sum(), "input"),
            if inputs.len() < on_both_sides { "; the change cannot affect the others" } else { "" }
        ));
        all.push(comparer.compare_unchecked());
        all.sort_by_key(|found| !found.changes.iter().any(|change| change.weakens));
        let changes: Vec<_> = all.iter_mut().flat_map(|found| std::mem::take(&mut found.changes)).collect();
        report.findings = all.into_iter().flat_map(|found| found.doubts).collect();
        report.exit = match changes.iter().any(|change| change.weakens) {
            true => Exit::Broken,
            false if report.findings.is_empty() => Exit::Clean,
            false => Exit::CannotTell,
        };
        Ok(Report { changes: Some(changes), ..report })
    }
}

impl Comparer<'_> {
    fn compare(&self, pair: Pair) -> Found {
        let whole = |unit: &Unit, judgement| self.change(&unit.runner.name, &unit.place, None, judgement);
        let mut found = Found::default();
        match pair {
            (Some(old), Some(new)) => {
                if !old.is_exempt && new.is_exempt && old.controls().any(|control| demands_firing(control)) {
                    let judgement = ("must-fire".into(), "exempt".into(), true, "its controls are no longer demanded");
                    found.changes.push(whole(new, judgement));
                }
                let bearing = self.changed.bearing_on(old, new);
                if bearing != Bearing::None {
                    self.run_both([old, new], bearing, &mut found);
                }
            }
            (Some(old), None) => found.changes.push(whole(old, gone())),
            (None, Some(new)) => {
                let reading = Inputs::default().add_probes(self.sides[AFTER], new, AFTER, Depth::Probing);
                found.changes.push(match faults(reading.as_ref()).next() {
                    Some(fault) => self.broken(new, "absent", fault),
                    None => whole(new, added()),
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
        let mut unknown = Vec::new();
        for (input, effects @ [before, after]) in inputs.iter().zip(effects.iter().copied()) {
            let mut judgements = Vec::from_iter(judge::of_its_control(input));
            if effects.contains(&Effect::CannotTell) {
                let is_demanded =
                    input.written[BEFORE].as_deref().is_some_and(demands_firing) && bearing == Bearing::Direct;
                unknown.extend((refuses(before) || is_demanded && !refuses(after)).then(|| input.in_words()));
            } else if differ(before, after) {
                let others_refuse = || self.sides[AFTER].whole().effect_on(context, &input.control) == Effect::Block;
                judgements.insert(0, judge::of_a_flip(input, effects, is_asked_for(input, &inputs), others_refuse));
            }
            found
                .changes
                .extend(judgements.into_iter().map(|own| self.change(&new.runner.name, &place, Some(input), own)));
        }
        let was_seen_at_work = effects.iter().any(|[before, _]| before.is_firing())
            || readings[BEFORE]
                .as_ref()
                .is_some_and(|own| own.receipt.findings.iter().all(|own| own.severity != Severity::Doubt));
        let why = match unknown.first() {
            Some(first) => {
                Some(format!("{} gave no result on one side, such as {first}", count(unknown.len(), "input")))
            }
            None => (bearing == Bearing::Direct && !was_seen_at_work)
                .then(|| format!("no input shows what it did at {}", self.asked.revision)),
        };
        found.doubts.extend(why.map(|why| self.doubt(&new.runner.name, &place, &why)));
        found.inputs = Some(inputs.len());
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

    fn change(&self, name: &str, place: &(String, usize), input: Option<&Input>, judgement: Judgement) -> Change {
        let ((before, after, weakens, why), (file, line)) = (judgement, place.clone());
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
        let change = self.change(
            &unit.runner.name,
            &own.unwrap_or(unit.place.clone()),
            None,
            (was.into(), "broken".into(), true, ""),
        );
        Change { why: fault.message.clone(), ..change }
    }

    fn doubt(&self, name: &str, (file, line): &(String, usize), why: &str) -> Finding {
        let project = &self.sides[AFTER].suite.context.project;
        let fix = "Review this change by hand. Controls that plant what a hook needs let it be compared.";
        let doubt = Finding::doubt("not-compared", format!("{name} could not be compared: {why}"), fix).at(file, *line);
        doubt.about(name).finished(&project.root, &project.home, &self.asked.again)
    }
}

fn gone() -> Judgement {
    ("present".into(), "gone".into(), true, "the guardrail is gone")
}

fn added() -> Judgement {
    ("absent".into(), "present".into(), false, "the guardrail is new")
}

fn faults(reading: Option<&Reading>) -> impl Iterator<Item = &Finding> {
    reading.into_iter().flat_map(|own| &own.receipt.findings).filter(|finding| finding.severity == Severity::Blocking)
}

/// Whether the revision has a must-stay-quiet control for `input`, or for its event.
fn is_asked_for(input: &Input, all: &[Input]) -> bool {
    let is_quiet =
        |own: &Input| own.written[BEFORE].as_ref().is_some_and(|own| own.expectation == Expectation::MustStayQuiet);
    let deed = |own: &Input| own.control.event().map(|event| (event.kind().name, event.action()));
    let has_its_deed =
        |other: &Input| deed(input).is_some_and(|(_, action)| action.is_some()) && deed(other) == deed(input);
    let is_plain = |own: &Input| own.to_value().get("event").is_none();
    is_quiet(input)
        || input.written[BEFORE].is_none()
            && is_plain(input)
            && all.iter().any(|other| is_quiet(other) && is_plain(other) && has_its_deed(other))
}
