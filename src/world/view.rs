//! One real folder, sorted into what an instrument needs and what is only state.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::needs::{Needs, Reach, Sorting};
use crate::agents;
use crate::git::ignores::Ignores;
use crate::util::files;

/// Installed, whether or not git ignores them.
const PACKAGES: &str = "node_modules __pycache__ __pypackages__ .venv";
/// Built or installed, when git ignores them.
const OUTPUTS: &str = "bin build deps dist lib obj out target vendor _build .bundle .direnv .gradle .pixi .tox .yarn";
/// Ignored files that choose a toolchain or a hook rather than record a run.
const CONFIGURATION: &str = "settings.local.json .python-version .node-version .nvmrc .tool-versions Cargo.lock uv.lock \
    poetry.lock package-lock.json yarn.lock";
const STATE_WORDS: &str = "log logs state states tmp temp cache caches runtime history ledger ledgers marker markers seen \
    last count counter lock locks pid flag jsonl db sqlite credentials";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Presence {
    Folder,
    /// A file or a link that the world's repository holds.
    Committed,
    /// A file or a link that is there, and ignored by git.
    Present,
    /// A folder that is taken as it is, without being read.
    Whole,
    /// A folder that is there with nothing in it, since hooks append to logs without making it.
    Emptied,
    /// A log that the user cannot write. It is there, empty, since a hook may die of it.
    Locked,
    Hidden,
}

pub(super) struct View {
    pub root: PathBuf,
    pub sorting: Sorting,
    /// Paths from the root. A folder comes before what it holds.
    pub entries: Vec<(PathBuf, Presence)>,
}

#[derive(Clone)]
enum Sieve {
    Ignores(Ignores),
    ByName,
    /// In a folder that is named like state and holds code.
    OnlyCode,
    OnlyKept,
    Everything,
}

struct Sorter<'a> {
    root: &'a Path,
    needs: &'a Needs,
    reach: &'a Reach,
}

impl View {
    pub(super) fn of(root: &Path, sorting: Sorting, needs: &Needs, reach: &Reach) -> Self {
        let rule = match sorting {
            Sorting::Project if !reach.user_folders.includes(root) => Sieve::Ignores(Ignores::at(root)),
            Sorting::Project | Sorting::ByName => Sieve::ByName,
            Sorting::Home => Sieve::OnlyKept,
            Sorting::Cache => Sieve::Everything,
        };
        let entries = match &needs.only {
            Some(wanted) if sorting == Sorting::Project => wanted
                .iter()
                .filter(|name| root.join(name).is_file())
                .map(|name| (name.clone(), Presence::Committed))
                .collect(),
            Some(_) => Vec::new(),
            None => Sorter { root, needs, reach }.walk(Path::new(""), &rule),
        };
        Self { root: root.to_owned(), sorting, entries }
    }

    /// This view with `inner` in the place that it left empty for that.
    pub(super) fn with(&self, inner: &Self) -> Option<Self> {
        let (place, mut entries) = (inner.root.strip_prefix(&self.root).ok()?, self.entries.clone());
        entries.iter_mut().find(|(path, _)| path == place)?.1 = Presence::Folder;
        entries.extend(inner.entries.iter().map(|(path, presence)| (place.join(path), *presence)));
        Some(Self { root: self.root.clone(), sorting: self.sorting, entries })
    }

    pub(super) fn having(&self, wanted: &[Presence]) -> Vec<&Path> {
        self.entries.iter().filter(|(_, presence)| wanted.contains(presence)).map(|(path, _)| path.as_path()).collect()
    }

    /// The real paths of those.
    pub(super) fn paths(&self, wanted: &[Presence]) -> impl Iterator<Item = PathBuf> {
        self.having(wanted).into_iter().map(|path| self.root.join(path))
    }

    /// Whether the real `path` was left out.
    pub(super) fn withholds(&self, path: &Path) -> bool {
        let covers = |relative: &Path| {
            self.having(&[Presence::Hidden, Presence::Emptied]).iter().any(|gone| relative.starts_with(gone))
        };
        path.strip_prefix(&self.root).is_ok_and(covers)
    }
}

