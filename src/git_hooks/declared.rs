//! Finds the git hooks that a project declares, and those that only this clone has.

use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};

use super::{GitHook, InEffect, Manager, PRE_COMMIT};
use crate::git::checkout::Checkout;
use crate::script::Spot;
use crate::util::files;
use crate::util::yaml::places::{Place, Places};

/// The moments at which git on a developer's machine starts a hook.
const STAGES: &str = "pre-commit pre-merge-commit prepare-commit-msg commit-msg post-commit pre-push pre-rebase \
    post-checkout post-merge post-rewrite applypatch-msg pre-applypatch post-applypatch pre-auto-gc reference-transaction";
/// Where projects keep plain scripts, beside any folder with `hook` in its name.
const FOLDERS: [&str; 4] = ["scripts", "tools", "bin", "scripts/git"];
/// The files in which a manager has a key for each stage, and the key that holds those.
const BY_STAGE: [(Manager, &str, &str); 7] = [
    (Manager::Lefthook, "lefthook.*", ""),
    (Manager::Lefthook, ".lefthook.*", ""),
    (Manager::Lefthook, ".config/lefthook.*", ""),
    (Manager::Lefthook, "lefthook-local.*", ""),
    (Manager::SimpleGitHooks, "*simple-git-hooks.*", ""),
    (Manager::SimpleGitHooks, "package.json", "simple-git-hooks"),
    (Manager::OldHusky, "package.json", "husky"),
];

/// Managers' hooks come first, since installing one takes the place of any other.
pub(crate) fn find(project: &Path, home: &Path) -> Vec<GitHook> {
    let checkout = Checkout::around(project);
    let top = checkout.as_ref().map_or(project, |checkout| &checkout.top);
    let roots = IndexSet::from([project, top]).into_iter().map(|root| Root { root, top });
    let mut hooks: Vec<_> = roots.clone().flat_map(Root::managed).chain(roots.flat_map(Root::plain)).collect();
    if let Some(folder) = checkout.as_ref().map(|checkout| checkout.hooks_folder(home)) {
        for own in (Root { root: top, top }).scripts_in(&folder, Manager::None) {
            let in_effect = InEffect::at(own.file.clone());
            let is_declared = |hook: &GitHook| {
                hook.stage == own.stage
                    && (hook.is_behind(&in_effect) || in_effect.text.iter().any(|text| hook.manager.wrote(text)))
            };
            // Husky has a stub for every stage.
            if !folder.ends_with(".husky/_") && !hooks.iter().any(is_declared) {
                hooks.push(own);
            }
        }
    }
    hooks
}

#[derive(Clone, Copy)]
struct Root<'a> {
    root: &'a Path,
    top: &'a Path,
}

