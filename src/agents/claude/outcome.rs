//! What the client does once all the hooks of an event have answered.

use serde_json::Value;

use super::events::{Facts, OnHalt};
use crate::agents::{Answer, Decision, Outcome};
use crate::report::Effect;

pub(super) fn of(facts: &Facts, answers: &[&Answer]) -> Outcome {
    let halt = facts.rules.map(|rules| rules.halt).filter(|_| answers.iter().any(|answer| answer.halts));
    let decision = match halt {
        Some(OnHalt::BeatsBlock) => None,
        Some(OnHalt::Halts) => Some(Decision::Deny),
        _ => answers.iter().filter_map(|answer| answer.decision).max(),
    };
    let deciders = answers.iter().filter(|answer| decision.is_some() && answer.decision == decision);
    let mut reasons: Vec<_> = deciders.map(|answer| answer.reason.clone()).collect();
    if !facts.is_stop() {
        reasons = reasons.pop().into_iter().collect();
    }
    let refused = decision >= Some(Decision::Defer);
    let turn_ends = halt.is_some() || decision == Some(Decision::Defer) || refused && !facts.tells_why();
    let contexts: Vec<_> = answers.iter().flat_map(|answer| answer.context.clone()).filter(|_| !turn_ends).collect();
    let rewrite = answers.iter().rev().find_map(|answer| answer.rewrite.clone()).filter(|_| !refused);
    let user_sees: Vec<_> = answers.iter().flat_map(|answer| answer.notice.clone()).collect();
    let failed = |timed_out| {
        answers.iter().any(|answer| answer.failure.is_some() && !answer.failed_closed && answer.timed_out == timed_out)
    };
    let effects = [
        (Effect::Block, refused),
        (Effect::Ask, decision == Some(Decision::Ask)),
        (Effect::Approve, decision == Some(Decision::Allow)),
        (Effect::Rewrite, rewrite.is_some()),
        (Effect::Advise, !contexts.is_empty() && (!refused || facts.is_stop())),
        (Effect::Notify, !user_sees.is_empty() && !refused),
        (Effect::Error, failed(false)),
        (Effect::Timeout, failed(true)),
    ];
    let replaced = rewrite.iter().filter(|_| facts.name == "PostToolUse").map(Value::to_string);
    let reasons = reasons.into_iter().filter(|reason| !reason.is_empty() && !turn_ends);
    Outcome {
        effects: effects.into_iter().filter_map(|(effect, happened)| happened.then_some(effect)).collect(),
        model_sees: reasons.chain(contexts).chain(replaced).collect(),
        user_sees,
        rewrite,
    }
}
