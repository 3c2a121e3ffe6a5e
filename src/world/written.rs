//! The text files that are written in a world, as seen from inside it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::SystemTime;

use super::Stage;
use super::view::Presence;
use crate::agents::{self, Agent};
use crate::util::files;
use crate::util::site::Site;

const LARGEST: u64 = 1 << 20;

impl Stage {
    /// The folders of packages and toolchains, where what gets written is not a hook's own work.
    pub(crate) fn installed(&self) -> Vec<PathBuf> {
        self.views.iter().flat_map(|view| view.paths(&[Presence::Whole])).collect()
    }
}

/// The size and time of each file that may have been written so far.
pub(crate) struct Snapshot(HashMap<PathBuf, (u64, Option<SystemTime>)>);

impl Snapshot {
    pub(crate) fn take(site: &Site) -> Self {
        let mut stamps = HashMap::new();
        for (layer, folder) in &site.writable {
            let mut walk = ignore::WalkBuilder::new(layer);
            walk.standard_filters(false).filter_entry(|entry| entry.file_name() != "__pycache__");
            for entry in walk.build().flatten() {
                if let Some(meta) = entry.metadata().ok().filter(std::fs::Metadata::is_file) {
                    let path = folder.join(entry.path().strip_prefix(layer).unwrap_or(entry.path()));
                    stamps.insert(path, (meta.len(), meta.modified().ok()));
                }
            }
        }
        Self(stamps)
    }

    /// The files written since, by their paths in the world, with their text. `passed_over` are real folders.
    pub(crate) fn written_since(&self, site: &Site, passed_over: &[PathBuf]) -> Vec<(PathBuf, String)> {
        let transcripts = agents::ALL.map(Agent::folders).map(|own| own.of_user_in(site).join(own.transcripts));
        let ours = transcripts.into_iter().chain([site.git_trace(), site.repository.git.join("index")]);
        let passed_over: Vec<_> = passed_over.iter().map(|path| site.place_of(path)).chain(ours).collect();
        let mut now = Self::take(site).0;
        now.retain(|path, stamp| {
            stamp.0 < LARGEST && self.0.get(path) != Some(stamp) && !passed_over.iter().any(|top| path.starts_with(top))
        });
        let mut written: Vec<_> =
            now.into_keys().filter_map(|path| files::read_text(&path).ok().map(|text| (path, text))).collect();
        written.sort();
        written
    }
}
