//! A `read` that fails, since the event ends without a newline.

use super::{Find, Rule, Symptom};
use crate::report::Finding;
use crate::scan::hook::Hook;
use crate::scan::probe::{Probe, Purpose, Unreal};
use crate::script::Script;

pub(super) static RULE: Rule = Rule {
    code: "unread-last-line",
    meaning: "This client sends the event without a final newline, so the shell's `read` reports a failure. A hook that \
        gives up on that, or loops on it, never looks at its event.",
    applies_to: |agent| !agent.conventions().ends_its_event_with_a_newline,
    explains: &[Symptom::Silent, Symptom::Crash],
    find: Find::InHook(find),
};

fn first_read<'h>(hook: &'h Hook) -> Option<(&'h Script, usize)> {
    let mut commands = hook.spots(|script| &script.commands);
    commands
        .find(|(_, (words, _))| words.first().is_some_and(|name| name == "read"))
        .map(|(script, (_, line))| (script, *line))
}

fn find(hook: &Hook) -> Vec<Finding> {
    let finding = |(script, line): (&Script, usize)| {
        let probed = hook.works_only_with(&Unreal::FinalNewline)?;
        let message = format!("this `read` fails, since {} sends no newline after the event", hook.agent().name());
        let finding = Finding::blocking(RULE.code, message, "Read all of stdin, as in `input=$(cat)`.");
        Some(finding.at(&script.path, line).with_input(probed.probe.in_real_use().input()))
    };
    Vec::from_iter(first_read(hook).and_then(finding))
}

pub(super) fn what_ifs(hook: &Hook, probe: &Probe) -> Vec<Probe> {
    let has_a_shell = hook.source.stack.handlers[probe.handler].args.is_none();
    let may_matter = (RULE.applies_to)(hook.agent()) && has_a_shell && first_read(hook).is_some();
    Vec::from_iter(may_matter.then(|| Probe { purpose: Purpose::WhatIf(Unreal::FinalNewline), ..probe.clone() }))
}
