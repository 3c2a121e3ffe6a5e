//! What the client does once all the hooks of an event have answered.

use super::events::{Facts, OnHalt};
use crate::agents::answer::Settled;
use crate::agents::{Answer, Decision, Event, Outcome};

pub(super) fn of(event: &Event, answers: &[&Answer]) -> Outcome {
    let facts = Facts::of(event);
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
    let rewrite = answers.iter().rev().find_map(|answer| answer.rewrite.clone());
    reasons.retain(|_| !turn_ends);
    Outcome::of(event.kind(), answers, Settled { decision, reasons, contexts, rewrite })
}
