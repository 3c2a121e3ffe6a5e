//! The conversation in which events are raised, inside a world.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::staging::{self, FileChange};
use super::{Action, Event, Handler, Moment, Route, Turn};
use crate::confine::process::{Finished, Launch, Linger};
use crate::script;
use crate::util::files;
use crate::util::site::Site;

/// An event that is about to be sent.
pub(super) struct Raised {
    /// It is settled.
    pub event: Event,
    /// The folder that the model is in.
    pub cwd: PathBuf,
    pub change: FileChange,
    /// Why the files could not be made to agree with it.
    pub disagreement: Option<String>,
}

/// What became of one event.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Dispatch {
    /// One for each handler that was offered.
    pub routes: Vec<Route>,
    /// The handlers that were started, by index, in the order in which they finished.
    pub runs: Vec<(usize, Finished)>,
    /// Why the files could not be made to agree with the event.
    pub disagreement: Option<String>,
    /// Whether something tried to reach an address meanwhile. `None` where that cannot be seen.
    pub wanted_network: Option<bool>,
}

pub(crate) struct Session<'a> {
    pub(super) site: &'a Site,
    pub(super) turns: Vec<Turn>,
    /// The conversation of the subagent, which has a file of its own.
    pub(super) subagent_turns: Vec<Turn>,
    /// A real transcript, which hooks get in place of the turns.
    pub recorded: Option<String>,
    /// The files that were made to agree with events, and their text then.
    pub staged: Vec<(PathBuf, String)>,
}

impl<'a> Session<'a> {
    /// The `earlier` turns belong to whoever raises the `last` event: a subagent, or the session itself.
    pub(crate) fn new(site: &'a Site, earlier: Vec<Turn>, last: &Event) -> Self {
        let mut session =
            Self { site, turns: Vec::new(), subagent_turns: Vec::new(), recorded: None, staged: Vec::new() };
        *session.turns_of(last) = earlier;
        session
    }

    pub(super) fn turns_of(&mut self, event: &Event) -> &mut Vec<Turn> {
        if event.agent.subagent(event).is_some() { &mut self.subagent_turns } else { &mut self.turns }
    }

    /// Settles `event`, and makes the files agree with it.
    pub(super) fn raise(&mut self, event: &Event, handlers: &[Handler]) -> Raised {
        let site = self.site;
        let cwd = event.text("cwd").map_or_else(|| site.cwd.clone(), |cwd| site.project.join(cwd));
        let event = self.with_last_message(event).settled(&site.project, &cwd, &site.home);
        let staged = site.make_folder(&cwd).and_then(|()| match self.changes_their_code(&event, &cwd, handlers) {
            true => Ok(FileChange::default()),
            false => staging::stage(&event, &cwd, site),
        });
        let disagreement = staged.as_ref().err().map(ToString::to_string);
        let change = staged.unwrap_or_default();
        self.staged.extend(event.path().map(|path| (files::normalize(&cwd.join(path)), change.after.clone())));
        Raised { event, cwd, change, disagreement }
    }

    /// Adds `event` to the conversation, and writes that to `path` as `format` gives it.
    pub(super) fn record(&mut self, event: &Event, path: &Path, format: impl Fn(&[Turn]) -> Vec<Value>) {
        let mut turn = Turn::of(event);
        if self.turns.is_empty() && !matches!(event.kind().moment, Moment::Opening | Moment::Prompt) {
            self.turns.push(Turn::prompt("Do the task."));
        }
        // A prompt is not yet in the file.
        self.turns.extend(turn.take_if(|turn| turn.user.is_none()));
        let made_up = || format(&self.turns).iter().map(|line| format!("{line}\n")).collect();
        let _ = self.site.write(path, self.recorded.clone().unwrap_or_else(made_up).as_bytes());
        self.turns.extend(turn);
    }

    /// A stop that does not give the last message takes it from the transcript.
    fn with_last_message(&mut self, event: &Event) -> Event {
        let last = self.turns_of(event).last_mut().filter(|turn| turn.tool_name.is_none() && event.kind().is_stop());
        let Some(turn) = last else { return event.clone() };
        let given = event.action();
        match turn.assistant.take_if(|said| given.as_ref().is_none_or(|given| given.subject() == said)) {
            Some(said) => event.doing(&Action::Stop(said)),
            None => event.clone(),
        }
    }

    /// Making a hook's own code agree with a write or an edit would have the event's text executed.
    fn changes_their_code(&self, event: &Event, cwd: &Path, handlers: &[Handler]) -> bool {
        let Some(Action::Write { path, .. } | Action::Edit { path, .. }) = event.action() else { return false };
        let path = cwd.join(path);
        if !path.is_file() {
            return false;
        }
        let site = self.site;
        let real = |path: &Path| PathBuf::from(site.unlocate(&files::resolved(path).to_string_lossy()));
        let started: Vec<_> = handlers.iter().flat_map(|handler| handler.started(&site.project, &site.home)).collect();
        let plugins = handlers.iter().filter_map(|handler| Some(handler.plugin.as_ref()?.root.as_path()));
        let loaded = script::with_imports(&started, &plugins.chain([&*site.project, &site.home]).collect::<Vec<_>>());
        let target = real(&path);
        started.iter().chain(loaded.iter().map(|script| &script.path)).any(|path| real(path) == target)
    }
}

/// Starts the handlers of each wave at once, and one wave after another. The runs are in the order in which they finished.
pub(super) fn start_in_waves(waves: &[Vec<usize>], start: impl Fn(usize) -> Finished + Sync) -> Vec<(usize, Finished)> {
    let timed = |index: usize| {
        let finished = start(index);
        (Instant::now(), index, finished)
    };
    let mut runs = Vec::new();
    for wave in waves {
        std::thread::scope(|scope| {
            let others: Vec<_> = wave.iter().skip(1).map(|index| scope.spawn(|| timed(*index))).collect();
            runs.extend(wave.first().map(|index| timed(*index)));
            runs.extend(others.into_iter().filter_map(|thread| thread.join().ok()));
        });
    }
    runs.sort_by_key(|(finished_at, ..)| *finished_at);
    runs.into_iter().map(|(_, index, run)| (index, run)).collect()
}

/// The `waves` without the handlers that are not to be started.
pub(super) fn due(waves: &[Vec<usize>], routes: &[Route], handlers: &[Handler]) -> Vec<Vec<usize>> {
    let is_due = |index: &usize| routes[*index].runs() && handlers[*index].is_modelled();
    waves.iter().map(|wave| wave.iter().copied().filter(is_due).collect()).collect()
}

/// Starts `handler` as the clients do that wait for its output to end: with `payload` on stdin and no newline after it.
pub(super) fn start(site: &Site, handler: &Handler, process: Process) -> Finished {
    let Process { words, cwd, mut env, payload } = process;
    env.extend(handler.env.iter().map(|(name, value)| (name.clone(), site.relocate(value))));
    let words = Vec::from_iter(site.wrapper.iter().cloned().chain(words.iter().map(|word| site.relocate(word))));
    let (stdin, channel) = (Value::Object(payload).to_string(), handler.agent.conventions().streams);
    let timeout = handler.event_kind().map(|kind| handler.time_limit(kind)).unwrap_or_default();
    Launch {
        words: &words,
        cwd: &cwd,
        env: &env,
        stdin: stdin.as_bytes(),
        channel,
        timeout,
        linger: Linger::UntilTheLimit,
    }
    .run()
}

pub(super) struct Process {
    pub words: Vec<String>,
    pub cwd: PathBuf,
    /// Without the handler's own.
    pub env: BTreeMap<String, String>,
    pub payload: Map<String, Value>,
}
