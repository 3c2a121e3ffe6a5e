//! The inputs that both sides of a guardrail are given.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::neighbours;
use super::side::{Side, Unit};
use crate::agents::Event;
use crate::agents::past::{Listener, Past, Transcripts};
use crate::commands::replay::{Replayed, portable};
use crate::config::fixture::{Draft, Expectation};
use crate::report::{Effect, Reading};
use crate::run::Events;
use crate::scan::{self, Depth, Probe, Purpose, Variant};
use crate::suite::Control;
use crate::util::text;

pub(super) const BEFORE: usize = 0;
pub(super) const AFTER: usize = 1;

pub(super) struct Input {
    pub control: Arc<Control>,
    /// The control that each side has for it.
    pub written: [Option<Arc<Control>>; 2],
    /// What each side was seen to do.
    pub effects: [Option<Effect>; 2],
    /// The id of the past event that it is.
    pub past: Option<String>,
}

/// A probe that the revision refuses.
pub(super) struct Refusal {
    /// Its identity.
    pub input: String,
    pub probe: Probe,
    /// The project that it was made for.
    project: PathBuf,
}

impl Refusal {
    pub(super) fn neighbours(&self) -> Vec<Draft> {
        neighbours::of(&self.probe.event).iter().map(|event| draft(event, &self.probe, &self.project)).collect()
    }
}

/// A case that sends `event` in the set-up of `probe`, and fits either side.
fn draft(event: &Event, probe: &Probe, project: &Path) -> Draft {
    let mut keys = json!({"event": event.to_value()});
    for (key, value) in probe.setup.keys() {
        keys[key] = value;
    }
    text::map_strings(&mut keys, &|text| text.replace(&*project.to_string_lossy(), "${project}"));
    Draft { expectation: Expectation::MustStayQuiet, name: String::new(), keys, layers: None }
}

#[derive(Default)]
pub(super) struct Inputs {
    pub by_identity: IndexMap<String, Input>,
    pub refusals: Vec<Refusal>,
}

impl Inputs {
    fn add(&mut self, control: Arc<Control>) -> Option<&mut Input> {
        Some(self.by_identity.entry(control.identity()?).or_insert(Input::new(control)))
    }

    pub(super) fn add_controls(&mut self, unit: &Unit, side: usize) {
        for control in unit.controls() {
            let Some(input) = self.add(control.clone()) else { continue };
            // Of two for one input, the one that demands something counts.
            if input.written[side].as_deref().is_none_or(|known| !demands_firing(known)) {
                input.written[side] = Some(control.clone());
            }
        }
    }

    /// Adds the probes of a scan of `unit`, and gives its reading. Only a hook has one.
    pub(super) fn add_probes(&mut self, own: &Side, unit: &Unit, side: usize, depth: Depth) -> Option<Reading> {
        let hook = unit.runner.hook()?;
        let (scanned, reading) = scan::examine(&own.suite.context, &hook.source, &hook.chosen, depth);
        let project = &hook.source.project;
        for probed in scanned.real_probes().filter(|probed| is_a_fair_input(&probed.probe.purpose)) {
            let probe = &probed.probe;
            let Ok(control) = unit.runner.drafted(&draft(&probe.event, probe, project)) else { continue };
            if side == BEFORE && probe.purpose == Purpose::Violation && probed.refused() {
                let refusal = |input| Refusal { input, probe: probe.clone(), project: project.clone() };
                self.refusals.extend(control.identity().map(refusal));
            }
            let Some(input) = self.add(control) else { continue };
            // The scan sends the other forms past the matcher.
            if matches!(probed.probe.purpose, Purpose::Ordinary | Purpose::Violation)
                && input.written.iter().all(Option::is_none)
            {
                input.effects[side] = Some(probed.result.observed(Effect::Quiet));
            }
        }
        Some(reading)
    }

    /// Adds the past events that reach either side, and gives how many events were read.
    pub(super) fn add_past(
        &mut self,
        sides: [(&Side, &Unit); 2],
        reader: &dyn Transcripts,
        places: &[PathBuf],
    ) -> usize {
        let hooks = sides.iter().filter_map(|(side, unit)| Replayed::new(side.suite, &unit.runner)).collect();
        reader.read(places, "", &mut Collector { inputs: self, hooks, after: sides[AFTER] }).events
    }
}

pub(super) fn demands_firing(control: &Control) -> bool {
    control.expectation == Expectation::MustFire && control.case().is_ok_and(|case| case.keys.known_gap.is_none())
}

/// The scan's other probes are meant to pass, or need more than a case can say.
fn is_a_fair_input(purpose: &Purpose) -> bool {
    !matches!(purpose, Purpose::Variant(Variant::Large | Variant::OtherFolder | Variant::SecondStop | Variant::Prose))
}

impl Input {
    pub(super) fn new(control: Arc<Control>) -> Self {
        Self { control, written: [None, None], effects: [None; 2], past: None }
    }

    /// The event, or the whole case.
    pub(super) fn to_value(&self) -> Value {
        self.control.as_draft().map(|draft| draft.input()).unwrap_or_default()
    }

    pub(super) fn in_words(&self) -> String {
        let (control, whole) = (&self.control, self.to_value());
        let said = match control.event() {
            Some(event) if event.tool_name() == Some(event.gist()) => event.gist().into(),
            Some(event) => {
                let action = event.action();
                let parts = [event.tool_name(), Some(event.gist()), action.as_ref().and_then(|own| own.written())];
                Vec::from_iter(parts.into_iter().flatten()).join(" ")
            }
            None => control.name.clone(),
        };
        let setting = whole.get("event").and(whole.as_object()).into_iter().flatten().map(|(key, _)| key.as_str());
        let setting: Vec<_> = setting.filter(|key| *key != "event").collect();
        let said = said.replace('\n', "\\n");
        if setting.is_empty() { said } else { format!("{said}, with its {}", setting.join(" and ")) }
    }
}

struct Collector<'a> {
    inputs: &'a mut Inputs,
    hooks: Vec<Replayed<'a>>,
    after: (&'a Side<'a>, &'a Unit),
}

impl Listener for Collector<'_> {
    fn wants(&mut self, event: &str, tool: Option<&str>) -> bool {
        self.hooks.iter().any(|hook| hook.may_get(event, tool))
    }

    fn event(&mut self, past: Past) {
        let (side, unit) = self.after;
        let past = portable(past, &side.suite.context.project.root);
        if !self.hooks.iter().any(|hook| hook.gets(&past.event)) {
            return;
        }
        let recorded = self.wants_earlier_lines().then(|| past.earlier.text());
        let branch = past.branch.filter(|_| self.hooks.iter().any(|hook| hook.reads_the_branch));
        let control = unit.runner.sending(Events { recorded, ..Events::only(past.event) }, branch);
        if let Some(input) = control.and_then(|control| self.inputs.add(Arc::new(control))) {
            input.past.get_or_insert(past.id);
        }
    }

    fn wants_earlier_lines(&self) -> bool {
        self.hooks.iter().any(|hook| hook.reads_the_transcript)
    }
}
