//! Turns a view into something to run in: an overlay's layers, or a copy.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::view::{Fate, View};
use crate::confine::{self, Mount, MountKind, Scratch};
use crate::files;
use crate::site::Site;

/// The mounts that show `view` at its own path. The first is the overlay for its root.
pub(super) fn mounts(view: &View, scratch: &Scratch) -> io::Result<Vec<Mount>> {
    let overlay = |target: &Path, layers| Mount {
        target: target.into(),
        kind: MountKind::Overlay { layers, without: Vec::new() },
    };
    // One layer may not lie inside another.
    let fits = |folder: &Path| {
        confine::can_overlay(folder) && !scratch.roomy.starts_with(folder) && !scratch.quick.starts_with(folder)
    };
    if view.root.is_dir() && fits(&view.root) {
        let mut layers = mask(view, scratch)?;
        layers.push(view.root.clone());
        return Ok(vec![overlay(&view.root, layers)]);
    }
    let layer = scratch.folder_in(&scratch.roomy)?;
    copy(view, &layer, None)?;
    let whole =
        view.having(&[Fate::Whole]).into_iter().map(|path| view.root.join(path)).map(|target| match fits(&target) {
            true => overlay(&target, vec![target.clone()]),
            false => Mount { target, kind: MountKind::ReadOnly },
        });
    Ok([overlay(&view.root, vec![layer])].into_iter().chain(whole).collect())
}

/// A layer of whiteouts, under a layer that puts the emptied folders back.
fn mask(view: &View, scratch: &Scratch) -> io::Result<Vec<PathBuf>> {
    let gone = view.having(&[Fate::Hidden, Fate::Emptied]);
    let emptied: BTreeSet<_> = view.having(&[Fate::Emptied]).into_iter().collect();
    let inside =
        view.having(&[Fate::Folder]).into_iter().filter(|path| path.parent().is_some_and(|up| emptied.contains(up)));
    let put_back: Vec<_> = inside.chain(emptied.iter().copied()).collect();
    let parents: Vec<_> = gone.iter().filter_map(|path| path.parent()).collect();
    let mut layers = Vec::new();
    for (folders, whiteouts) in [(put_back, Vec::new()), (parents, gone)] {
        if folders.is_empty() {
            continue;
        }
        let layer = scratch.folder_in(&scratch.quick)?;
        let folders: BTreeSet<_> = folders.iter().flat_map(|folder| folder.ancestors()).collect();
        folders.iter().try_for_each(|folder| fs::create_dir_all(layer.join(folder)))?;
        whiteouts.iter().try_for_each(|path| confine::whiteout(&layer.join(path)))?;
        copy_modes(folders.into_iter(), &view.root, &layer)?;
        layers.push(layer);
    }
    Ok(layers)
}

/// Copies `view` to `target`. For a copied world, `site` is given: whole folders become links to the real ones.
pub(super) fn copy(view: &View, target: &Path, site: Option<&Site>) -> io::Result<()> {
    fs::create_dir_all(target)?;
    for (relative, fate) in &view.entries {
        let (from, to) = (view.root.join(relative), target.join(relative));
        let copied = match fate {
            Fate::Whole if site.is_some() => link(&from, &to, if relative.starts_with(".cache") { 2 } else { 0 }),
            Fate::Folder | Fate::Emptied | Fate::Whole => fs::create_dir_all(&to),
            Fate::Committed | Fate::Present => copy_file(&from, &to, site),
            Fate::Hidden => Ok(()),
        };
        // What the user cannot read, the instrument could not read either.
        if copied
            .as_ref()
            .is_err_and(|cause| !matches!(cause.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::NotFound))
        {
            return copied.map_err(files::at(&from));
        }
    }
    // A read-only folder could not be planted in, without the privileges that namespaces give.
    if site.is_none() {
        copy_modes(view.having(&[Fate::Folder, Fate::Emptied]).into_iter(), &view.root, target)
    } else {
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
    } else {
        fs::copy(from, to)?;
    }
    files::set_modified(to, meta.modified()?)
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

fn copy_modes<'a>(folders: impl DoubleEndedIterator<Item = &'a Path>, from: &Path, to: &Path) -> io::Result<()> {
    folders.rev().try_for_each(|folder| match from.join(folder).metadata() {
        Ok(meta) => files::set_mode(&to.join(folder), files::mode(&meta) | 0o500),
        Err(_) => Ok(()),
    })
}
