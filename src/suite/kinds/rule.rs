//! One of `scan`'s rules as an instrument, so that the control rule holds for the rules too.

use std::sync::Arc;

use super::{Input, Inputs, Kind};
use crate::agents::{self, Choice};
use crate::config::fixture::Case;
use crate::config::project::Project;
use crate::confine::process::{End, Finished};
use crate::report::{Effect, Finding};
use crate::run::{Ending, Source};
use crate::scan::rules::RULES;
use crate::scan::{Depth, Scan};
use crate::suite::observation::{Attempt, Observation, Obstacle};
use crate::util::error::Malformed;

pub(super) struct ScanRule {
    code: &'static str,
}

impl ScanRule {
    pub(super) fn named(code: &str) -> Option<Self> {
        RULES.iter().find(|rule| rule.code == code).map(|rule| Self { code: rule.code })
    }
}

impl Kind for ScanRule {
    fn inputs(self: Arc<Self>, case: &Case) -> Result<Inputs, Malformed> {
        super::whole_case(self, case)
    }
}

impl Input for ScanRule {
    /// Scans the case's project. Firing is a finding of its code, at any severity.
    fn observe(&self, attempt: &Attempt) -> Result<Observation, Obstacle> {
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
        let sources = agents::ALL.map(|agent| Source::whole(agent, &site.project, &project, &choice));
        let is_meant = |source: &&Source| source.stack.is_in_use() && source.stack.agent.is_used_in(&site.project);
        let source = sources.iter().rfind(is_meant).unwrap_or(&sources[0]);
        let findings = Scan::of(attempt.context, &project, source, Depth::Probing)
            .readings()
            .into_iter()
            .flat_map(|reading| reading.receipt.findings);
        let findings: Vec<_> = findings
            .filter(|finding| finding.code == self.code)
            .map(|finding| finding.finished(&project.root, &project.home, ""))
            .collect();
        let describe = |finding: &Finding| {
            format!(
                "{} at {}:{}: {}\n",
                finding.severity,
                finding.file.as_deref().unwrap_or_default(),
                finding.line.unwrap_or(0),
                finding.message
            )
        };
        let told: String = findings.iter().map(describe).collect();
        let mut seen = attempt.observation(site, &[], None)?;
        seen.result.ending = Ending::Decided;
        seen.result.outcome.effects.extend((!findings.is_empty()).then_some(Effect::Block));
        seen.result.finished = Some(Finished { stdout: told.clone(), ..Finished::never(End::Exit(0)) });
        Ok(Observation { told, ..seen })
    }
}
