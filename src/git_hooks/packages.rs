//! A manager or a package that a hook needs, and that is not installed. That is no fault of the hook.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{GitHook, Install, Manager};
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
    pub(crate) fn lack(
        &self,
        install: Option<&Install>,
        home: &Path,
        is_supplied: impl Fn(&str) -> bool,
    ) -> Option<Lack> {
        let manager = self.manager.program().filter(|program| !is_supplied(program) && !self.finds(program));
        if let Some(program) = manager {
            return Some(self.lack_of(program));
        }
        let own = self.all_code().into_iter().flat_map(|script| script.commands).map(|(words, _)| words);
        let with_its_script = |words: Vec<String>| {
            let script = script::package_script(&words, &self.root).map(|(_, command)| shell::commands(&command));
            [vec![words], script.unwrap_or_default()].concat()
        };
        let commands = install.into_iter().flat_map(|own| shell::commands(&own.command)).chain(own);
        let real = commands.filter(|words| words.first().is_some_and(|program| !is_supplied(program)));
        let packages = self.packages();
        let lack = real.flat_map(with_its_script).find_map(|words| self.lack_in(&words, &packages));
        lack.or_else(|| self.unfetched_checks(home))
    }

    fn lack_in(&self, words: &[String], packages: &[String]) -> Option<Lack> {
        let runner = words.first().filter(|program| RUNNERS.contains(&program.as_str()));
        let is_a_package = |word: &&String| packages.contains(word) || self.manager.program() == Some(word);
        let Some(runner) = runner else {
            let name = words.first().filter(is_a_package)?;
            return (!self.has_package(name) && !self.finds(name)).then(|| self.lack_of(name));
        };
        let Some(name) = words.iter().take(4).find(is_a_package) else {
            // A program need not have its package's name.
            let runs_a_package = runner.ends_with('x') || words.get(1).is_some_and(|own| own == "exec");
            return self.lack_of_any_package().filter(|_| runs_a_package);
        };
        // Of PATH, a runner only looks into its own folder.
        let is_global = which::which(runner).is_ok_and(|own| own.with_file_name(name).exists());
        (!self.has_package(name) && !is_global).then(|| self.lack_of(name))
    }

    fn lack_of(&self, name: &str) -> Lack {
        let command = match name {
            _ if self.packages().iter().any(|own| own == name) => self.install_packages(),
            "pre-commit" => "pip install pre-commit".into(),
            _ => format!("npm install --save-dev {name}"),
        };
        Lack { what: format!("`{name}`"), command }
    }

    /// For a run that missed a program, or went to the network for one.
    pub(crate) fn lack_of_any_package(&self) -> Option<Lack> {
        let (packages, what) = (self.packages(), "some package of package.json".into());
        let has_none = !packages.is_empty() && !packages.iter().any(|name| self.has_package(name));
        has_none.then(|| Lack { what, command: self.install_packages() })
    }

    /// Yarn can keep all packages behind one file.
    fn has_package(&self, name: &str) -> bool {
        let places = [format!("node_modules/{name}"), format!("node_modules/.bin/{name}"), ".pnp.cjs".into()];
        self.root.ancestors().any(|folder| places.iter().any(|own| folder.join(own).exists()))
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
