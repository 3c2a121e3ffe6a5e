//! A hook that says "blocked" and lets the call through.

use super::{Find, Rule, Symptom};
use crate::confine::process::End;
use crate::report::Finding;
use crate::scan::hook::Hook;
use crate::scan::probe::{Probed, Purpose};

pub(super) static RULE: Rule = Rule {
    code: "says-blocked",
    meaning: "Printing a refusal is not one. The hook has to exit 2, or give a JSON decision.",
    explains: &[Symptom::Silent],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let only_says_so = |probed: &&Probed| {
        let printed = probed.printed();
        let is_plain_exit_0 = probed.run.end == End::Exit(0)
            && probed.effects.is_empty()
            && !probed.run.stdout.contains('{')
            && !hook.handler_of(probed).background;
        let echoes_the_input = super::sounds_like_a_refusal(probed.probe.event.gist());
        is_plain_exit_0
            && probed.probe.event.facts().refusable
            && super::sounds_like_a_refusal(&printed)
            && !echoes_the_input
            && !["would", "warn"].iter().any(|word| printed.to_lowercase().contains(word))
    };
    let is_switched_off =
        hook.probes.iter().any(|probed| matches!(probed.probe.purpose, Purpose::WhatIf(_)) && probed.refused());
    let finding = |probed: &Probed| {
        let printed = probed.printed();
        let said = hook.scripts.iter().find_map(|script| {
            let is_the_refusal = |line: &str| {
                let words = || line.split(|c: char| !c.is_alphanumeric());
                !line.trim_start().starts_with(['#', '/'])
                    && words().any(|word| super::sounds_like_a_refusal(word) && printed.contains(word))
            };
            let quoted = script.strings.iter().find(|spot| {
                super::sounds_like_a_refusal(&spot.text)
                    && spot.text.split_whitespace().next().is_some_and(|word| printed.contains(word))
            });
            let line = quoted
                .map(|spot| spot.line)
                .or_else(|| script.line_of(script.source.lines().find(|line| is_the_refusal(line))?.trim()))?;
            Some((script.path.as_path(), line))
        });
        let place = match hook
            .handlers()
            .find(|handler| handler.command.contains("|| true") || handler.command.contains("exit 0"))
        {
            Some(handler) if hook.can_refuse() && !hook.entries.is_empty() => {
                Some((handler.file.as_path(), handler.line()))
            }
            _ => said,
        };
        probed.shows(hook.placed(
            Finding::blocking(
                RULE.code,
                "it announces a refusal and exits 0, so the action goes ahead",
                "Exit 2 there, and let that code reach the client.",
            ),
            place,
        ))
    };
    hook.tried(&Purpose::Violation).find(only_says_so).filter(|_| !is_switched_off).map(finding).into_iter().collect()
}
