//! `mustfire init`: first controls from what the probes found, failing ones for a broken hook, and exemptions for the rest.

pub(crate) mod git_hooks;
pub(crate) mod policy;

use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use crate::agents::{Handler, Scope, Surroundings};
use crate::confine;
use crate::git::TRUNK;
use crate::monitors::ledger::propose;
use crate::report::{Effect, Finding, Reading, Severity};
use crate::run::{self, Context, Delivery, Events};
use crate::scan::{self, CALLS, Hook, Probe, Probed, Purpose, Scan, Variant, program_in, work};
use crate::suite::{Adopter, NewControl, Suite, Target};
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

/// Writes an instrument for each of the hooks that `wanted` picks and that has none. A gate that works in several agents
/// gets one for them all.
pub(crate) fn instruments(scans: &[Scan], suite: &Suite, wanted: impl Fn(&Hook) -> bool) -> io::Result<Vec<Started>> {
    let lacking =
        scans.iter().flat_map(|scan| &scan.hooks).filter(|(hook, _)| wanted(hook)).filter_map(|(hook, reading)| {
            let adopter = Adopter::new(suite, hook.source);
            let has_none =
                |handler: &&Handler| adopter.existing(handler).is_none() && adopter.malformed(handler).is_none();
            Some((hook.handlers().find(has_none)?, hook, reading, adopter))
        });
    let (mut left, mut started) = (VecDeque::from_iter(lacking), Vec::new());
    while let Some((handler, hook, reading, adopter)) = left.pop_front() {
        let fault = reading.receipt.findings.iter().find(|finding| finding.severity == Severity::Blocking);
        let mut controls = match fault {
            Some(fault) => Ok((failing_controls(hook, fault), false)),
            None => passing_controls(hook, reading),
        };
        let mut agents = vec![handler.agent.key()];
        if let Ok((controls, _)) = &mut controls
            && is_a_portable_gate(hook, reading)
        {
            left.retain(|(other, twin, reading, theirs)| {
                let is_the_same =
                    theirs.name_of(other) == adopter.name_of(handler) && !agents.contains(&other.agent.key());
                let joins = is_the_same && is_a_portable_gate(twin, reading);
                agents.extend(joins.then(|| other.agent.key()));
                !joins
            });
            controls.retain(|control| agents.len() == 1 || control.is_portable());
        }
        let outcome = match controls {
            Ok((controls, unconditional)) => {
                // A CI checkout may not show which branch is the trunk.
                let trunk = hook.trunk.as_ref().filter(|trunk| *trunk != TRUNK);
                let keys = json!({"agent": (agents.len() > 1).then_some(&agents), "unconditional": unconditional.then_some(true), "branch": trunk});
                let target = adopter.instrument(handler, keys)?;
                for control in controls {
                    control.save(adopter.suite, &target, &adopter.env_of(handler))?;
                }
                Ok(target.file.folder.clone())
            }
            Err(why) => Err(why),
        };
        let fault = fault.map(|fault| format!("BROKEN ({}): {}", fault.code, fault.message));
        started.push(Started { name: adopter.name_of(handler), outcome, fault });
    }
    Ok(started)
}

/// Whether it is a project's own hook that was seen to refuse a deed which any agent can do.
fn is_a_portable_gate(hook: &Hook, reading: &Reading) -> bool {
    let is_shared = |handler: &Handler| {
        hook.source.stack.files.iter().any(|(scope, own)| *scope == Scope::Project && own.path == handler.file)
    };
    let is_a_portable_refusal = |control: &NewControl| control.effect == Some(Effect::Block) && control.is_portable();
    hook.handlers().all(is_shared)
        && reading.receipt.findings.iter().all(|finding| finding.severity != Severity::Blocking)
        && passing_controls(hook, reading).is_ok_and(|(controls, _)| controls.iter().any(is_a_portable_refusal))
}

