//! Joins scans, cards, ledgers and exemptions by guardrail. Every format is made from the one list that this gives.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::{
    Card, ControlResult, Effect, Guardrail, GuardrailKind, Reading, Registration, Report, Severity, Standing, State,
    Topic, Verdict,
};
use crate::util::text::{MASK, count, numbered};

/// By id.
#[derive(Default)]
struct Inventory(IndexMap<String, Guardrail>);

impl Report {
    /// Its `guardrails` may list some, or the same one twice. Then it has each once, in the state that the report shows.
    pub(crate) fn with_inventory(mut self) -> Self {
        let mut inventory = Inventory::default();
        for found in std::mem::take(&mut self.guardrails) {
            inventory.add(found);
        }
        for reading in self.readings.iter().filter(|reading| reading.is_a_hooks_scan()) {
            inventory.add_scan(reading);
        }
        let parts: Vec<_> = self.cards.iter().map(Card::by_agent).collect();
        let cards = self
            .cards
            .iter()
            .zip(&parts)
            .flat_map(|(card, parts)| parts.as_deref().unwrap_or(std::slice::from_ref(card)));
        let (passing, others): (Vec<_>, Vec<_>) = cards.partition(|card| card.verdict == Standing::ShippingReady);
        for card in passing.into_iter().chain(others) {
            inventory.add_card(card, &self.readings);
        }
        for entry in &self.exempt {
            let others = Vec::from_iter(entry.guardrails.iter().filter_map(|id| inventory.0.get_index_of(id)));
            for hook in inventory.hooks(&entry.registrations, &entry.hook).into_iter().chain(others) {
                inventory.settle(hook, State::Unchecked, format!("exempt: {}", entry.reason));
            }
        }
        for reading in self.readings.iter().filter(|reading| reading.topic.is_some()) {
            inventory.add_history(reading);
        }
        self.guardrails = inventory.0.into_values().collect();
        give_each_its_own_name(&mut self.guardrails);
        self.guardrails.sort_by_key(|own| State::WORST_FIRST.iter().position(|state| *state == own.state));
        self
    }

    /// What `reading` is shown under. That of a hook's scan is the name of the hook.
    pub(crate) fn name_for<'a>(&'a self, reading: &'a Reading) -> &'a str {
        let is_its = |own: &&Guardrail| {
            own.readings.contains(&reading.check)
                && own.agent == reading.registrations[0].agent
                && own.file.as_ref() == Some(&reading.registrations[0].file)
        };
        let hook = reading.is_a_hooks_scan().then(|| self.guardrails.iter().find(is_its)).flatten();
        hook.map_or(&reading.check, |hook| &hook.name)
    }
}

impl Inventory {
    /// Returns its place in the list.
    fn add(&mut self, found: Guardrail) -> usize {
        match self.0.get_full_mut(&found.id) {
            Some((index, _, known)) => {
                known.absorb(found);
                index
            }
            None => self.0.insert_full(found.id.clone(), found).0,
        }
    }

    /// The hooks that have `registrations`. One that is not listed yet gets `name`.
    fn hooks(&mut self, registrations: &[Registration], name: &str) -> Vec<usize> {
        let mut hooks: Vec<_> = registrations.iter().map(|one| self.find(one, name)).collect();
        hooks.dedup();
        hooks
    }

    fn find(&mut self, registration: &Registration, name: &str) -> usize {
        // Once a secret in its command is masked, that no longer gives its id.
        let is_it = |own: &Registration| {
            (&own.agent, &own.file, &own.command) == (&registration.agent, &registration.file, &registration.command)
        };
        let is_masked = registration.command.contains(MASK);
        let same = |own: &Guardrail| own.registrations.iter().any(|own| is_it(own) && own.line == registration.line);
        let known = is_masked.then(|| self.0.values().position(same)).flatten();
        known.unwrap_or_else(|| self.add(Guardrail::hook(registration, name, "it was not run")))
    }

    fn settle(&mut self, index: usize, state: State, why: String) {
        let guardrail = &mut self.0[index];
        if state >= guardrail.state {
            (guardrail.state, guardrail.why) = (state, why);
        }
    }

