//! A script that is run by its path and lacks the execute bit.

use std::path::PathBuf;

use super::{Find, Rule, Symptom, every_agent};
use crate::report::Finding;
use crate::run;
use crate::scan::hook::Hook;
use crate::util::files;

pub(super) static RULE: Rule = Rule {
    code: "not-executable",
    meaning: "The shell exits 126, which lets the action through.",
    applies_to: every_agent,
    explains: &[Symptom::Crash],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let lacks_the_bit = |path: &&PathBuf| {
        cfg!(unix) && path.metadata().is_ok_and(|meta| meta.is_file() && !files::is_executable(&meta))
    };
    let finding =
        |path: &PathBuf| run::not_executable(path, hook.project, "it is run by its path, and is not executable");
    let gets_the_bit = |path: &PathBuf| {
        hook.handlers()
            .any(|own| own.first_path.as_ref().is_some_and(|first| files::name(first.as_ref()) == files::name(path)))
    };
    hook.entries
        .iter()
        .filter(lacks_the_bit)
        .filter(|path| !gets_the_bit(path))
        .filter(|path| super::is_run_directly(hook, path))
        .map(finding)
        .collect()
}
