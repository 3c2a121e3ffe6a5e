//! The control rule for commands that go on to measure: the proof comes first, in the same run.

use super::{Fault, Suite, Target};
use crate::config::project::Project;
use crate::report::Report;
use crate::util::error::Error;
use crate::util::suggest;

/// What a filter picks.
pub(crate) struct Chosen<'a> {
    pub targets: Vec<&'a Target>,
    faults: Vec<&'a Fault>,
}

impl Suite {
    /// The instruments that `suits`, and that `filter` names or is part of the name of.
    pub(crate) fn choose(&self, filter: &str, suits: impl Fn(&Target) -> bool) -> Result<Chosen<'_>, Error> {
        let mut targets: Vec<_> = self.targets.iter().map(|target| &**target).filter(|target| suits(target)).collect();
        let faulty = self.faults.iter().filter_map(|fault| fault.card.as_deref());
        let names: Vec<_> = targets.iter().map(|target| target.name.as_str()).chain(faulty).collect();
        let wanted = |name: &str| if names.contains(&filter) { name == filter } else { name.contains(filter) };
        if !filter.is_empty() && !names.iter().any(|name| wanted(name)) {
            let hint = suggest::hint(filter, names);
            return Err(Error::Usage(format!("no instrument that this command can use matches `{filter}`{hint}")));
        }
        targets.retain(|target| wanted(&target.name));
        Ok(Chosen {
            targets,
            faults: self.faults.iter().filter(|fault| fault.card.as_deref().is_some_and(wanted)).collect(),
        })
    }

    /// As [`Self::prove_first`] for hooks, with those that have no controls. They come second.
    pub(crate) fn prove_hooks_first(&self, filter: &str) -> Result<(Vec<&Target>, Vec<Target>, Report), Error> {
        let Chosen { targets, faults } = self.choose(filter, |target| target.hook().is_some())?;
        let (mut report, mut bare) = (Report { cards: self.cards(&targets), ..self.report() }, Vec::new());
        for fault in faults {
            match fault.as_a_hook(&self.context.project) {
                Some(hook) => bare.push(hook),
                None => fault.add_to(&mut report, filter),
            }
        }
        let may_go_on = report.cards.is_empty() && !bare.is_empty() || report.may_measure();
        Ok(if may_go_on { (targets, bare, report) } else { (Vec::new(), Vec::new(), report) })
    }

    /// Proves those. Unless all of them are proven, none is returned.
    pub(crate) fn prove_first(
        &self,
        filter: &str,
        suits: impl Fn(&Target) -> bool,
    ) -> Result<(Vec<&Target>, Report), Error> {
        let Chosen { targets, faults } = self.choose(filter, suits)?;
        let mut report = Report { cards: self.cards(&targets), ..self.report() };
        for fault in faults {
            fault.add_to(&mut report, filter);
        }
        Ok((if report.may_measure() { targets } else { Vec::new() }, report))
    }
}

impl Fault {
    /// A hook without controls is only left out, unless it is the one that was asked for.
    fn add_to(&self, report: &mut Report, filter: &str) {
        if self.is_a_malformed_instrument() || !filter.is_empty() {
            report.cards.extend(self.to_card());
        } else {
            report.notes.push(format!(
                "left out: {}: {}",
                self.card.as_deref().unwrap_or_default(),
                self.finding.message
            ));
        }
    }

    /// The hook that it is about, if its fault is to have no instrument.
    fn as_a_hook(&self, project: &Project) -> Option<Target> {
        let source = self.source.as_ref()?;
        let is_its = |index: &usize| {
            let handler = &source.stack.handlers[*index];
            self.registrations.iter().any(|own| own.command == handler.text() && own.line == handler.line())
        };
        let chosen: Vec<_> = source.registered().filter(is_its).collect();
        (!chosen.is_empty())
            .then(|| Target::of_hook(self.card.as_deref().unwrap_or_default(), source.clone(), chosen, project))
    }
}
