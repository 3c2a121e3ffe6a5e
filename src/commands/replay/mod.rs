//! `mustfire replay`: sends the events of past sessions through the hooks. Nothing in them is ever executed.

mod hook;
mod labels;
mod queue;
mod reading;
mod save;

use std::collections::HashMap;
use std::path::PathBuf;

pub(crate) use hook::{Replayed, portable};
use jiff::Timestamp;
pub(crate) use labels::{LabelSheet, Labels};
use queue::Queue;
pub(crate) use save::save;

use crate::agents::Agent;
use crate::agents::past::{self, Census, Listener, Past, PastRun, Transcripts};
use crate::config::project::Project;
use crate::report::Reading;
use crate::suite::{Suite, Target};

pub(crate) struct Replay<'a> {
    pub suite: &'a Suite,
    pub transcripts: &'static dyn Transcripts,
    /// Transcripts, or folders of them.
    pub places: Vec<PathBuf>,
    pub since: Option<Timestamp>,
    /// The most events for each hook. Without it, all are replayed.
    pub sample: Option<usize>,
    pub labels: Option<&'a Labels>,
    /// The command that repeats this replay for one hook, with more words.
    pub again: &'a (dyn Fn(&str, &[&str]) -> String + Sync),
}

/// The reader of `agent`'s transcripts, and the `named` ones or else those of the project. `None` where all that are
/// named are another agent's.
pub(crate) fn transcripts(
    agent: &'static dyn Agent,
    named: &[PathBuf],
    project: &Project,
) -> Option<(&'static dyn Transcripts, Vec<PathBuf>)> {
    let reader = agent.transcripts()?;
    if named.is_empty() {
        let started_in = project.path(project.config.project.as_deref().unwrap_or("."));
        return Some((reader, reader.of_project(&started_in, &project.home)));
    }
    let is_anothers = |path: &PathBuf| past::writer_of(path) != agent;
    let (others, own): (Vec<_>, Vec<_>) = past::find(named, &mut Census::default()).into_iter().partition(is_anothers);
    match others.is_empty() {
        true => Some((reader, named.to_vec())),
        false => (!own.is_empty()).then_some((reader, own)),
    }
}

/// Hands each event to the hooks that it reaches.
struct Router<'a, 's> {
    replay: &'a Replay<'a>,
    hooks: Vec<Replayed<'a>>,
    queue: Queue<'a>,
    /// Whether any hook may want a tool, for each event. Matching every call would cost more than reading it.
    wanted: HashMap<(String, Option<String>), bool>,
    sheet: Option<&'s mut LabelSheet>,
}

impl Replay<'_> {
    /// `targets` must be hooks that are proven, or have no controls. `sheet` gets a line for each event that is replayed.
    pub(crate) fn readings(&self, targets: &[&Target], sheet: Option<&mut LabelSheet>) -> Vec<Reading> {
        let hooks = targets.iter().filter_map(|target| Replayed::new(self.suite, target)).collect();
        let mut router = Router { replay: self, hooks, queue: Queue::new(self), wanted: HashMap::new(), sheet };
        let census = self.transcripts.read(&self.places, "", &mut router);
        for index in 0..router.hooks.len() {
            let sample = std::mem::take(&mut router.hooks[index].sample);
            for past in sample.into_values() {
                router.send(index, past);
            }
        }
        router.queue.run(&mut router.hooks);
        router.hooks.iter().map(|hook| reading::of(self, hook, &census)).collect()
    }
}

impl Router<'_, '_> {
    fn send(&mut self, index: usize, past: Past) {
        if let Some(sheet) = &mut self.sheet {
            sheet.add(
                &self.hooks[index].target.name,
                &past.id,
                &hook::excerpt(&past.event, &self.replay.suite.secrets),
            );
        }
        self.queue.add(&mut self.hooks, index, past);
    }
}

impl Listener for Router<'_, '_> {
    fn wants(&mut self, event: &str, tool: Option<&str>) -> bool {
        let any = || self.hooks.iter().any(|hook| hook.may_get(event, tool));
        *self.wanted.entry((event.into(), tool.map(String::from))).or_insert_with(any)
    }

    fn event(&mut self, past: Past) {
        let past = hook::portable(past, &self.replay.suite.context.project.root);
        for index in 0..self.hooks.len() {
            let hook = &mut self.hooks[index];
            if hook.gets(&past.event) {
                hook.routed += 1;
                match self.replay.sample {
                    Some(size) => hook.keep_in_sample(&past, size),
                    None => self.send(index, past.clone()),
                }
            }
        }
    }

    fn run(&mut self, run: &PastRun) {
        for hook in &mut self.hooks {
            hook.note(run);
        }
    }

    fn is_recent(&self, time: Option<Timestamp>) -> bool {
        self.replay.since.is_none_or(|since| time.is_some_and(|time| time >= since))
    }

    fn wants_earlier_lines(&self) -> bool {
        self.hooks.iter().any(|hook| hook.reads_the_transcript)
    }
}
