//! A refusal behind a switch that nothing sets.

use super::{Find, Rule, Symptom, every_agent};
use crate::report::Finding;
use crate::scan::hook::Hook;
use crate::scan::probe::{Probe, Purpose, Unreal};
use crate::script::{Script, Spot};

pub(super) static RULE: Rule = Rule {
    code: "unset-switch",
    meaning: "The gate only refuses under a variable that no settings file provides, so it only watches \
        unless the user's shell sets that.",
    applies_to: every_agent,
    explains: &[Symptom::Silent],
    find: Find::InHook(find),
};

const USUAL: &str = "HOME PATH PWD TMP USER SHELL LANG LC_ BASH XDG_ RANDOM OSTYPE IFS TERM DEBUG";

fn switches<'h>(hook: &'h Hook) -> impl Iterator<Item = (&'h Script, &'h Spot)> {
    let is_unset = |name: &str| {
        let mut usual = USUAL.split(' ').chain([hook.agent().variables().prefix]);
        !usual.any(|start| name.starts_with(start)) && !hook.source.stack.env.contains_key(name)
    };
    hook.spots(|script| &script.variables).filter(move |(_, spot)| hook.is_a_gate() && is_unset(&spot.text))
}

fn find(hook: &Hook) -> Vec<Finding> {
    let finding = |(script, spot): (&Script, &Spot)| {
        let probed = hook.works_only_with(&Unreal::Variable(spot.text.clone())).filter(|probed| probed.refused())?;
        let (name, value) = probed.probe.setup.env.get_key_value(&spot.text)?;
        let message = format!("it refuses only with {name}={value}, which no settings file provides");
        let finding = Finding::doubt(
            RULE.code,
            message,
            format!("Set {name} in the `env` block of the settings, or make refusing the default."),
        );
        Some(finding.at(&script.path, spot.line).with_input(probed.probe.in_real_use().input()))
    };
    switches(hook).filter_map(finding).take(1).collect()
}

/// Each switch, set to each word that the lines from there on compare something with.
pub(super) fn what_ifs(hook: &Hook, probe: &Probe) -> Vec<Probe> {
    let mut probes = Vec::new();
    for (script, switch) in switches(hook).take(3) {
        let is_a_word = |text: &&str| {
            text.chars().all(char::is_alphanumeric)
                && (1..12).contains(&text.len())
                && !["0", "off", "false"].contains(text)
        };
        let near = script
            .patterns
            .iter()
            .filter(|pattern| pattern.line >= switch.line)
            .map(|pattern| pattern.regex.as_str())
            .filter(is_a_word);
        let set = |value: &str| {
            let mut probe = Probe { purpose: Purpose::WhatIf(Unreal::Variable(switch.text.clone())), ..probe.clone() };
            probe.setup.env.insert(switch.text.clone(), value.into());
            probe
        };
        probes.extend(near.take(2).chain(["1"]).map(set));
    }
    probes
}
