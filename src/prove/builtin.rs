//! A check that runs in this process as an instrument.

use super::observation::{self, Observation, Obstacle, Outing};
use crate::confine::process::{End, Finished};
use crate::instrument::{Instrument, Subject};
use crate::report::{Effect, Receipt, Summary, Verdict};
use crate::world::Wishes;

pub(super) fn observe(instrument: &dyn Instrument, outing: &Outing, wishes: &Wishes) -> Result<Observation, Obstacle> {
    let copied = outing.engine.worlds.stage(outing.needs)?.copy_here(wishes)?;
    let site = &copied.site;
    let _alive =
        wishes.scene.plant(site).map_err(|cause| observation::unplantable(outing.case, site, &cause.to_string()))?;
    let subject = Subject::new(&site.project, &site.home, site.env.clone());
    let mut seen = Observation {
        ran: true,
        wanted_text: observation::wanted_text(outing.case, site, wishes),
        ..Observation::default()
    };
    match subject.read_by(instrument).map(Receipt::explained) {
        Ok(receipt) => {
            seen.summary = Some(Summary::of(&receipt, true));
            seen.effects.extend(match receipt.verdict() {
                Verdict::Broken => Some(outing.case.keys.effect.unwrap_or(Effect::Block)),
                Verdict::CannotTell => Some(Effect::CannotTell),
                Verdict::Clean => None,
            });
            seen.told = site.unlocate(&describe(&receipt));
            seen.run =
                Some(Finished { stdout: seen.told.clone(), ..Finished::never(End::Exit(receipt.verdict() as i32)) });
        }
        Err(cause) => {
            seen.effects.insert(Effect::Error);
            seen.crash = Some(site.unlocate(&cause.to_string()));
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