/// Removes those that fail of the controls which were just written for one instrument, and returns their names.
pub(crate) fn take_out_failing_controls(suite: &Suite, targets: &[Arc<Target>]) -> io::Result<Vec<String>> {
    let (mut names, mut lines, target) = (Vec::new(), Vec::new(), &targets[0]);
    let all = targets.iter().flat_map(|own| own.controls().into_iter().map(move |control| (own, control)));
    for (_, control) in all.filter(|(own, control)| !own.judge(&suite.context, control).result.passed) {
        let Ok(case) = control.case() else { continue };
        match case.place_of_its_row() {
            Some((_, line)) => lines.push(line),
            None => confine::remove_tree(&case.folder),
        }
        names.push(format!("{}::{}", target.name, control.name));
    }
    if !lines.is_empty() {
        // Each row that we write is one line.
        let yaml = &target.file.yaml;
        let kept = yaml.text().split_inclusive('\n').zip(1..).filter(|(_, line)| !lines.contains(line));
        files::replace(&yaml.path, kept.map(|(text, _)| text).collect::<String>().as_bytes())?;
    }
    Ok(names)
}

/// An entry for `ledgers`, by name, for each log that `hook` is seen to write. It is sent its probes again, in one world.
pub(crate) fn ledgers(context: &Context, hook: &Hook) -> io::Result<Vec<(String, Value)>> {
    let (project, source) = (hook.project, hook.source);
    let sound = || hook.sound_probes().filter(|probed| probed.probe.setup.size() == 0);
    let at_work = sound().find(|probed| probed.fired()).or_else(|| sound().find(|probed| !probed.writes.is_empty()));
    let chosen = at_work.into_iter().chain(sound().take(1));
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
    let (stack, around) = (&hook.source.stack, Surroundings::of(&hook.source.project, &hook.project.home));
    // A control for a call that a rule keeps from the hook could not pass.
    let is_heard = move |probed: &&Probed| {
        let event = probed.probe.event.settled(around.project, around.cwd, around.home);
        stack.agent.rule_on(&stack.permissions, &event, around).is_none_or(|ruling| !ruling.is_before_hooks)
    };
    hook.sound_probes().filter(is_heard).filter(|probed| match probed.probe.purpose {
        Purpose::Variant(Variant::SecondStop) => !probed.fired(),
        _ => matches!(probed.probe.purpose, Purpose::Ordinary | Purpose::Violation),
    })
}

/// A control for each probe that showed something, and whether the hook is unconditional.
fn passing_controls(hook: &Hook, reading: &Reading) -> Result<(Vec<NewControl>, bool), String> {
    // A defect must never be recorded as expected behaviour.
    if let Some(doubt) =
        reading.receipt.findings.iter().find(|own| own.severity == Severity::Doubt && !scan::is_about_trust(own))
    {
        return Err(format!("Unproven ({}): {}.", doubt.code, doubt.message));
    }
    let is_a_gate = sound_probes(hook).any(Probed::refused);
    let record = if hook.has_fired() { None } else { Record::of(hook) };
    let (mut controls, mut shown) = (Vec::new(), BTreeSet::new());
    for probed in sound_probes(hook) {
        let says = record.as_ref().and_then(|record| record.in_run(hook, probed));
        let effect = match probed.effects().first() {
            _ if says.is_some() => Some(Effect::Record),
            Some(effect) if probed.fired() || record.is_none() && !hook.has_fired() => Some(*effect),
            _ => None,
        };
        let decisions = probed.decisions();
        if decisions.is_some() && !shown.insert((probed.probe.handler, probed.probe.event.matched(), effect, decisions))
        {
            continue;
        }
        let tolerates = (effect.is_none() && !probed.effects().is_empty()).then_some(probed.effects());
        let says = says.or_else(|| record.as_ref().filter(|_| effect.is_none()).map(Record::of_any_run));
        let mut more = json!({"why": why(hook, probed, effect), "says": says, "tolerates": tolerates});
        for (key, value) in probed.probe.setup.keys() {
            more[key] = value;
        }
        let control = NewControl::new(probed.probe.event.clone(), effect);
        controls.push(NewControl { more, setting: probed.probe.setup.name(), ..control });
    }
    if controls.iter().all(|control| control.effect.is_none()) {
        return Err("Unproven: no probe made it fire. For a logger, write a control with `effect: record`.".into());
    }
    controls.sort_by_key(|control| control.effect.is_none());
    let unconditional = !is_a_gate && controls.iter().all(|control| control.effect.is_some());
    Ok((controls, unconditional))
}

