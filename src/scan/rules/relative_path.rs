//! A script named from the current folder.

use super::{Find, Rule, Symptom};
use crate::agents::Handler;
use crate::report::Finding;
use crate::scan::hook::Hook;
use crate::scan::probe::{Purpose, Variant};
use crate::util::{files, shell};

pub(super) static RULE: Rule = Rule {
    code: "relative-path",
    meaning: "A hook starts in the folder that the model has moved to, where a relative path leads nowhere.",
    applies_to: |agent| agent.conventions().starts_hooks_below_the_project,
    explains: &[Symptom::Crash],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let variable = hook.agent().variables().project;
    let moved = hook.tried(&Purpose::Variant(Variant::OtherFolder)).find(|probed| !probed.refused());
    let finding = |(handler, _): (&Handler, _)| {
        let words = shell::commands(&handler.text()).concat();
        let is_relative = |word: &&String| {
            !word.starts_with(['/', '$', '~'])
                && hook.entries.contains(&files::normalize(&hook.source.project.join(word)))
        };
        let word = words.iter().find(is_relative).filter(|_| !words.iter().any(|word| word == "cd"))?;
        let finding = Finding::advisory(
            RULE.code,
            "a script at a relative path is not found when the session is in another folder",
            format!("Start the path with \"${variable}\"."),
        );
        let root = if handler.args.is_some() { format!("${{{variable}}}") } else { format!("\\\"${variable}\\\"") };
        Some(super::shown_by(
            moved,
            finding
                .at(&handler.file, handler.line())
                .replacing(word, &format!("{root}/{}", word.trim_start_matches("./"))),
        ))
    };
    let mut findings: Vec<_> = hook.live().filter_map(finding).collect();
    let other = Finding::advisory(
        RULE.code,
        "it lets a violation through once the session has changed folder",
        format!("Name its files from ${variable}."),
    );
    findings.extend(moved.filter(|_| findings.is_empty()).map(|probed| probed.shows(hook.placed(other, None))));
    findings
}
