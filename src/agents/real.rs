//! The optional part of an agent that has its real client raise an event, against a scripted model.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Event, Handler, Scope, Session, Settings};
use crate::confine::process::Finished;
use crate::report::{Effect, Permission};

pub(crate) trait RealClient: Sync {
    /// Its name on PATH.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    fn program(&self) -> &'static str;

    /// The command that shows what it makes of the settings.
    fn diagnosis(&self) -> &'static str;

    /// Why a scripted session cannot raise `event`, if it cannot.
    fn obstacle(&self, event: &Event, scenario: &Scenario) -> Option<String>;

    /// Whether the settings turn the hooks off, ours too.
    fn is_silenced(&self, scenario: &Scenario) -> bool;

    /// This runs inside a world.
    fn play(&self, scenario: &Scenario, event: &Event, session: &Session) -> io::Result<Trace>;
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Scenario {
    pub program: PathBuf,
    /// The case lets the call really run.
    pub executes: bool,
    /// What the rules decide is to be seen, so no rule of ours may stand in their way.
    pub judges_rules: bool,
    /// The case has the model in another folder.
    pub has_moved: bool,
    pub files: Vec<(Scope, Settings)>,
    /// The handlers under test. Every other one is to do nothing.
    pub own: Vec<Handler>,
}

/// What the real client did.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Trace {
    /// A handler of ours without a matcher saw the event.
    pub raised: bool,
    /// The runs of the hook under test.
    pub runs: Vec<Finished>,
    /// Without `ask` and `approve`, which leave no trace under the rule that keeps the call from running.
    pub effects: BTreeSet<Effect>,
    /// What a deny or an ask rule of the settings decided.
    pub ruled: Option<Permission>,
    pub model_sees: Vec<String>,
    pub user_sees: Vec<String>,
}
