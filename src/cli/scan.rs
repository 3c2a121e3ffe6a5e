//! `scan`.

use std::path::Path;

use clap::Args;

use crate::agents::{self, Choice};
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
        let is_whole =
            !self.no_run && self.choice.setting_sources.as_ref().is_none_or(|all| all.contains(&"project".into()));
        if is_whole {
            report.findings.extend(filed::stale(&report, suite));
        }
        Ok(scan::judged(filed::applied(report, &filed)))
    }

    fn scan(&self, suite: &mut Suite, folder: &Path) -> Result<Report, Error> {
        let source = everything(suite, &self.choice, folder)?;
        let plugins =
            self.choice.plugin_dirs.iter().map(|path| format!("--plugin-dir={}", folder.join(path).display()));
        let words: Vec<_> = self.no_run.then(|| "--no-run".into()).into_iter().chain(plugins).collect();
        let again = suite.context.command_for("scan", "", &Vec::from_iter(words.iter().map(String::as_str)));
        Ok(scan::report(suite, &source, if self.no_run { Depth::ReadOnly } else { Depth::Probing }, &again))
    }
}

pub(super) fn everything(suite: &mut Suite, choice: &Choice, folder: &Path) -> Result<Source, Error> {
    let listed = agents::DEFAULT.offered_plugins(&suite.context.project.root);
    super::whole_stack(
        suite,
        &Choice { plugin_dirs: choice.plugin_dirs.iter().cloned().chain(listed).collect(), ..choice.clone() },
        folder,
    )
}
