//! `mustfire diff`: runs the guardrails of a revision and those of the working tree over the same inputs.

mod comparer;
mod inputs;
mod judge;
mod neighbours;
mod reach;
mod rules;
mod side;
mod unchecked;

use std::path::PathBuf;

use comparer::Comparer;
use reach::Changed;
use side::Side;

use crate::git::checkout::Checkout;
use crate::git::live::Repo;
use crate::report::{Exit, Report};
use crate::suite::Suite;
use crate::util::error::Error;
use crate::util::text::count;

pub(crate) struct Comparison<'a> {
    pub revision: &'a str,
    /// The transcripts that were named, or with none the project's own.
    pub transcripts: Option<Vec<PathBuf>>,
    /// The command that repeats it.
    pub again: String,
}

impl Comparison<'_> {
    pub(crate) fn run(&self, suite: &mut Suite) -> Result<Report, Error> {
        let root = suite.context.project.root.clone();
        let unknown = |cause: std::io::Error| Error::Usage(format!("diff {}: {cause}", self.revision));
        let repo = Repo::open(&root).map_err(unknown)?;
        let revision = repo.named(self.revision).map_err(unknown)?;
        let top = Checkout::around(&root).map_or(root, |checkout| checkout.top);
        let in_full = |paths: Vec<PathBuf>| Vec::from_iter(paths.iter().map(|path| top.join(path)));
        let (paths, mut untracked) = (in_full(repo.changed_since(revision)?), in_full(repo.untracked_since(revision)?));
        untracked.retain(|path| path.exists());
        let mut report = Report { changes: Some(Vec::new()), ..Report::default() };
        if paths.is_empty() && untracked.is_empty() {
            report.notes.push(format!("no file differs from {}", self.revision));
            return Ok(report);
        }
        let mirror = suite.mirror(Some((&repo, revision)))?;
        let old_suite = suite.in_mirror(&mirror).map_err(|mistake| {
            std::io::Error::other(format!("at {}, {}", self.revision, mirror.in_real_terms(&mistake.to_string())))
        })?;
        let [old_source, new_source] = [&old_suite, &*suite].map(side::shared_settings);
        for source in old_source.iter().chain(&new_source) {
            suite.add_secrets_of(source);
        }
        let (before, after) = (Side::of(&old_suite, old_source), Side::of(suite, new_source));
        let changed = Changed::new(paths, &mirror, [&before, &after]);
        let comparer = Comparer { asked: self, sides: [&before, &after], changed, untracked, mirror: &mirror };

        let pairs = side::paired(&before.units, &after.units);
        let mut all = suite.context.map_shown("comparing guardrails", &pairs, |pair| comparer.compare(*pair));
        let inputs: Vec<_> = all.iter().filter_map(|found| found.inputs).collect();
        let on_both_sides = pairs.iter().filter(|(old, new)| old.is_some() && new.is_some()).count();
        report.notes.push(format!(
            "compared {} of {} with {}, on {}{}",
            inputs.len(),
            count(on_both_sides, "guardrail"),
            self.revision,
            count(inputs.iter().sum(), "input"),
            if inputs.len() < on_both_sides { "; the change cannot affect the others" } else { "" }
        ));
        all.extend((0..after.sources.len()).map(|agent| comparer.compare_rules(agent)));
        all.push(comparer.compare_unchecked());
        all.sort_by_key(|found| !found.changes.iter().any(|change| change.weakens));
        let changes: Vec<_> = all.iter_mut().flat_map(|found| std::mem::take(&mut found.changes)).collect();
        report.findings = all.into_iter().flat_map(|found| found.doubts).collect();
        report.exit = match changes.iter().any(|change| change.weakens) {
            true => Exit::Broken,
            false if report.findings.is_empty() => Exit::Clean,
            false => Exit::CannotTell,
        };
        Ok(Report { changes: Some(changes), ..report })
    }
}
