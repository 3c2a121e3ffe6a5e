//! A variable for the project's folder that only another agent sets.

use super::{Find, Rule, Symptom};
use crate::agents::{self, Handler, counterpart};
use crate::confine::process::End;
use crate::report::Finding;
use crate::scan::hook::Hook;
use crate::scan::probe::{Probe, Probed, Purpose, Unreal};
use crate::script::{Script, Spot};

pub(super) static RULE: Rule = Rule {
    code: "foreign-variable",
    meaning: "The variable is another agent's, and is empty here. A path that starts with it leads nowhere, so the hook \
        fails open, or under some interpreters refuses everything.",
    applies_to: |agent| agent != agents::DEFAULT,
    explains: &[Symptom::Crash, Symptom::Silent, Symptom::Loud],
    find: Find::InHook(find),
};

fn reads<'h>(hook: &'h Hook) -> impl Iterator<Item = (&'h Script, &'h Spot)> {
    let missing = counterpart::missing_project_variables(hook.agent());
    hook.spots(|script| &script.variables).filter(move |(_, spot)| missing.contains(&spot.text.as_str()))
}

fn finding(hook: &Hook, name: &str) -> Finding {
    let message = format!("{} never sets {name}, so a path that starts with it leads nowhere", hook.agent().name());
    Finding::blocking(RULE.code, message, format!("Write `${}`.", hook.agent().variables().project)).about(name)
}

fn find(hook: &Hook) -> Vec<Finding> {
    let in_a_script = || {
        reads(hook).find_map(|(script, spot)| {
            let probed = hook.works_only_with(&Unreal::Variable(spot.text.clone()))?;
            Some(finding(hook, &spot.text).at(&script.path, spot.line).with_input(probed.probe.in_real_use().input()))
        })
    };
    Vec::from_iter(hook.live().find_map(|(handler, _)| in_the_command(hook, handler)).or_else(in_a_script))
}

/// Without a probe, a command that has nothing else to go by is certain enough.
fn in_the_command(hook: &Hook, handler: &Handler) -> Option<Finding> {
    let uses =
        |name: &str| [format!("${name}"), format!("${{{name}}}")].into_iter().find(|own| handler.command.contains(own));
    let mut missing = counterpart::missing_project_variables(hook.agent()).into_iter();
    let (name, written) =
        missing.find_map(|name| Some((name, uses(name).filter(|_| !handler.env.contains_key(name))?)))?;
    let below = handler.command.split_once(&written)?.1.trim_start_matches('"').split([' ', '"']).next()?;
    // The shell and each interpreter name the path that they could not open.
    let has_missed_it = |probed: &&Probed| {
        let names_it = |(at, _): (usize, &str)| probed.run.stderr[..at].ends_with([' ', '\'', '"', '`']);
        probed.run.end != End::Exit(0) && below.len() > 1 && probed.run.stderr.match_indices(below).any(names_it)
    };
    let failed = hook.real_probes().find(has_missed_it);
    let is_plain =
        hook.probes.is_empty() && !handler.command.contains(['&', '|', ';', '\n', '=']) && below.starts_with('/');
    let own = format!("${}", hook.agent().variables().project);
    let finding = finding(hook, name).at(&handler.file, handler.line()).replacing(&written, &own);
    (failed.is_some() || is_plain).then(|| super::shown_by(failed, finding))
}

pub(super) fn what_ifs(hook: &Hook, probe: &Probe) -> Vec<Probe> {
    let supplied = |(_, spot): (_, &Spot)| {
        let mut probe = Probe { purpose: Purpose::WhatIf(Unreal::Variable(spot.text.clone())), ..probe.clone() };
        probe.setup.env.insert(spot.text.clone(), "${project}".into());
        probe
    };
    Vec::from_iter(reads(hook).next().filter(|_| (RULE.applies_to)(hook.agent())).map(supplied))
}
