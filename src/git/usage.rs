//! What a program asked git for, read from git's own trace, and what of that the real repository has.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use git2::{Repository, RepositoryOpenFlags};
use serde::{Deserialize, Serialize};

use super::checkout::{self, Checkout};

/// Stands for whatever tag there is, which some commands look for without naming one.
const ANY_TAG: &str = "a tag";

#[derive(Serialize, Deserialize)]
pub(crate) struct Usage {
    /// The revisions that the world's repository lacks.
    missing: BTreeSet<String>,
    /// The keys that `git config` was given.
    keys: BTreeSet<String>,
    is_about_submodules: bool,
}

impl Usage {
    /// Inside a world whose git folder is `git`. `GIT_TRACE` wrote `trace`.
    pub(crate) fn read(trace: &str, git: &Path) -> Self {
        let lines = trace.lines().filter_map(|line| line.split_once("trace: built-in: git "));
        let commands = lines.filter_map(|(_, command)| shlex::split(command));
        let (of_config, others): (Vec<_>, Vec<_>) =
            commands.partition(|words| words.first().is_some_and(|name| name == "config"));
        let revisions = revisions_in(&others);
        let keys = of_config.into_iter().flatten().filter(|word| word.contains('.') && !word.starts_with('-'));
        let is_about_submodules = others
            .iter()
            .flatten()
            .any(|word| word == "submodule--helper" || word == "--show-superproject-working-tree");
        Self { missing: &revisions - &present(git, &revisions), keys: keys.collect(), is_about_submodules }
    }

    /// Whether it asked about submodules, and `real` has some or is one. In a world they are plain folders.
    pub(crate) fn missed_submodules(&self, real: &Checkout) -> bool {
        self.is_about_submodules
            && (real.top.join(".gitmodules").exists() || real.common.iter().any(|part| part == "modules"))
    }

    /// A revision that the world lacks and `real` has.
    pub(crate) fn missed_revision(&self, real: &Checkout) -> Option<String> {
        present(&real.git, &self.missing).pop_first()
    }

    /// The values that the user has for the keys.
    pub(crate) fn real_config(&self, real: Option<&Checkout>, home: &Path) -> BTreeMap<String, String> {
        let Some(Ok(config)) = (!self.keys.is_empty()).then(|| checkout::config(real, home)) else {
            return BTreeMap::new();
        };
        self.keys.iter().filter_map(|key| Some((key.clone(), config.get_string(key).ok()?))).collect()
    }
}

/// The words of `commands` that may be revisions.
fn revisions_in(commands: &[Vec<String>]) -> BTreeSet<String> {
    let mut revisions = BTreeSet::new();
    for words in commands {
        if words.first().is_some_and(|name| name == "describe" || name == "tag") {
            revisions.insert(ANY_TAG.into());
        }
        let operands = words.iter().skip(1).take_while(|word| *word != "--").filter(|word| !word.starts_with('-'));
        let ends = operands.flat_map(|word| word.split(':').next()).flat_map(|range| range.split(".."));
        // A short number could pass for the start of an object's id. A new branch rightly has no upstream.
        let is_a_name =
            |name: &&str| !name.contains("@{") && (name.len() >= 7 || !name.chars().all(|c| c.is_ascii_hexdigit()));
        revisions.extend(ends.map(|end| end.trim_start_matches(['.', '^'])).filter(is_a_name).map(String::from));
    }
    revisions
}

/// Those of `revisions` that the repository of the git folder `git` has.
fn present(git: &Path, revisions: &BTreeSet<String>) -> BTreeSet<String> {
    if revisions.is_empty() {
        return BTreeSet::new();
    }
    let flags = RepositoryOpenFlags::NO_SEARCH | RepositoryOpenFlags::NO_DOTGIT | RepositoryOpenFlags::BARE;
    // Only `open_bare` takes a repository that another user owns.
    let Ok(repo) = Repository::open_ext(git, flags, [""; 0]).or_else(|_| Repository::open_bare(git)) else {
        return BTreeSet::new();
    };
    let has = |revision: &&String| match revision.as_str() {
        ANY_TAG => repo.references_glob("refs/tags/*").is_ok_and(|mut tags| tags.next().is_some()),
        name => repo.revparse_single(name).is_ok(),
    };
    revisions.iter().filter(has).cloned().collect()
}