impl Root<'_> {
    fn hook(self, stage: &'static str, manager: Manager, file: &Path, line: usize) -> GitHook {
        let (root, top, file) = (self.root.to_owned(), self.top.to_owned(), file.to_owned());
        let (commands, globs, staged_globs) = Default::default();
        GitHook { stage, manager, file, line, root, top, commands, globs, staged_globs }
    }

    fn managed(self) -> Vec<GitHook> {
        let mut hooks = self.scripts_in(&self.root.join(".husky"), Manager::Husky);
        for (manager, pattern, key) in BY_STAGE {
            let is_a_config = |file: &PathBuf| files::has_extension(file, "yml yaml json jsonc toml js cjs mjs");
            for file in files::matching(self.root, pattern).into_iter().filter(is_a_config) {
                hooks.extend(self.by_stage(manager, &file, key));
            }
        }
        hooks.extend(self.of_pre_commit(&self.root.join(".pre-commit-config.yaml")));
        hooks.into_iter().map(|hook| self.with_lint_staged(hook)).collect()
    }

    fn plain(self) -> Vec<GitHook> {
        let is_own = |folder: &PathBuf| {
            let mut parts = folder.strip_prefix(self.root).unwrap_or(folder).iter();
            !parts.any(|part| [".git", ".lefthook", "node_modules"].iter().any(|name| part == *name))
        };
        let named = ["*hook*/*-*", "*/*hook*/*-*"].into_iter().flat_map(|pattern| files::matching(self.root, pattern));
        let named: IndexSet<_> = named.filter_map(|file| Some(file.parent()?.to_owned())).filter(is_own).collect();
        let folders = named.into_iter().chain(FOLDERS.map(|name| self.root.join(name)));
        folders
            .flat_map(|folder| self.scripts_in(&folder, Manager::None))
            .map(|own| self.with_lint_staged(own))
            .collect()
    }

    fn scripts_in(self, folder: &Path, manager: Manager) -> Vec<GitHook> {
        let stages = STAGES.split(' ').filter(|stage| folder.is_dir() && folder.join(stage).is_file());
        stages.map(|stage| self.hook(stage, manager, &folder.join(stage), 1)).collect()
    }

    /// The stages that are keys in `file`, below the top-level `key` if there is one.
    fn by_stage(self, manager: Manager, file: &Path, key: &str) -> Vec<GitHook> {
        let text = files::read_text(file).unwrap_or_default();
        let places = Places::of(&text).filter(|_| files::has_extension(file, "yml yaml json"));
        let Some(mut holder) = places.as_ref().and_then(Places::root) else {
            let stages = STAGES.split(' ').filter(|_| key.is_empty());
            return stages
                .filter_map(|stage| Some(self.hook(stage, manager, file, line_of_key(&text, stage)?)))
                .collect();
        };
        for name in [key, "hooks"] {
            holder = holder.get(name).unwrap_or(holder);
        }
        let hook = |(name, value): (Place, Place)| {
            let stage = STAGES.split(' ').find(|stage| name.scalar() == Some(stage))?;
            let script = |name: Spot| Spot { text: format!(".lefthook/{stage}/{}", name.text), ..name };
            let names = value.get("scripts").map(Place::entries).unwrap_or_default().into_iter().map(|(name, _)| name);
            let scripts = names.chain(value.all_under("script")).flat_map(spots).map(script);
            let runs = value.scalar().map_or_else(|| value.all_under("run"), |_| vec![value]);
            let commands = runs.into_iter().flat_map(spots).chain(scripts).collect();
            let globs = value.all_under("glob").into_iter().flat_map(spots).map(|glob| glob.text).collect();
            Some(GitHook { commands, globs, ..self.hook(stage, manager, file, name.line()) })
        };
        let has_the_key = key.is_empty() || places.as_ref().is_some_and(|places| places.entry(key).is_some());
        holder.entries().into_iter().filter(|_| has_the_key).filter_map(hook).collect()
    }

    /// A check that also runs before a commit does not declare its other stages: nobody need install those.
    fn of_pre_commit(self, file: &Path) -> Vec<GitHook> {
        let Ok(text) = files::read_text(file) else { return Vec::new() };
        let places = Places::of(&text);
        let Some(config) = places.as_ref().and_then(Places::root) else {
            return vec![self.hook(PRE_COMMIT, Manager::PreCommit, file, 1)];
        };
        let stages_in = |list: Option<Place>| -> Vec<_> {
            let is_it = |stage: &str, name: &str| stage == name || stage.strip_prefix("pre-") == Some(name);
            let stage = |own: Spot| Some((STAGES.split(' ').find(|stage| is_it(stage, &own.text))?, own.line));
            list.into_iter().flat_map(spots).filter_map(stage).collect()
        };
        let installed = stages_in(config.get("default_install_hook_types"));
        let mut hooks = IndexMap::new();
        for check in config.all_under("hooks").into_iter().flat_map(Place::items) {
            let named = check.get("stages").or(config.get("default_stages"));
            let mut stages = if named.is_some() { stages_in(named) } else { vec![(PRE_COMMIT, 1)] };
            if stages.iter().any(|(stage, _)| *stage == PRE_COMMIT) {
                stages.retain(|(stage, _)| installed.iter().any(|(own, _)| own == stage));
                stages.push((PRE_COMMIT, 1));
            }
            for (stage, line) in stages {
                let hook = hooks.entry(stage).or_insert_with(|| self.hook(stage, Manager::PreCommit, file, line));
                hook.commands.extend(check.get("entry").into_iter().flat_map(spots));
            }
        }
        // The checks of other repositories name their own stages.
        for (stage, line) in installed {
            hooks.entry(stage).or_insert_with(|| self.hook(stage, Manager::PreCommit, file, line));
        }
        hooks.into_values().collect()
    }

    /// Adds what lint-staged runs, if the hook starts that. Its commands are put at the hook's own line.
    fn with_lint_staged(self, mut hook: GitHook) -> GitHook {
        let own = hook.is_a_script().then(|| files::read_text(&hook.file).ok()).flatten();
        if !own.iter().chain(hook.commands.iter().map(|own| &own.text)).any(|text| text.contains("lint-staged")) {
            return hook;
        }
        for file in files::matching(self.root, ".lintstagedrc*").into_iter().chain([self.root.join("package.json")]) {
            let text = files::read_text(&file).unwrap_or_default();
            let places = Places::of(&text);
            let root = places.as_ref().and_then(Places::root);
            let config =
                if file.ends_with("package.json") { root.and_then(|own| own.get("lint-staged")) } else { root };
            for (glob, commands) in config.map(Place::entries).unwrap_or_default() {
                hook.globs.extend(glob.scalar().map(String::from));
                hook.staged_globs.extend(spots(glob).into_iter().map(|own| (file.clone(), own)));
                hook.commands.extend(spots(commands).into_iter().map(|own| Spot { line: hook.line, ..own }));
            }
        }
        hook
    }
}

/// A text, or each text of a list.
fn spots(value: Place) -> Vec<Spot> {
    let each = if value.is_a_list() { value.items() } else { vec![value] };
    each.into_iter().filter_map(|own| Some(Spot { text: own.scalar()?.into(), line: own.line() })).collect()
}

/// In TOML or JavaScript.
fn line_of_key(text: &str, key: &str) -> Option<usize> {
    let has_it = |line: &str| {
        let rest = line.trim_start().trim_start_matches(['[', '"', '\'']).strip_prefix(key);
        rest.is_some_and(|rest| rest.trim_start_matches(['"', '\'']).starts_with([':', '.', ']']))
    };
    text.lines().position(has_it).map(|index| index + 1)
}
