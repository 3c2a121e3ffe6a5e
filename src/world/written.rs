//! The text files that were written in a world, as seen from inside it.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::Stage;
use super::view::Fate;
use crate::files;
use crate::site::Site;

/// A file's time comes from a coarser clock than ours.
const TICK: Duration = Duration::from_millis(20);
const LARGEST: u64 = 1 << 20;

impl Stage {
    /// The folders of packages and toolchains, which are large and hold no hook's files.
    pub(crate) fn installed(&self) -> Vec<PathBuf> {
        self.views
            .iter()
            .flat_map(|view| view.having(&[Fate::Whole]).into_iter().map(|path| view.root.join(path)))
            .collect()
    }
}

/// Each with its real path. `passed_over` are real folders.
pub(crate) fn written(site: &Site, passed_over: &[PathBuf]) -> Vec<(PathBuf, String)> {
    let start = SystemTime::try_from(site.now).map_or(SystemTime::UNIX_EPOCH, |now| now - TICK);
    let mut passed_over: Vec<_> = passed_over.iter().map(|path| site.place_of(path)).collect();
    passed_over.extend([site.project.join(".git"), site.user_folder.join("projects")]);
    let mut walk = ignore::WalkBuilder::new(&site.project);
    for root in [&site.home].into_iter().chain(&site.plugin) {
        walk.add(root);
    }
    walk.standard_filters(false).filter_entry(move |entry| !passed_over.iter().any(|path| path == entry.path()));
    let is_new = |entry: &ignore::DirEntry| {
        let fits = |meta: std::fs::Metadata| {
            meta.is_file() && meta.len() < LARGEST && meta.modified().is_ok_and(|time| time >= start)
        };
        entry.metadata().is_ok_and(fits) && !files::is_code(entry.path())
    };
    let read = |entry: ignore::DirEntry| {
        Some((site.unlocate(&entry.path().to_string_lossy()).into(), files::read_text(entry.path()).ok()?))
    };
    walk.build().flatten().filter(is_new).filter_map(read).collect()
}
