//! The conversation in which events are raised, inside a world.

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::{Action, Event, Handler, Route, Turn};
use crate::confine::process::Finished;
use crate::script;
use crate::util::files;
use crate::util::site::Site;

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

    /// A stop that does not give the last message takes it from the transcript.
    pub(super) fn with_last_message(&mut self, event: &Event) -> Event {
        let last = self.turns_of(event).last_mut().filter(|turn| turn.tool_name.is_none() && event.kind().is_stop());
        let Some(turn) = last else { return event.clone() };
        let given = event.action();
        match turn.assistant.take_if(|said| given.as_ref().is_none_or(|given| given.subject() == said)) {
            Some(said) => event.doing(&Action::Stop(said)),
            None => event.clone(),
        }
    }

    /// Making a hook's own code agree with a write or an edit would have the event's text executed.
    pub(super) fn changes_their_code(&self, event: &Event, handlers: &[Handler]) -> bool {
        let Some(Action::Write { path, .. } | Action::Edit { path, .. }) = event.action() else { return false };
        if !Path::new(&path).is_file() {
            return false;
        }
        let site = self.site;
        let real = |path: &Path| PathBuf::from(site.unlocate(&files::resolved(path).to_string_lossy()));
        let started: Vec<_> = handlers.iter().flat_map(|handler| handler.started(&site.project, &site.home)).collect();
        let plugins = handlers.iter().filter_map(|handler| Some(handler.plugin.as_ref()?.root.as_path()));
        let loaded = script::with_imports(&started, &plugins.chain([&*site.project, &site.home]).collect::<Vec<_>>());
        let target = real(path.as_ref());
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
