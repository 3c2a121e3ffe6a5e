//! Turns a view into the layers of an overlay.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::copy::{self, Copying};
use super::view::{Presence, View};
use crate::confine::{self, Mount, MountKind, Scratch};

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
    copy::set_modes(&Copying::for_an_overlay(view).to(&layer)?)?;
    let whole = view.paths(&[Presence::Whole]).map(|target| match fits(&target) {
        true => overlay(&target, vec![target.clone()]),
        false => Mount { target, kind: MountKind::ReadOnly },
    });
    Ok([overlay(&view.root, vec![layer])].into_iter().chain(whole).collect())
}

/// A layer of whiteouts, under a layer that puts the emptied folders and the locked files back.
fn mask(view: &View, scratch: &Scratch) -> io::Result<Vec<PathBuf>> {
    let (gone, locked) = (view.having(&[Presence::Hidden, Presence::Emptied]), view.having(&[Presence::Locked]));
    let emptied: BTreeSet<_> = view.having(&[Presence::Emptied]).into_iter().collect();
    let inside = view
        .having(&[Presence::Folder])
        .into_iter()
        .filter(|path| path.parent().is_some_and(|up| emptied.contains(up)));
    let put_back: Vec<_> = inside.chain(emptied.iter().copied()).collect();
    let upper = layer(view, scratch, &put_back, &locked, copy::locked_file)?;
    let lower = layer(view, scratch, &[], &gone, confine::whiteout)?;
    Ok(upper.into_iter().chain(lower).collect())
}

/// A layer with `folders`, and with what `make` puts at each of `others`. An empty one is left out.
fn layer(
    view: &View,
    scratch: &Scratch,
    folders: &[&Path],
    others: &[&Path],
    make: fn(&Path) -> io::Result<()>,
) -> io::Result<Option<PathBuf>> {
    let innermost = folders.iter().copied().chain(others.iter().filter_map(|path| path.parent()));
    let folders: BTreeSet<_> = innermost.flat_map(Path::ancestors).collect();
    if folders.is_empty() {
        return Ok(None);
    }
    let layer = scratch.folder_in(&scratch.quick)?;
    for folder in &folders {
        fs::create_dir_all(layer.join(folder))?;
    }
    for path in others {
        make(&layer.join(path))?;
    }
    let modes =
        folders.iter().filter_map(|folder| Some((layer.join(folder), copy::folder_mode(&view.root.join(folder))?)));
    copy::set_modes(&modes.collect::<Vec<_>>())?;
    Ok(Some(layer))
}
