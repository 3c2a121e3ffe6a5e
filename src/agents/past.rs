//! The optional part of an agent that reads past sessions, as the events that the client raised in them.

use std::collections::BTreeMap;
use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::{ALL, Agent, DEFAULT, Event};
use crate::report::Effect;
use crate::util::{files, lines};

/// A line can hold a picture.
pub(super) const LONGEST_LINE: usize = 64 << 20;

pub(crate) trait Transcripts: Sync {
    /// Whether a transcript that starts with this line is one of them. The default agent has all that no other claims.
    fn claims(&self, _first_line: &Value) -> bool {
        false
    }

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

/// The transcripts among `places`, and in them at any depth.
pub(crate) fn find(places: &[PathBuf], census: &mut Census) -> std::collections::BTreeSet<PathBuf> {
    // A transcript's subagents are in a folder of its name.
    let subagents = places.iter().filter(|place| place.is_file()).map(|file| file.with_extension("").join("subagents"));
    let walks = places.iter().cloned().chain(subagents).filter(|place| place.exists());
    let entries =
        walks.flat_map(|place| ignore::WalkBuilder::new(place).standard_filters(false).follow_links(true).build());
    let is_a_transcript = |entry: &ignore::DirEntry| {
        let name = files::name(entry.path());
        let is_named_so = [".jsonl", ".jsonl.gz"].iter().any(|end| name.ends_with(end)) && !files::is_litter(&name);
        !entry.path().is_dir() && (entry.depth() == 0 || is_named_so)
    };
    let readable = entries.filter_map(|entry| entry.map_err(|cause| census.cannot_read(|| cause.to_string())).ok());
    readable.filter(is_a_transcript).map(|entry| files::resolved(entry.path())).collect()
}

pub(super) fn first_line(path: &Path) -> Option<Value> {
    let mut lines = lines::open(path).ok()?.take(LONGEST_LINE as u64).lines().map_while(Result::ok);
    serde_json::from_str(&lines.find(|line| !line.trim().is_empty())?).ok()
}

/// The agent whose transcript `path` is.
pub(crate) fn writer_of(path: &Path) -> &'static dyn Agent {
    let first = first_line(path).unwrap_or_default();
    ALL.into_iter().find(|agent| agent.transcripts().is_some_and(|own| own.claims(&first))).unwrap_or(DEFAULT)
}
