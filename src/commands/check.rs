//! `mustfire check`: proves the instruments, and only then has them read live data.

use std::sync::Arc;

use crate::monitors::checks::{CHECKS, Check, LEDGER_AUDIT};
use crate::monitors::estate::{self, Options};
use crate::monitors::instrument::{Instrument, Subject};
use crate::monitors::ledger::producer;
use crate::report::{Reading, Report, Topic};
use crate::run;
use crate::suite::{Suite, Target, live};
use crate::util::error::Error;
use crate::util::suggest;

/// An instrument that is about to read live data.
pub(crate) struct LiveCheck {
    pub name: String,
    /// What must be proven first. The first is the one that reads, unless `built_in` is given.
    targets: Vec<Arc<Target>>,
    built_in: Option<Arc<dyn Instrument>>,
}

pub(crate) struct Selection {
    pub readers: Vec<LiveCheck>,
    /// What could have run and does not.
    pub left_out: Vec<String>,
    /// Instruments that were asked for and are malformed.
    malformed: Vec<String>,
}

impl Selection {
    /// The instruments in `names`, or else in `checks`, or else those that this project has data for.
    pub(crate) fn of(suite: &Suite, names: &[String], subject: &Subject, options: &Options) -> Result<Self, Error> {
        let project = &suite.context.project;
        let built_in = || CHECKS.iter().map(|check| check.name);
        let own = suite.targets.iter().filter(|target| target.reads_live_data() && target.shipped(project).is_none());
        let ledgers = || project.config.ledgers.keys().map(String::as_str);
        let mut known: Vec<_> = built_in().chain(own.map(|target| target.name.as_str())).collect();
        if let Some(name) = ledgers().find(|name| known.contains(name)) {
            let cause = format!("`{name}` is the name of a ledger and of another check; rename one of them");
            return Err(project.config_file.mistake(name, cause).into());
        }
        known.extend(ledgers());
        let is_default = names.is_empty() && project.config.checks.is_none();
        let mut wanted: Vec<_> = match (names, &project.config.checks) {
            ([], None) => built_in().filter(|_| estate::is_in_use(subject, options)).chain(ledgers()).collect(),
            ([], Some(listed)) => listed.iter().map(String::as_str).collect(),
            _ => names.iter().map(String::as_str).collect(),
        };
        let mut seen = std::collections::HashSet::new();
        wanted.retain(|name| seen.insert(*name));
        let mut selection = Self { readers: Vec::new(), left_out: Vec::new(), malformed: Vec::new() };
        for name in &wanted {
            if suite.faults.iter().any(|fault| fault.card.as_deref() == Some(name)) {
                selection.malformed.push((*name).into());
            } else if known.contains(name) {
                selection.readers.push(LiveCheck::named(name, suite, options));
            } else {
                let is_a_hook = suite.targets.iter().any(|target| target.name == *name);
                let hint = if is_a_hook {
                    "; it has no live data of its own, so use `mustfire prove`".into()
                } else {
                    suggest::hint(name, known)
                };
                let cause = format!("there is no check `{name}`{hint}");
                return Err(if names.is_empty() {
                    project.config_file.mistake(name, cause).into()
                } else {
                    Error::Usage(cause)
                });
            }
        }
        let skipped: Vec<_> = known.into_iter().filter(|name| names.is_empty() && !wanted.contains(name)).collect();
        let (idle, unlisted): (Vec<_>, Vec<_>) =
            skipped.into_iter().partition(|name| is_default && Check::named(name).is_some());
        for (names, why) in [
            (idle, "there is no ccx.config.json and no mail root"),
            (unlisted, "`checks` in mustfire.yaml does not list them"),
        ] {
            selection
                .left_out
                .extend((!names.is_empty()).then(|| format!("left out, since {why}: {}", names.join(", "))));
        }
        Ok(selection)
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        self.readers.iter().map(|reader| &reader.name).chain(&self.malformed).map(String::as_str).collect()
    }

    /// No flag and no cache skips the proof: without it, the report has no readings.
    pub(crate) fn check(&self, suite: &Suite, subject: &Subject, flags: &[String]) -> Report {
        let mut targets: Vec<_> =
            self.readers.iter().flat_map(|reader| &reader.targets).map(|target| &**target).collect();
        // All the ledgers have one audit to prove.
        let mut folders = std::collections::HashSet::new();
        targets.retain(|target| folders.insert(&target.file.folder));
        let mut report = Report { cards: suite.cards(&targets), notes: self.left_out.clone(), ..suite.report() };
        let malformed =
            suite.faults.iter().filter(|fault| fault.card.as_ref().is_some_and(|name| self.malformed.contains(name)));
        report.cards.extend(malformed.filter_map(|fault| fault.to_card()));
        if !report.may_measure() {
            return report;
        }
        let context = &suite.context;
        report.readings = context.map_shown("reading", &self.readers, |reader| {
            let flags: Vec<_> = flags.iter().map(String::as_str).collect();
            reader.read(suite, subject).finished(
                &context.project.root,
                &context.project.home,
                &context.command_for("check", &reader.name, &flags),
            )
        });
        report
    }
}

impl LiveCheck {
    fn named(name: &str, suite: &Suite, options: &Options) -> Self {
        let project = &suite.context.project;
        let ledger = project.ledgers.iter().find(|ledger| ledger.name == name);
        let check = if ledger.is_some() { Some(&LEDGER_AUDIT) } else { Check::named(name) };
        let is_its_own = |target: &&Arc<Target>| match check {
            Some(check) => target.shipped(project).is_some_and(|used| used == name || used == check.name),
            None => target.name == name,
        };
        let self_test = check.map(|check| Arc::new(Target::self_test(check, &suite.context)));
        let targets = self_test.into_iter().chain(suite.targets.iter().filter(is_its_own).cloned()).collect();
        let ledger = ledger.map(|ledger| ledger.clone() as Arc<dyn Instrument>);
        Self { name: name.into(), targets, built_in: ledger.or_else(|| check.map(|check| check.with(options.clone()))) }
    }

    fn read(&self, suite: &Suite, subject: &Subject) -> Reading {
        match &self.built_in {
            Some(instrument) => {
                let project = &suite.context.project;
                let ledger = project.ledgers.iter().find(|ledger| ledger.name == self.name);
                let hook = ledger.and_then(|ledger| producer::find(ledger, subject).ok());
                Reading {
                    topic: ledger.map(|_| Topic::Ledger),
                    registrations: hook.iter().map(|handler| run::registration(handler, project)).collect(),
                    ..live::reading_by(&self.name, &**instrument, subject.read_by(&**instrument))
                }
            }
            None => {
                let target = &self.targets[0];
                live::read(suite, target, &Subject::live(&target.needs.project, subject.home()))
            }
        }
    }
}
