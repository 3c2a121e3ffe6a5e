//! What is done inside a world: send events to hooks, or run a command.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::claude::event::Event;
use crate::claude::handler::Handler;
use crate::claude::real::{Scenario, Trace};
use crate::claude::session::{Dispatch, Session};
use crate::claude::transcript::Turn;
use crate::confine::process::{Channel, Finished, Launch};
use crate::files;
use crate::site::Site;
use crate::world::{self, Task};

/// How long a record may take to appear, since a logger often writes from a detached child.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
pub(crate) struct Job {
    pub work: Work,
    pub watch: Watch,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Work {
    Hooks(Box<Sending>),
    Command { command: String, stdin: String, timeout: Duration },
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Sending {
    pub handlers: Vec<Handler>,
    pub denied: Vec<String>,
    pub transcript: Vec<Turn>,
    /// A real transcript, in place of those turns.
    pub recorded: Option<String>,
    /// All the handlers get these.
    pub before: Vec<Event>,
    pub event: Event,
    /// The handlers that get `event`, one wave after another.
    pub waves: Vec<Vec<usize>>,
    /// With this, it is the real client that raises `event`.
    pub real: Option<Scenario>,
}

impl Sending {
    pub(crate) fn to_all(handlers: Vec<Handler>, denied: Vec<String>, event: Event) -> Self {
        let waves = vec![(0..handlers.len()).collect()];
        Self { handlers, denied, transcript: Vec::new(), recorded: None, before: Vec::new(), event, waves, real: None }
    }
}

/// Text that may be newly written to files.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Watch {
    /// Absolute paths, in which `*` stands for any part of a name, and the text for each.
    pub files: Vec<(String, String)>,
    pub expected: bool,
    /// With this, every file that was written outside these folders is brought back.
    pub all_but: Option<Vec<PathBuf>>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Done {
    /// A command is reported as the one run of its dispatch.
    pub dispatch: Dispatch,
    /// Every watched text appeared.
    pub recorded: bool,
    pub written: Vec<(PathBuf, String)>,
    pub trace: Option<Result<Trace, String>>,
}

impl Task for Job {
    type Output = Done;

    fn perform(self, site: &Site) -> Done {
        let only = |dispatch| Done { dispatch, ..Done::default() };
        match self.work {
            Work::Hooks(sending) => {
                let Sending { handlers, denied, transcript, recorded, before, event, waves, real } = *sending;
                let mut session = Session::new(site, &denied, transcript);
                session.recorded = recorded;
                before
                    .iter()
                    .for_each(|earlier| drop(session.send(earlier, &handlers, &[(0..handlers.len()).collect()])));
                self.watch.around(site, || match real {
                    Some(scenario) => Done {
                        trace: Some(scenario.play(site, &event, &session.turns).map_err(|cause| cause.to_string())),
                        ..Done::default()
                    },
                    None => only(session.send(&event, &handlers, &waves)),
                })
            }
            Work::Command { command, stdin, timeout } => self.watch.around(site, || {
                only(Dispatch { runs: vec![(0, run_command(site, &command, &stdin, timeout))], ..Dispatch::default() })
            }),
        }
    }
}

fn run_command(site: &Site, command: &str, stdin: &str, timeout: Duration) -> Finished {
    let words = [site.wrapper.clone(), vec!["/bin/sh".into(), "-c".into(), site.relocate(command)]].concat();
    Launch { words: &words, cwd: &site.cwd, env: &site.env, stdin: stdin.as_bytes(), channel: Channel::Pipes, timeout }
        .run()
}

impl Watch {
    fn around(&self, site: &Site, work: impl FnOnce() -> Done) -> Done {
        let before = self.counts();
        let done = work();
        let appeared = || !before.is_empty() && self.counts().iter().zip(&before).all(|(now, before)| now > before);
        let started = Instant::now();
        while self.expected && !done.dispatch.runs.is_empty() && !appeared() && started.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(10));
        }
        let written = self.all_but.as_ref().map(|folders| world::written(site, folders)).unwrap_or_default();
        Done { recorded: appeared(), written, ..done }
    }

    fn counts(&self) -> Vec<usize> {
        let count = |(path, text): &(String, String)| {
            let pattern = path.split('*').map(glob::Pattern::escape).collect::<Vec<_>>().join("*");
            let found = glob::glob(&pattern).into_iter().flatten().flatten();
            found.filter_map(|file| files::read_text(&file).ok()).map(|content| content.matches(text).count()).sum()
        };
        self.files.iter().map(count).collect()
    }
}
