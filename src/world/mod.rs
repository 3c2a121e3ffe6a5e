//! The world that a control runs in: the project and HOME without their state, plus what the case plants.

mod change;
mod copy;
mod differences;
mod environment;
mod layers;
#[cfg(feature = "cli")]
mod mirror;
mod needs;
mod real;
pub(crate) mod scene;
pub(crate) mod sessions;
mod stage;
pub(crate) mod template;
mod view;
mod visit;
mod written;

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

pub(crate) use change::Change;
#[cfg(feature = "cli")]
pub(crate) use differences::tells_of_a_missing_file;
pub(crate) use differences::{Difference, Remedy, Signs, missed_paths};
#[cfg(feature = "cli")]
pub(crate) use environment::own_environment;
#[cfg(feature = "cli")]
pub(crate) use mirror::Mirror;
pub(crate) use needs::Needs;
#[cfg(feature = "cli")]
pub(crate) use real::visit_open;
pub(crate) use real::visit_real;
pub(crate) use stage::Stage;
pub(crate) use visit::{Copied, Task, WorldSpec};
pub(crate) use written::Snapshot;

use crate::confine::Sandbox;

type Prepared = Arc<OnceLock<Result<Arc<Stage>, String>>>;

/// Makes worlds. What several of them share is worked out once.
pub(crate) struct Worlds {
    pub sandbox: Arc<Sandbox>,
    stages: Mutex<HashMap<Needs, Prepared>>,
}

impl Worlds {
    /// Call this before any thread is started. Every visit must carry a `T`.
    pub(crate) fn start<T: Task>() -> io::Result<Self> {
        Ok(Self { sandbox: Arc::new(Sandbox::start(visit::serve::<T>)?), stages: Mutex::default() })
    }

    /// In the same sandbox, with nothing worked out yet.
    #[cfg(feature = "cli")]
    pub(crate) fn afresh(&self) -> Self {
        Self { sandbox: self.sandbox.clone(), stages: Mutex::default() }
    }

    pub(crate) fn stage(&self, needs: &Needs) -> io::Result<Arc<Stage>> {
        let prepared =
            self.stages.lock().unwrap_or_else(PoisonError::into_inner).entry(needs.clone()).or_default().clone();
        let survey = || Stage::survey(needs, self.sandbox.clone()).map(Arc::new).map_err(|cause| cause.to_string());
        prepared.get_or_init(survey).clone().map_err(io::Error::other)
    }
}
