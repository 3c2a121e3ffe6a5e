//! One of `scan`'s rules as an instrument, so that the control rule holds for the rules too.

use super::observation::{self, Observation, Obstacle, Outing};
use crate::claude::scopes::Choice;
use crate::confine::process::{End, Finished};
use crate::engine::Source;
use crate::project::Project;
use crate::report::Effect;
use crate::scan::Scan;
use crate::world::Wishes;

/// Scans the case's project. Firing is a finding of `code`, at any severity.
pub(super) fn observe(code: &str, outing: &Outing, wishes: &Wishes) -> Result<Observation, Obstacle> {
    let copied = outing.engine.worlds.stage(outing.needs)?.copy_here(wishes)?;
    let site = &copied.site;
    wishes.scene.plant(site).map_err(|cause| observation::unplantable(outing.case, site, &cause.to_string()))?;
    let project = Project {
        root: site.project.clone(),
        home: site.home.clone(),
        fixtures: site.project.join("fixtures"),
        ..outing.engine.project.clone()
    };
    let choice = Choice { setting_sources: Some(vec!["project".into(), "local".into()]), ..Choice::default() };
    let source = Source::whole(&site.project, &project, &choice);
    let findings = Scan::of(outing.engine, &project, &source, true)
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
    Ok(Observation {
        ran: true,
        effects: (!findings.is_empty()).then_some(Effect::Block).into_iter().collect(),
        wanted_text: observation::wanted_text(outing.case, site, wishes),
        run: Some(Finished { stdout: told.clone(), ..Finished::never(End::Exit(0)) }),
        told,
        ..Observation::default()
    })
}
