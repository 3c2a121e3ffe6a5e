//! A gate for a branch that the repository does not have.

use super::{Find, Rule, Symptom, every_agent};
use crate::git::TRUNKS;
use crate::git::outline::Outline;
use crate::report::Finding;
use crate::scan::hook::Hook;
use crate::scan::probe::{Probe, Purpose, Unreal};

pub(super) static RULE: Rule = Rule {
    code: "absent-branch",
    meaning: "The gate refuses on `main` or `master`, and the repository has no such branch, so it guards nothing here.",
    applies_to: every_agent,
    explains: &[Symptom::Silent],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let finding = |name: &str| {
        let (probed, trunk) = (hook.works_only_with(&Unreal::Branch(name.into()))?, hook.trunk.as_ref()?);
        let message = format!("it fires only on the branch `{name}`, and this repository's trunk is `{trunk}`");
        // This clone may only lack the branch.
        let finding = Finding::doubt(RULE.code, message, format!("Have it compare with `{trunk}`."));
        let compared = hook.spots(|script| &script.patterns).find(|(_, pattern)| pattern.regex.contains(name));
        let place = compared.map(|(script, pattern)| (script.path.as_path(), pattern.line)).or(hook.find(name));
        Some(hook.placed(finding, place).with_input(probed.probe.in_real_use().input()))
    };
    TRUNKS.into_iter().filter_map(finding).collect()
}

pub(super) fn what_ifs(hook: &Hook, probe: &Probe, repository: &Outline) -> Vec<Probe> {
    let is_absent = |name: &&str| hook.trunk.is_some() && hook.mentions(&[name]) && !repository.has_branch(name);
    let on = |name: &str| {
        let mut probe = Probe { purpose: Purpose::WhatIf(Unreal::Branch(name.into())), ..probe.clone() };
        probe.setup.branch = Some(name.into());
        probe
    };
    TRUNKS.into_iter().filter(is_absent).map(on).collect()
}
