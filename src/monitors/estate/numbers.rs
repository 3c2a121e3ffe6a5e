//! Numbered files: which paths carry which number, anywhere in a repository.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use fancy_regex::Regex;
use rayon::prelude::*;

use super::Unreadable;
use super::config::SequenceKeys;
use crate::git::ignores::Ignores;
use crate::git::live::{Repo, Tip};
use crate::git::{checkout, trees};
use crate::util::files;

/// A pattern in .NET's syntax, whose first group is the number.
pub(crate) struct NumberPattern {
    regex: Regex,
    group: usize,
    /// Set once it gives up on some text, after which it is not tried again.
    pub failure: OnceLock<String>,
}

impl NumberPattern {
    pub(crate) fn new(text: &str) -> Result<Self, String> {
        let regex = Regex::new(text).map_err(|cause| cause.to_string())?;
        // .NET numbers named groups after all the others.
        let group = regex.capture_names().skip(1).position(|name| name.is_none()).map_or(1, |at| at + 1);
        if regex.captures_len() < 2 {
            return Err("it has no group for the number".into());
        }
        Ok(Self { regex, group, failure: OnceLock::new() })
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        let give_up = |cause| self.failure.get_or_init(|| format!("{cause}, on {text}"));
        self.failure.get().is_none() && self.regex.is_match(text).map_err(give_up) == Ok(true)
    }

    pub(crate) fn number<'t>(&self, text: &'t str) -> Option<&'t str> {
        self.matches(text).then(|| Some(plain(self.regex.captures(text).ok()??.get(self.group)?.as_str())))?
    }
}

/// A number without its leading zeros.
pub(crate) fn plain(number: &str) -> &str {
    let zeros = number.len() - number.trim_start_matches('0').len();
    &number[zeros.min(number.len().saturating_sub(1))..]
}

pub(crate) struct Sequence<'a> {
    pub keys: &'a SequenceKeys,
    pub files: NumberPattern,
    pub rows: Option<NumberPattern>,
}

impl<'a> Sequence<'a> {
    pub(crate) fn new(keys: &'a SequenceKeys) -> Result<Self, String> {
        let compile = |key: &str, text: &str| {
            NumberPattern::new(text).map_err(|cause| format!("`{key}` of `{}` is no use: {cause}", keys.kind))
        };
        let rows = keys.index.as_ref().map(|(_, pattern)| compile("indexRowPattern", pattern)).transpose()?;
        Ok(Self { keys, files: compile("filePattern", &keys.file_pattern)?, rows })
    }

    /// As `adr 0012`.
    pub(crate) fn name(&self, number: &str) -> String {
        format!("{} {number:0>width$}", self.keys.kind, width = self.keys.pad)
    }
}

/// Every numbered path of a repository.
pub(crate) struct Inventory {
    pub tips: Vec<Tip>,
    pub worktrees: Vec<PathBuf>,
    pub trees: trees::Found,
    /// The paths in each worktree's index and on its disk, by the index of its tip.
    pub uncommitted: BTreeMap<usize, BTreeSet<String>>,
    pub unreadable: Vec<Unreadable>,
}

impl Inventory {
    pub(crate) fn take(repo: &Repo, sequences: &[Sequence]) -> std::io::Result<Self> {
        let wanted = |path: &str| sequences.iter().any(|sequence| sequence.files.matches(path));
        let indexes: Vec<_> =
            sequences.iter().filter_map(|sequence| Some(sequence.keys.index.as_ref()?.0.as_str())).collect();
        let (tips, broken) = repo.tips()?;
        let mut unreadable: Vec<_> = broken.into_iter().map(|(path, cause)| Unreadable::new(&path, cause)).collect();
        let in_worktree = |(number, tip): (usize, &Tip)| {
            let (top, git) = tip.worktree.as_ref()?;
            let (mut paths, mut unreadable) =
                if top.is_dir() { on_disk(top, top, &Ignores::at(top), &wanted) } else { Default::default() };
            match Repo::staged(git) {
                Ok(staged) => paths.extend(staged.into_iter().filter(|path| wanted(path))),
                Err(cause) => unreadable.push(Unreadable::new(&git.join("index"), cause)),
            }
            Some(((number, paths.into_iter().collect()), unreadable))
        };
        let common = repo.common_folder();
        let (trees, (uncommitted, more)): (_, (BTreeMap<_, _>, Vec<_>)) = rayon::join(
            || trees::search(&common, &tips, &wanted, &indexes),
            || tips.par_iter().enumerate().filter_map(in_worktree).unzip(),
        );
        unreadable.extend(more.into_iter().flatten());
        unreadable
            .extend(trees.broken.iter().map(|(tip, cause)| Unreadable::new(&common.join(&tips[*tip].name), cause)));
        let worktrees = tips.iter().filter_map(|tip| Some(tip.worktree.as_ref()?.0.clone())).collect();
        Ok(Self { tips, worktrees, trees, uncommitted, unreadable })
    }

    /// Each path, with the first tip that has it.
    pub(crate) fn paths(&self) -> BTreeMap<&str, usize> {
        let uncommitted =
            self.uncommitted.iter().rev().flat_map(|(tip, paths)| paths.iter().map(move |path| (path, tip)));
        uncommitted.chain(&self.trees.first_holders).map(|(path, tip)| (path.as_str(), *tip)).collect()
    }
}

/// Leaves out what git ignores, and nested repositories and worktrees other than submodules.
fn on_disk(
    top: &Path,
    folder: &Path,
    ignores: &Ignores,
    wanted: &(impl Fn(&str) -> bool + Sync),
) -> (Vec<String>, Vec<Unreadable>) {
    let entries = match fs::read_dir(folder).and_then(Iterator::collect::<std::io::Result<Vec<_>>>) {
        Ok(entries) => entries,
        Err(cause) => return (Vec::new(), vec![Unreadable::new(folder, cause)]),
    };
    let has = |name: &str| entries.iter().any(|entry| entry.file_name() == name);
    if folder != top && has(".git") && checkout::is_top(folder) && !ignores.tracks(folder) {
        return Default::default();
    }
    let ignores = if folder != top && has(".gitignore") { &ignores.with_file_in(folder) } else { ignores };
    let mut relative = files::slashed(&folder.strip_prefix(top).unwrap_or(folder).join(""));
    let (mut paths, mut below, start) = (Vec::new(), Vec::new(), relative.len());
    for entry in entries.iter().filter(|entry| entry.file_name() != ".git") {
        relative.replace_range(start.., &entry.file_name().to_string_lossy());
        // What is tracked though ignored is in the index.
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            below.extend(Some(entry.path()).filter(|path| !ignores.matches_folder(path)));
        } else if wanted(&relative) && !ignores.matches_file(&entry.path()) && !files::is_litter(&relative[start..]) {
            paths.push(relative.clone());
        }
    }
    drop(entries);
    let (inner, unreadable): (Vec<_>, Vec<_>) =
        below.par_iter().map(|folder| on_disk(top, folder, ignores, wanted)).unzip();
    paths.extend(inner.into_iter().flatten());
    (paths, unreadable.into_iter().flatten().collect())
}
