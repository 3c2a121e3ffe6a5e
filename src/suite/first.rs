//! The control rule for commands that go on to measure: the proof comes first, in the same run.

use super::{Fault, Suite, Target};
use crate::report::{RULE, Report};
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

    /// Proves those. Unless all of them are proven, none is returned.
    pub(crate) fn prove_first(
        &self,
        filter: &str,
        suits: impl Fn(&Target) -> bool,
    ) -> Result<(Vec<&Target>, Report), Error> {
        let Chosen { targets, faults } = self.choose(filter, suits)?;
        let mut report = Report { cards: self.cards(&targets), ..self.report() };
        for fault in faults {
            // A hook without controls is only left out, unless it is the one that was asked for.
            if fault.test.ends_with(RULE) || !filter.is_empty() {
                report.cards.extend(fault.to_card());
            } else {
                report.notes.push(format!(
                    "left out: {}: {}",
                    fault.card.as_deref().unwrap_or_default(),
                    fault.finding.message
                ));
            }
        }
        Ok((if report.may_measure() { targets } else { Vec::new() }, report))
    }
}