impl Sorter<'_> {
    fn walk(&self, relative: &Path, rule: &Sieve) -> Vec<(PathBuf, Presence)> {
        let mut entries = Vec::new();
        let mut below = Vec::new();
        for entry in fs::read_dir(self.root.join(relative)).into_iter().flatten().flatten() {
            let Ok(kind) = entry.file_type() else { continue };
            let (path, child) = (entry.path(), relative.join(entry.file_name()));
            let (presence, inner) = match kind {
                _ if entry.file_name() == ".git" => (Presence::Hidden, None),
                _ if kind.is_dir() => self.sort_folder(&path, rule),
                _ if kind.is_file() || kind.is_symlink() => (self.sort_file(&path, rule), None),
                _ => (Presence::Hidden, None),
            };
            below.extend(inner.map(|inner| (child.clone(), inner)));
            let is_ours = presence == Presence::Emptied && !self.is_tree(&path) && !self.is_record(&path);
            let remains = if is_ours { remains_of(&path, &child) } else { Vec::new() };
            entries.push((child, presence));
            entries.extend(remains);
        }
        let nested: Vec<_> = below.par_iter().map(|(folder, rule)| self.walk(folder, rule)).collect();
        entries.extend(nested.into_iter().flatten());
        entries
    }

    fn sort_folder(&self, path: &Path, rule: &Sieve) -> (Presence, Option<Sieve>) {
        let descend = |rule| (Presence::Folder, Some(rule));
        let above = |inner: &PathBuf| inner != path && inner.starts_with(path);
        let above_a_tree = || self.reach.trees.iter().map(|(root, _)| root).chain([&self.needs.fixtures]).any(above);
        let above_kept = || self.reach.kept.iter().chain(self.reach.user_folders.paths()).any(above) || above_a_tree();
        let whole = || if above_a_tree() { descend(Sieve::Everything) } else { (Presence::Whole, None) };
        let state = |presence| if above_kept() { descend(Sieve::OnlyKept) } else { (presence, None) };
        let user_folders = &self.reach.user_folders;
        let is_an_agents = || agents::ALL.iter().any(|agent| path.ends_with(agent.folders().own));
        match rule {
            _ if path == self.needs.fixtures => (Presence::Hidden, None),
            _ if self.is_tree(path) => (Presence::Emptied, None),
            _ if user_folders.includes(path) => descend(Sieve::ByName),
            Sieve::Everything => whole(),
            Sieve::OnlyKept if self.reach.kept.contains(path) => whole(),
            Sieve::OnlyKept => state(Presence::Hidden),
            _ if self.needs.keep.contains(path) || is_packages(path) || user_folders.is_installed(path) => whole(),
            _ if self.is_record(path) => state(Presence::Emptied),
            Sieve::Ignores(ignores) if !ignores.ignores_folder(path) => descend(Sieve::Ignores(ignores.enter(path))),
            Sieve::Ignores(_) if is_output(path) => whole(),
            Sieve::Ignores(_) if is_an_agents() => descend(Sieve::ByName),
            _ if self.needs.named.iter().any(|named| files::is_code(named) && above(named)) => descend(Sieve::ByName),
            Sieve::ByName if !looks_like_state(path) => descend(Sieve::ByName),
            Sieve::ByName | Sieve::OnlyCode if holds_code(path, 2) => descend(Sieve::OnlyCode),
            Sieve::Ignores(_) | Sieve::ByName | Sieve::OnlyCode => state(Presence::Emptied),
        }
    }

    fn sort_file(&self, path: &Path, rule: &Sieve) -> Presence {
        let is_program = || path.metadata().is_ok_and(|meta| files::is_executable(&meta) && !looks_like_state(path));
        let kept = || self.reach.kept.iter().chain(self.reach.user_folders.paths()).any(|kept| kept.starts_with(path));
        let stays = match rule {
            Sieve::Ignores(ignores) if !ignores.ignores_file(path) => return Presence::Committed,
            Sieve::Everything => true,
            Sieve::OnlyKept => return if kept() { Presence::Present } else { Presence::Hidden },
            Sieve::OnlyCode => files::is_code(path),
            Sieve::Ignores(_) => is_among(path, CONFIGURATION) || files::is_code(path) || is_program(),
            Sieve::ByName => {
                let is_marker = || path.metadata().is_ok_and(|meta| meta.len() == 0);
                files::is_code(path) || !(looks_like_state(path) || self.is_record(path) || is_marker())
            }
        };
        match stays || kept() {
            true => Presence::Present,
            false if looks_like_state(path) && !self.is_record(path) && !files::is_writable(path) => Presence::Locked,
            false => Presence::Hidden,
        }
    }

    fn is_tree(&self, path: &Path) -> bool {
        self.reach.trees.iter().any(|(root, _)| root == path)
    }

    fn is_record(&self, path: &Path) -> bool {
        agents::ALL.iter().any(|agent| agent.folders().worktrees.is_some_and(|own| path.ends_with(own)))
            || self.reach.user_folders.is_record(path)
    }
}

/// Judged by name, for the places where git says nothing.
pub(super) fn looks_like_state(path: &Path) -> bool {
    let name = files::name(path).to_lowercase();
    let is_state_word = |word: &str| STATE_WORDS.split_whitespace().any(|state| state == word);
    !files::is_code(path) && name.split(|c: char| !c.is_alphabetic()).any(is_state_word)
}

fn is_among(path: &Path, names: &str) -> bool {
    names.split_whitespace().any(|name| path.ends_with(name))
}

pub(super) fn is_packages(folder: &Path) -> bool {
    is_among(folder, PACKAGES) || files::name(folder).contains("env") && folder.join("pyvenv.cfg").exists()
}

fn is_output(folder: &Path) -> bool {
    is_among(folder, OUTPUTS) || ["bin", "package.json", "pyvenv.cfg"].iter().any(|sign| folder.join(sign).exists())
}

/// A folder of state can hold a million files, so only its first entries are looked at.
fn first_entries(folder: &Path) -> impl Iterator<Item = (PathBuf, bool)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().take(256);
    entries.map(|entry| (entry.path(), entry.file_type().is_ok_and(|kind| kind.is_dir())))
}

fn holds_code(folder: &Path, depth: usize) -> bool {
    depth > 0
        && first_entries(folder)
            .any(|(path, is_folder)| if is_folder { holds_code(&path, depth - 1) } else { files::is_code(&path) })
}

/// What stays of an emptied folder. A folder that serves as a lock is state like any other.
fn remains_of(folder: &Path, relative: &Path) -> Vec<(PathBuf, Presence)> {
    let remain = |(path, is_folder): (PathBuf, bool)| {
        let presence = match is_folder {
            true if !files::name(&path).contains("lock") => Presence::Folder,
            false if (looks_like_state(folder) || looks_like_state(&path)) && !files::is_writable(&path) => {
                Presence::Locked
            }
            _ => return None,
        };
        Some((relative.join(path.file_name()?), presence))
    };
    first_entries(folder).filter_map(remain).collect()
}