fn why(hook: &Hook, probed: &Probed, effect: Option<Effect>) -> Option<String> {
    let (file, line) = probed.probe.origin.as_ref()?;
    let what = if effect.is_some() { "It meets" } else { "It is a near miss, made for" };
    Some(format!("{what} the test at {}:{line}.", hook.project.show(file)))
}

/// The file in which a hook that answers nothing leaves a sign of its work.
enum Record {
    /// That of its stand-in for this program.
    Call(String),
    Log(String),
}

impl Record {
    fn of(hook: &Hook) -> Option<Self> {
        let mut starts = hook.sound_probes().filter(|probed| work::starts_its_program(hook, probed));
        match starts.next().and_then(|probed| probed.calls.last()) {
            Some(call) => Some(Self::Call(program_in(call).into())),
            None => work::at_work(hook).map(|(probed, write)| Self::Log(work::as_a_pattern(hook, probed, write))),
        }
    }

    /// The `says` of a control for `probed`, if that left the sign.
    fn in_run(&self, hook: &Hook, probed: &Probed) -> Option<Value> {
        match self {
            Self::Call(program) => {
                let is_its = |call: &&String| program_in(call) == program;
                let call =
                    probed.calls.iter().rfind(is_its)?.replace(&*hook.source.project.to_string_lossy(), "${project}");
                Some(json!({format!("${{tmp}}/{CALLS}"): call}))
            }
            Self::Log(path) => {
                let write = probed.writes.iter().find(|write| work::as_a_pattern(hook, probed, write) == *path)?;
                Some(json!({path: write.holds}))
            }
        }
    }

    /// The `says` of a control in which the sign must not appear.
    fn of_any_run(&self) -> Value {
        match self {
            Self::Call(program) => json!({format!("${{tmp}}/{CALLS}"): program}),
            Self::Log(_) => Value::Null,
        }
    }
}

/// One control of each kind. The input that showed `fault` is one of them, so they fail until the hook is mended.
fn failing_controls(hook: &Hook, fault: &Finding) -> Vec<NewControl> {
    let probe_with =
        |input: &Value| hook.probes.iter().map(|probed| probed.probe.in_real_use()).find(|own| own.input() == *input);
    let shown_for = |expected: Effect| {
        let is_for_it = fault.evidence.as_ref().map_or(Effect::Block, |evidence| evidence.expected) == expected;
        fault.input.as_ref().filter(|_| is_for_it).and_then(probe_with)
    };
    let control = |probe: Probe, effect: Option<Effect>, why: Option<&str>| {
        let more = [("why".into(), json!(why))].into_iter().chain(probe.setup.keys()).collect();
        NewControl { more: Value::Object(more), setting: probe.setup.name(), ..NewControl::new(probe.event, effect) }
    };
    // A probe that fired with what the hook never gets, or that was refused, is a violation for certain.
    let fired = hook.probes.iter().find(|probed| probed.fired() && probed.probe.purpose != Purpose::Ordinary);
    let violation = shown_for(Effect::Block).or_else(|| fired.map(|probed| probed.probe.in_real_use()));
    let [guess, ordinary] = scan::guesses(hook);
    let why = format!("It fails until the hook is mended: `mustfire explain {}`.", fault.code);
    let guessed = format!("{why} The input is a guess from the hook's source, so check that it is a violation.");
    let violation = violation.map(|probe| (probe, why.clone())).or(guess.map(|probe| (probe, guessed)));
    let mut controls = Vec::new();
    controls.extend(violation.map(|(probe, why)| {
        let effect = if probe.event.kind().refusable { Effect::Block } else { Effect::Advise };
        control(probe, Some(effect), Some(&why))
    }));
    controls.extend(match shown_for(Effect::Quiet) {
        Some(probe) => Some(control(probe, None, Some(&why))),
        None => ordinary.map(|probe| control(probe, None, None)),
    });
    controls
}
