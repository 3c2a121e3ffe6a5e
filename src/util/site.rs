//! Where things are inside one world.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::util::{files, text};

/// The file in a world's temporary folder to which git reports what it runs.
pub(crate) const GIT_TRACE: &str = ".git-trace";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Site {
    /// The folder that holds a copied world, in which each real path reappears. With mounts there
    /// is none, and every path is the real one.
    pub copy: Option<PathBuf>,
    /// The outermost real folders that were copied.
    pub copied: Vec<PathBuf>,
    /// The real folders whose paths [`Self::relocate`] changes.
    pub moved: Vec<PathBuf>,
    /// Where the files that are written in this world land, each with the folder that it stands for.
    pub writable: Vec<(PathBuf, PathBuf)>,
    pub project: PathBuf,
    /// Where the repository is, if the world has one.
    pub repository: Layout,
    pub has_git: bool,
    pub trunk: String,
    pub cwd: PathBuf,
    pub home: PathBuf,
    /// Each agent's folder for this user, by its usual name.
    pub user_folders: BTreeMap<String, PathBuf>,
    /// Where a nested worktree goes, from the top of the repository.
    pub nested_worktrees: PathBuf,
    pub plugin: Option<PathBuf>,
    pub tmp: PathBuf,
    pub env: BTreeMap<String, String>,
    /// The words that go before every program.
    pub wrapper: Vec<String>,
    /// The one loopback port that may be used, where the world has no network of its own. Otherwise 0.
    pub port: u16,
    pub session: String,
    pub branch: String,
    pub now: jiff::Timestamp,
}

impl Site {
    /// Where the real `path` is in this world.
    pub(crate) fn place_of(&self, path: &Path) -> PathBuf {
        let names = path.components().filter(|part| matches!(part, Component::Normal(_)));
        self.copy.as_ref().map_or_else(|| path.to_owned(), |copy| copy.join(names.collect::<PathBuf>()))
    }

    /// The project's path from the top of its repository.
    pub(crate) fn folder_in_repository(&self) -> &Path {
        self.project.strip_prefix(&self.repository.top).unwrap_or(Path::new(""))
    }

    /// The branch, as the client's transcripts give it.
    pub(crate) fn branch_as_recorded(&self) -> &str {
        if self.has_git { &self.branch } else { "HEAD" }
    }

    /// Points the absolute paths in a command at the copies.
    pub(crate) fn relocate(&self, text: &str) -> String {
        let Some(copy) = self.copy.as_ref().map(|copy| copy.to_string_lossy()) else { return text.into() };
        let (mut relocated, mut done) = (String::new(), 0);
        for at in text::paths_below(text, &self.moved).filter(|at| !text[*at..].starts_with(&*copy)) {
            relocated.extend([&text[done..at], &copy]);
            done = at;
        }
        relocated + &text[done..]
    }

    /// The reverse, for what an instrument printed: a report names real paths at every level.
    pub(crate) fn unlocate(&self, text: &str) -> String {
        self.copy.as_ref().map_or_else(|| text.to_owned(), |copy| text.replace(&*copy.to_string_lossy(), ""))
    }

    /// The stand-in programs, first on PATH.
    pub(crate) fn stand_ins(&self) -> PathBuf {
        self.tmp.join(".stand-ins")
    }

    /// Where git lists the commands that it was given.
    pub(crate) fn git_trace(&self) -> PathBuf {
        self.tmp.join(GIT_TRACE)
    }

    /// A copied world has links to real folders, and not every level stops a write through one.
    pub(crate) fn fence(&self, path: &Path) -> io::Result<()> {
        match &self.copy {
            Some(copy) if !files::resolved(path).starts_with(copy) => {
                Err(io::Error::other(format!("{} is outside the control's world", path.display())))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn make_folder(&self, path: &Path) -> io::Result<()> {
        self.open_links(path)?;
        self.fence(path)?;
        if path.is_dir() { Ok(()) } else { fs::create_dir_all(path).map_err(files::at(path)) }
    }

    /// Turns each link to a real folder on the way to `path` into a folder of links, which can be planted in.
    fn open_links(&self, path: &Path) -> io::Result<()> {
        let Some(copy) = &self.copy else { return Ok(()) };
        let inside: Vec<_> = path.ancestors().take_while(|folder| folder.starts_with(copy)).collect();
        for folder in inside.into_iter().rev() {
            if let Some(real) = fs::read_link(folder).ok().filter(|real| self.place_of(real) == folder && real.is_dir())
            {
                fs::remove_file(folder)?;
                fs::create_dir(folder)?;
                for entry in fs::read_dir(real)?.flatten() {
                    files::symlink(&entry.path(), &folder.join(entry.file_name()))?;
                }
            }
        }
        Ok(())
    }

    /// Makes room for a new file at `path`.
    pub(crate) fn clear(&self, path: &Path) -> io::Result<()> {
        self.make_folder(path.parent().unwrap_or(path))?;
        let _ = fs::remove_file(path);
        Ok(())
    }

    /// Replaces a file and keeps its mode. A link is replaced, never followed.
    pub(crate) fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let before = fs::metadata(path);
        self.clear(path)?;
        fs::write(path, bytes).map_err(files::at(path))?;
        before.map_or(Ok(()), |before| files::set_mode(path, files::mode(&before)))
    }
}

/// A repository's folders.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub top: PathBuf,
    /// The work tree's own git folder.
    pub git: PathBuf,
    /// The git folder that all work trees share.
    pub common: PathBuf,
}

impl Layout {
    /// As `git init` in `top` leaves it.
    pub(crate) fn plain(top: &Path) -> Self {
        Self { top: top.to_owned(), git: top.join(".git"), common: top.join(".git") }
    }

    pub(crate) fn is_plain(&self) -> bool {
        self.git == self.top.join(".git") && self.git == self.common
    }

    /// Writes the files by which a work tree and its git folder find each other.
    pub(crate) fn connect(&self) -> io::Result<()> {
        if self.is_plain() {
            return Ok(());
        }
        let dot_git = self.top.join(".git");
        fs::write(&dot_git, format!("gitdir: {}\n", self.git.display()))?;
        if self.git != self.common {
            fs::write(self.git.join("gitdir"), format!("{}\n", dot_git.display()))?;
            fs::write(self.git.join("commondir"), "../..\n")?;
        }
        Ok(())
    }
}
