//! What a hook's controls must cover: its claims, and each of its registrations.

use std::collections::BTreeSet;

use super::HookInstrument;
use crate::agents::Key;
use crate::config::fixture::Expectation;
use crate::report::Finding;
use crate::run;
use crate::suite::coverage::Coverage;

impl Coverage<'_> {
    fn is_fired_on(&self, claim: &str) -> bool {
        let mut events = self.firing().filter_map(|plan| Some(&plan.events()?.event));
        events.any(|event| {
            event.kind().is_called(claim)
                || event.tool_name().is_some_and(|tool| event.agent.matcher(event.kind(), claim).matches(tool))
        })
    }

    pub(super) fn claims(&self) -> Vec<Finding> {
        let unmet = self.target.file.keys.covers.iter().filter(|claim| !self.is_fired_on(claim));
        let unmet = unmet.filter(|_| !self.malformed.contains(&Expectation::MustFire));
        let yaml = &self.target.file.yaml;
        let finding = |claim: &String| {
            let message = format!("it claims to cover {claim}, and no must-fire control shows that it does");
            self.missing("uncovered-claim", message, Expectation::MustFire, &format!("a violation on {claim}"))
                .at(&yaml.path, yaml.line_of("covers", 0).unwrap_or(1))
                .about(claim)
        };
        unmet.map(finding).collect()
    }

    pub(super) fn registrations(&self, hook: &HookInstrument) -> Vec<Finding> {
        if hook.chosen.is_empty() {
            return vec![hook.unregistered(self.project)];
        }
        let mut unrun: BTreeSet<_> = hook.chosen.iter().copied().collect();
        for target in [self.target].into_iter().chain(self.siblings.iter().map(|sibling| &**sibling)) {
            let Some(other) = target.hook() else { continue };
            if !std::sync::Arc::ptr_eq(&other.source, &hook.source)
                || !other.chosen.iter().any(|index| unrun.contains(index))
            {
                continue;
            }
            let plans = target.contents().controls.iter().filter_map(|control| control.plan.as_ref().ok());
            for events in plans.filter(|plan| plan.case.keys.known_gap.is_none()).filter_map(|plan| plan.events()) {
                if !unrun.is_empty() {
                    let reached = other.reached_by(events.all(), self.project);
                    unrun.retain(|index| !reached.contains(index));
                }
            }
        }
        let was_missed = self.of_kind(Expectation::MustFire).any(|(_, judged)| !judged.ran && !judged.result.passed);
        let mut findings = Vec::new();
        for (index, handler) in hook.chosen.iter().zip(hook.handlers()) {
            if let Some(defect) = &handler.lost {
                findings.push(run::lost(defect));
            } else if unrun.contains(index) && self.malformed.is_empty() && !self.outcomes.is_empty() && !was_missed {
                let message = format!("no control runs this registration for {}", handler.event);
                let fix = "Add a control whose event reaches it, or remove the registration.";
                findings
                    .push(Finding::blocking("uncovered-registration", message, fix).at(&handler.file, handler.line()));
            } else if self.firing().any(|plan| plan.events().is_some_and(|events| handler.is_for(events.event.kind())))
            {
                let claimed = |tool: &&str| self.target.file.keys.covers.iter().any(|claim| claim == tool);
                let listed =
                    handler.tool_matcher().map(|matcher| matcher.listed_tools()).unwrap_or_default().into_iter();
                findings.extend(listed.filter(|tool| !self.is_fired_on(tool) && !claimed(tool)).map(|tool| {
                    let message = format!("the matcher lists {tool}, and no must-fire control uses it");
                    let finding = Finding::advisory(
                        "matcher-tool-untested",
                        message,
                        format!("Add a must-fire control for {tool}."),
                    );
                    finding.at(&handler.file, handler.line_of(Key::Matcher)).about(tool)
                }));
            }
        }
        findings
    }
}
