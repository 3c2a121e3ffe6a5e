//! A script that is run by its path and lacks the execute bit.

use super::{Find, Rule, Symptom};
use crate::git::checkout::Checkout;
use crate::report::{Finding, path_for_a_diff};
use crate::scan::hook::Hook;
use crate::util::{files, shell};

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
        let fix = format!("Run `chmod +x {}`, and commit the mode.", shell::quote(&shown));
        // A diff of this form names its file from the top of the repository.
        let root = &hook.project.root;
        let top = Checkout::around(root).map_or_else(|| root.clone(), |checkout| checkout.top);
        let name = path_for_a_diff(path, root).and_then(|_| path_for_a_diff(path, &top));
        let diff = name.map(|name| format!("diff --git a/{name} b/{name}\nold mode 100644\nnew mode 100755\n"));
        Finding {
            diff,
            ..Finding::blocking(RULE.code, "it is run by its path, and is not executable", fix).at(path, 1)
        }
    };
    hook.entries.iter().filter(lacks_the_bit).filter(|path| super::is_run_directly(hook, path)).map(finding).collect()
}
