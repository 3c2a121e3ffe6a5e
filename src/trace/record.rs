//! The inside of a traced run.

use std::fs::File;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::FOLDER_VARIABLE;
use crate::confine::{self, Lookup};
use crate::util::files;
use crate::util::site::Site;

const LARGEST_LOG: u64 = 32 << 20;

/// What comes out of a world, with the world's own paths.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Recording {
    pub(super) log: String,
    /// The time of each is the number of records that the log had by then.
    pub(super) lookups: Option<Vec<Lookup>>,
    /// How many records belong to earlier events.
    pub(super) event_starts: usize,
}

/// Does `work`, which calls its argument when the last event begins. There is a recording if `site` is traced.
pub(crate) fn record<T>(site: &Site, work: impl FnOnce(&mut dyn FnMut()) -> T) -> (T, Option<Recording>) {
    let folder = site.env.get(FOLDER_VARIABLE).map(PathBuf::from).filter(|folder| folder.starts_with(&site.tmp));
    let Some((folder, clock)) =
        folder.and_then(|folder| File::create(folder.join("log")).ok().map(|log| (folder, log)))
    else {
        return (work(&mut || ()), None);
    };
    let (path, mut event_starts) = (folder.join("log"), 0);
    let (result, lookups) = confine::recording_lookups(clock, || work(&mut || event_starts = size(&path)));
    let Some(bytes) = files::read(&path).ok().filter(|_| size(&path) <= LARGEST_LOG) else { return (result, None) };
    let ends: Vec<_> = memchr::memmem::find_iter(&bytes, super::log::END).collect();
    let records = |size: u64| ends.partition_point(|end| (*end as u64) < size);
    let timed = |lookup: Lookup| Lookup { time: records(lookup.time) as u64, ..lookup };
    let lookups = lookups.map(|all| all.into_iter().filter(|own| !own.path.starts_with(&folder)).map(timed).collect());
    let log = String::from_utf8_lossy(&bytes).into_owned();
    (result, Some(Recording { log, lookups, event_starts: records(event_starts) }))
}

fn size(path: &Path) -> u64 {
    path.metadata().map_or(0, |meta| meta.len())
}
