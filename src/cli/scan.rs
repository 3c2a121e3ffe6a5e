//! `scan`.

use std::path::Path;

use clap::Args;

use crate::agents::{self, Agent, Choice};
use crate::commands::scan::{self, filed, fix};
use crate::config::project::Project;
use crate::report::Report;
use crate::run::Source;
use crate::scan::Depth;
use crate::suite::Suite;
use crate::util::error::Error;

#[derive(Args)]
#[command(after_help = "Examples:
  mustfire scan
  mustfire scan --agent codex
  mustfire scan --fix
  mustfire scan --baseline
  mustfire scan --no-run --setting-sources project
  mustfire scan --output report.html")]
pub(super) struct Arguments {
    /// Only read the settings and scripts, and run nothing
    #[arg(long, conflicts_with_all = ["fix", "baseline"])]
    pub no_run: bool,
    /// Apply each finding's diff, where a scan of a copy with it confirms that
    #[arg(long)]
    fix: bool,
    /// File the present findings in mustfire.yaml, so that only new ones fail the scan
    #[arg(long)]
    baseline: bool,
    /// Only this agent's guardrails: claude, codex, gemini or copilot [default: all]
    #[arg(long, value_name = "NAME", value_parser = agents::named)]
    agent: Option<&'static dyn Agent>,
    #[command(flatten)]
    choice: Choice,
}

impl Arguments {
    pub(super) fn run(&self, suite: &mut Suite, folder: &Path) -> Result<Report, Error> {
        let mut report = self.scan(suite, folder)?;
        let mut notes = Vec::new();
        if self.fix {
            let real = suite.context.project.root.clone();
            let inside = folder.strip_prefix(&real).unwrap_or(folder).to_owned();
            let scan_a_copy = |copy: &mut Suite| self.scan(copy, &copy.context.project.root.join(&inside));
            let fixed = fix::confirmed(suite, &report, scan_a_copy)?;
            notes = fixed.notes;
            if fixed.has_changed {
                let secrets = std::mem::take(&mut suite.secrets);
                *suite = Suite::load(suite.context.for_project(Project::at(&real)?), None);
                suite.secrets = secrets;
                report = self.scan(suite, folder)?;
            }
        }
        let mut filed = suite.context.project.config.filed.clone();
        if self.baseline {
            notes.push(filed::add_all(&report, suite, &mut filed)?);
        }
        report.notes.extend(notes);
        let is_whole = !self.no_run
            && self.agent.is_none()
            && self.choice.setting_sources.as_ref().is_none_or(|all| all.contains(&"project".into()));
        if is_whole {
            report.findings.extend(filed::stale(&report, suite));
        }
        Ok(scan::judged(filed::applied(report, &filed)))
    }

    fn scan(&self, suite: &mut Suite, folder: &Path) -> Result<Report, Error> {
        let sources = everything(suite, self.agent, &self.choice, folder)?;
        let plugins =
            self.choice.plugin_dirs.iter().map(|path| format!("--plugin-dir={}", folder.join(path).display()));
        let words: Vec<_> = self
            .no_run
            .then(|| "--no-run".into())
            .into_iter()
            .chain(self.agent.map(|agent| format!("--agent={}", agent.key())))
            .chain(plugins)
            .collect();
        let again = suite.context.command_for("scan", "", &Vec::from_iter(words.iter().map(String::as_str)));
        Ok(scan::report(suite, &sources, if self.no_run { Depth::ReadOnly } else { Depth::Probing }, &again))
    }
}

/// What `only` would load, or else what each agent would that has any guardrail here. It is never empty.
pub(super) fn everything(
    suite: &mut Suite,
    only: Option<&'static dyn Agent>,
    choice: &Choice,
    folder: &Path,
) -> Result<Vec<Source>, Error> {
    let (named, mut sources) = (only.unwrap_or_else(|| super::agent_of(choice, folder)), Vec::new());
    for agent in agents::ALL.into_iter().filter(|agent| only.is_none_or(|only| only == *agent)) {
        let setting_sources = choice.setting_sources.clone();
        let mut own = if agent == named { choice.clone() } else { Choice { setting_sources, ..Choice::default() } };
        own.plugin_dirs.extend(agent.offered_plugins(&suite.context.project.root));
        let mut source = super::whole_stack(suite, agent, &own, folder)?;
        if only.is_none() && !agent.is_used_in(&source.project) {
            source = source.without_borrowed_files(&suite.context.project);
        }
        sources.extend((only.is_some() || agent == agents::DEFAULT || source.stack.is_in_use()).then_some(source));
    }
    Ok(sources)
}
