//! A gate that refuses every ordinary event.

use super::{Find, Rule, every_agent};
use crate::agents::Deed;
use crate::report::{Effect, Finding};
use crate::scan::hook::Hook;
use crate::scan::probe::{Probed, Purpose};

pub(super) static RULE: Rule = Rule {
    code: "refuses-everything",
    meaning: "Nothing can be done while it is installed, so someone will turn it off.",
    applies_to: every_agent,
    explains: &[],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let ordinary: Vec<_> = hook.tried(&Purpose::Ordinary).collect();
    let is_broad = |probed: &&&Probed| {
        !super::is_choosy(hook.handler_of(probed), probed.probe.event.kind()) && !probed.probe.event.kind().is_stop()
    };
    let is_a_command = |probed: &&Probed| probed.probe.event.tool().is_some_and(|tool| tool.deed == Deed::Shell);
    let refuses_all = ordinary.len() > 2
        && ordinary.iter().all(|probed| probed.refused() && probed.effects().contains(&Effect::Block))
        // To allow only a few files is a policy. To refuse `ls` is not.
        && (hook.real_probes().all(Probed::refused) || ordinary.iter().all(is_a_command))
        && !hook.reads_state();
    let finding = |probed: &&Probed| {
        let exit = hook.scripts.iter().find_map(|script| {
            Some((script.path.as_path(), script.exits.iter().find(|exit| exit.code == 2)?.spot.line))
        });
        probed.shows(hook.placed(
            Finding::blocking(RULE.code, "it refuses every ordinary event", "Correct the condition that leads here."),
            exit,
        ))
    };
    ordinary.iter().find(is_broad).filter(|_| refuses_all).map(finding).into_iter().collect()
}