    fn add_scan(&mut self, reading: &Reading) {
        let receipt = &reading.receipt;
        let worst = receipt.findings.iter().min_by_key(|finding| (finding.severity, finding.filed.is_some()));
        let fault = worst.map(|finding| match &finding.filed {
            Some(_) => format!("filed: {}", finding.message),
            None => finding.message.clone(),
        });
        let (state, why) = match reading.verdict {
            Verdict::Broken => (State::Broken, fault),
            Verdict::CannotTell => (State::Unchecked, fault),
            Verdict::Clean if reading.proven_by.is_empty() => (State::Works, receipt.notes.first().cloned()),
            Verdict::Clean => (State::Proven, receipt.notes.last().cloned()),
        };
        for hook in self.hooks(&reading.registrations, &reading.check) {
            add_once(&mut self.0[hook].readings, &reading.check);
            self.settle(hook, state, why.clone().unwrap_or_default());
        }
    }

    fn add_card(&mut self, card: &Card, readings: &[Reading]) {
        if !card.policy.is_empty() {
            return self.add_policy(card);
        }
        let mut covered = self.hooks(&card.registrations, &card.name);
        if covered.is_empty() {
            // One that has no controls has a card of its own name, which says so.
            let is_its = |own: &Guardrail| {
                let is_of_its_agent =
                    card.controls.first().is_none_or(|first| first.agent.is_none() || first.agent == own.agent);
                own.instruments.contains(&card.name) && is_of_its_agent
                    || card.controls.is_empty() && own.name == card.name
            };
            covered.extend((0..self.0.len()).filter(|index| is_its(&self.0[*index])));
        }
        // The audit of the ledgers proves itself too, and is none of the project's guardrails.
        let is_ours = || card.environment.is_in_process() && readings.iter().all(|own| own.check != card.name);
        // A card with no controls is about the fixtures, or about the hooks taken together.
        if covered.is_empty() && !card.controls.is_empty() && !is_ours() {
            let kind = if card.environment.is_in_process() { GuardrailKind::Check } else { GuardrailKind::Command };
            covered.push(self.add(Guardrail::instrument(kind, &card.name, "")));
        }
        let (state, why) = state_of(card);
        for index in covered {
            let guardrail = &mut self.0[index];
            if guardrail.instruments.is_empty() && !card.controls.is_empty() {
                guardrail.name.clone_from(&card.name);
            }
            add_once(&mut guardrail.instruments, &card.name);
            // Of two instruments for one hook, one that passes does not make up for the other.
            if guardrail.state == State::Proven && state == State::Unchecked && !card.controls.is_empty() {
                guardrail.state = state;
            }
            match card.registrations.iter().any(|own| own.lost) && state != State::Broken {
                true => self.settle(index, State::Broken, "the client does not load it".into()),
                false => self.settle(index, state, why.clone()),
            }
        }
    }

    /// A policy is no guardrail. It proves the rules that decide its must-fire controls.
    fn add_policy(&mut self, card: &Card) {
        for (id, why) in card.proven_deciders() {
            if let Some(index) = self.0.get_index_of(id).filter(|index| self.0[*index].kind == GuardrailKind::Rule) {
                self.settle(index, State::Proven, why);
            }
        }
    }

    /// A ledger, a replay or a test of the controls belongs to the instrument of its name, or to its hook.
    fn add_history(&mut self, reading: &Reading) {
        let is_about = |guardrail: &Guardrail| {
            let is_its = |own: &Registration| {
                reading.registrations.iter().any(|one| (&one.file, &one.command) == (&own.file, &own.command))
            };
            guardrail.instruments.contains(&reading.check) || guardrail.registrations.iter().any(is_its)
        };
        let fault = reading.receipt.findings.iter().find(|finding| finding.severity == Severity::Blocking);
        for guardrail in self.0.values_mut().filter(|guardrail| is_about(guardrail)) {
            add_once(&mut guardrail.readings, &reading.check);
            match (reading.topic, fault) {
                (Some(Topic::Ledger), _) => guardrail.history = Some(last_firing(reading)),
                (Some(Topic::Replay), Some(fault)) => {
                    (guardrail.state, guardrail.why) = (State::Broken, fault.message.clone());
                }
                _ => {}
            }
        }
    }
}

