//! One of `scan`'s rules as an instrument, so that the control rule holds for the rules too.

use super::observation::{Attempt, Observation, Obstacle};
use crate::agents::claude::scopes::Choice;
use crate::config::project::Project;
use crate::confine::process::{End, Finished};
use crate::report::Effect;
use crate::run::Ending;
use crate::run::Source;
use crate::scan::Scan;

/// Scans the case's project. Firing is a finding of `code`, at any severity.
pub(super) fn observe(code: &str, attempt: &Attempt) -> Result<Observation, Obstacle> {
    let copied = attempt.context.worlds.stage(attempt.needs)?.copy_here(attempt.spec)?;
    let site = &copied.site;
    attempt.spec.scene.plant(site).map_err(|cause| attempt.unplantable(site, &cause))?;
    let project = Project {
        root: site.project.clone(),
        home: site.home.clone(),
        fixtures: site.project.join("fixtures"),
        ..attempt.context.project.clone()
    };
    let choice = Choice { setting_sources: Some(vec!["project".into(), "local".into()]), ..Choice::default() };
    let source = Source::whole(&site.project, &project, &choice);
    let findings = Scan::of(attempt.context, &project, &source, true)
        .readings()
        .into_iter()
        .flat_map(|reading| reading.receipt.findings);
    let findings: Vec<_> = findings
        .filter(|finding| finding.code == code)
        .map(|finding| finding.finished(&project.root, &project.home, ""))
        .collect();
    let describe = |finding: &crate::report::Finding| {
        format!(
            "{} at {}:{}: {}\n",
            finding.severity,
            finding.file.as_deref().unwrap_or_default(),
            finding.line.unwrap_or(0),
            finding.message
        )
    };
    let told: String = findings.iter().map(describe).collect();
    let mut seen = attempt.observation(site, &[])?;
    seen.result.ending = Ending::Decided;
    seen.result.outcome.effects.extend((!findings.is_empty()).then_some(Effect::Block));
    seen.result.finished = Some(Finished { stdout: told.clone(), ..Finished::never(End::Exit(0)) });
    Ok(Observation { told, ..seen })
}
