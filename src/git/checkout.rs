//! The real checkout that a folder belongs to.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use git2::{Config, ConfigLevel, Index, ObjectFormat};

use crate::util::files;

#[derive(Debug)]
pub(crate) struct Checkout {
    pub top: PathBuf,
    /// This work tree's own git folder.
    pub git: PathBuf,
    /// The git folder that all work trees share.
    pub common: PathBuf,
    tracked: OnceLock<Vec<Vec<u8>>>,
}

impl Checkout {
    /// Follows the files by hand, because libgit2 refuses a repository that another user owns.
    pub(crate) fn around(folder: &Path) -> Option<Self> {
        let top = folder.ancestors().find(|ancestor| is_top(ancestor))?;
        let git = follow(top, ".git").unwrap_or_else(|| files::resolved(&top.join(".git")));
        let common = follow(&git, "commondir").unwrap_or_else(|| git.clone());
        Some(Self { top: top.to_owned(), git, common, tracked: OnceLock::new() })
    }

    /// For a linked worktree: the top of the primary one, where that is known.
    pub(crate) fn primary_top(&self) -> Option<PathBuf> {
        primary_top(&self.common).filter(|_| self.git != self.common)
    }

    /// The one folder in which git looks for hooks.
    pub(crate) fn hooks_folder(&self, home: &Path) -> PathBuf {
        match config(Some(self), home).and_then(|config| config.get_string("core.hooksPath")) {
            Ok(path) => files::normalize(&files::written(&path, &self.top, home)),
            Err(_) => self.common.join("hooks"),
        }
    }

    /// Whether the index has `path`, or something below it.
    pub(crate) fn tracks(&self, path: &Path) -> bool {
        let tracked = self.tracked.get_or_init(|| {
            index(&self.git).map(|index| index.iter().map(|entry| entry.path).collect()).unwrap_or_default()
        });
        let Ok(file) = path.strip_prefix(&self.top).map(|path| files::slashed(path).into_bytes()) else { return false };
        let folder = [&file[..], b"/"].concat();
        let first_below = tracked.get(tracked.partition_point(|entry| *entry < folder));
        tracked.binary_search(&file).is_ok() || first_below.is_some_and(|entry| entry.starts_with(&folder))
    }
}

/// The user's settings, and over them those of `checkout`.
pub(super) fn config(checkout: Option<&Checkout>, home: &Path) -> Result<Config, git2::Error> {
    let mut config = Config::new()?;
    let global = [(home.join(".config/git/config"), ConfigLevel::XDG), (home.join(".gitconfig"), ConfigLevel::Global)];
    for (file, level) in global.into_iter().chain(checkout.map(|own| (own.common.join("config"), ConfigLevel::Local))) {
        let _ = config.add_file(&file, level, false);
    }
    Ok(config)
}

/// Whether `folder` is the top of a work tree, even a damaged one. Some sandboxes leave empty `.git` folders about.
pub(crate) fn is_top(folder: &Path) -> bool {
    let git = folder.join(".git");
    git.metadata().is_ok_and(|meta| match meta.is_dir() {
        true => git.join("HEAD").exists() || git.join("objects").exists(),
        false => meta.len() > 0,
    })
}

/// The git folder that all work trees of `folder`'s repository share. It may be a bare one.
pub(crate) fn common_folder(folder: &Path) -> Option<PathBuf> {
    let is_bare = |folder: &Path| {
        folder.join("HEAD").is_file() && folder.join("objects").is_dir() && folder.join("refs").is_dir()
    };
    let nearest = folder.ancestors().find(|ancestor| is_top(ancestor) || is_bare(ancestor))?;
    Some(
        Checkout::around(nearest)
            .filter(|checkout| checkout.top == nearest)
            .map_or_else(|| nearest.to_owned(), |checkout| checkout.common),
    )
}

/// Each work tree of `folder`'s repository: its top folder, which may be gone, and its own git folder. The primary is
/// first. Where it has no files, or nothing records where they are, its top is its git folder.
pub(crate) fn worktrees(folder: &Path) -> Vec<(PathBuf, PathBuf)> {
    let Some(common) = common_folder(folder) else { return Vec::new() };
    let here = Checkout::around(folder).filter(|checkout| checkout.git == common);
    let primary = here.map(|checkout| checkout.top).or_else(|| primary_top(&common)).unwrap_or_else(|| common.clone());
    let linked = files::list(&common.join("worktrees")).unwrap_or_default().into_iter().filter(|git| git.is_dir());
    let linked = linked.map(|git| (holder_of(&follow(&git, "gitdir").unwrap_or_default()).unwrap_or_default(), git));
    [(primary, common)].into_iter().chain(linked).collect()
}

/// A submodule's configuration names its work tree. One made with `--separate-git-dir` does not.
fn primary_top(common: &Path) -> Option<PathBuf> {
    let configured = Config::open(&common.join("config")).and_then(|config| config.get_path("core.worktree"));
    configured.ok().map(|top| files::resolved(&common.join(top))).or_else(|| holder_of(common))
}

fn holder_of(dot_git: &Path) -> Option<PathBuf> {
    dot_git.parent().filter(|_| dot_git.ends_with(".git")).map(Path::to_owned)
}

/// As against a clone or a submodule.
pub(crate) fn is_linked_worktree(folder: &Path) -> bool {
    follow(folder, ".git").is_some_and(|git| git.parent().is_some_and(|parent| parent.ends_with("worktrees")))
}

pub(super) fn index(git: &Path) -> Result<Index, git2::Error> {
    let open = |format| Index::open_ext(&git.join("index"), format);
    open(ObjectFormat::Sha1).or_else(|cause| open(ObjectFormat::Sha256).map_err(|_| cause))
}

/// The path that the one-line file `file` in `base` holds.
fn follow(base: &Path, file: &str) -> Option<PathBuf> {
    let text = files::read_text(&base.join(file)).ok()?;
    Some(files::resolved(&base.join(text.trim().trim_start_matches("gitdir: "))))
}
