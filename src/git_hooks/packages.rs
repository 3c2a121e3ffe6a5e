//! A manager or a package that a hook needs, and that is not installed. That is no fault of the hook.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{GitHook, Manager};
use crate::script;
use crate::util::yaml::places::Places;
use crate::util::{files, shell};

/// Each lock file, and the command that installs what it lists.
const LOCK_FILES: [(&str, &str); 4] = [
    ("pnpm-lock.yaml", "pnpm install"),
    ("yarn.lock", "yarn install"),
    ("bun.lock", "bun install"),
    ("bun.lockb", "bun install"),
];
const RUNNERS: [&str; 6] = ["npx", "bunx", "npm", "pnpm", "yarn", "bun"];

pub(crate) struct Lack {
    pub what: String,
    /// The command that installs it.
    pub command: String,
}

impl GitHook {
    /// The folders that a package manager adds to PATH for the project's own scripts.
    pub(crate) fn program_folders(&self) -> Vec<PathBuf> {
        let folders = self.root.ancestors().take_while(|folder| folder.starts_with(&self.top));
        folders
            .flat_map(|own| [own.join("node_modules/.bin"), own.join(".venv/bin")])
            .filter(|own| own.is_dir())
            .collect()
    }

    pub(crate) fn finds(&self, program: &str) -> bool {
        self.program_folders().iter().any(|own| own.join(program).exists()) || which::which(program).is_ok()
    }

    /// What is known to be missing before anything is run, since a package runner would wait for the network.
    /// `is_supplied` tells the programs that a case has stand-ins for.
    pub(crate) fn lack(&self, home: &Path, is_supplied: impl Fn(&str) -> bool) -> Option<Lack> {
        let is_there = |program: &str| is_supplied(program) || self.finds(program);
        if let Some(program) = self.manager.program().filter(|program| !is_there(program)) {
            let command = match self.manager {
                _ if self.packages().iter().any(|own| own == program) => self.install_packages(),
                Manager::PreCommit => "pip install pre-commit".into(),
                _ => format!("npm install --save-dev {program}"),
            };
            return Some(Lack { what: format!("`{program}`"), command });
        }
        let (packages, commands) = (self.packages(), self.all_code().into_iter().flat_map(|script| script.commands));
        let with_its_script = |(words, _): (Vec<String>, usize)| {
            let script = script::package_script(&words, &self.root).map(|(_, command)| shell::commands(&command));
            [vec![words], script.unwrap_or_default()].concat()
        };
        let absent = |words: Vec<String>| {
            let is_run = RUNNERS.contains(&words.first()?.as_str());
            let Some(name) = words.iter().take(if is_run { 4 } else { 1 }).find(|word| packages.contains(word)) else {
                // A program need not have its package's name.
                let runs_a_package =
                    is_run && (words[0].ends_with('x') || words.get(1).is_some_and(|own| own == "exec"));
                return self.lack_of_any_package().filter(|_| runs_a_package && !is_supplied(&words[0]));
            };
            // A runner does not look on PATH.
            let is_found = self.has_package(name) || if is_run { is_supplied(&words[0]) } else { is_there(name) };
            (!is_found).then(|| Lack { what: format!("the package `{name}`"), command: self.install_packages() })
        };
        commands.flat_map(with_its_script).find_map(absent).or_else(|| self.unfetched_checks(home))
    }

    /// For a run that missed a program, or went to the network for one.
    pub(crate) fn lack_of_any_package(&self) -> Option<Lack> {
        let (packages, what) = (self.packages(), "some package of package.json".into());
        let has_none = !packages.is_empty() && !packages.iter().any(|name| self.has_package(name));
        has_none.then(|| Lack { what, command: self.install_packages() })
    }

    fn has_package(&self, name: &str) -> bool {
        self.root.ancestors().any(|folder| folder.join("node_modules").join(name).exists())
    }

    fn packages(&self) -> Vec<String> {
        let text = files::read_text(&self.root.join("package.json")).unwrap_or_default();
        let manifest: Value = serde_json::from_str(&text).unwrap_or_default();
        let lists = ["dependencies", "devDependencies"].into_iter().filter_map(|key| manifest[key].as_object());
        lists.flat_map(|list| list.keys().cloned()).collect()
    }

    fn install_packages(&self) -> String {
        LOCK_FILES.iter().find(|(name, _)| self.root.join(name).exists()).map_or("npm install", |(_, own)| own).into()
    }

    /// pre-commit clones other repositories' checks into a cache, whose database has their addresses as plain text.
    fn unfetched_checks(&self, home: &Path) -> Option<Lack> {
        let text = files::read_text(&self.file).ok().filter(|_| self.manager == Manager::PreCommit)?;
        let cache = std::env::var_os("PRE_COMMIT_HOME").map_or_else(|| home.join(".cache/pre-commit"), PathBuf::from);
        let fetched = files::read(&cache.join("db.db")).unwrap_or_default();
        let is_absent =
            |address: &&str| address.contains(':') && memchr::memmem::find(&fetched, address.as_bytes()).is_none();
        let places = Places::of(&text)?;
        let address = places.root()?.all_under("repo").into_iter().filter_map(|own| own.scalar()).find(is_absent)?;
        Some(Lack { what: format!("the repository {address}"), command: "pre-commit install-hooks".into() })
    }
}
