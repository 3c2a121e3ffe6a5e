//! The git hooks that a project declares, or that this clone has.

use std::path::{Path, PathBuf};

use git2::Config;

use super::checkout::Checkout;
use crate::util::files;

/// The moments at which git on a developer's machine starts a hook.
const STAGES: &str = "pre-commit pre-merge-commit prepare-commit-msg commit-msg post-commit pre-push pre-rebase \
    post-checkout post-merge post-rewrite applypatch-msg pre-applypatch post-applypatch pre-auto-gc reference-transaction";
/// Where projects keep the scripts themselves.
const FOLDERS: [&str; 5] = [".husky", ".githooks", ".git-hooks", "githooks", "git-hooks"];
/// The files in which a manager has a key for each stage.
const BY_STAGE: [&str; 4] = ["lefthook.*", ".lefthook.*", "lefthook-local.*", ".simple-git-hooks.*"];
/// Managers name themselves in the scripts that they install, which only start what is declared.
const MANAGERS: [&str; 3] = ["lefthook", "pre-commit.com", "SIMPLE_GIT_HOOKS"];

pub(crate) struct GitHook {
    pub stage: &'static str,
    pub file: PathBuf,
    pub line: usize,
}

pub(crate) fn find(project: &Path) -> Vec<GitHook> {
    let checkout = Checkout::around(project);
    let top = checkout.as_ref().map_or(project, |checkout| &checkout.top);
    let mut folders = indexmap::IndexSet::new();
    let mut hooks = Vec::new();
    for root in indexmap::IndexSet::from([project, top]) {
        folders.extend(FOLDERS.map(|name| root.join(name)));
        for file in BY_STAGE.iter().flat_map(|pattern| files::matching(root, pattern)) {
            hooks.extend(stages_in(&file, ""));
        }
        for key in ["\"simple-git-hooks\": {", "\"husky\": {"] {
            hooks.extend(stages_in(&root.join("package.json"), key));
        }
        let file = root.join(".pre-commit-config.yaml");
        hooks.extend(file.is_file().then_some(GitHook { stage: "pre-commit", file, line: 1 }));
    }
    folders.extend(checkout.as_ref().map(in_effect).filter(|folder| !folder.ends_with(".husky/_")));

    let mut scripts = Vec::new();
    for (folder, stage) in folders.iter().flat_map(|folder| STAGES.split(' ').map(move |stage| (folder, stage))) {
        let file = folder.join(stage);
        let Ok(text) = files::read_text(&file) else { continue };
        let is_declared = hooks.iter().any(|hook: &GitHook| hook.stage == stage);
        let is_a_stub = is_declared && MANAGERS.iter().any(|manager| text.contains(manager));
        // What is installed may be a copy of one of the project's own.
        if !is_a_stub && !scripts.contains(&(stage, text.clone())) {
            scripts.push((stage, text));
            hooks.push(GitHook { stage, file, line: 1 });
        }
    }
    hooks
}

/// The folder that git looks in.
fn in_effect(checkout: &Checkout) -> PathBuf {
    let set = Config::open(&checkout.common.join("config")).and_then(|config| config.get_path("core.hooksPath"));
    set.map_or_else(|_| checkout.common.join("hooks"), |path| files::normalize(&checkout.top.join(path)))
}

/// The stages that are keys in `file`. With an `opening`, only those between that and the next closing brace.
fn stages_in(file: &Path, opening: &str) -> Vec<GitHook> {
    let text = files::read_text(file).unwrap_or_default();
    let lines = text.lines().zip(1..).skip_while(|(line, _)| !line.contains(opening));
    let lines = lines.take_while(|(line, _)| opening.is_empty() || !line.trim_start().starts_with('}'));
    let mut hooks = Vec::<GitHook>::new();
    for (text, line) in lines.filter(|(line, _)| !line.trim_start().starts_with('#')) {
        let is_a_key = |stage: &&str| {
            ["\"{}\":", "'{}':"].iter().any(|form| text.contains(&form.replace("{}", stage)))
                || text
                    .trim_start_matches('[')
                    .strip_prefix(stage)
                    .is_some_and(|rest| rest.starts_with([':', '.', ']']))
        };
        for stage in STAGES.split(' ').filter(is_a_key) {
            if hooks.iter().all(|hook| hook.stage != stage) {
                hooks.push(GitHook { stage, file: file.to_owned(), line });
            }
        }
    }
    hooks
}
