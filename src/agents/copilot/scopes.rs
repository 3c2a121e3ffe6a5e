//! Every file that the client would load for a project, in the order in which their hooks run.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use super::CopilotCli;
use super::folders::FOLDERS;
use super::settings::{self, DISABLE_ALL, is_a_settings_file};
use crate::agents::{Agent, Choice, Plugin, Scope, Settings, Stack};
use crate::util::files;

/// The client takes up Claude Code's project settings too.
const SETTINGS: [(Scope, &str); 4] = [
    (Scope::Project, ".claude/settings.json"),
    (Scope::Local, ".claude/settings.local.json"),
    (Scope::Project, ".github/copilot/settings.json"),
    (Scope::Local, ".github/copilot/settings.local.json"),
];

pub(super) fn files(project: &Path, home: &Path) -> Vec<(Scope, PathBuf)> {
    let user = FOLDERS.of_user(home);
    let of_the_user = hook_files(&user.join("hooks")).into_iter().chain([user.join("settings.json")]);
    let mut own = hook_files(&project.join(FOLDERS.scripts));
    own.extend(own.is_empty().then(|| project.join(FOLDERS.project_settings)));
    let of_the_project = own.into_iter().map(|path| (Scope::Project, path));
    let settings = SETTINGS.map(|(scope, path)| (scope, project.join(path)));
    of_the_user.map(|path| (Scope::User, path)).chain(of_the_project).chain(settings).collect()
}

/// In reverse order, and then those of the subfolders.
fn hook_files(folder: &Path) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(folder).standard_filters(false).hidden(true).follow_links(true).build();
    let paths = walk.flatten().map(ignore::DirEntry::into_path);
    let mut paths: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|end| end == "json") && path.is_file()).collect();
    paths.sort_by_cached_key(|path| (path.components().count(), Reverse(path.clone())));
    paths
}

pub(super) fn is_used_in(project: &Path) -> bool {
    let has_settings = SETTINGS[2..].iter().any(|(_, path)| project.join(path).is_file());
    has_settings || !hook_files(&project.join(FOLDERS.scripts)).is_empty()
}

pub(super) fn load(project: &Path, home: &Path, choice: &Choice) -> Stack {
    let policies = files::matching(Path::new(FOLDERS.managed[0]), "policy.d/*.json");
    let policies = policies.iter().filter(|_| choice.has(Scope::Managed));
    let managed = policies.filter_map(|path| Some((Scope::Managed, settings::load(path, None)?)));
    let loaded = managed.chain(<dyn Agent>::load_usual(&CopilotCli, project, home, choice)).collect();
    Stack { has_the_users: choice.has(Scope::User), ..merge(loaded) }
}

pub(super) fn load_plugin(root: &Path) -> Vec<Settings> {
    let plugin = Plugin { root: root.to_owned(), id: files::name(root).into() };
    let load = |name: &str| settings::load(&root.join(name), Some(plugin.clone()));
    Vec::from_iter(load(FOLDERS.plugin_hooks).or_else(|| load("hooks/hooks.json")))
}

pub(super) fn merge(files: Vec<(Scope, Settings)>) -> Stack {
    let mut stack = Stack::added_up(&CopilotCli, files.clone());
    for (scope, settings) in &files {
        // In a repository's settings the switch is for every source, and elsewhere for that file.
        let is_for_all = *scope != Scope::User && is_a_settings_file(&settings.path);
        if let Some(defect) = settings.switched_off(DISABLE_ALL, true) {
            stack.lose(&defect, |handler| is_for_all || handler.file == settings.path);
        }
    }
    stack
}
