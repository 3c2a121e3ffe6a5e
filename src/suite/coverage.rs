//! The control rule: which controls an instrument needs before it counts as proven.

use std::collections::BTreeSet;

use super::hook::Hook;
use super::judge::Judged;
use super::target::{Kind, Plan, Target};
use crate::agents::claude::matcher::{self, Matcher};
use crate::config::fixture::{self, Expectation};
use crate::config::project::Project;
use crate::report::{Effect, Finding, Severity};

/// A well-formed control that is not a known gap, and how it went.
pub(super) type Outcome<'a> = (&'a Plan, &'a Judged);

pub(super) struct Coverage<'a> {
    pub target: &'a Target,
    pub project: &'a Project,
    pub outcomes: Vec<Outcome<'a>>,
    /// The kinds that have a malformed control. That control fails, and nothing more need be said.
    pub malformed: Vec<Expectation>,
    /// The instruments that may share its registrations.
    pub siblings: &'a [std::sync::Arc<Target>],
}

impl Coverage<'_> {
    /// A control that failed has a finding of its own, so only what is missing is reported here.
    pub(super) fn findings(&self) -> Vec<Finding> {
        let mut findings = self.must_fire();
        findings.extend(self.must_stay_quiet());
        if let Kind::Hook(hook) = &self.target.kind {
            findings.extend(self.claims());
            findings.extend(self.registrations(hook));
        }
        findings.extend(self.target.shared_code(self.project));
        findings.extend(fixture::ignored_files(&self.target.file.folder).into_iter().map(|path| {
            let message = format!("git ignores {}, so CI will not have it", self.project.show(&path));
            Finding::advisory(
                "ignored-fixture-file",
                message,
                "Add it with `git add -f`, or write it under `files` in case.yaml.",
            )
            .in_file(path)
        }));
        findings
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let waived = match self.decides() {
            true => "its matcher or `if` does all the choosing, so no quiet control had to run it",
            false => "it decides nothing, so it needs no must-stay-quiet control",
        };
        let effects = self.target.firing_effects();
        let only_tells =
            effects.iter().all(|effect| matches!(effect, Effect::Advise | Effect::Notify | Effect::Record));
        let effects = effects.iter().map(ToString::to_string).collect::<Vec<_>>().join(" and ");
        let powerless = (only_tells && !effects.is_empty())
            .then(|| format!("it enforces nothing: its only effect is to {effects}"));
        self.target
            .file
            .keys
            .unconditional
            .then(|| format!("unconditional: {waived}"))
            .into_iter()
            .chain(powerless)
            .collect()
    }

    fn of_kind(&self, kind: Expectation) -> impl Iterator<Item = &Outcome<'_>> {
        self.outcomes.iter().filter(move |(plan, _)| plan.case.expectation == kind)
    }

    /// The must-fire controls that need nothing but the live settings.
    fn firing(&self) -> impl Iterator<Item = &Plan> {
        self.of_kind(Expectation::MustFire).filter(|(_, judged)| judged.propped_up_by.is_empty()).map(|(plan, _)| *plan)
    }

    fn decides(&self) -> bool {
        self.of_kind(Expectation::MustFire).any(|(plan, _)| plan.effect().decides())
    }

    fn missing(&self, code: &str, message: String, kind: Expectation, case: &str) -> Finding {
        let file = &self.target.file;
        let fix = format!("Add a folder in {}/ with {case}.", self.project.show(&file.folder.join(kind.folder())));
        let key = if code == "uncovered-claim" { "covers" } else { "" };
        Finding::blocking(code, message, fix)
            .at(&file.yaml.path, file.yaml.line_of(key, 0).filter(|_| !key.is_empty()).unwrap_or(1))
    }

    fn must_fire(&self) -> Vec<Finding> {
        let none_counts = self.firing().next().is_none() && !self.malformed.contains(&Expectation::MustFire);
        let propped_up = self.of_kind(Expectation::MustFire).filter(|(_, judged)| !judged.propped_up_by.is_empty());
        let mut findings: Vec<_> = propped_up
            .map(|(plan, judged)| {
                let (names, place) =
                    (judged.propped_up_by.join(" and "), plan.case.mistake(&judged.propped_up_by[0], ""));
                let message = format!(
                    "{} fires only with {names}, which no live setting provides, so it proves nothing",
                    judged.result.name
                );
                let fix = format!("Set {names} in the `env` block of the settings, or make firing the default.");
                let severity = if none_counts { Severity::Blocking } else { Severity::Advisory };
                Finding::new(severity, "needs-unset-variable", message, fix).at(place.file, place.line)
            })
            .collect();
        if none_counts && findings.is_empty() {
            let message = "no must-fire control shows that it can fire".into();
            findings.push(self.missing(
                "missing-must-fire",
                message,
                Expectation::MustFire,
                "a violation that it must catch",
            ));
        }
        findings
    }

    fn must_stay_quiet(&self) -> Option<Finding> {
        let kind = Expectation::MustStayQuiet;
        let unconditional = self.target.file.keys.unconditional;
        if self.malformed.contains(&kind) || unconditional && !self.decides() {
            return None;
        }
        if self.of_kind(kind).next().is_none() {
            let message = "no must-stay-quiet control shows that it lets anything through".into();
            return Some(self.missing(
                "missing-must-stay-quiet",
                message,
                kind,
                "a harmless input that it must let through",
            ));
        }
        // A hook that never runs at all has a finding that says why.
        let ever_ran = self.outcomes.iter().any(|(_, judged)| judged.ran);
        let never_ran = self.of_kind(kind).all(|(_, judged)| judged.result.passed && !judged.ran);
        (self.decides() && !unconditional && ever_ran && never_ran).then(|| {
            let message = "the hook ran in no must-stay-quiet control, so it may refuse everything that reaches it".into();
            let case = "a harmless event that its matcher lets in, or declare `unconditional: true` if the matcher does all the choosing";
            self.missing("quiet-never-ran", message, kind, case)
        })
    }

    fn is_fired_on(&self, claim: &str) -> bool {
        let mut events = self.firing().filter_map(|plan| Some(&plan.events.as_ref()?.event));
        events.any(|event| {
            event.facts().name == claim
                || event.tool_name().is_some_and(|tool| Matcher::parse(Some(claim)).matches(tool))
        })
    }

    fn claims(&self) -> Vec<Finding> {
        let unmet = self.target.file.keys.covers.iter().filter(|claim| !self.is_fired_on(claim));
        let unmet = unmet.filter(|_| !self.malformed.contains(&Expectation::MustFire));
        let finding = |claim: &String| {
            let message = format!("it claims to cover {claim}, and no must-fire control shows that it does");
            self.missing("uncovered-claim", message, Expectation::MustFire, &format!("a violation on {claim}"))
                .about(claim)
        };
        unmet.map(finding).collect()
    }

    fn registrations(&self, hook: &Hook) -> Vec<Finding> {
        if hook.chosen.is_empty() {
            return vec![hook.unregistered(self.project)];
        }
        let mut unrun: BTreeSet<_> = hook.chosen.iter().copied().collect();
        for target in [self.target].into_iter().chain(self.siblings.iter().map(|sibling| &**sibling)) {
            let Kind::Hook(other) = &target.kind else { continue };
            if !std::sync::Arc::ptr_eq(&other.source, &hook.source)
                || !other.chosen.iter().any(|index| unrun.contains(index))
            {
                continue;
            }
            let plans = target.contents().controls.iter().filter_map(|control| control.plan.as_ref().ok());
            for events in
                plans.filter(|plan| plan.case.keys.known_gap.is_none()).filter_map(|plan| plan.events.as_ref())
            {
                if !unrun.is_empty() {
                    let reached = other.reached_by(events.all(), self.project);
                    unrun.retain(|index| !reached.contains(index));
                }
            }
        }
        let was_missed = self.of_kind(Expectation::MustFire).any(|(_, judged)| !judged.ran && !judged.result.passed);
        let mut findings = Vec::new();
        for (index, handler) in hook.chosen.iter().zip(hook.handlers()) {
            let matcher =
                handler.matcher.as_deref().filter(|_| handler.facts().is_some_and(|facts| facts.is_about_a_tool()));
            if let Some(defect) = &handler.lost {
                findings.push(crate::run::lost(defect));
            } else if unrun.contains(index) && self.malformed.is_empty() && !self.outcomes.is_empty() && !was_missed {
                let message = format!("no control runs this registration for {}", handler.event);
                let fix = "Add a control whose event reaches it, or remove the registration.";
                findings
                    .push(Finding::blocking("uncovered-registration", message, fix).at(&handler.file, handler.line()));
            } else if self
                .firing()
                .any(|plan| plan.events.as_ref().is_some_and(|events| events.event.facts().name == handler.event))
            {
                let claimed = |tool: &&str| self.target.file.keys.covers.iter().any(|claim| claim == tool);
                let listed = matcher::listed_tools(matcher.unwrap_or_default()).into_iter();
                findings.extend(listed.filter(|tool| !self.is_fired_on(tool) && !claimed(tool)).map(|tool| {
                    let message = format!("the matcher lists {tool}, and no must-fire control uses it");
                    let finding = Finding::advisory(
                        "matcher-tool-untested",
                        message,
                        format!("Add a must-fire control for {tool}."),
                    );
                    finding.at(&handler.file, handler.line_of("matcher")).about(tool)
                }));
            }
        }
        findings
    }
}
