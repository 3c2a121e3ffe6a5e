//! Where things are inside one world.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::files;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Site {
    /// The folder that holds a copied world, in which each real path reappears. With mounts there
    /// is none, and every path is the real one.
    pub copy: Option<PathBuf>,
    /// The outermost real folders that were copied.
    pub copied: Vec<PathBuf>,
    pub project: PathBuf,
    pub cwd: PathBuf,
    pub home: PathBuf,
    /// The client's folder for this user.
    pub user_folder: PathBuf,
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

    /// Points the absolute paths in a command at the copies.
    pub(crate) fn relocate(&self, command: &str) -> String {
        self.copied.iter().fold(command.to_owned(), |command, real| {
            command.replace(&format!("{}/", real.display()), &format!("{}/", self.place_of(real).display()))
        })
    }

    /// The reverse, for what an instrument printed: a report names real paths at every level.
    pub(crate) fn unlocate(&self, text: &str) -> String {
        self.copy.as_ref().map_or_else(|| text.to_owned(), |copy| text.replace(&*copy.to_string_lossy(), ""))
    }

    /// The stand-in programs, first on PATH.
    pub(crate) fn stand_ins(&self) -> PathBuf {
        self.tmp.join(".stand-ins")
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
        self.fence(path)?;
        if path.is_dir() { Ok(()) } else { fs::create_dir_all(path).map_err(files::at(path)) }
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
