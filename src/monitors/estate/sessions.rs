//! The session registries, and whether each record's process is the one that wrote it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

use super::record::Record;
use super::{Options, Unreadable};
use crate::agents;
use crate::monitors::instrument::Subject;
use crate::report::{Finding, Receipt};
use crate::util::files;

const YEAR_2020: i64 = 1_577_836_800;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Liveness {
    Live,
    /// There is a process, and no way to tell whether it is the session's.
    Unverified,
    /// There is no such process, it is a zombie, or its pid now belongs to another.
    Gone,
}

#[derive(Debug)]
pub(crate) struct SessionRecord {
    pub id: String,
    pub pid: u64,
    pub cwd: Option<PathBuf>,
    pub state: Liveness,
    pub record: PathBuf,
}

#[derive(Default)]
pub(crate) struct Registry {
    pub roots: Vec<PathBuf>,
    pub sessions: Vec<SessionRecord>,
    unreadable: Vec<Unreadable>,
    /// Roots that should be there and are not.
    missing: Vec<Finding>,
}

impl Registry {
    pub(crate) fn of(subject: &Subject, options: &Options) -> Arc<Self> {
        subject.shared(|| Self::read(subject, options))
    }

    fn read(subject: &Subject, options: &Options) -> Self {
        let mut registry = Self::default();
        registry.find_roots(subject, options);
        let mut system = System::new().ok();
        for folder in registry.roots.iter().map(|root| root.join(agents::DEFAULT.folders().sessions)) {
            let records =
                super::records_in(&folder).map_err(|cause| registry.unreadable.push(Unreadable::new(&folder, cause)));
            for path in records.unwrap_or_default() {
                match read_record(&path, system.as_mut(), subject.now) {
                    Ok(session) => registry.sessions.push(session),
                    Err(cause) => registry.unreadable.push(Unreadable::new(&path, cause)),
                }
            }
        }
        // A copied config root shows one session twice.
        registry.sessions.sort_by(|a, b| (&a.id, a.pid, a.state).cmp(&(&b.id, b.pid, b.state)));
        registry.sessions.dedup_by(|a, b| (&a.id, a.pid) == (&b.id, b.pid));
        registry
    }

    /// A root is proven to exist before a zero from it is believed.
    fn find_roots(&mut self, subject: &Subject, options: &Options) {
        let folders = agents::DEFAULT.folders();
        let variable = |name| subject.var(name).filter(|path| !path.is_empty()).map(PathBuf::from);
        let home = variable("USERPROFILE").unwrap_or_else(|| subject.home().to_owned());
        let (named, usual) = match &options.config_roots[..] {
            [] => (variable(folders.moved_by).into_iter().collect(), files::list(&home).unwrap_or_default()),
            named => (named.iter().map(|root| subject.path(root)).collect::<Vec<_>>(), Vec::new()),
        };
        // A folder that cannot be entered may hold one, and fails when it is read.
        let has_registry = |root: &PathBuf| root.is_dir() && root.join(folders.sessions).try_exists().unwrap_or(true);
        let usual = usual.into_iter().filter(|root| files::name(root).starts_with(folders.own));
        let roots: BTreeSet<_> =
            usual.chain(named.clone()).filter(has_registry).map(|root| files::resolved(&root)).collect();
        self.roots = roots.into_iter().collect();
        let mut absent: Vec<_> = named.into_iter().filter(|root| !has_registry(root)).collect();
        absent.extend((self.roots.is_empty() && absent.is_empty()).then(|| home.join(folders.own)));
        self.missing.extend(absent.into_iter().map(|root| {
            let message = format!("there is no session registry in {}, so no session can be seen", root.display());
            Finding::doubt(
                "no-session-registry",
                message,
                "Start a session, or name the client's folder with --config-root.",
            )
            .in_file(root)
        }));
    }

    /// Adds its size, and all that keeps it from being complete.
    pub(crate) fn enter(&self, receipt: &mut Receipt) {
        let live = self.sessions.iter().filter(|session| session.state == Liveness::Live).count();
        let counts =
            [("config_roots", self.roots.len()), ("session_records", self.sessions.len()), ("live_sessions", live)];
        receipt.corpus.extend(counts.map(|(name, count)| (name.into(), count)));
        receipt.findings.extend(self.missing.iter().cloned());
        for file in &self.unreadable {
            file.enter(receipt);
        }
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.missing.is_empty() && self.unreadable.is_empty()
    }
}

fn read_record(path: &Path, system: Option<&mut System>, now: Timestamp) -> Result<SessionRecord, String> {
    let text = files::read_text(path).map_err(|cause| cause.to_string())?;
    let record = Record::parse(&text).map_err(|cause| cause.to_string())?;
    let pid = record
        .text(&["pid"])
        .and_then(|pid| pid.trim().parse().ok())
        .filter(|pid| *pid > 0)
        .ok_or("`pid` is not a process id")?;
    let plausible =
        |time: &Timestamp| time.as_second() >= YEAR_2020 && time.duration_since(now) <= SignedDuration::from_hours(24);
    Ok(SessionRecord {
        id: record.text(&["sessionId"]).map_or_else(|| format!("pid {pid}"), String::from),
        pid,
        cwd: record.text(&["cwd"]).map(|cwd| super::folder_named(&cwd)),
        state: state_of(pid, record.time(&["startedAt"]).filter(plausible), system),
        record: path.to_owned(),
    })
}

fn state_of(pid: u64, recorded_start: Option<Timestamp>, system: Option<&mut System>) -> Liveness {
    let (Ok(pid), Some(system)) = (i32::try_from(pid), system) else {
        return if pid > i32::MAX as u64 { Liveness::Gone } else { Liveness::Unverified };
    };
    let key = Pid::from_u32(pid.cast_unsigned());
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[key]),
        true,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    let Some(process) = system.process(key) else {
        return if is_hidden(pid) { Liveness::Unverified } else { Liveness::Gone };
    };
    match recorded_start.map(|recorded| process.start_time().cast_signed() - recorded.as_second()) {
        _ if matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead) => Liveness::Gone,
        _ if process.start_time() == 0 => Liveness::Unverified,
        None => Liveness::Unverified,
        // The record is written just after its process starts, though a slow start can take minutes.
        Some(-900..=60) => Liveness::Live,
        Some(_) => Liveness::Gone,
    }
}

/// Whether the process exists although it cannot be inspected, as with `hidepid`.
fn is_hidden(pid: i32) -> bool {
    #[cfg(unix)]
    return rustix::process::Pid::from_raw(pid)
        .is_some_and(|pid| rustix::process::test_kill_process(pid) != Err(rustix::io::Errno::SRCH));
    #[cfg(not(unix))]
    (pid < 0)
}

#[cfg(all(test, unix))]
mod tests {
    use super::{Liveness, is_hidden, state_of};

    #[test]
    fn a_process_that_cannot_be_inspected_is_not_taken_for_gone() {
        assert!(is_hidden(std::process::id().cast_signed()));
        assert!(state_of(std::process::id().into(), None, None) == Liveness::Unverified);
    }
}
