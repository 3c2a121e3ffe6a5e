//! What the client does once all the hooks of an event have answered.

use crate::agents::answer::{Settled, as_configured};
use crate::agents::{Answer, Decision, Event, Moment, Outcome};

/// A refusal beats a question. Texts are joined in the order of the settings, and there the last rewrite wins.
pub(super) fn of(event: &Event, answers: &[&Answer]) -> Outcome {
    let (kind, mut heard) = (event.kind(), as_configured(answers));
    if answers.iter().any(|answer| answer.voids_all) {
        heard.clear();
    } else if kind.name == "BeforeModel" {
        // Plain text counts as an allow, and here the last word wins.
        heard.drain(..heard.iter().rposition(|answer| !answer.shown.is_empty()).unwrap_or_default());
    }
    let halts = heard.iter().any(|answer| answer.halts);
    let decision = heard.iter().filter_map(|answer| answer.decision).max().filter(|_| !(halts && kind.is_stop()));
    let is_refused = decision == Some(Decision::Deny);
    let turn_ends = halts || is_refused && !kind.tells_why;
    let reasons = heard.iter().filter(|_| is_refused && !turn_ends).map(|answer| answer.reason.clone()).collect();
    let is_hidden = heard.iter().any(|answer| answer.hides_result);
    let told = heard.iter().filter(|answer| !turn_ends && (answer.hides_result || !is_hidden));
    let contexts = told.flat_map(|answer| answer.context.clone()).collect();
    let rewrite = heard.iter().rev().find_map(|answer| answer.rewrite.clone());
    Outcome {
        fails_the_call: kind.moment == Moment::AfterCall && (is_hidden || halts),
        ..Outcome::of(kind, answers, Settled { decision, reasons, contexts, rewrite })
    }
}
