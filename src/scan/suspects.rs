//! What the rules find in a hook whose control has failed. The trace of that control shows which of it is the cause.

use std::io;

use super::hook::Hook;
use super::probe::Probe;
use super::prober::Prober;
use super::rules::{self, Find, Symptom};
use crate::report::Finding;
use crate::trace::Tracer;

const MOST_WHAT_IFS: usize = 12;

pub(crate) struct Suspect {
    pub finding: Finding,
    pub bearing: Bearing,
}

/// What a finding is about, and so what a run has to show for it to be the cause.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Bearing {
    Registration,
    File,
    Line,
    /// What the hook printed. The rule knows what is wrong with that, and only guesses the line.
    Answer,
}

/// `probe` is the control's event.
pub(crate) fn suspects(prober: &Prober, mut hook: Hook, probe: Probe, symptom: Symptom) -> Vec<Suspect> {
    hook.probes.extend(prober.try_once(&hook, probe.clone()).ok().flatten());
    // Only a trace shows whether it fired because of some state.
    if let (Symptom::Loud, Ok(stage)) = (symptom, prober.context.worlds.stage(prober.needs)) {
        let tracer = Tracer::new(hook.scripts.clone(), &stage);
        hook.milestones.extend(prober.try_traced(&hook, probe.clone(), &tracer).ok().flatten());
    }
    if symptom == Symptom::Silent {
        let _ = ask_what_if(prober, &mut hook, &probe);
    }
    let mut suspects = Vec::new();
    for rule in rules::of(hook.agent()).filter(|rule| rule.explains.contains(&symptom)) {
        let Find::InHook(find) = rule.find else { continue };
        for finding in find(&hook) {
            let is_in_the_settings = hook.handlers().any(|own| finding.file.as_deref() == own.file.to_str());
            let bearing = match rules::bearing(rule) {
                Bearing::Line if is_in_the_settings => Bearing::Registration,
                other => other,
            };
            suspects.push(Suspect { finding, bearing });
        }
    }
    suspects
}

/// Supplies what the hook reads and never gets, to see whether that is what keeps it silent.
fn ask_what_if(prober: &Prober, hook: &mut Hook, probe: &Probe) -> io::Result<()> {
    prober.note_the_trunk(hook)?;
    let stage = prober.context.worlds.stage(prober.needs)?;
    for probe in rules::what_ifs(hook, probe, &stage.outline).into_iter().take(MOST_WHAT_IFS) {
        if hook.probes.last().is_none_or(|last| !last.fired()) {
            hook.probes.extend(prober.try_once(hook, probe)?);
        }
    }
    Ok(())
}