fn add_once(names: &mut Vec<String>, name: &str) {
    if names.iter().all(|own| own != name) {
        names.push(name.into());
    }
}

fn state_of(card: &Card) -> (State, String) {
    let how_many = |is_one: fn(&ControlResult) -> bool| card.controls.iter().filter(|own| is_one(own)).count();
    let all = count(card.controls.len(), "control");
    if let Some(failure) = card.findings.iter().find(|finding| finding.is_a_failed_control()) {
        return (State::Broken, format!("{} of {all} failed: {}", how_many(|own| !own.passed), failure.message));
    }
    if card.verdict != Standing::ShippingReady {
        let worst = card.findings.iter().min_by_key(|finding| finding.severity);
        return (State::Unchecked, worst.map(|finding| finding.message.clone()).unwrap_or_default());
    }
    let mut parts = vec![format!("{all} passed")];
    let (gaps, simulated) = (how_many(|own| own.known_gap.is_some()), how_many(|own| own.simulated_because.is_some()));
    parts.extend((gaps > 0).then(|| format!("with {}", count(gaps, "known gap"))));
    parts.extend((simulated > 0).then(|| format!("{simulated} of them only simulated")));
    let enforces = how_many(|own| own.expected.decides() || own.expected == Effect::Rewrite) > 0;
    parts.extend((!enforces).then(|| "and it enforces nothing".into()));
    (State::Proven, parts.join(", "))
}

fn last_firing(ledger: &Reading) -> String {
    let last = ledger.receipt.measures.timeline.iter().rfind(|day| day.fired > 0);
    let worst = ledger.receipt.findings.iter().filter(|finding| finding.counts()).min_by_key(|own| own.severity);
    let state = worst.map_or("is CLEAN".into(), |finding| format!("is {} ({})", ledger.verdict, finding.code));
    format!("its ledger {state}{}", last.map_or(String::new(), |day| format!(", and it last fired on {}", day.day)))
}

/// Those that share a name get the end of their command, or of their file, in which they differ.
fn give_each_its_own_name(guardrails: &mut [Guardrail]) {
    // One script that several agents have is told apart by those.
    let firsts: HashMap<_, _> = guardrails.iter().rev().map(|own| (own.name.clone(), own.agent.clone())).collect();
    for own in guardrails.iter_mut() {
        if let Some(agent) =
            own.agent.as_ref().filter(|_| firsts[&own.name].is_some() && firsts[&own.name] != own.agent)
        {
            own.name = format!("{} ({agent})", own.name);
        }
    }
    let mut sharers = HashMap::<String, Vec<usize>>::new();
    for (index, guardrail) in guardrails.iter().enumerate() {
        sharers.entry(guardrail.name.clone()).or_default().push(index);
    }
    for group in sharers.into_values().filter(|group| group.len() > 1) {
        let of_each = |part: fn(&Guardrail) -> Option<&String>| {
            Vec::from_iter(group.iter().map(|index| part(&guardrails[*index]).cloned().unwrap_or_default()))
        };
        let files = of_each(|own| own.file.as_ref());
        let is_one_file = files.iter().all(|file| *file == files[0]);
        let texts = if is_one_file { of_each(|own| Some(&own.registrations.first()?.command)) } else { files };
        let first = format!("{} ", texts[0]);
        let is_shared = |end: &usize| texts.iter().all(|text| format!("{text} ").starts_with(&first[..*end]));
        let shared = first.match_indices(['/', ' ']).map(|(at, _)| at + 1).take_while(is_shared).last().unwrap_or(0);
        for (index, text) in group.iter().zip(&texts) {
            if let Some(own) = text.get(shared..).filter(|own| !own.is_empty()) {
                guardrails[*index].name += &format!(" ({own})");
            }
        }
    }
    let mut taken = HashSet::new();
    for guardrail in guardrails {
        let free = numbered(&guardrail.name).find(|name| taken.insert(name.clone()));
        guardrail.name = free.unwrap_or_default();
    }
}
