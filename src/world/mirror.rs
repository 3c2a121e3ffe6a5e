//! A second project, made from the real one: to try a change in, or as it was at a commit.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::needs::InRepository;
use super::stage::Stage;
use super::view::Presence;
use crate::git::live::{Repo, Revision};
use crate::git::revision;
use crate::util::{files, text};

/// An ignored file of this size is no rules file, and a hook that looks for it does not find it.
const LARGEST_IGNORED: u64 = 1 << 20;

/// It is gone when the run ends.
pub(crate) struct Mirror {
    /// The top of the real work tree, or the project where there is none.
    real: PathBuf,
    copy: PathBuf,
    /// The real folders of packages and build output, to which it has links.
    pub linked: Vec<PathBuf>,
}

impl Stage {
    /// With a `revision`, the files that git tracks are that one's. What git ignores is today's.
    pub(crate) fn mirror(&self, revision: Option<(&Repo, Revision)>) -> io::Result<Mirror> {
        let (real, scratch) = (self.outline.layout.top.clone(), &self.sandbox.scratch);
        let copy = scratch.folder_in(&scratch.roomy)?.join(real.file_name().unwrap_or("project".as_ref()));
        fs::create_dir(&copy)?;
        let mut mirror = Mirror { real, copy, linked: Vec::new() };
        if let InRepository::Inside(checkout) = &self.reach.place {
            revision::attach(&mirror.copy, checkout)?;
        }
        if let Some((repo, revision)) = revision {
            repo.write_files(revision, &mirror.copy, &|path, bytes, mode| mirror.create(path, bytes, mode))?;
        }
        for view in
            self.views.iter().filter(|view| view.root == self.needs.project || view.root == self.outline.layout.top)
        {
            for (relative, presence) in &view.entries {
                if revision.is_none() || !matches!(presence, Presence::Committed | Presence::Folder) {
                    mirror.add(&view.root.join(relative), *presence)?;
                }
            }
        }
        fs::create_dir_all(mirror.place_of(&self.needs.project))?;
        Ok(mirror)
    }
}

impl Mirror {
    /// Where it has the real `path`. One outside the work tree stays as it is.
    pub(crate) fn place_of(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.real)
            .map_or_else(|_| path.to_owned(), |inside| self.copy.join(inside).components().collect())
    }

    /// The reverse of that.
    pub(crate) fn real_place_of(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.copy)
            .map_or_else(|_| path.to_owned(), |inside| self.real.join(inside).components().collect())
    }

    /// `text` as the real project has it.
    pub(crate) fn in_real_terms(&self, text: &str) -> String {
        text.replace(&*self.copy.to_string_lossy(), &self.real.to_string_lossy())
    }

    /// Whether `path` is its own, and no link leads from there to a real file.
    pub(crate) fn holds(&self, path: &Path) -> bool {
        files::resolved(path).starts_with(&self.copy)
    }

    fn add(&mut self, real: &Path, presence: Presence) -> io::Result<()> {
        let path = self.place_of(real);
        let (Some(folder), Ok(meta)) = (path.parent(), real.symlink_metadata()) else { return Ok(()) };
        if path.symlink_metadata().is_ok() || !self.holds(folder) || fs::create_dir_all(folder).is_err() {
            return Ok(());
        }
        match presence {
            Presence::Folder | Presence::Emptied => fs::create_dir(&path),
            Presence::Whole => {
                self.linked.push(real.to_owned());
                files::symlink(real, &path)
            }
            _ if meta.is_symlink() => files::symlink(&self.place_of(&fs::read_link(real)?), &path),
            Presence::Hidden | Presence::Locked if meta.len() > LARGEST_IGNORED => Ok(()),
            // What the user cannot read, a hook could not read either.
            _ => files::read(real).map_or(Ok(()), |bytes| self.create(&path, &bytes, files::mode(&meta))),
        }
    }

    /// A hook that names the project by its full path must not reach the real one.
    fn create(&self, path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
        let (real, copy) = (self.real.to_string_lossy(), self.copy.to_string_lossy());
        let moved = str::from_utf8(bytes).ok().filter(|text| text.contains(&*real)).map(|text| {
            let mut moved = text.to_owned();
            let starts: Vec<_> = text::paths_below(text, std::slice::from_ref(&self.real)).collect();
            for at in starts.into_iter().rev().filter(|at| text[*at..].starts_with(&*real)) {
                moved.replace_range(at..at + real.len(), &copy);
            }
            moved
        });
        files::create(path, moved.as_ref().map_or(bytes, String::as_bytes))?;
        files::set_mode(path, mode)
    }
}
