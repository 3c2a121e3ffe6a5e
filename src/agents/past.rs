//! The optional part of an agent that reads past sessions, as the events that the client raised in them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use super::Event;
use crate::report::Effect;

pub(crate) trait Transcripts: Sync {
    /// The folders that hold those of `project`.
    fn of_project(&self, project: &Path, home: &Path) -> Vec<PathBuf>;

    /// Whether they show the event of this name.
    fn show(&self, event: &str) -> bool;

    /// Streams those whose names start with `name`. Each of `places` is one, or a folder with some at any depth.
    fn read(&self, places: &[PathBuf], name: &str, listener: &mut dyn Listener) -> Census;

    /// Reads the lines before an event again, for another listener.
    fn read_again(&self, earlier: &Earlier, listener: &mut dyn Listener);
}

#[derive(Clone)]
pub(crate) struct Past {
    /// The transcript's name and the line, which stay the same as it grows.
    pub id: String,
    pub event: Event,
    /// The folder that the session was started in.
    pub root: Option<String>,
    pub branch: Option<String>,
    pub earlier: Earlier,
}

/// The transcript as it stood at an event. It is empty unless the listener wants it.
#[derive(Clone, Default)]
pub(crate) struct Earlier {
    pub(super) lines: Vec<Arc<str>>,
    pub bytes: usize,
    /// Only its end was kept.
    pub is_cut: bool,
}

impl Earlier {
    pub(crate) fn text(&self) -> String {
        self.lines.concat()
    }
}

pub(crate) trait Listener {
    /// An event that is not wanted is counted and never built.
    fn wants(&mut self, event: &str, tool: Option<&str>) -> bool;

    fn event(&mut self, past: Past);

    fn run(&mut self, _: &PastRun) {}

    fn is_recent(&self, _: Option<Timestamp>) -> bool {
        true
    }

    fn wants_earlier_lines(&self) -> bool {
        false
    }
}

/// The size of what was read.
#[derive(Default)]
pub(crate) struct Census {
    pub transcripts: usize,
    pub lines: usize,
    pub events: usize,
    /// The lines that are no part of a conversation, by type.
    pub skipped: BTreeMap<String, usize>,
    /// Last lines that a live session has not finished.
    pub torn: usize,
    pub unreadable: usize,
    pub first_unreadable: Option<String>,
    /// Transcripts that have no conversation, and more than bookkeeping.
    pub foreign: usize,
}

/// A run of a hook, as the client recorded it. A silent success leaves no record, except on Stop.
pub(crate) struct PastRun {
    pub event: String,
    pub command: String,
    /// `Quiet` stands for any success.
    pub ended: Effect,
    pub milliseconds: Option<u64>,
}

impl Census {
    pub(super) fn cannot_read(&mut self, why: impl FnOnce() -> String) {
        self.unreadable += 1;
        self.first_unreadable.get_or_insert_with(why);
    }
}
