//! Rebuilds the events of a past session from a log that says only what was said and done.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::past::{self, Census, Earlier, LONGEST_LINE, Listener, Past, Transcripts};
use super::{Action, Agent, Event, EventKind, Moment};
use crate::util::files;
use crate::util::lines::{self, Blocks};

/// How much of a transcript's end a hook gets.
const MOST_KEPT: usize = 8 << 20;

/// What a line records.
pub(super) enum Entry {
    Start {
        root: Option<String>,
        branch: Option<String>,
    },
    Prompt(String),
    /// A hook has refused the stop.
    Continued,
    Said(String),
    /// In the terms of the event before a call. A log may repeat it.
    Call {
        id: String,
        tool: String,
        input: Value,
    },
    /// Without a response, the call did not run.
    Done {
        id: String,
        response: Option<Value>,
    },
}

/// One agent's format.
pub(super) struct SessionLog {
    pub agent: &'static dyn Agent,
    pub claims: fn(first_line: &Value) -> bool,
    /// The project's folder, for a log that does not hold it.
    pub root_beside: fn(&Path) -> Option<String>,
    pub entries: fn(&Value) -> Vec<Entry>,
}

impl Transcripts for SessionLog {
    fn claims(&self, first_line: &Value) -> bool {
        (self.claims)(first_line)
    }

    fn of_project(&self, project: &Path, home: &Path) -> Vec<PathBuf> {
        let folders = self.agent.folders();
        let all = folders.of_user(home).join(folders.transcripts);
        let root_in = |entry: Entry| if let Entry::Start { root, .. } = entry { root } else { None };
        let is_its = |path: &PathBuf| {
            let Some(first) = past::first_line(path).filter(self.claims) else { return false };
            let root = (self.entries)(&first).into_iter().find_map(root_in).or_else(|| (self.root_beside)(path));
            root.is_some_and(|root| Path::new(&root).starts_with(project))
        };
        let own =
            Vec::from_iter(past::find(std::slice::from_ref(&all), &mut Census::default()).into_iter().filter(is_its));
        // A place that does not exist has no transcript, and says where they were looked for.
        if own.is_empty() { vec![all.join(&*files::name(project))] } else { own }
    }

    fn show(&self, event: &str) -> bool {
        let moments = [Moment::Opening, Moment::Prompt, Moment::BeforeCall, Moment::AfterCall, Moment::Stop];
        moments.into_iter().filter_map(|moment| self.agent.event_at(moment)).any(|kind| kind.is_called(event))
    }

    fn read(&self, places: &[PathBuf], name: &str, listener: &mut dyn Listener) -> Census {
        let mut census = Census::default();
        for path in past::find(places, &mut census).into_iter().filter(|path| name_of(path).starts_with(name)) {
            census.transcripts += 1;
            if let Err(cause) = self.read_file(&path, listener, &mut census) {
                census.cannot_read(|| format!("{}: {cause}", path.display()));
            }
        }
        census
    }

    fn read_again(&self, earlier: &Earlier, listener: &mut dyn Listener) {
        let mut rebuilder = Rebuilder::new(self, listener, String::new(), None);
        for text in &earlier.lines {
            let _ = rebuilder.read(0, text);
        }
        rebuilder.end_the_turn();
    }
}

/// Where all logs have one name, their folders tell them apart.
fn name_of(path: &Path) -> String {
    let name = files::name(path).split(".jsonl").next().unwrap_or_default().to_owned();
    path.parent().filter(|_| name == "events").map_or(name, |folder| files::name(folder).into())
}

impl SessionLog {
    fn read_file(&self, path: &Path, listener: &mut dyn Listener, census: &mut Census) -> std::io::Result<()> {
        let mut rebuilder = Rebuilder::new(self, listener, name_of(path), (self.root_beside)(path));
        let outcome = Blocks::new(lines::open(path)?, LONGEST_LINE).try_for_each(|block| {
            let block = block?;
            let text = block.text();
            for (text, number) in
                text.split_inclusive('\n').zip(block.first_line..).filter(|own| !own.0.trim().is_empty())
            {
                census.lines += 1;
                match rebuilder.read(number, text) {
                    Ok(()) => {}
                    Err(error) if error.is_eof() && !text.ends_with('\n') => census.torn += 1,
                    Err(_) => {
                        census.cannot_read(|| format!("{}:{number}: it is not a line of a transcript", path.display()))
                    }
                }
            }
            Ok(())
        });
        rebuilder.end_the_turn();
        census.events += rebuilder.events;
        outcome
    }
}

