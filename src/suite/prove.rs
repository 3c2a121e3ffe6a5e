//! The suite as a report. `cargo test` has no use for one, since each test speaks for itself.

use std::sync::Arc;

use super::{Control, Fault, Suite, Target};
use crate::monitors::checks::Check;
use crate::report::{Card, Environment, Finding, RULE, Report};
use crate::util::suggest;

impl Fault {
    pub(crate) fn is_a_malformed_instrument(&self) -> bool {
        self.test.ends_with(RULE)
    }

    pub(crate) fn to_card(&self) -> Option<Card> {
        let card = Card::new(self.card.as_ref()?, Environment::nothing_ran(), vec![self.finding.clone()]);
        Some(Card { registrations: self.registrations.clone(), ..card })
    }
}

impl Suite {
    /// Runs all the controls of `targets`.
    pub(crate) fn cards(&self, targets: &[&Target]) -> Vec<Card> {
        self.run(
            &targets
                .iter()
                .flat_map(|target| target.controls().into_iter().map(|control| (*target, control)))
                .collect::<Vec<_>>(),
        );
        targets.iter().map(|target| self.card(target, &target.controls())).collect()
    }

    /// The instruments that cannot be loaded, and that are not known to be of a hook.
    pub(crate) fn malformed(&self) -> impl Iterator<Item = (&str, &Finding)> {
        let faults =
            self.faults.iter().filter(|fault| fault.is_a_malformed_instrument() && fault.registrations.is_empty());
        faults.filter_map(|fault| Some((fault.card.as_deref()?, &fault.finding)))
    }

    /// What every report of this project has.
    pub(crate) fn report(&self) -> Report {
        Report { exempt: self.exempt.clone(), findings: self.advice.clone(), ..Report::default() }
    }

    /// Proves the instrument named `filter`, or else those with a test whose name holds it.
    /// An instrument that has a card among `known` is not run again.
    pub(crate) fn prove(&self, filter: &str, known: &[Card]) -> Report {
        if let Some(check) = Check::named(filter.split("::").next().unwrap_or_default())
            && !self.context.project.fixtures.join(check.name).exists()
        {
            return Report { cards: self.cards(&[&Target::self_test(check, &self.context)]), ..self.report() };
        }
        let is_a_name = self.targets.iter().any(|target| target.name == filter)
            || self.faults.iter().any(|fault| fault.card.as_deref() == Some(filter));
        let wanted =
            |instrument: &str, test: &str| if is_a_name { instrument == filter } else { test.contains(filter) };
        let mut chosen = Vec::new();
        let is_due = |target: &&Arc<Target>| known.iter().all(|card| card.name != target.name);
        for target in self.targets.iter().filter(|target| !is_a_name || target.name == filter).filter(is_due) {
            let has = |rest: &str| wanted(&target.name, &format!("{}::{rest}", target.name));
            let contents = target.contents();
            let is_whole = has(&target.for_its_agent(RULE)) || contents.strays.iter().any(|stray| has(&stray.name));
            let controls: Vec<_> = contents
                .controls
                .iter()
                .map(|control| &**control)
                .filter(|control| is_whole || has(&control.name))
                .collect();
            if is_whole || !controls.is_empty() {
                chosen.push((&**target, controls));
            }
        }
        fn flat<'a>(chosen: &[(&'a Target, Vec<&'a Control>)]) -> Vec<(&'a Target, &'a Control)> {
            chosen.iter().flat_map(|(target, controls)| controls.iter().map(|control| (*target, *control))).collect()
        }
        self.run(&flat(&chosen));
        // One failure settles a card. A pass does not, so the rest of that instrument's controls run too.
        for (target, controls) in &mut chosen {
            if controls.iter().all(|control| target.judge(&self.context, control).result.passed) {
                *controls = target.controls();
            }
        }
        self.run(&flat(&chosen));

        let mut report = self.report();
        report.cards = chosen.iter().map(|(target, controls)| self.card(target, controls)).collect();
        report.cards.extend_from_slice(known);
        report.cards.sort_by_cached_key(|card| self.targets.iter().position(|target| target.name == card.name));
        report
            .cards
            .extend((self.context.with_neighbours && !chosen.is_empty()).then(|| self.stack_card(&flat(&chosen))));
        for fault in &self.faults {
            match &fault.card {
                Some(card) if wanted(card, &fault.test) => report.cards.extend(fault.to_card()),
                Some(_) => {}
                None => report.findings.push(fault.finding.clone()),
            }
        }
        if report.cards.is_empty() && self.faults.iter().all(|fault| fault.card.is_some()) {
            let hint = suggest::hint(filter, self.targets.iter().map(|target| target.name.as_str()));
            let finding = Finding::blocking(
                "no-instruments",
                format!("no instrument or control matches `{filter}`{hint}"),
                "Correct the filter.",
            );
            report.findings.push(self.context.finish(finding.in_file(&self.context.project.fixtures), filter));
        }
        report
    }
}
