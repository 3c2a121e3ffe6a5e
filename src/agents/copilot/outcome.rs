//! What the client does once the hooks of an event have answered, one after another.

use crate::agents::answer::{Settled, as_configured};
use crate::agents::{Answer, Decision, Event, Moment, Outcome};

/// Before a call, a refusal ends the chain. At the prompt and at a stop, the last word wins.
pub(super) fn of(event: &Event, answers: &[&Answer]) -> Outcome {
    let (kind, heard) = (event.kind(), as_configured(answers));
    let deciding = match kind.moment {
        Moment::Asking | Moment::Stop => {
            heard.iter().rfind(|answer| answer.decision.is_some() || answer.lifts_a_refusal)
        }
        _ => heard.iter().max_by_key(|answer| answer.decision),
    };
    let decision = deciding.and_then(|answer| answer.decision);
    let turn_ends = deciding.is_some_and(|answer| answer.halts) || decision == Some(Decision::Deny) && !kind.tells_why;
    let reasons = Vec::from_iter(deciding.filter(|_| !turn_ends).map(|answer| answer.reason.clone()));
    let mut contexts: Vec<_> = heard.iter().flat_map(|answer| answer.context.clone()).filter(|_| !turn_ends).collect();
    if kind.moment == Moment::Prompt {
        contexts = Vec::from_iter(contexts.pop());
    }
    let rewrite = heard.iter().rev().find_map(|answer| answer.rewrite.clone());
    Outcome::of(kind, answers, Settled { decision, reasons, contexts, rewrite })
}
