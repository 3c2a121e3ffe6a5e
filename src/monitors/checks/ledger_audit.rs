//! The audit that every ledger gets, as an instrument with controls of its own.

use super::Check;
use crate::monitors::estate::Options;
use crate::monitors::instrument::{Instrument, Subject};
use crate::monitors::ledger;
use crate::report::{Finding, Receipt};
use crate::util::yaml::Yaml;

pub(crate) static CHECK: Check = Check {
    name: "ledger-audit",
    question: ledger::QUESTION,
    broken_when: ledger::BROKEN_WHEN,
    blind_spots: ledger::BLIND_SPOTS,
    read,
    self_test: super::self_test!("ledger-audit", "never-acted-on", "acted-on", "never-fired"),
};

/// A case plants a `mustfire.yaml` with one ledger, so that its entry too is read as a user's is.
fn read(subject: &Subject, _: &Options) -> Result<Receipt, Box<Finding>> {
    let failed =
        |cause: String| Box::new(Finding::doubt("could-not-run", cause, "Plant a mustfire.yaml with one ledger."));
    let ledgers =
        Yaml::find(subject.project(), "mustfire").and_then(|file| ledger::listed_in(&file.unwrap_or_default()));
    match &ledgers.map_err(|mistake| failed(mistake.to_string()))?[..] {
        [ledger] => ledger.read(subject).map_err(|cause| failed(cause.to_string())),
        others => Err(failed(format!("there are {} ledgers", others.len()))),
    }
}
