//! A script that is run by its path and lacks the execute bit.

use super::{Find, Rule, Symptom};
use crate::files;
use crate::report::Finding;
use crate::scan::hook::Hook;

pub(super) static RULE: Rule = Rule {
    code: "not-executable",
    meaning: "The shell exits 126, which lets the action through.",
    explains: &[Symptom::Crash],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let lacks_the_bit = |path: &&std::path::PathBuf| {
        cfg!(unix) && path.metadata().is_ok_and(|meta| meta.is_file() && !files::is_executable(&meta))
    };
    let finding = |path: &std::path::PathBuf| {
        let shown = hook.project.show(path);
        let fix = format!("Run `chmod +x {}`, and commit the mode.", crate::shell::quote(&shown));
        let diff = format!("diff --git a/{shown} b/{shown}\nold mode 100644\nnew mode 100755\n");
        Finding {
            diff: Some(diff),
            ..Finding::blocking(RULE.code, "it is run by its path, and is not executable", fix).at(path, 1)
        }
    };
    hook.entries.iter().filter(lacks_the_bit).filter(|path| super::is_run_directly(hook, path)).map(finding).collect()
}
