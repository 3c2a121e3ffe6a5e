//! A check that runs in this process as an instrument.

use super::observation::{Attempt, Observation, Obstacle};
use crate::confine::process::{End, Finished};
use crate::monitors::instrument::{Instrument, Subject};
use crate::report::{Effect, Receipt, Summary, Verdict};
use crate::run::{Crash, Ending};

pub(super) fn observe(instrument: &dyn Instrument, attempt: &Attempt) -> Result<Observation, Obstacle> {
    let copied = attempt.context.worlds.stage(attempt.needs)?.copy_here(attempt.spec)?;
    let site = &copied.site;
    let _alive = attempt.spec.scene.plant(site).map_err(|cause| attempt.unplantable(site, &cause))?;
    let subject = Subject::new(&site.project, &site.home, site.env.clone());
    let mut seen = attempt.observation(site, &[])?;
    match subject.read_by(instrument).map(Receipt::explained) {
        Ok(receipt) => {
            seen.summary = Some(Summary::of(&receipt, true));
            seen.told = site.unlocate(&describe(&receipt));
            seen.result.ending = Ending::Decided;
            seen.result.outcome.effects.extend(match receipt.verdict() {
                Verdict::Broken => Some(attempt.plan.effect()),
                Verdict::CannotTell => Some(Effect::CannotTell),
                Verdict::Clean => None,
            });
            seen.result.finished =
                Some(Finished { stdout: seen.told.clone(), ..Finished::never(End::Exit(receipt.verdict() as i32)) });
        }
        Err(cause) => {
            let cause = site.unlocate(&cause.to_string());
            seen.result.ending = Ending::Crashed(Crash { cause, timed_out: false, place: None });
        }
    }
    Ok(seen)
}

/// A receipt as the text that `says` is looked for in.
fn describe(receipt: &Receipt) -> String {
    let findings = receipt.findings.iter().map(|finding| {
        format!(
            "{} {}: {}",
            finding.code,
            finding.subject.as_deref().or(finding.file.as_deref()).unwrap_or_default(),
            finding.message
        )
    });
    let heading = format!("{}: examined {}, unreadable {}", receipt.verdict(), receipt.examined, receipt.unreadable);
    [heading].into_iter().chain(findings).chain(receipt.notes.iter().cloned()).collect::<Vec<_>>().join("\n")
}
