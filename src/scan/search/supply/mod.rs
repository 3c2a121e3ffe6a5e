//! What a traced probe looked for and could be given: a program, a file, work in git, a field or an earlier event.

mod git;
mod paths;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::agents::{Deed, Moment, Turn};
use crate::confine::Access;
use crate::scan::hook::Hook;
use crate::scan::inputs;
use crate::scan::probe::{Probe, Probed};
use crate::scan::setup::Setup;
use crate::scan::stand_in::{self, StandIn};
use crate::trace::{Absent, Trace};
use crate::util::files;

/// What a checker prints, in a form that most filters for errors let through.
const FINDING: &str = "src/example.ts:1:1: error: something is wrong";

/// One thing to supply.
pub(super) struct Supply {
    /// What tells it from others.
    pub name: String,
    pub step: usize,
    pub cost: usize,
    /// Other forms of it, to try while the first leads nowhere.
    pub probes: Vec<Probe>,
}

struct Supplier<'s> {
    hook: &'s Hook<'s>,
    probed: &'s Probed,
    trace: &'s Trace,
    step: usize,
    supplies: Vec<Supply>,
}

pub(super) fn of(hook: &Hook, probed: &Probed, trace: &Trace) -> Vec<Supply> {
    let mut supplier = Supplier { hook, probed, trace, step: 0, supplies: Vec::new() };
    for step in trace.own().rev() {
        supplier.step = step;
        supplier.programs();
        supplier.files();
        supplier.git();
        supplier.absent();
    }
    supplier.fields();
    supplier.history();
    supplier.supplies
}

/// The programs that `trace` looked for in vain, and that may have a stand-in.
pub(super) fn missing_programs<'t>(hook: &Hook, trace: &'t Trace) -> indexmap::IndexSet<&'t str> {
    let missed = trace.own().flat_map(|step| &trace.steps[step].missing_programs).map(String::as_str);
    let mut programs = indexmap::IndexSet::from_iter(missed);
    programs.retain(|program: &&str| stand_in::may_replace(hook, program));
    programs
}

