//! Copies a view, where an overlay cannot be had.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::view::{Presence, View};
use crate::util::files;
use crate::util::site::Site;

/// Folders, outermost first, and the mode that each is to have.
pub(super) type Modes = Vec<(PathBuf, u32)>;

pub(super) struct Copying<'a> {
    pub view: &'a View,
    /// For a copied world. Whole folders then become links to the real ones.
    pub site: Option<&'a Site>,
    /// The whole folders that are copied all the same.
    pub outputs: Option<&'a HashSet<PathBuf>>,
    /// With this, only the folders on the way to these are copied, and the others are linked.
    pub only_towards: Option<&'a [PathBuf]>,
}

impl<'a> Copying<'a> {
    pub(super) fn for_an_overlay(view: &'a View) -> Self {
        Self { view, site: None, outputs: None, only_towards: None }
    }

    /// The folders' modes are left to the caller, who may have more to put in them.
    pub(super) fn to(&self, target: &Path) -> io::Result<Modes> {
        fs::create_dir_all(target)?;
        let mut modes = Vec::from_iter(folder_mode(&self.view.root).map(|mode| (target.to_owned(), mode)));
        let is_copied =
            |folder: &Path| self.only_towards.is_none_or(|inner| inner.iter().any(|path| path.starts_with(folder)));
        for (relative, presence) in &self.view.entries {
            let (from, to) = (self.view.root.join(relative), target.join(relative));
            let copied = match presence {
                _ if from.parent().is_some_and(|folder| folder != self.view.root && !is_copied(folder)) => continue,
                Presence::Folder if !is_copied(&from) => files::symlink(&from, &to),
                Presence::Whole if self.outputs.is_some_and(|outputs| outputs.contains(&from)) => self.tree(&from, &to),
                Presence::Whole if self.site.is_some() => {
                    link(&from, &to, if relative.starts_with(".cache") { 2 } else { 0 })
                }
                Presence::Folder | Presence::Emptied | Presence::Whole => {
                    modes.extend(folder_mode(&from).map(|mode| (to.clone(), mode)));
                    fs::create_dir_all(&to)
                }
                Presence::Committed | Presence::Present => copy_file(&from, &to, self.site),
                Presence::Locked => locked_file(&to),
                Presence::Hidden => Ok(()),
            };
            // What the user cannot read, the instrument could not read either.
            if let Err(cause) = copied
                && !matches!(cause.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::NotFound)
            {
                return Err(files::at(&from)(cause));
            }
        }
        Ok(modes)
    }

    fn tree(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::create_dir_all(to)?;
        for entry in fs::read_dir(from)?.flatten() {
            let (kind, to) = (entry.file_type()?, to.join(entry.file_name()));
            if kind.is_dir() {
                self.tree(&entry.path(), &to)?;
            } else if kind.is_file() || kind.is_symlink() {
                copy_file(&entry.path(), &to, self.site)?;
            }
        }
        Ok(())
    }
}

fn copy_file(from: &Path, to: &Path, site: Option<&Site>) -> io::Result<()> {
    let meta = from.symlink_metadata()?;
    if meta.is_symlink() {
        let (written, real) = (fs::read_link(from)?, files::resolved(from));
        let target = match site {
            Some(site) if !site.copied.iter().any(|root| real.starts_with(root)) => real,
            Some(site) if written.is_absolute() => site.place_of(&real),
            _ => written,
        };
        files::symlink(&target, to)?;
        return files::set_modified(to, meta.modified()?);
    }
    fs::copy(from, to)?;
    files::set_modified(to, meta.modified()?)?;
    let mode = files::mode_of_a_copy(from, &meta);
    if mode == files::mode(&meta) { Ok(()) } else { files::set_mode(to, mode) }
}

/// Links to the real folder. A cache gets `depth` levels of its own, because its tool locks and adds entries there.
fn link(from: &Path, to: &Path, depth: usize) -> io::Result<()> {
    if depth == 0 {
        return files::symlink(from, to);
    }
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)?.flatten() {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() { link(&from, &to, depth - 1)? } else { copy_file(&from, &to, None)? }
    }
    Ok(())
}

pub(super) fn locked_file(path: &Path) -> io::Result<()> {
    fs::write(path, "").and_then(|()| files::set_mode(path, 0o444))
}

/// We have to read it, whoever else may not.
pub(super) fn folder_mode(real: &Path) -> Option<u32> {
    real.metadata().ok().map(|meta| files::mode_of_a_copy(real, &meta) | 0o500)
}

/// A folder that a case has removed or replaced is passed over.
pub(super) fn set_modes(modes: &[(PathBuf, u32)]) -> io::Result<()> {
    let needs_it = |(folder, mode): &&(PathBuf, u32)| {
        folder.symlink_metadata().is_ok_and(|meta| meta.is_dir() && files::mode(&meta) != *mode)
    };
    modes.iter().rev().filter(needs_it).try_for_each(|(folder, mode)| files::set_mode(folder, *mode))
}

/// Whether `folder` is small enough to copy for every control.
pub(super) fn is_small(folder: &Path) -> bool {
    const MOST_FILES: usize = 1_000;
    const MOST_BYTES: u64 = 16 << 20;
    let walk = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    let sizes: Vec<_> = walk.take(MOST_FILES + 1).map(|entry| entry.metadata().map_or(0, |meta| meta.len())).collect();
    sizes.len() <= MOST_FILES && sizes.iter().sum::<u64>() <= MOST_BYTES
}
