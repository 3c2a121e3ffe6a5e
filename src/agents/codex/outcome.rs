//! What the client does once all the hooks of an event have answered.

use crate::agents::answer::{Settled, as_configured};
use crate::agents::{Answer, Decision, Event, Outcome};

/// Any refusal wins, and the first in the settings gives the reason. The last rewrite to finish wins.
pub(super) fn of(event: &Event, answers: &[&Answer]) -> Outcome {
    let (kind, configured) = (event.kind(), as_configured(answers));
    let halts = answers.iter().any(|answer| answer.halts);
    let decision = answers.iter().filter_map(|answer| answer.decision).max().filter(|_| !(halts && kind.is_stop()));
    let is_refused = decision == Some(Decision::Deny);
    let refusals = configured.iter().filter(|answer| is_refused && answer.decision == decision);
    let reasons = refusals.take(if kind.is_stop() { usize::MAX } else { 1 }).map(|own| own.reason.clone()).collect();
    let turn_ends = halts || is_refused && !kind.tells_why;
    let contexts = configured.iter().flat_map(|answer| answer.context.clone()).filter(|_| !turn_ends).collect();
    let rewrite = answers.iter().rev().find_map(|answer| answer.rewrite.clone());
    Outcome::of(kind, answers, Settled { decision, reasons, contexts, rewrite })
}
