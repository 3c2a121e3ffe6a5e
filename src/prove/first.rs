//! The control rule for commands that go on to measure: the proof comes first, in the same run.

use super::{RULE, Suite, Target};
use crate::error::Error;
use crate::report::Report;
use crate::suggest;

impl Suite {
    /// Proves those instruments that `suits` and that `filter` names, or is part of the name of.
    /// Unless all of them are proven, none is returned.
    pub(crate) fn prove_first(
        &self,
        filter: &str,
        suits: impl Fn(&Target) -> bool,
    ) -> Result<(Vec<&Target>, Report), Error> {
        let suitable: Vec<_> = self.targets.iter().map(|target| &**target).filter(|target| suits(target)).collect();
        let names = || {
            let faulty = self.faults.iter().filter_map(|fault| fault.card.as_deref());
            suitable.iter().map(|target| target.name.as_str()).chain(faulty)
        };
        let is_a_name = names().any(|name| name == filter);
        let wanted = |name: &str| if is_a_name { name == filter } else { name.contains(filter) };
        if !filter.is_empty() && !names().any(wanted) {
            let hint = suggest::hint(filter, names());
            return Err(Error::Usage(format!("no instrument that this command can use matches `{filter}`{hint}")));
        }
        let targets: Vec<_> = suitable.iter().copied().filter(|target| wanted(&target.name)).collect();
        let mut report = Report { cards: self.cards(&targets), ..self.report() };
        for (name, fault) in self.faults.iter().filter_map(|fault| Some((fault.card.as_deref()?, fault))) {
            // A hook without controls is only left out, unless it is the one that was asked for.
            if wanted(name) && (fault.test.ends_with(RULE) || !filter.is_empty()) {
                report.cards.extend(fault.to_card());
            } else if wanted(name) {
                report.notes.push(format!("left out: {name}: {}", fault.finding.message));
            }
        }
        Ok((if report.may_measure() { targets } else { Vec::new() }, report))
    }
}
