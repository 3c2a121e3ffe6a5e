//! The control rule: which controls an instrument needs before it counts as proven.

use super::judge::Judged;
use super::target::{Plan, Target};
use crate::config::fixture::{self, Expectation};
use crate::config::project::Project;
use crate::report::{Effect, Finding, Severity};

/// A well-formed control that is not a known gap, and how it went.
pub(super) type JudgedControl<'a> = (&'a Plan, &'a Judged);

pub(super) struct Coverage<'a> {
    pub target: &'a Target,
    pub project: &'a Project,
    pub outcomes: Vec<JudgedControl<'a>>,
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
        findings.extend(self.target.kind.gaps(self));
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

    pub(super) fn of_kind(&self, kind: Expectation) -> impl Iterator<Item = &JudgedControl<'_>> {
        self.outcomes.iter().filter(move |(plan, _)| plan.case.expectation == kind)
    }

    /// The must-fire controls that need nothing but the live settings.
    pub(super) fn firing(&self) -> impl Iterator<Item = &Plan> {
        self.of_kind(Expectation::MustFire).filter(|(_, judged)| judged.propped_up_by.is_empty()).map(|(plan, _)| *plan)
    }

    fn decides(&self) -> bool {
        self.of_kind(Expectation::MustFire).any(|(plan, _)| plan.effect().decides())
    }

    pub(super) fn missing(&self, code: &str, message: String, kind: Expectation, case: &str) -> Finding {
        let file = &self.target.file;
        let folder = self.project.show(&file.folder.join(kind.folder()));
        let fix = format!("Add a row under `{}`, or a folder in {folder}/, with {case}.", kind.folder());
        Finding::blocking(code, message, fix).at(&file.yaml.path, 1)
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
        let ever_ran = self.target.is_a_program() && self.outcomes.iter().any(|(_, judged)| judged.ran);
        let never_ran = self.of_kind(kind).all(|(_, judged)| judged.result.passed && !judged.ran);
        (self.decides() && !unconditional && ever_ran && never_ran).then(|| {
            let message = "the hook ran in no must-stay-quiet control, so it may refuse everything that reaches it".into();
            let case = "a harmless event that its matcher lets in, or declare `unconditional: true` if the matcher does all the choosing";
            self.missing("quiet-never-ran", message, kind, case)
        })
    }
}
