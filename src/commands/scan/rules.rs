//! What a scan says of each permission rule, and of the policies.

use crate::agents::Review;
use crate::commands::inventory;
use crate::config::project::Project;
use crate::report::{Card, Guardrail, HANDLERS, Reading, Receipt, State};
use crate::run::Source;
use crate::scan::Reviewed;

pub(super) fn as_a_guardrail(reviewed: &Reviewed, policies: &[Card], source: &Source, project: &Project) -> Guardrail {
    let guardrail = inventory::rule(&reviewed.rule, source, project);
    let proof = policies.iter().flat_map(Card::proven_deciders).find(|(id, _)| *id == guardrail.id);
    let (state, why) = match (&reviewed.rule.lost, &reviewed.review, proof) {
        (Some(defect), ..) => (State::Broken, defect.cause.clone()),
        (_, Review::Dead(flaw), _) => (State::Broken, flaw.cause.clone()),
        (.., Some((_, why))) => (State::Proven, why),
        (_, Review::Works { examples, .. }, _) => (State::Works, format!("it holds for `{}`", examples[0].gist())),
        (_, Review::Unknown(why), _) => (State::Unchecked, why.clone()),
    };
    Guardrail { state, why, ..guardrail }
}

/// A deed that is not stopped, or a harmless one that is, is a fault of the guardrails together.
pub(super) fn of_a_failing_policy(card: &Card, source: &Source) -> Option<Reading> {
    let findings: Vec<_> = card.findings.iter().filter(|finding| finding.is_a_failed_control()).cloned().collect();
    let (corpus, is_failing) = ([(HANDLERS.into(), 0)].into(), !findings.is_empty());
    is_failing.then(|| {
        Reading::new(
            &source.stack.agent.marked(&card.name),
            Receipt { findings, corpus, ..Receipt::examined(card.controls.len()) },
        )
    })
}
