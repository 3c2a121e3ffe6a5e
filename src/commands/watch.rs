//! `prove --watch`: waits for a change, and tells which instruments that leaves as they were.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use notify::{Config, Event, EventKindMask, PathOp, RecommendedWatcher, Watcher};

use crate::agents;
use crate::suite::{Footprint, Suite, Target};
use crate::util::files;

/// An editor saves a file in several steps, and a checkout changes many.
const PAUSE: Duration = Duration::from_millis(8);

pub(crate) struct Watch {
    watcher: RecommendedWatcher,
    events: Receiver<notify::Result<Event>>,
    folders: BTreeSet<PathBuf>,
    /// By instrument, as they were when it last ran.
    footprints: HashMap<String, Footprint>,
}

/// What has happened on disk.
#[derive(Default)]
pub(crate) struct Changes {
    pub paths: BTreeSet<PathBuf>,
    /// The system lost track, so anything may have changed.
    is_incomplete: bool,
}

impl Watch {
    pub(crate) fn new() -> io::Result<Self> {
        let (sender, events) = mpsc::channel();
        let watcher = RecommendedWatcher::new(sender, Config::default().with_event_kinds(EventKindMask::CORE));
        Ok(Self {
            watcher: watcher.map_err(io::Error::other)?,
            events,
            folders: BTreeSet::new(),
            footprints: HashMap::new(),
        })
    }

    /// Call this before the instruments of `suite` run, so that a change while they do is not missed.
    pub(crate) fn follow(&mut self, suite: &Suite, unchanged: &[&str]) -> io::Result<()> {
        let project = &suite.context.project;
        self.footprints.retain(|name, _| unchanged.contains(&name.as_str()));
        let mut folders = BTreeSet::from([project.root.clone()]);
        folders.extend(agents::ALL.iter().map(|agent| project.root.join(agent.folders().in_project)));
        for target in suite.targets.iter().filter(|target| !unchanged.contains(&target.name.as_str())) {
            let footprint = target.footprint(project);
            let settings = target.source().into_iter().flat_map(|source| &source.files);
            folders.extend(footprint.files.iter().chain(settings).filter_map(|file| Some(file.parent()?.to_owned())));
            folders.extend(suite.context.worlds.stage(&target.needs)?.folders());
            self.footprints.insert(target.name.clone(), footprint);
        }
        folders.retain(|folder| !folder.starts_with(&project.fixtures));
        folders.insert(project.fixtures.clone());
        folders.retain(|folder| !self.folders.contains(folder) && folder.is_dir());
        let operation = |folder: &PathBuf| match *folder == project.fixtures {
            true => PathOp::watch_recursive(folder),
            false => PathOp::watch_non_recursive(folder),
        };
        self.watcher.update_paths(folders.iter().map(operation).collect()).map_err(io::Error::other)?;
        self.folders.extend(folders);
        Ok(())
    }

    /// Waits for the next change to anything but what `is_ours`.
    pub(crate) fn wait(&mut self, is_ours: impl Fn(&Path) -> bool) -> io::Result<Changes> {
        let mut changes = Changes::default();
        while changes.paths.is_empty() && !changes.is_incomplete {
            let first = self.events.recv().map_err(io::Error::other)?;
            for event in [first].into_iter().chain(std::iter::from_fn(|| self.events.recv_timeout(PAUSE).ok())) {
                changes.is_incomplete |= event.as_ref().map_or(true, Event::need_rescan);
                changes.paths.extend(event.into_iter().flat_map(|event| event.paths));
            }
            changes
                .paths
                .retain(|path| !files::is_litter(&files::name(path)) && !path.ends_with(".git") && !is_ours(path));
        }
        // A folder that was replaced has to be watched anew.
        self.folders.retain(|folder| !changes.paths.iter().any(|path| folder.starts_with(path)));
        Ok(changes)
    }

    /// Whether `target`, which is of a suite that was loaded after `changes`, would do as it did.
    pub(crate) fn is_unchanged(&self, target: &Target, suite: &Suite, changes: &Changes) -> bool {
        let project = &suite.context.project;
        let Some(footprint) = self.footprints.get(&target.name).filter(|_| !changes.is_incomplete) else {
            return false;
        };
        let is_its_settings = |path: &PathBuf| {
            target.source().is_some_and(|source| {
                source.files.contains(path) || source.stack.files.iter().any(|(_, own)| own.path == *path)
            })
        };
        let concerns_it = |path: &PathBuf| {
            if is_its_settings(path) {
                return target.footprint(project).settings() != footprint.settings();
            }
            let holds_its_own = footprint.files.iter().chain([&target.file.folder]).any(|own| own.starts_with(path));
            holds_its_own
                || *path == project.config_path()
                || path.starts_with(&target.file.folder)
                || !path.starts_with(&project.fixtures) && footprint.may_read(path, &target.needs.project)
        };
        !changes.paths.iter().any(concerns_it)
    }
}
