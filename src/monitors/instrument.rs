//! The trait for checks that run in this process.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

use crate::report::Receipt;
use crate::util::files;

/// A check written in Rust. Register it with [`Harness::instrument`](crate::Harness::instrument), and
/// name it in a fixture's `instrument.yaml` as `builtin: NAME`.
///
/// It is given a real repository and a real HOME and cannot tell a control from live data, so there
/// is no input path that only fixtures take.
///
/// ```
/// use mustfire::{Finding, Instrument, Receipt, Subject};
///
/// struct NoTodo;
///
/// impl Instrument for NoTodo {
///     fn name(&self) -> &str {
///         "no-todo"
///     }
///
///     fn read(&self, subject: &Subject) -> std::io::Result<Receipt> {
///         let notes = std::fs::read_to_string(subject.project().join("NOTES.md"))?;
///         let mut receipt = Receipt::examined(notes.lines().count());
///         for (index, _) in notes.lines().enumerate().filter(|(_, line)| line.contains("TODO")) {
///             let finding = Finding::blocking("todo-left", "a TODO is left", "Finish it.");
///             receipt.findings.push(finding.at("NOTES.md", index + 1));
///         }
///         Ok(receipt)
///     }
/// }
/// ```
pub trait Instrument: Send + Sync + 'static {
    /// The name that fixtures and reports know it by.
    fn name(&self) -> &str;

    /// Scans `subject`, and must not write to it.
    ///
    /// # Errors
    ///
    /// An error, like a panic, is no verdict: it fails a control, and makes a live reading CANNOT_TELL.
    fn read(&self, subject: &Subject) -> std::io::Result<Receipt>;

    /// The only files of the project that its controls need. By default each gets a copy of all of them.
    fn project_files(&self) -> Option<Vec<PathBuf>> {
        None
    }

    /// The question that a reading answers.
    fn question(&self) -> &str {
        ""
    }

    /// What would make a reading BROKEN.
    fn broken_when(&self) -> &str {
        ""
    }

    /// What it cannot see. Every card and reading lists these.
    fn blind_spots(&self) -> Vec<String> {
        Vec::new()
    }
}

/// What an [`Instrument`] is asked to read.
#[derive(Debug)]
pub struct Subject {
    project: PathBuf,
    home: PathBuf,
    env: BTreeMap<String, String>,
    pub(crate) now: jiff::Timestamp,
    shared: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

impl Subject {
    pub(crate) fn new(project: &Path, home: &Path, env: BTreeMap<String, String>) -> Self {
        Self {
            project: project.to_owned(),
            home: home.to_owned(),
            env,
            now: jiff::Timestamp::now(),
            shared: Mutex::default(),
        }
    }

    /// Real data, with this process's environment.
    #[cfg(feature = "cli")]
    pub(crate) fn live(project: &Path, home: &Path) -> Self {
        Self::new(project, home, crate::world::own_environment())
    }

    /// A path from the project, or from `~`.
    pub(crate) fn path(&self, written: &Path) -> PathBuf {
        files::written(&written.to_string_lossy(), &self.project, &self.home)
    }

    /// The one `T` of this subject, which the first instrument to ask for it makes.
    pub(crate) fn shared<T: Any + Send + Sync>(&self, make: impl FnOnce() -> T) -> Arc<T> {
        let mut slots = self.shared.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = slots.entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(OnceLock::<Arc<T>>::new())).clone();
        drop(slots);
        slot.downcast_ref::<OnceLock<Arc<T>>>()
            .expect("a slot is found by its type")
            .get_or_init(|| Arc::new(make()))
            .clone()
    }

    /// The project's folder.
    pub fn project(&self) -> &Path {
        &self.project
    }

    /// The user's home folder. Use this, not the process's own, which a control cannot replace.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// An environment variable. Use this, not the process's own, for the same reason.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(String::as_str)
    }

    /// The time of the reading.
    pub fn now(&self) -> SystemTime {
        self.now.try_into().unwrap_or_else(|_| SystemTime::now())
    }

    /// Runs `instrument`, and turns a panic into an error.
    pub(crate) fn read_by(&self, instrument: &dyn Instrument) -> std::io::Result<Receipt> {
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| instrument.read(self))).unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(std::io::Error::other(format!("it panicked: {}", message.unwrap_or("no message"))))
        })
    }
}
