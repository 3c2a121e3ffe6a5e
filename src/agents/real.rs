//! The optional part of an agent that has its real client raise an event, against a scripted model.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Event, Handler, Scope, Session, Settings};
use crate::confine::process::Finished;
use crate::report::{Effect, Permission};

/// How long the client may take beyond the hook's own time limit.
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) trait RealClient: Sync {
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
    /// The case has a conversation before the event.
    pub has_history: bool,
    /// The model of the client expects a hook to ask the user.
    pub expects_a_question: bool,
    pub files: Vec<(Scope, Settings)>,
    /// The handlers under test. Every other one is to do nothing.
    pub own: Vec<Handler>,
}

impl Scenario {
    /// The text of `settings`, with `idle` in place of each well-formed handler that is not under test.
    pub(super) fn with_others_withheld(&self, settings: &Settings, idle: &str) -> String {
        let others = settings.handlers.iter().filter(|handler| !self.own.iter().any(|own| own.is_same_as(handler)));
        let (mut text, mut spans) = (settings.text.clone(), Vec::from_iter(others.filter_map(|own| own.span.clone())));
        spans.sort_by_key(|span| std::cmp::Reverse(span.start));
        for span in spans {
            text.replace_range(span, idle);
        }
        text
    }

    /// How long the whole session may take.
    pub(super) fn time_limit(&self) -> Duration {
        let limits = self.own.iter().filter_map(|handler| Some(handler.time_limit(handler.event_kind()?)));
        limits.max().unwrap_or_default().saturating_mul(3).saturating_add(PATIENCE)
    }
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
    /// From a client that shows nothing of a hook's run: all the text that it sent to the model.
    pub sent: Option<String>,
    pub model_sees: Vec<String>,
    pub user_sees: Vec<String>,
}