impl Supplier<'_> {
    fn setup(&self) -> &Setup {
        &self.probed.probe.setup
    }

    fn with(&self, change: impl FnOnce(&mut Setup)) -> Probe {
        let mut probe = self.probed.probe.clone();
        change(&mut probe.setup);
        probe
    }

    fn offer(&mut self, name: String, cost: usize, probes: Vec<Probe>) {
        if self.supplies.iter().all(|other| other.name != name) {
            self.supplies.push(Supply { name, step: self.step, cost, probes });
        }
    }

    /// The source of this step, of those that its values came from, and of those that called it.
    fn code(&self) -> String {
        let steps = self.trace.ancestry([self.step]).into_iter().chain(self.trace.callers(self.step).take(3));
        steps.map(|step| self.trace.text(step)).filter(|text| text.len() < 1_000).collect::<Vec<_>>().join("\n")
    }

    fn programs(&mut self) {
        let step = &self.trace.steps[self.step];
        for program in step.missing_programs.iter().filter(|own| stand_in::may_replace(self.hook, own)) {
            let passing = self
                .with(|setup| _ = setup.stand_ins.insert(program.clone(), StandIn::for_program(self.hook, program)));
            self.offer(format!("program {program}"), 0, vec![passing]);
        }
        let fetches =
            self.trace.text(self.step).contains("fetch(") && self.setup().stand_ins.contains_key(stand_in::FETCH);
        for path in step.started.iter().map(PathBuf::as_path).chain(fetches.then_some(Path::new(stand_in::FETCH))) {
            let name = files::name(path).into_owned();
            let is_it = |own: &&String| files::name(own.as_ref()) == name;
            let program = match self.setup().stand_ins.keys().find(is_it) {
                Some(_) if self.probed.call_of(&name).is_none() => continue,
                Some(known) => known.clone(),
                None if !stand_in::may_replace(self.hook, &name) => continue,
                None => self.in_a_case(path).filter(|_| self.code().contains(&format!("/{name}"))).unwrap_or(name),
            };
            let base = self.setup().stand_ins.get(&program).cloned();
            let base = base.unwrap_or_else(|| StandIn::for_program(self.hook, &program));
            let kinds = [(true, FINDING, 0), (false, "", 3), (false, FINDING, 4), (false, "{}", 5), (true, "{}", 7)];
            for (fails, output, cost) in kinds {
                let mut stand_in = base.clone();
                (stand_in.fails, stand_in.output) = (fails, output.into());
                let probe = self.with(|setup| _ = setup.stand_ins.insert(program.clone(), stand_in));
                self.offer(format!("program {program} {fails} {output}"), cost, vec![probe]);
            }
        }
    }

    /// A variable that the client sometimes sets, or a key of a planted JSON document.
    fn absent(&mut self) {
        for absent in &self.trace.steps[self.step].absent {
            let name = absent.name();
            if let Absent::Variable(_) = absent {
                if let Some((_, value)) =
                    self.hook.agent().variables().sometimes_set.iter().find(|(own, _)| *own == name)
                {
                    let probe = self.with(|setup| _ = setup.env.insert(name.into(), (*value).into()));
                    self.offer(format!("variable {name}"), 2, vec![probe]);
                }
                continue;
            }
            let text = json!(format!("some-{name}"));
            for (value, cost) in [(text.clone(), 1), (json!([{}]), 2), (json!({}), 4), (json!([text]), 5)] {
                let setup = self.setup().map_text(&|document| with_key(document, name, &value));
                if setup.keys() != self.setup().keys() {
                    self.offer(format!("key {name} {value}"), cost, vec![Probe { setup, ..self.probed.probe.clone() }]);
                }
            }
        }
    }

    /// The fields that such an event can have, and that the hook names.
    fn fields(&mut self) {
        let (hook, event) = (self.hook, &self.probed.probe.event);
        for (name, with_it) in event.with_each_optional_field() {
            let was_missed =
                self.trace.own().any(|step| self.trace.steps[step].absent.iter().any(|own| own.name() == name));
            let is_read =
                hook.spots(|script| &script.fields).any(|(_, spot)| spot.text.rsplit('.').next() == Some(&name));
            if was_missed || is_read || name.contains('_') && hook.mentions(&[&name]) {
                let probe = Probe { event: with_it, ..self.probed.probe.clone() };
                self.offer(format!("field {name}"), if was_missed || is_read { 1 } else { 4 }, vec![probe]);
            }
        }
    }

    /// Earlier turns for a hook that reads its transcript, and earlier events for one that keeps state.
    fn history(&mut self) {
        let (agent, event) = (self.hook.agent(), &self.probed.probe.event);
        let done = |deed: Deed| inputs::earlier_call(agent, deed);
        let lookups = || self.trace.lookups.iter().flatten();
        let transcripts = agent.folders().of_user(&self.hook.project.home).join(agent.folders().transcripts);
        let reads_it = lookups().any(|own| own.access == Access::Read && own.path.starts_with(&transcripts));
        if reads_it && self.setup().transcript.is_empty() {
            let said = Turn { user: Some("Please tidy the module.".into()), ..Turn::default() };
            let answered = Turn { assistant: Some("The module is tidy.".into()), ..Turn::default() };
            for deeds in [&[Deed::Edit][..], &[Deed::Shell], &[Deed::Edit, Deed::Shell]] {
                let calls = deeds.iter().filter_map(|deed| Turn::of(&done(*deed)?));
                let turns = [said.clone()].into_iter().chain(calls).chain([answered.clone()]).collect();
                let probe = self.with(|setup| setup.transcript = turns);
                self.offer(format!("transcript {deeds:?}"), deeds.len() * 2, vec![probe]);
            }
        }
        if !self.setup().before.is_empty() || self.supplies.iter().all(|own| !own.name.starts_with("file ")) {
            return;
        }
        if lookups().any(|own| own.access == Access::Write && self.in_a_case(&own.path).is_some()) {
            let again = self.with(|setup| setup.before = vec![event.clone()]);
            self.offer("the same event".into(), 3, vec![again]);
        }
        let has_a_tracker = self.hook.source.stack.handlers.iter().any(|other| {
            other.event_kind().is_some_and(|kind| kind.moment == Moment::AfterCall && kind.name != event.kind().name)
        });
        if has_a_tracker {
            let after_an_edit = self.with(|setup| setup.before = Vec::from_iter(done(Deed::Write)));
            self.offer("an edit".into(), 5, vec![after_an_edit]);
        }
    }
}

/// `text`, and if it is JSON, with `key` in its innermost objects. A trace does not show which object lacked it.
fn with_key(text: &str, key: &str, value: &Value) -> String {
    fn grow(part: &mut Value, key: &str, value: &Value) {
        match part {
            Value::Array(items) => items.iter_mut().for_each(|item| grow(item, key, value)),
            Value::Object(fields) => {
                fields.values_mut().for_each(|field| grow(field, key, value));
                fields.entry(key).or_insert(value.clone());
            }
            _ => {}
        }
    }
    match serde_json::from_str::<Value>(text) {
        Ok(mut document) if document.is_object() => {
            grow(&mut document, key, value);
            document.to_string()
        }
        _ => text.into(),
    }
}