struct Rebuilder<'a> {
    log: &'a SessionLog,
    listener: &'a mut dyn Listener,
    name: String,
    root: Option<String>,
    branch: Option<String>,
    /// The number and the time of the line that is being read.
    place: (usize, Option<Timestamp>),
    events_in_the_line: usize,
    events: usize,
    /// The last message and its place, until it shows whether the turn ended with it.
    said: Option<(String, (usize, Option<Timestamp>))>,
    was_continued: bool,
    open_calls: HashMap<String, (String, Value)>,
    known_calls: HashSet<String>,
    kept: VecDeque<Arc<str>>,
    kept_bytes: usize,
    is_cut: bool,
}

impl<'a> Rebuilder<'a> {
    fn new(log: &'a SessionLog, listener: &'a mut dyn Listener, name: String, root: Option<String>) -> Self {
        let (branch, place, said, open_calls, known_calls, kept) = Default::default();
        let (events_in_the_line, events, was_continued, kept_bytes, is_cut) = Default::default();
        Self {
            log,
            listener,
            name,
            root,
            branch,
            place,
            events_in_the_line,
            events,
            said,
            was_continued,
            open_calls,
            known_calls,
            kept,
            kept_bytes,
            is_cut,
        }
    }

    fn read(&mut self, number: usize, text: &str) -> serde_json::Result<()> {
        let line = Value::Object(serde_json::from_str(text)?);
        let time = line.get("timestamp").or(line.get("startTime")).and_then(|time| time.as_str()?.parse().ok());
        (self.place, self.events_in_the_line) = ((number, time), 0);
        for entry in (self.log.entries)(&line) {
            self.take(entry);
        }
        if self.listener.wants_earlier_lines() {
            self.kept_bytes += text.len();
            self.kept.push_back(text.into());
            while self.kept_bytes > MOST_KEPT
                && let Some(oldest) = self.kept.pop_front()
            {
                (self.kept_bytes, self.is_cut) = (self.kept_bytes - oldest.len(), true);
            }
        }
        Ok(())
    }

    fn take(&mut self, entry: Entry) {
        match entry {
            Entry::Start { root, branch } => {
                (self.root, self.branch) = (root.or(self.root.take()), branch);
                self.raise(Moment::Opening, None, |event| event);
            }
            Entry::Prompt(text) => {
                self.end_the_turn();
                self.raise(Moment::Prompt, None, |event| event.doing(&Action::Prompt(text)));
            }
            Entry::Continued => {
                self.end_the_turn();
                self.was_continued = true;
            }
            Entry::Said(text) => self.said = Some((text, self.place)),
            Entry::Call { id, tool, input } if self.known_calls.insert(id.clone()) => {
                self.said = None;
                self.raise(Moment::BeforeCall, Some(&tool), |event| event.with_input(input.clone()));
                self.open_calls.insert(id, (tool, input));
            }
            Entry::Call { .. } => {}
            Entry::Done { id, response } => {
                let Some(((tool, input), response)) = self.open_calls.remove(&id).zip(response) else { return };
                let with_both = |event: Event| match event.kind().call {
                    Some(call) => event.with_input(input).with(call.response, response),
                    None => event,
                };
                self.raise(Moment::AfterCall, Some(&tool), with_both);
            }
        }
    }

    fn end_the_turn(&mut self) {
        let Some((text, place)) = self.said.take() else { return };
        let (later, is_repeated) = (std::mem::replace(&mut self.place, place), std::mem::take(&mut self.was_continued));
        self.raise(Moment::Stop, None, |event| {
            if is_repeated { event.repeated() } else { event }.doing(&Action::Stop(text))
        });
        (self.place, self.events_in_the_line) = (later, 0);
    }

    fn raise(&mut self, moment: Moment, tool: Option<&str>, fill: impl FnOnce(Event) -> Event) {
        let is_recent = |_: &&EventKind| self.listener.is_recent(self.place.1);
        let Some(kind) = self.log.agent.event_at(moment).filter(is_recent) else { return };
        (self.events, self.events_in_the_line) = (self.events + 1, self.events_in_the_line + 1);
        if !self.listener.wants(kind.name, tool) {
            return;
        }
        let mut event = Event::bare(self.log.agent, kind);
        event.fields.extend(kind.call.zip(tool).map(|(call, tool)| (call.tool.into(), tool.into())));
        let id = match self.events_in_the_line {
            1 => format!("{}:{}", self.name, self.place.0),
            nth => format!("{}:{}.{nth}", self.name, self.place.0),
        };
        let earlier =
            Earlier { lines: self.kept.iter().cloned().collect(), bytes: self.kept_bytes, is_cut: self.is_cut };
        self.listener.event(Past {
            id,
            event: fill(event),
            root: self.root.clone(),
            branch: self.branch.clone(),
            earlier,
        });
    }
}
