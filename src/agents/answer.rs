//! What a client makes of a hook's answer, and of all the answers to one event.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{EventKind, Moment};
use crate::confine::process::{End, Finished};
use crate::report::Effect;

/// Among hooks, the later one wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Decision {
    Allow,
    Ask,
    Defer,
    Deny,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Answer {
    pub decision: Option<Decision>,
    /// Why it decided so, where the model is told.
    pub reason: String,
    /// Other text that reaches the model.
    pub context: Vec<String>,
    /// Text that only the user sees.
    pub notice: Vec<String>,
    /// Text that the user sees in passing, as a log. It is no effect.
    pub shown: Vec<String>,
    /// The model gets its text in place of the tool's result.
    pub hides_result: bool,
    /// It is so malformed that the client drops the answers of the other hooks too.
    pub voids_all: bool,
    /// It takes back what an earlier hook has refused.
    pub lifts_a_refusal: bool,
    /// The place of its handler in the settings.
    pub position: usize,
    /// `continue: false`, where the event heeds it.
    pub halts: bool,
    /// A new input or output for the tool.
    pub rewrite: Option<Value>,
    /// The client reports an error or a timeout.
    pub failure: Option<String>,
    pub timed_out: bool,
    /// It refused only because it failed.
    pub failed_closed: bool,
    /// Something that the hook evidently meant and the client passes over.
    pub ignored_output: Option<String>,
    /// A key of its JSON that holds a sentence, and that the client does not know.
    pub invented_key: Option<String>,
    /// Why the model cannot say what the client would do.
    pub unknown: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Outcome {
    /// Everything that happened. Empty when the hooks were quiet.
    pub effects: BTreeSet<Effect>,
    pub model_sees: Vec<String>,
    pub user_sees: Vec<String>,
    pub rewrite: Option<Value>,
    /// The tool has run, and the client treats the call as failed.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fails_the_call: bool,
}

/// What a client has settled on, among several answers.
pub(super) struct Settled {
    pub decision: Option<Decision>,
    /// Those that reach the model.
    pub reasons: Vec<String>,
    pub contexts: Vec<String>,
    pub rewrite: Option<Value>,
}

impl Answer {
    pub(super) fn failed(cause: impl Into<String>, run: &Finished) -> Self {
        Self { failure: Some(cause.into()), timed_out: matches!(run.end, End::Timeout(_)), ..Self::default() }
    }

    pub(super) fn refusal(reason: &str) -> Self {
        Self { decision: Some(Decision::Deny), reason: reason.into(), ..Self::default() }
    }

    pub(super) fn ignored(why: impl Into<String>) -> Self {
        Self { ignored_output: Some(why.into()), ..Self::default() }
    }

    pub(super) fn has_an_effect(&self) -> bool {
        self.decision.is_some() || self.halts || self.rewrite.is_some() || !self.context.is_empty()
    }
}

/// `answers` in the order of the settings.
pub(super) fn as_configured<'a>(answers: &[&'a Answer]) -> Vec<&'a Answer> {
    let mut sorted = answers.to_vec();
    sorted.sort_by_key(|answer| answer.position);
    sorted
}

impl Outcome {
    pub(super) fn of(kind: &EventKind, answers: &[&Answer], settled: Settled) -> Self {
        let Settled { decision, reasons, contexts, rewrite } = settled;
        let refused = decision >= Some(Decision::Defer);
        let rewrite = rewrite.filter(|_| !refused);
        let notices: Vec<_> = answers.iter().flat_map(|answer| answer.notice.clone()).collect();
        let failed = |timed_out| {
            answers
                .iter()
                .any(|answer| answer.failure.is_some() && !answer.failed_closed && answer.timed_out == timed_out)
        };
        let effects = [
            (Effect::Block, refused),
            (Effect::Ask, decision == Some(Decision::Ask)),
            (Effect::Approve, decision == Some(Decision::Allow)),
            (Effect::Rewrite, rewrite.is_some()),
            (Effect::Advise, !contexts.is_empty() && (!refused || kind.is_stop())),
            (Effect::Notify, !notices.is_empty() && !refused),
            (Effect::Error, failed(false)),
            (Effect::Timeout, failed(true)),
        ];
        let replaced = rewrite.iter().filter(|_| kind.moment != Moment::BeforeCall && kind.moment != Moment::Asking);
        let reasons = reasons.into_iter().filter(|reason| !reason.is_empty());
        Self {
            effects: effects.into_iter().filter_map(|(effect, happened)| happened.then_some(effect)).collect(),
            model_sees: reasons.chain(contexts).chain(replaced.map(Value::to_string)).collect(),
            user_sees: notices.into_iter().chain(answers.iter().flat_map(|answer| answer.shown.clone())).collect(),
            rewrite,
            fails_the_call: false,
        }
    }

    /// False when the hooks refuse, defer or ask.
    #[cfg(feature = "cli")]
    pub(crate) fn proceeds(&self) -> bool {
        !self.effects.contains(&Effect::Block) && !self.effects.contains(&Effect::Ask)
    }
}
