//! `check`, and the two commands of the stopping rule.

use std::path::PathBuf;

use crate::commands::check::Selection;
use crate::monitors::estate::Options;
use crate::monitors::instrument::Subject;
use crate::monitors::stopping::canary::{Canary, Channel, Seen};
use crate::monitors::stopping::conditions::Status;
use crate::monitors::stopping::history::{Entry, RunHistory, RunRecord};
use crate::report::{Exit, Report};
use crate::suite::Suite;
use crate::util::error::Error;
use crate::util::{files, text};

/// What these commands share.
pub(super) struct LiveCommands<'a> {
    suite: &'a Suite,
    subject: Subject,
    options: Options,
    /// The flags as words, for a command that repeats this run.
    flags: Vec<String>,
    folder: PathBuf,
}

impl<'a> LiveCommands<'a> {
    /// Paths in `flags` are from `folder`, the one that the user is in.
    pub(super) fn new(suite: &'a Suite, flags: &Options, folder: PathBuf) -> Self {
        let project = &suite.context.project;
        let flags = flags.clone().map_paths(|path| Some(files::normalize(&folder.join(path))));
        let subject = Subject::live(&project.root, &project.home);
        Self { suite, subject, flags: as_words(&flags), options: flags.over(&project.options), folder }
    }

    pub(super) fn check(&self, names: &[String]) -> Result<Report, Error> {
        let selection = Selection::of(self.suite, names, &self.subject, &self.options)?;
        let mut report = selection.check(self.suite, &self.subject, &self.flags);
        if !report.cards.is_empty()
            && let Err(cause) = self.record(&report)
        {
            report.notes.push(format!("this run is not in the history: {cause}"));
        }
        Ok(report.judged_by_readings())
    }

    fn record(&self, report: &Report) -> Result<(), Error> {
        let history = self.history()?;
        let was_read =
            |canary: &&Canary| report.readings.iter().any(|reading| canary.channel.is_read_by(&reading.check));
        let canaries = history.current()?.canaries;
        let pending = canaries.iter().filter(|canary| !canary.went_through).filter(was_read);
        let sightings = pending.map(|canary| canary.channel.look(&canary.id, &self.subject, &self.options)).collect();
        let mut run = RunRecord::of(report, sightings);
        run.readings = self.suite.secrets.mask(&run.readings);
        Ok(history.append(&Entry::Run(run))?)
    }

    fn history(&self) -> Result<RunHistory, Error> {
        let outside =
            || std::io::Error::other("the history is kept in the git common directory, and this is no repository");
        Ok(RunHistory::of(self.subject.project()).ok_or_else(outside)?)
    }

    pub(super) fn status(&self) -> Result<Report, Error> {
        let mut report = self.conditions()?;
        if report.exit == Exit::Clean {
            report.notes.push("this validation run is finished; `mustfire status --close` begins the next".into());
        }
        Ok(report)
    }

    /// Closes the validation run, if it is finished.
    pub(super) fn close(&self) -> Result<Report, Error> {
        let mut report = self.conditions()?;
        if report.exit == Exit::Clean {
            self.history()?.append(&Entry::Close)?;
            report.notes.push("this validation run is closed, and a new one begins".into());
        } else {
            report.notes.push("this validation run is not finished, so it stays open".into());
        }
        Ok(report)
    }

    fn conditions(&self) -> Result<Report, Error> {
        let (history, selection) = (self.history()?, Selection::of(self.suite, &[], &self.subject, &self.options)?);
        let current = history.current()?;
        let status =
            Status { history: &current, checks: selection.names(), filed: &self.suite.context.project.config.filed };
        let mut report = Report { conditions: status.conditions(), exit: status.exit(), ..Report::default() };
        if current.torn > 0 {
            let lines = text::count(current.torn, "line");
            report.notes.push(format!("{lines} of {} cannot be read, and did not count", history.path.display()));
        }
        Ok(report)
    }

    pub(super) fn canary(&self, channel: Channel, id: &str) -> Result<Report, Error> {
        let id = if channel == Channel::Worktree {
            files::slashed(&files::resolved(&self.folder.join(id)))
        } else {
            id.trim().into()
        };
        let first = channel.look(&id, &self.subject, &self.options);
        if first.seen == Seen::Present && !channel.must_go_again() {
            return Err(Error::Usage(format!(
                "{} {id} has already arrived, so it would show nothing; name one that is still to come",
                channel.name()
            )));
        }
        if first.seen == Seen::Unclear && channel == Channel::Number {
            return Err(Error::Usage(format!(
                "`{id}` is not a number of a sequence in ccx.config.json; write it as 12 or \"adr 12\""
            )));
        }
        self.history()?.append(&Entry::Canary(first.clone()))?;
        let mut report = self.status()?;
        report.notes.push(Canary::new(first).next_step());
        Ok(Report { exit: Exit::Clean, ..report })
    }
}

fn as_words(flags: &Options) -> Vec<String> {
    let mut words = Vec::new();
    for (key, value) in serde_json::json!(flags).as_object().into_iter().flatten() {
        for value in
            value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter(|value| !value.is_null())
        {
            words.push(format!("--{}", key.replace("config_roots", "config_root").replace('_', "-")));
            words.push(value.as_str().map_or_else(|| value.to_string(), String::from));
        }
    }
    words
}
