//! `mustfire init`: first controls from what the probes found, and honest exemptions for the rest.

use std::io;
use std::path::PathBuf;

use serde_json::json;

use super::probe::{Probed, Purpose};
use super::{Hook, Scan};
use crate::prove::Adopter;
use crate::report::{Effect, Reading, Severity, Verdict};

/// What became of one hook.
pub(crate) struct Started {
    /// What an instrument's `hook`, or an exemption, calls it.
    pub name: String,
    /// The new instrument, or why there is none.
    pub outcome: Result<PathBuf, String>,
}

/// Writes an instrument for each of the hooks that `wanted` picks and that has none.
pub(crate) fn instruments(
    scan: &Scan,
    adopter: &mut Adopter,
    wanted: impl Fn(&Hook) -> bool,
) -> io::Result<Vec<Started>> {
    let mut started = Vec::new();
    for (hook, reading) in scan.hooks.iter().filter(|(hook, _)| wanted(hook)) {
        let Some(handler) = hook.handlers().find(|handler| adopter.existing(handler).is_none()) else { continue };
        let outcome = match controls(hook, reading) {
            Ok((controls, unconditional)) => {
                let folder = adopter.instrument(handler, json!({"unconditional": unconditional.then_some(true)}))?;
                for (probed, effect) in controls {
                    let more = json!({"branch": probed.probe.branch, "tolerates": (effect.is_none() && !probed.effects.is_empty()).then_some(&probed.effects)});
                    adopter.control(&folder, &probed.probe.event, effect, None, more)?;
                }
                Ok(folder)
            }
            Err(why) => Err(why),
        };
        started.push(Started { name: handler.name(&hook.source.project, &hook.project.home), outcome });
    }
    Ok(started)
}

type Controls<'h> = Vec<(&'h Probed, Option<Effect>)>;

/// A firing and a quiet probe for each registration, and whether the hook is unconditional.
fn controls<'h>(hook: &'h Hook, reading: &Reading) -> Result<(Controls<'h>, bool), String> {
    // A defect must never be recorded as expected behaviour.
    if let Some(finding) = reading
        .receipt
        .findings
        .iter()
        .filter(|finding| finding.severity != Severity::Advisory)
        .min_by_key(|finding| finding.severity)
    {
        let state = if reading.verdict == Verdict::Broken { "BROKEN" } else { "Unproven" };
        return Err(format!("{state} ({}): {}.", finding.code, finding.message));
    }
    let sound = || {
        hook.real_probes().filter(|probed| {
            probed.crash.is_none() && matches!(probed.probe.purpose, Purpose::Ordinary | Purpose::Violation)
        })
    };
    let is_a_gate = sound().any(Probed::refused);
    let fires = |probed: &&Probed| if is_a_gate { probed.refused() } else { probed.fired() };
    let is_quiet = |probed: &&Probed| {
        !fires(probed) && !probed.effects.contains(&Effect::Approve) && probed.probe.purpose == Purpose::Ordinary
    };
    let mut controls = Vec::new();
    for index in &hook.chosen {
        let own = || sound().filter(|probed| probed.probe.handler == *index);
        controls.extend(own().find(fires).map(|probed| (probed, probed.effects.first().copied())));
        controls.extend(own().find(is_quiet).map(|probed| (probed, None)));
    }
    if controls.iter().all(|(_, effect)| effect.is_none()) {
        return Err("Unproven: no probe made it fire. For a logger, write a control with `effect: record`.".into());
    }
    let unconditional = !is_a_gate && controls.iter().all(|(_, effect)| effect.is_some());
    Ok((controls, unconditional))
}
