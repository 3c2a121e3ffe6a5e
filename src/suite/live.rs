//! Readings of real data, as against a control's.

use super::{Suite, Target};
use crate::monitors::instrument::{Instrument, Subject};
use crate::report::{Finding, Reading, Receipt};

/// One live reading by an instrument of the user's own, with the project read-only.
pub(crate) fn read(suite: &Suite, target: &Target, subject: &Subject) -> Reading {
    let mut reading = match target.kind.live() {
        Some(instrument) => instrument.read(suite, target, subject),
        None => Reading::new(&target.name, could_not_run(&"it reads no live data")),
    };
    reading.blind_spots.extend(target.file.keys.blind_spots.iter().cloned());
    reading
}

pub(crate) fn reading_by(name: &str, instrument: &dyn Instrument, receipt: std::io::Result<Receipt>) -> Reading {
    let mut reading = Reading::new(name, receipt.unwrap_or_else(|cause| could_not_run(&cause)));
    (reading.question, reading.broken_when) = (instrument.question().into(), instrument.broken_when().into());
    Reading { blind_spots: instrument.blind_spots(), ..reading }
}

pub(super) fn could_not_run(cause: &dyn std::fmt::Display) -> Receipt {
    let finding = Finding::doubt(
        "could-not-run",
        format!("the check failed: {cause}"),
        "A failure is no verdict. Remove its cause and run it again.",
    );
    Receipt { findings: vec![finding], ..Receipt::default() }
}
