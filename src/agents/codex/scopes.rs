//! Every file that the client would load for a project.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::folders::{CONFIG, FOLDERS};
use super::{CodexCli, settings};
use crate::agents::{Agent, Choice, Plugin, Scope, Settings, Stack};
use crate::git::checkout::Checkout;
use crate::util::files;

/// The user's, and then those of each folder from the top of the repository down to `project`.
pub(super) fn files(project: &Path, home: &Path) -> Vec<(Scope, PathBuf)> {
    let top = Checkout::around(project).map_or_else(|| project.to_owned(), |checkout| checkout.top);
    let mut folders = Vec::from_iter(project.ancestors().take_while(|folder| folder.starts_with(&top)));
    folders.reverse();
    let of_the_project = folders.into_iter().map(|folder| (Scope::Project, folder.join(FOLDERS.in_project)));
    let in_folder = |(scope, folder): (Scope, PathBuf)| {
        let usual = [folder.join("hooks.json"), folder.join(CONFIG)];
        usual.into_iter().chain(files::matching(&folder, "rules/*.rules")).map(move |path| (scope, path))
    };
    [(Scope::User, FOLDERS.of_user(home))].into_iter().chain(of_the_project).flat_map(in_folder).collect()
}

pub(super) fn load(project: &Path, home: &Path, choice: &Choice) -> Stack {
    let mut loaded = <dyn Agent>::load_usual(&CodexCli, project, home, choice);
    let enabled: BTreeMap<_, _> = loaded.iter().flat_map(|(_, settings)| settings.enabled_plugins.clone()).collect();
    for (id, _) in enabled.into_iter().filter(|(_, is_on)| *is_on) {
        let Some((name, marketplace)) = id.split_once('@') else { continue };
        let versions = files::list(&FOLDERS.of_user(home).join("plugins/cache").join(marketplace).join(name));
        let root = versions.unwrap_or_default().into_iter().rfind(|path| path.is_dir());
        let hooks = root.and_then(|root| hooks_of(Plugin { root, id: format!("{name}-{marketplace}") }));
        loaded.extend(hooks.map(|settings| (Scope::Plugin, settings)));
    }
    Stack { has_the_users: choice.has(Scope::User), ..merge(loaded) }
}

pub(super) fn load_plugin(root: &Path) -> Vec<Settings> {
    Vec::from_iter(hooks_of(Plugin { root: root.to_owned(), id: files::name(root).into() }))
}

fn hooks_of(plugin: Plugin) -> Option<Settings> {
    settings::load(&plugin.root.join(FOLDERS.plugin_hooks), Some(plugin))
}

pub(super) fn merge(mut files: Vec<(Scope, Settings)>) -> Stack {
    files.sort_by_key(|(scope, _)| *scope);
    let switch_in =
        |settings: &Settings| settings::SWITCHES.into_iter().find(|own| settings.switches.contains_key(*own));
    let last = files.iter().rev().find_map(|(_, settings)| Some(settings.switched_off(switch_in(settings)?, false)));
    let mut stack = Stack::added_up(&CodexCli, files);
    if let Some(defect) = last.flatten() {
        stack.lose(&defect, |_| true);
    }
    stack
}
