//! The kinds of instrument. Each owns its inputs, its run and its coverage.

mod builtin;
mod command;
mod git_hook;
mod hook;
mod policy;
mod rule;

use std::any::Any;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub(super) use builtin::Builtin;
pub(crate) use command::CommandInstrument;
pub(crate) use git_hook::GitHookInstrument;
#[cfg(feature = "cli")]
pub(super) use hook::HookInput;
pub(crate) use hook::HookInstrument;
pub(super) use hook::observation;
pub(crate) use policy::Policy;

use super::coverage::Coverage;
use super::observation::{Attempt, Observation, Obstacle};
use super::{Suite, Target};
use crate::config::fixture::{Case, InstrumentFile};
use crate::config::project::Project;
use crate::monitors::instrument::Subject;
use crate::report::{Card, Environment, Finding, Reading, Receipt, Summary};
use crate::run::{Context, Events, Source};
use crate::scan::{Suspect, Symptom};
use crate::script::Script;
use crate::util::error::Malformed;
use crate::world::Needs;

/// How long a command or a git hook may take.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// One for each test of a case. Each can be malformed by itself.
pub(super) type Inputs = Vec<Result<Arc<dyn Input>, Malformed>>;

pub(super) trait Kind: Any + Send + Sync {
    fn inputs(self: Arc<Self>, case: &Case) -> Result<Inputs, Malformed>;

    /// The files that a case may not replace, since it would then prove its own version.
    fn own_scripts(&self, _: &Needs) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The files that it starts, and those of them and of their imports that can be read. `None` if it is no program.
    fn code(&self, _: &Needs, _: &Project) -> Option<(Vec<PathBuf>, Vec<Script>)> {
        None
    }

    /// The commands that start those files.
    fn inline_code(&self) -> Vec<Script> {
        Vec::new()
    }

    /// The exit codes by which it fires.
    fn refusals(&self) -> &[i32] {
        &[2]
    }

    /// Whether it is a program of the user's, with code to read and to break.
    fn is_a_program(&self) -> bool {
        false
    }

    /// The variables that it has in real use, unless they are those of its `instrument.yaml`.
    fn live_env(&self) -> Option<&BTreeMap<String, String>> {
        None
    }

    fn environment(&self, context: &Context, _: &Needs) -> Environment {
        Environment::confined(context.worlds.sandbox.reached(), None)
    }

    /// What its controls leave untested, beyond what every instrument needs.
    fn gaps(&self, _: &Coverage) -> Vec<Finding> {
        Vec::new()
    }

    /// Adds what only this kind has to its card.
    fn describe(&self, _: &mut Card, _: &Project) {}

    fn live(&self) -> Option<&dyn Live> {
        None
    }
}

/// An instrument together with what one control gives it.
pub(super) trait Input: Send + Sync {
    fn observe(&self, attempt: &Attempt) -> Result<Observation, Obstacle>;

    /// What is sent, where that is an agent's events.
    fn events(&self) -> Option<&Events> {
        None
    }

    /// What the scan's rules find that could cause such a failure.
    fn suspects(&self, _: &Attempt, _: Symptom) -> Vec<Suspect> {
        Vec::new()
    }
}

/// A kind that can read real data too.
pub(super) trait Live {
    fn read(&self, suite: &Suite, target: &Target, subject: &Subject) -> Reading;

    /// What of a reading a corpus must share with its control.
    fn summary(&self, receipt: &Receipt) -> Summary;
}

/// The instrument that `file` describes. It adds what its world must have to `needs`.
pub(super) fn load(
    file: &InstrumentFile,
    source: Arc<Source>,
    needs: &mut Needs,
    context: &Context,
) -> Result<Arc<dyn Kind>, Malformed> {
    let keys = &file.keys;
    if let Some(name) = &keys.hook {
        return Ok(Arc::new(HookInstrument::new(name, file, source)?));
    }
    if keys.policy.is_some() {
        return Ok(Arc::new(Policy::new(source, &context.project)));
    }
    if let Some(stage) = &keys.git_hook {
        return Ok(Arc::new(GitHookInstrument::load(stage, file, needs)?));
    }
    if let Some(text) = &keys.command {
        let command = CommandInstrument::new(text, file)?;
        needs.named.extend(command.paths(&needs.project, &needs.home));
        return Ok(Arc::new(command));
    }
    let name = keys.builtin.as_deref().unwrap_or_default();
    if let Some(rule) = rule::ScanRule::named(name) {
        needs.only = Some(Vec::new());
        return Ok(Arc::new(rule));
    }
    let builtin = Builtin::named(name, file, context)?;
    needs.only = builtin.0.project_files();
    Ok(Arc::new(builtin))
}

/// For a kind whose case is all of its input.
fn whole_case(instrument: Arc<dyn Input>, case: &Case) -> Result<Inputs, Malformed> {
    let keys = &case.keys;
    let for_hooks = [
        ("input", keys.input.is_some()),
        ("action", keys.action.is_some()),
        ("event", keys.event.is_some()),
        ("events", keys.events.is_some()),
        ("before", keys.before.is_some()),
        ("transcript", keys.transcript.is_some()),
    ];
    match for_hooks.into_iter().find(|(_, given)| *given) {
        Some((key, _)) => Err(case.mistake(
            key,
            format!("`{key}` is for a `hook`; a `command` can be given `stdin`, and a git hook `files`"),
        )),
        None => Ok(vec![Ok(instrument)]),
    }
}
