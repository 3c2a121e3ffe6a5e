//! A hook that says "blocked" and lets the call through.

use super::{Find, Rule, Symptom};
use crate::confine::process::End;
use crate::report::Finding;
use crate::scan::hook::Hook;
use crate::scan::probe::{Probed, Purpose};

pub(super) static RULE: Rule = Rule {
    code: "says-blocked",
    meaning: "Printing a refusal is not one. The hook has to give a JSON decision, or an exit 2 that no subshell, pipe or \
        `|| true` swallows.",
    explains: &[Symptom::Silent],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let lost = hook.real_probes().find_map(|probed| Some((probed, probed.lost_exit.as_ref()?)));
    if let Some((probed, (file, line))) = lost {
        let message = "it reaches its exit 2, and that code is lost on the way out, so the action goes ahead";
        let finding =
            Finding::blocking(RULE.code, message, "Let the code of that subshell, pipe or script reach the client.");
        let wrapper = hook.handlers().find(|handler| handler.command.contains(['|', ';']));
        return vec![probed.shows(match wrapper {
            Some(handler) => finding.at(&handler.file, handler.line()).also_at(file, *line, "it refuses here"),
            None => finding.at(file, *line),
        })];
    }
    let only_says_so = |probed: &&Probed| {
        probed.run.end == End::Exit(0)
            && probed.effects().is_empty()
            && probed.probe.event.kind().refusable
            && !probed.run.stdout.contains('{')
            && !hook.handler_of(probed).background
            && hook.spoke_up(probed)
            && super::sounds_like_a_refusal(&probed.printed())
    };
    let is_switched_off =
        hook.probes.iter().any(|probed| matches!(probed.probe.purpose, Purpose::WhatIf(_)) && probed.refused());
    let finding = |probed: &Probed| {
        let message = "it seems to announce a refusal, and exits 0, so the action goes ahead";
        let finding = Finding::advisory(RULE.code, message, "Exit 2 there, and let that code reach the client.");
        probed.shows(hook.placed(finding, announcement(hook, &probed.printed())))
    };
    hook.tried(&Purpose::Violation).find(only_says_so).filter(|_| !is_switched_off).map(finding).into_iter().collect()
}

/// The line that has the words of refusal in `printed`.
fn announcement<'h>(hook: &'h Hook, printed: &str) -> Option<(&'h std::path::Path, usize)> {
    let is_the_refusal = |line: &&str| {
        let mut words = line.split(|c: char| !c.is_alphanumeric());
        !line.trim_start().starts_with(['#', '/'])
            && words.any(|word| super::sounds_like_a_refusal(word) && printed.contains(word))
    };
    hook.scripts.iter().find_map(|script| {
        let quoted = script.strings.iter().find(|spot| {
            super::sounds_like_a_refusal(&spot.text)
                && spot.text.split_whitespace().next().is_some_and(|word| printed.contains(word))
        });
        let line = quoted
            .map(|spot| spot.line)
            .or_else(|| script.line_of(script.source.lines().find(is_the_refusal)?.trim()))?;
        Some((script.path.as_path(), line))
    })
}
