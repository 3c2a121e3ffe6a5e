//! A script with Windows line endings.

use super::{Find, Rule, Symptom, every_agent};
use crate::report::Finding;
use crate::scan::hook::{Hook, severity};
use crate::script::{Language, Script};

pub(super) static RULE: Rule = Rule {
    code: "crlf",
    meaning: "The carriage return becomes part of the interpreter's name, and of every shell command.",
    applies_to: every_agent,
    explains: &[Symptom::Crash, Symptom::Silent, Symptom::Loud],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let has_crlf = |script: &&Script| {
        script.inline_at.is_none() && script.source.split('\n').next().is_some_and(|line| line.ends_with('\r'))
    };
    let finding = |script: &Script| {
        let cannot_start = script.source.starts_with("#!") && super::is_run_directly(hook, &script.path);
        let is_shown = cannot_start || hook.real_probes().any(|probed| probed.crashed());
        let fix = "Save it with LF line endings, and add `* text=auto eol=lf` to .gitattributes.";
        (cannot_start || script.language == Language::Shell)
            .then(|| Finding::new(severity(is_shown), RULE.code, "its lines end in CRLF", fix).at(&script.path, 1))
    };
    hook.scripts.iter().filter(has_crlf).filter_map(finding).collect()
}
