//! A check that runs in this process as an instrument.

use std::path::Component;
use std::sync::Arc;

use super::{Input, Inputs, Kind, Live};
use crate::config::fixture::{Case, InstrumentFile};
use crate::config::project::Project;
use crate::confine;
use crate::confine::process::{End, Finished};
use crate::monitors::checks::Check;
use crate::monitors::instrument::{Instrument, Subject};
use crate::report::{Card, Effect, Environment, Reading, Receipt, Summary, Verdict};
use crate::run::{Context, Crash, Ending};
use crate::suite::observation::{Attempt, Observation, Obstacle};
use crate::suite::{Suite, Target, live};
use crate::util::error::Malformed;
use crate::util::suggest;
use crate::world::Needs;

pub(in crate::suite) struct Builtin(pub Arc<dyn Instrument>);

impl Builtin {
    pub(super) fn named(name: &str, file: &InstrumentFile, context: &Context) -> Result<Self, Malformed> {
        // A control has the project's thresholds. A root outside the project would lead it to real data.
        let options = context
            .project
            .options
            .clone()
            .map_paths(|path| path.components().all(|part| matches!(part, Component::Normal(_))).then_some(path));
        let ledgers = &context.project.ledgers;
        if ledgers.iter().any(|ledger| ledger.name == name && !ledger.can_be_planted()) {
            return Err(file
                .yaml
                .mistake("builtin", "a control can only plant a ledger whose `path` is in the project or in `~`"));
        }
        let own = context
            .instruments
            .iter()
            .cloned()
            .chain(ledgers.iter().map(|ledger| ledger.clone() as Arc<dyn Instrument>));
        let all: Vec<_> = Check::all().map(|check| check.with(options.clone())).chain(own).collect();
        all.iter().find(|instrument| instrument.name() == name).cloned().map(Self).ok_or_else(|| {
            let hint = suggest::hint(name, all.iter().map(|instrument| instrument.name()));
            file.yaml.mistake("builtin", format!("no check `{name}` is built in or registered in this program{hint}"))
        })
    }
}

impl Kind for Builtin {
    fn inputs(self: Arc<Self>, case: &Case) -> Result<Inputs, Malformed> {
        super::whole_case(self, case)
    }

    fn environment(&self, _: &Context, _: &Needs) -> Environment {
        Environment::in_process()
    }

    fn describe(&self, card: &mut Card, _: &Project) {
        card.blind_spots.extend(self.0.blind_spots());
    }

    fn live(&self) -> Option<&dyn Live> {
        Some(self)
    }
}

impl Live for Builtin {
    fn read(&self, _: &Suite, target: &Target, subject: &Subject) -> Reading {
        let receipt = confine::sparing(subject.project(), || subject.read_by(&*self.0));
        live::reading_by(&target.name, &*self.0, receipt)
    }

    fn summary(&self, receipt: &Receipt) -> Summary {
        Summary::of(receipt)
    }
}

impl Input for Builtin {
    fn observe(&self, attempt: &Attempt) -> Result<Observation, Obstacle> {
        let copied = attempt.context.worlds.stage(attempt.needs)?.copy_here(attempt.spec)?;
        let site = &copied.site;
        let _alive = attempt.spec.scene.plant(site).map_err(|cause| attempt.unplantable(site, &cause))?;
        let subject = Subject::new(&site.project, &site.home, site.env.clone());
        let mut seen = attempt.observation(site, &[], None)?;
        match subject.read_by(&*self.0).map(Receipt::explained) {
            Ok(receipt) => {
                seen.summary = Some(Summary::of(&receipt));
                seen.told = site.unlocate(&describe(&receipt));
                seen.result.ending = Ending::Decided;
                seen.result.outcome.effects.extend(match receipt.verdict() {
                    Verdict::Broken => Some(attempt.plan.effect()),
                    Verdict::CannotTell => Some(Effect::CannotTell),
                    Verdict::Clean => None,
                });
                seen.result.finished = Some(Finished {
                    stdout: seen.told.clone(),
                    ..Finished::never(End::Exit(receipt.verdict() as i32))
                });
            }
            Err(cause) => {
                let cause = site.unlocate(&cause.to_string());
                seen.result.ending = Ending::Crashed(Crash { cause, timed_out: false, place: None });
            }
        }
        Ok(seen)
    }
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
