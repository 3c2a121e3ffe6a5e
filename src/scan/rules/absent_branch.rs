//! A gate for a branch that the repository does not have.

use super::{Find, Rule, Symptom};
use crate::git::outline::Outline;
use crate::report::Finding;
use crate::scan::hook::Hook;
use crate::scan::probe::{Probe, Purpose};

pub(super) static RULE: Rule = Rule {
    code: "absent-branch",
    meaning: "The gate refuses on `main` or `master`, and the repository has no such branch, so it guards nothing here.",
    explains: &[Symptom::Silent],
    find: Find::InHook(find),
};

/// The names that git and its hosts give a first branch.
const TRUNKS: [&str; 2] = ["main", "master"];

fn find(hook: &Hook) -> Vec<Finding> {
    let finding = |name: &str| {
        let (probed, trunk) = (hook.fired_only_with(name)?, hook.trunk.as_ref()?);
        let message = format!("it fires only on the branch `{name}`, and this repository's trunk is `{trunk}`");
        // This clone may only lack the branch.
        let finding = Finding::doubt(RULE.code, message, format!("Have it compare with `{trunk}`."));
        let compared = hook.spots(|script| &script.patterns).find(|(_, pattern)| pattern.regex.contains(name));
        let place = compared.map(|(script, pattern)| (script.path.as_path(), pattern.line)).or(hook.find(name));
        Some(hook.placed(finding, place).with_input(probed.probe.event.to_value()))
    };
    TRUNKS.into_iter().filter_map(finding).collect()
}

pub(super) fn what_ifs(hook: &Hook, probe: &Probe, repository: &Outline) -> Vec<Probe> {
    let is_absent = |name: &&str| hook.trunk.is_some() && hook.mentions(&[name]) && !repository.has_branch(name);
    let on = |name: &str| Probe { branch: Some(name.into()), purpose: Purpose::WhatIf(name.into()), ..probe.clone() };
    TRUNKS.into_iter().filter(is_absent).map(on).collect()
}
