//! The revisions that a program asked git for, read from git's own trace.

use std::collections::BTreeSet;
use std::path::Path;

use git2::{Repository, RepositoryOpenFlags};

/// Stands for whatever tag there is, which some commands look for without naming one.
const ANY_TAG: &str = "a tag";

/// The words in `trace`, which `GIT_TRACE` wrote, that may be revisions.
pub(crate) fn asked_for(trace: &str) -> BTreeSet<String> {
    let mut revisions = BTreeSet::new();
    for (_, command) in trace.lines().filter_map(|line| line.split_once("trace: built-in: git ")) {
        let words = shlex::split(command).unwrap_or_default();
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
pub(crate) fn present(git: &Path, revisions: &BTreeSet<String>) -> BTreeSet<String> {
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
