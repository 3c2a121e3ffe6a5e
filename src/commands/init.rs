//! `mustfire init`: first controls from what the probes found, failing ones for a broken hook, and exemptions for the rest.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::agents::Event;
use crate::git::TRUNK;
use crate::monitors::ledger::propose;
use crate::report::{Effect, Finding, Reading, Severity};
use crate::run::{self, Context, Delivery, Events};
use crate::scan::{self, Hook, Probed, Purpose, Scan};
use crate::suite::{Adopter, NewControl};
use crate::util::files;
use crate::world::WorldSpec;

/// What became of one hook.
pub(crate) struct Started {
    /// What an instrument's `hook`, or an exemption, calls it.
    pub name: String,
    /// The new instrument, or why there is none.
    pub outcome: Result<PathBuf, String>,
    /// What is wrong with a BROKEN hook. It is never exempted.
    pub fault: Option<String>,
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
        let fault = reading.receipt.findings.iter().find(|finding| finding.severity == Severity::Blocking);
        let controls = match fault {
            Some(fault) => Ok((failing_controls(hook, fault), false)),
            None => passing_controls(hook, reading),
        };
        let outcome = match controls {
            Ok((controls, unconditional)) => {
                // A CI checkout may not show which branch is the trunk.
                let trunk = hook.trunk.as_ref().filter(|trunk| *trunk != TRUNK);
                let keys = json!({"unconditional": unconditional.then_some(true), "branch": trunk});
                let folder = adopter.instrument(handler, keys)?;
                for control in controls {
                    control.save(adopter.suite, &folder, &adopter.env_of(handler))?;
                }
                Ok(folder)
            }
            Err(why) => Err(why),
        };
        let fault = fault.map(|fault| format!("BROKEN ({}): {}", fault.code, fault.message));
        started.push(Started { name: adopter.name_of(handler), outcome, fault });
    }
    Ok(started)
}

/// An entry for `ledgers`, by name, for each log that `hook` is seen to write. It is sent its probes again, in one world.
pub(crate) fn ledgers(context: &Context, hook: &Hook) -> io::Result<Vec<(String, Value)>> {
    let (project, source) = (hook.project, hook.source);
    let sound = || hook.real_probes().filter(|probed| !probed.crashed());
    let chosen = sound().find(|probed| probed.fired()).into_iter().chain(sound().take(1));
    let events: Vec<_> = chosen.flat_map(|probed| [&probed.probe.event; 2]).collect();
    let (Some((last, before)), Some(handler)) = (events.split_last(), hook.handlers().next()) else {
        return Ok(Vec::new());
    };
    let mut needs = source.needs(project);
    // A world shows only its first plugin by that name.
    needs.plugins.sort_by_key(|root| handler.plugin.as_ref().is_none_or(|own| own.root != *root));
    let events =
        Events { before: before.iter().map(|event| (*event).clone()).collect(), ..Events::only((*last).clone()) };
    let mut delivery = Delivery::new(source, &needs, WorldSpec::default(), &events, &hook.chosen);
    delivery.handlers.retain(|(index, _)| hook.chosen.contains(index));
    delivery.watch.all_but = Some(context.worlds.stage(&needs)?.installed());
    let mut written = run::send(context, &delivery)?.written;
    let roots: Vec<_> = [&source.project, &project.home].into_iter().chain(needs.plugins.first()).collect();
    written.retain(|(path, _)| !files::is_code(path) && roots.iter().any(|root| path.starts_with(root)));
    let name = handler.name(&source.project, &project.home);
    let entry = |(path, text): (PathBuf, String)| {
        let stem = Path::new(&name).file_stem().filter(|_| files::is_code(name.as_ref())).or(path.file_stem())?;
        Some((stem.to_string_lossy().into(), propose::entry(&project.show(&path), &text, &name)?))
    };
    Ok(written.into_iter().filter_map(entry).collect())
}

fn sound_probes<'h>(hook: &'h Hook) -> impl Iterator<Item = &'h Probed> {
    hook.real_probes()
        .filter(|probed| !probed.crashed() && matches!(probed.probe.purpose, Purpose::Ordinary | Purpose::Violation))
}

/// A firing and a quiet probe for each registration, and whether the hook is unconditional.
fn passing_controls(hook: &Hook, reading: &Reading) -> Result<(Vec<NewControl>, bool), String> {
    // A defect must never be recorded as expected behaviour.
    if let Some(doubt) = reading.receipt.findings.iter().find(|finding| finding.severity == Severity::Doubt) {
        return Err(format!("Unproven ({}): {}.", doubt.code, doubt.message));
    }
    let is_a_gate = sound_probes(hook).any(Probed::refused);
    let fires = |probed: &&Probed| if is_a_gate { probed.refused() } else { probed.fired() };
    let is_quiet = |probed: &&Probed| {
        !fires(probed) && !probed.effects().contains(&Effect::Approve) && probed.probe.purpose == Purpose::Ordinary
    };
    let control = |probed: &Probed, effect: Option<Effect>| {
        let tolerates = (effect.is_none() && !probed.effects().is_empty()).then_some(probed.effects());
        let more = json!({"branch": probed.probe.branch, "tolerates": tolerates});
        NewControl { more, ..NewControl::new(probed.probe.event.clone(), effect) }
    };
    let mut controls = Vec::new();
    for index in &hook.chosen {
        let own = || sound_probes(hook).filter(|probed| probed.probe.handler == *index);
        controls.extend(own().find(fires).map(|probed| control(probed, probed.effects().first().copied())));
        controls.extend(own().find(is_quiet).map(|probed| control(probed, None)));
    }
    if controls.iter().all(|control| control.effect.is_none()) {
        return Err("Unproven: no probe made it fire. For a logger, write a control with `effect: record`.".into());
    }
    let unconditional = !is_a_gate && controls.iter().all(|control| control.effect.is_some());
    Ok((controls, unconditional))
}

/// One control of each kind. The input that showed `fault` is one of them, so they fail until the hook is mended.
fn failing_controls(hook: &Hook, fault: &Finding) -> Vec<NewControl> {
    let shown = fault.evidence.as_ref().zip(fault.input.clone());
    let shown = shown.and_then(|(evidence, input)| Some((evidence.expected, Event::from_value(hook.agent(), input)?)));
    let shown_for = |expected: Effect| shown.clone().filter(|(own, _)| *own == expected).map(|(_, event)| event);
    // A probe that fired with what the hook never gets, or that was refused, is a violation for certain.
    let fired = hook.probes.iter().find(|probed| probed.fired() && probed.probe.purpose != Purpose::Ordinary);
    let violation = shown_for(Effect::Block).or_else(|| fired.map(|probed| probed.probe.event.with_known_fields()));
    let [guess, ordinary] = scan::guesses(hook);
    let why = format!("It fails until the hook is mended: `mustfire explain {}`.", fault.code);
    let guessed = format!("{why} The input is a guess from the hook's source, so check that it is a violation.");
    let violation = violation.map(|event| (event, why.clone())).or(guess.map(|event| (event, guessed)));
    let mut controls = Vec::new();
    controls.extend(violation.map(|(event, why)| {
        let effect = if event.kind().refusable { Effect::Block } else { Effect::Advise };
        NewControl { more: json!({"why": why}), ..NewControl::new(event, Some(effect)) }
    }));
    controls.extend(match shown_for(Effect::Quiet) {
        Some(event) => Some(NewControl { more: json!({"why": why}), ..NewControl::new(event, None) }),
        None => ordinary.map(|event| NewControl::new(event, None)),
    });
    controls
}
