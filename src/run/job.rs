//! What is done inside a world: send events to hooks, run a command, or have git meet a hook.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::agents::real::{Scenario, Trace};
use crate::agents::{Dispatch, Event, Handler, Session, Turn};
use crate::confine;
use crate::confine::process::{Launch, Linger, Streams};
use crate::git_hooks::{Deed, Done};
use crate::trace::{self, Recording};
use crate::util::files;
use crate::util::site::Site;
use crate::world::template::Template;
use crate::world::{self, Snapshot, Task};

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
    Git(Deed),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Sending {
    pub handlers: Vec<Handler>,
    /// For each event, whether a rule keeps it from all hooks.
    pub unheard: Vec<bool>,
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

/// Text that may be newly written to files.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Watch {
    /// Absolute paths, in which `*` stands for any part of a name, and the text for each.
    pub files: Vec<(String, String)>,
    /// All of them are to appear. Otherwise none is, and any one counts.
    pub expected: bool,
    /// With this, every file that was written outside these real folders is brought back.
    pub all_but: Option<Vec<PathBuf>>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct JobOutput {
    /// A command is reported as the one run of its dispatch.
    pub dispatch: Dispatch,
    /// One for each event of `before`.
    pub earlier: Vec<Dispatch>,
    /// The watched text appeared.
    pub recorded: bool,
    pub written: Vec<(PathBuf, String)>,
    /// The paths that the output calls missing, and that are missing still.
    pub missed: Vec<PathBuf>,
    pub recording: Option<Recording>,
    /// What the real client did.
    pub trace: Option<Result<Trace, String>>,
    /// What became of a commit or a push.
    pub git: Option<Result<Done, String>>,
}

impl JobOutput {
    pub(crate) fn printed(&self) -> String {
        self.dispatch.runs.iter().flat_map(|(_, run)| [&run.stdout, "\n", &run.stderr, "\n"]).collect()
    }
}

impl Task for Job {
    type Output = JobOutput;

    fn perform(self, site: &Site) -> JobOutput {
        let snapshot = self.watch.all_but.as_ref().map(|folders| (Snapshot::take(site), folders));
        let ((mut done, staged), recording) = trace::record(site, |event_begins| match self.work {
            Work::Hooks(sending) => sending.send(site, &self.watch, event_begins),
            Work::Command { command, stdin, timeout } => {
                let run =
                    || JobOutput { dispatch: run_command(site, &command, &stdin, timeout), ..JobOutput::default() };
                (self.watch.around(run), Vec::new())
            }
            Work::Git(deed) => (self.watch.around(|| run_git(site, &deed, event_begins)), Vec::new()),
        });
        if let Some((snapshot, folders)) = snapshot {
            // A traced run only shows the way, and a search makes many.
            let patience = if recording.is_some() { PATIENCE / 10 } else { PATIENCE };
            linger(patience, || !confine::has_stragglers());
            done.written = snapshot.written_since(site, folders);
            done.written.retain(|file| !staged.contains(file));
        }
        JobOutput { missed: world::missed_paths(&done.printed(), site), recording, ..done }
    }
}

impl Sending {
    /// Also returns the files that it wrote itself, to agree with the events.
    fn send(self, site: &Site, watch: &Watch, event_begins: &mut dyn FnMut()) -> (JobOutput, Vec<(PathBuf, String)>) {
        let Self { handlers, unheard, transcript, recorded, before, event, waves, real } = self;
        let mut session = Session::new(site, transcript, &event);
        session.recorded = recorded;
        let mut unheard = unheard.into_iter();
        let mut send = |session: &mut Session, event: &Event, waves: &[Vec<usize>]| {
            let waves = if unheard.next() == Some(true) { &[] } else { waves };
            watching_the_network(|| event.agent.send(session, event, &handlers, waves))
        };
        let everyone = [(0..handlers.len()).collect()];
        let earlier = before.iter().map(|earlier| send(&mut session, earlier, &everyone)).collect();
        event_begins();
        let done = watch.around(|| match real {
            Some(scenario) => {
                let played = event.agent.real_client().map(|client| client.play(&scenario, &event, &session));
                JobOutput {
                    trace: played.map(|trace| trace.map_err(|cause| cause.to_string())),
                    ..JobOutput::default()
                }
            }
            None => JobOutput { dispatch: send(&mut session, &event, &waves), ..JobOutput::default() },
        });
        (JobOutput { earlier, ..done }, session.staged)
    }
}

fn run_command(site: &Site, command: &str, stdin: &str, timeout: Duration) -> Dispatch {
    let words = [site.wrapper.clone(), vec!["/bin/sh".into(), "-c".into(), site.relocate(command)]].concat();
    let launch = Launch {
        words: &words,
        cwd: &site.cwd,
        env: &site.env,
        stdin: stdin.as_bytes(),
        channel: Streams::Pipes,
        timeout,
        linger: Linger::Briefly,
    };
    watching_the_network(|| Dispatch { runs: vec![(0, launch.run())], ..Dispatch::default() })
}

fn run_git(site: &Site, deed: &Deed, begins: &mut dyn FnMut()) -> JobOutput {
    let mut git = None;
    let dispatch = watching_the_network(|| {
        let (runs, done) = match deed.perform(site, begins) {
            Ok((run, done)) => (vec![(0, run)], Ok(done)),
            Err(cause) => (Vec::new(), Err(cause.to_string())),
        };
        git = Some(done);
        Dispatch { runs, ..Dispatch::default() }
    });
    JobOutput { dispatch, git, ..JobOutput::default() }
}

fn watching_the_network(work: impl FnOnce() -> Dispatch) -> Dispatch {
    let attempts = confine::network_attempts();
    let dispatch = work();
    Dispatch { wanted_network: attempts.map(|before| confine::network_attempts() > Some(before)), ..dispatch }
}

fn linger(patience: Duration, is_over: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_over() && started.elapsed() < patience {
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl Watch {
    /// The same, for paths and text that may have placeholders.
    pub(crate) fn filled(&self, template: &Template) -> Self {
        let fill = |(path, text): &(String, String)| (files::slashed(&template.path(path)), template.fill(text));
        Self { files: self.files.iter().map(fill).collect(), ..self.clone() }
    }

    fn around(&self, work: impl FnOnce() -> JobOutput) -> JobOutput {
        let before = self.counts();
        let done = work();
        if before.is_empty() {
            return done;
        }
        let appeared = || {
            let grown = self.counts().iter().zip(&before).filter(|(now, before)| now > before).count();
            if self.expected { grown == before.len() } else { grown > 0 }
        };
        linger(PATIENCE, || {
            done.dispatch.runs.is_empty() || appeared() || !self.expected && !confine::has_stragglers()
        });
        JobOutput { recorded: appeared(), ..done }
    }

    fn counts(&self) -> Vec<usize> {
        let count = |(path, text): &(String, String)| {
            let pattern = path.split('*').map(glob::Pattern::escape).collect::<Vec<_>>().join("*");
            let found = glob::glob(&pattern).into_iter().flatten().flatten();
            // Empty text stands for any, so then the file has to grow.
            let count = |content: String| if text.is_empty() { content.len() } else { content.matches(text).count() };
            found.filter_map(|file| files::read_text(&file).ok()).map(count).sum()
        };
        self.files.iter().map(count).collect()
    }
}
