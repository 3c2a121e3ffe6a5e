//! When a worktree was last worked in.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::Timestamp;
use rayon::prelude::*;

use super::Unreadable;
use crate::git::checkout::{self, Checkout};
use crate::git::live::Repo;
use crate::util::time;

#[derive(Default)]
pub(crate) struct Activity {
    /// The search ends at the first recent write, so this is only the newest where there is none.
    pub last: Option<Timestamp>,
    pub unreadable: Vec<Unreadable>,
    holds_a_worktree: bool,
}

struct Search {
    recent: Timestamp,
    /// A later time is a wrong clock or an unpacked archive, and no sign of work.
    latest: Timestamp,
    is_over: AtomicBool,
}

impl Activity {
    /// The newer of the last commit and the last write below `top`. Any time after `recent` will do.
    pub(crate) fn of(top: &Path, recent: Timestamp, now: Timestamp) -> Self {
        let search = Search { recent, latest: now + time::SKEW, is_over: AtomicBool::new(false) };
        let mut activity = Self::default();
        if Checkout::around(top).is_some() {
            match Repo::open(top).and_then(|repo| repo.head_time()) {
                Ok(time) => search.note(&mut activity, time),
                Err(cause) => activity.unreadable.push(Unreadable::new(&top.join(".git"), cause)),
            }
        }
        activity.merge(search.folder(top, true))
    }

    fn merge(mut self, other: Self) -> Self {
        self.unreadable.extend(other.unreadable);
        Self {
            last: self.last.max(other.last),
            holds_a_worktree: self.holds_a_worktree || other.holds_a_worktree,
            ..self
        }
    }
}

impl Search {
    fn note(&self, activity: &mut Activity, time: Option<Timestamp>) {
        activity.last = activity.last.max(time.filter(|time| *time <= self.latest));
        if activity.last > Some(self.recent) {
            self.is_over.store(true, Ordering::Relaxed);
        }
    }

    fn folder(&self, path: &Path, is_top: bool) -> Activity {
        let mut activity = Activity::default();
        if self.is_over.load(Ordering::Relaxed) {
            return activity;
        }
        let entries = match fs::read_dir(path).and_then(Iterator::collect::<std::io::Result<Vec<_>>>) {
            Ok(entries) => entries,
            Err(cause) => return Activity { unreadable: vec![Unreadable::new(path, cause)], ..activity },
        };
        let (git, entries): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| entry.file_name() == ".git");
        // Work in a nested worktree is that worktree's own.
        if !is_top && !git.is_empty() && checkout::is_linked_worktree(path) {
            return Activity { holds_a_worktree: true, ..activity };
        }
        let mut below = Vec::new();
        for entry in entries {
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => below.push(entry.path()),
                _ => self.stat(&mut activity, entry.metadata(), || entry.path()),
            }
        }
        let inner =
            below.par_iter().map(|folder| self.folder(folder, false)).reduce(Activity::default, Activity::merge);
        // A delete or a rename shows only in the folder's time. So does adding a nested worktree.
        if is_top || !inner.holds_a_worktree {
            self.stat(&mut activity, path.metadata(), || path.to_owned());
        }
        activity.merge(inner)
    }

    fn stat(
        &self,
        activity: &mut Activity,
        meta: std::io::Result<fs::Metadata>,
        path: impl Fn() -> std::path::PathBuf,
    ) {
        match meta.and_then(|meta| meta.modified()) {
            Ok(time) => self.note(activity, time.try_into().ok()),
            Err(cause) => activity.unreadable.push(Unreadable::new(&path(), cause)),
        }
    }
}
