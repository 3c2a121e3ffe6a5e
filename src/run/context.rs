//! What every command runs on: the project, its settings, the worlds and the cores.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{InstalledClient, cores};
use crate::agents::Agent;
use crate::config::project::Project;
use crate::monitors::instrument::Instrument;
use crate::report::Finding;
use crate::run::job::Job;
use crate::util::error::Error;
use crate::util::shell;
use crate::world::Worlds;

/// Which program the user is in, and so which command shows a failure again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FrontEnd {
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    Binary,
    CargoTest,
}

/// Is called for each piece of some work that is done.
pub(crate) type Step = Box<dyn Fn() + Sync>;

pub(crate) struct Context {
    pub project: Project,
    pub worlds: Worlds,
    pub instruments: Vec<Arc<dyn Instrument>>,
    pub jobs: usize,
    /// Hooks are run through these, and not only through the models of them.
    pub real_clients: Vec<InstalledClient>,
    pub with_neighbours: bool,
    /// Begins to show some work, of a length if that is known.
    pub progress: fn(&'static str, Option<usize>) -> Step,
    front_end: FrontEnd,
    cores: cores::Cores,
}

impl Context {
    /// Call this before any thread is started.
    pub(crate) fn start(project: Project, front_end: FrontEnd, jobs: Option<usize>) -> Result<Self, Error> {
        let jobs = jobs.or(std::thread::available_parallelism().ok().map(usize::from)).unwrap_or(1).max(1);
        Ok(Self {
            project,
            worlds: Worlds::start::<Job>()?,
            instruments: Vec::new(),
            jobs,
            real_clients: Vec::new(),
            with_neighbours: false,
            progress: |_, _| Box::new(|| ()),
            front_end,
            cores: cores::Cores::default(),
        })
    }

    pub(crate) fn real_client(&self, agent: &'static dyn Agent) -> Option<&InstalledClient> {
        self.real_clients.iter().find(|client| client.agent == agent)
    }

    /// Does `work` beside the other jobs. If it `timed_out`, that may be our doing, so it gets a second try alone.
    pub(crate) fn retry_alone<T, E>(
        &self,
        work: impl Fn() -> Result<T, E>,
        timed_out: impl Fn(&T) -> bool,
    ) -> Result<T, E> {
        self.cores.share(work, timed_out)
    }

    /// The same for another project, or for this one after its files have changed.
    #[cfg(feature = "cli")]
    pub(crate) fn for_project(&self, project: Project) -> Self {
        Self {
            project,
            worlds: self.worlds.afresh(),
            instruments: self.instruments.clone(),
            real_clients: self.real_clients.clone(),
            cores: cores::Cores::default(),
            ..*self
        }
    }

    /// For work that runs inputs or programs which the user did not write.
    pub(crate) fn demand_confinement(&self) -> Result<(), Error> {
        if self.worlds.sandbox.confines() {
            return Ok(());
        }
        let cause = format!(
            "nothing was run, because there is no confinement here ({}); --unconfined runs it all the same",
            self.worlds.sandbox.reached().shortfall.join("; ")
        );
        Err(std::io::Error::other(cause).into())
    }

    /// Makes `finding` fit to report as the failure of `test`.
    pub(crate) fn finish(&self, finding: Finding, test: &str) -> Finding {
        let reproduce = match self.front_end {
            FrontEnd::Binary => {
                let flag = |own: &InstalledClient| format!("--{}={}", own.agent.key(), own.program.display());
                let mut flags: Vec<_> = self.real_clients.iter().map(flag).collect();
                flags.extend(self.with_neighbours.then(|| "--with-neighbours".into()));
                self.command_for("prove", test, &Vec::from_iter(flags.iter().map(String::as_str)))
            }
            FrontEnd::CargoTest => format!(
                "cargo test -- --exact {}{}",
                if test.starts_with('-') { "-- " } else { "" },
                shell::quote(test)
            ),
        };
        finding.finished(&self.project.root, &self.project.home, &reproduce)
    }

    /// The command line of `command` for the instrument or test `name`, which may look like an option.
    pub(crate) fn command_for(&self, command: &str, name: &str, flags: &[&str]) -> String {
        let parts: [&[&str]; 3] =
            if name.starts_with('-') { [&[command], flags, &["--", name]] } else { [&[command], &[name], flags] };
        self.command_line(&parts.concat())
    }

    /// A `mustfire` command for this project that works from the current folder.
    pub(crate) fn command_line(&self, words: &[&str]) -> String {
        let root = self.project.root.to_string_lossy();
        let is_here = std::env::current_dir().is_ok_and(|cwd| cwd == self.project.root);
        let elsewhere = if is_here { Vec::new() } else { vec!["-C", &root] };
        let words = ["mustfire"].iter().chain(&elsewhere).chain(words).filter(|word| !word.is_empty());
        words.map(|word| shell::quote(word)).collect::<Vec<_>>().join(" ")
    }

    /// As [`Self::map`], with its progress shown.
    pub(crate) fn map_shown<'a, T: Sync, R: Send>(
        &self,
        doing: &'static str,
        items: &'a [T],
        work: impl Fn(&'a T) -> R + Sync,
    ) -> Vec<R> {
        let step = (!items.is_empty()).then(|| (self.progress)(doing, Some(items.len())));
        self.map(items, |item| {
            let result = work(item);
            if let Some(step) = &step {
                step();
            }
            result
        })
    }

    /// Calls `work` on each of `items`, `jobs` at a time, and keeps their order.
    pub(crate) fn map<'a, T: Sync, R: Send>(&self, items: &'a [T], work: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
        let next = AtomicUsize::new(0);
        let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|index| *index < items.len());
        let drain = || std::iter::from_fn(take).map(|index| (index, work(&items[index]))).collect::<Vec<_>>();
        let mut done = std::thread::scope(|scope| {
            let others: Vec<_> = (1..self.jobs.min(items.len())).map(|_| scope.spawn(drain)).collect();
            let joined = others
                .into_iter()
                .flat_map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            drain().into_iter().chain(joined).collect::<Vec<_>>()
        });
        done.sort_unstable_by_key(|(index, _)| *index);
        done.into_iter().map(|(_, result)| result).collect()
    }
}
