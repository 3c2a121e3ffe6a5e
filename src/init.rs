//! `mustfire init`: first controls from what the probes found, and honest exemptions for the rest.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::claude::event::Event;
use crate::engine::Engine;
use crate::files;
use crate::job::{Job, Sending, Watch, Work};
use crate::ledger::propose;
use crate::prove::{Adopter, save_control};
use crate::report::{Effect, Reading, Severity, Verdict};
use crate::scan::{Hook, Probed, Purpose, Scan};
use crate::world::Wishes;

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
                    save_control(adopter.suite, &folder, &probed.probe.event, effect, None, more)?;
                }
                Ok(folder)
            }
            Err(why) => Err(why),
        };
        started.push(Started { name: handler.name(&hook.source.project, &hook.project.home), outcome });
    }
    Ok(started)
}

/// An entry for `ledgers`, by name, for each log that `hook` is seen to write. It is sent its probes again, in one world.
pub(crate) fn ledgers(engine: &Engine, hook: &Hook) -> io::Result<Vec<(String, Value)>> {
    let (project, source) = (hook.project, hook.source);
    let sound = || hook.real_probes().filter(|probed| probed.crash.is_none());
    let chosen = sound().find(|probed| probed.fired()).into_iter().chain(sound().take(1));
    let events: Vec<_> = chosen.flat_map(|probed| [&probed.probe.event; 2]).collect();
    let (Some((last, before)), Some(handler)) = (events.split_last(), hook.handlers().next()) else {
        return Ok(Vec::new());
    };
    let mut needs = source.needs(project);
    // A world shows only its first plugin by that name.
    needs.plugins.sort_by_key(|root| handler.plugin.as_ref().is_none_or(|own| own.root != *root));
    let stage = engine.worlds.stage(&needs)?;
    let visit = stage.visit(&Wishes { live_env: source.stack.env.clone(), ..Wishes::default() }, |template| {
        let fill = |event: &&Event| event.map_text(&|text| template.fill(text));
        let sending = Sending::to_all(hook.handlers().cloned().collect(), Vec::new(), fill(last));
        let sending = Sending { before: before.iter().map(fill).collect(), ..sending };
        Job {
            work: Work::Hooks(Box::new(sending)),
            watch: Watch { all_but: Some(stage.installed()), ..Watch::default() },
        }
    })?;
    let name = handler.name(&source.project, &project.home);
    let entry = |(path, text): (PathBuf, String)| {
        let stem = Path::new(&name).file_stem().filter(|_| files::is_code(name.as_ref())).or(path.file_stem())?;
        Some((stem.to_string_lossy().into(), propose::entry(&project.show(&path), &text, &name)?))
    };
    let written: BTreeMap<_, _> = visit.output.map_err(io::Error::other)?.written.into_iter().collect();
    Ok(written.into_iter().filter_map(entry).collect())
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
