//! `scan --fix`. Each diff is tried in a copy of the project, and only then made in the real one.

use std::collections::HashMap;
use std::path::Path;
use std::{fs, io};

use super::git_hooks::NOT_IN_THIS_CLONE;
use crate::report::{Finding, Mend, Reading, Report, Severity, Verdict};
use crate::suite::Suite;
use crate::util::error::Error;
use crate::util::files;

/// To mend one fault can show the next.
const MOST_ROUNDS: usize = 4;

pub(crate) struct Fixed {
    pub has_changed: bool,
    pub notes: Vec<String>,
}

/// A finding's diff.
#[derive(Clone)]
struct Fix {
    /// The reading that has the finding.
    owner: Owner,
    code: String,
    severity: Severity,
    mend: Mend,
}

impl Fix {
    /// What is only in doubt may be as its author wants it, and no scan can show that.
    fn is_sure(&self) -> bool {
        self.severity != Severity::Doubt
    }
}

/// A hook's file and line, or a settings file. A diff that moves another hook is never confirmed.
type Owner = (String, usize);

/// Makes the diffs of `report` that `scan` confirms, which is given the suite of a copy.
pub(crate) fn confirmed(
    suite: &Suite,
    report: &Report,
    scan: impl Fn(&mut Suite) -> Result<Report, Error>,
) -> Result<Fixed, Error> {
    let offered = fixes_in(report);
    let attempt = |fixes: Vec<Fix>| attempt(suite, report, fixes, &scan);
    let may_come_to_work = |fix: &&Fix| {
        offered.iter().any(|own| own.owner == fix.owner && own.severity == Severity::Blocking)
            || report.readings.iter().any(|own| owner_of(own) == fix.owner && own.verdict == Verdict::Clean)
    };
    let mut hopeful: Vec<_> = offered.iter().filter(|fix| fix.is_sure()).filter(may_come_to_work).cloned().collect();
    hopeful.sort_by_key(|fix| fix.severity);
    let mut accepted = if hopeful.is_empty() { None } else { attempt(hopeful.clone())? }.unwrap_or_default();
    if accepted.is_empty() && hopeful.len() > 1 {
        for fix in hopeful {
            accepted = attempt([accepted.clone(), vec![fix]].concat())?.unwrap_or(accepted);
        }
    }
    let project = &suite.context.project;
    let mut by_file = indexmap::IndexMap::<_, Vec<_>>::new();
    for fix in &accepted {
        by_file.entry(&fix.mend.file).or_default().push(&fix.mend);
    }
    for (file, mends) in by_file {
        apply(file, &mends)?;
    }
    let mut notes = Vec::new();
    for Fix { code, mend, .. } in &accepted {
        let file = project.show(&mend.file);
        notes.extend(mend.edits.is_empty().then(|| format!("fixed {code} in {file}: it is now executable")));
        notes.extend(
            mend.edits
                .iter()
                .map(|(line, (old, new))| format!("fixed {code} in {file}:{line}: `{old}` is now `{new}`")),
        );
    }
    let left = offered.iter().filter(|fix| accepted.iter().all(|made| made.mend != fix.mend));
    notes.extend(left.map(|fix| {
        let why = if fix.is_sure() { "a scan could not confirm its diff" } else { "it may be meant" };
        format!("left {} in {}, since {why}", fix.code, project.show(&fix.mend.file))
    }));
    notes.extend(offered.is_empty().then(|| "no finding has a diff, so nothing was changed".into()));
    Ok(Fixed { has_changed: !accepted.is_empty(), notes })
}

/// `fixes` and those that they bring to light, if a copy with all of them is better than `before`.
fn attempt(
    suite: &Suite,
    before: &Report,
    mut fixes: Vec<Fix>,
    scan: &impl Fn(&mut Suite) -> Result<Report, Error>,
) -> Result<Option<Vec<Fix>>, Error> {
    let (mirror, mut made) = (suite.mirror(None)?, 0);
    for _ in 0..MOST_ROUNDS {
        for fix in &fixes[made..] {
            let file = mirror.place_of(&fix.mend.file);
            if !mirror.holds(&file) {
                return Ok(None);
            }
            apply(&file, &[&fix.mend])?;
        }
        made = fixes.len();
        let after = scan(&mut suite.in_mirror(&mirror)?)?;
        let is_new = |fix: &Fix| {
            let has_it = |reading: &Reading| {
                owner_of(reading) == fix.owner && reading.receipt.findings.iter().any(|own| own.code == fix.code)
            };
            fixes.iter().any(|own| own.owner == fix.owner) && !before.readings.iter().any(has_it)
        };
        let in_real_terms =
            |fix: Fix| Fix { mend: Mend { file: mirror.real_place_of(&fix.mend.file), ..fix.mend }, ..fix };
        let more = fixes_in(&after).into_iter().filter(Fix::is_sure).filter(is_new).map(in_real_terms);
        let more: Vec<_> = more.filter(|fix| fixes.iter().all(|own| own.mend != fix.mend)).collect();
        if more.is_empty() {
            return Ok(is_better(before, &after, &fixes).then_some(fixes));
        }
        fixes.extend(more);
    }
    Ok(None)
}

/// Whether each fault is gone from a hook that was then seen to run, and no hook is any worse.
fn is_better(before: &Report, after: &Report, fixes: &[Fix]) -> bool {
    let now: HashMap<_, _> = after.readings.iter().map(|reading| (owner_of(reading), reading)).collect();
    let how_many =
        |reading: &Reading, code: &str| reading.receipt.findings.iter().filter(|own| own.code == code).count();
    before.readings.iter().all(|old| {
        let Some(new) = now.get(&owner_of(old)) else { return false };
        let own: Vec<_> = fixes.iter().filter(|fix| fix.owner == owner_of(old)).collect();
        let is_gone = |fix: &&Fix| {
            let mended = own.iter().filter(|other| other.code == fix.code).count();
            how_many(new, &fix.code) <= how_many(old, &fix.code).saturating_sub(mended)
        };
        let is_a_new_fault = |finding: &Finding| {
            finding.severity == Severity::Blocking && how_many(new, &finding.code) > how_many(old, &finding.code)
        };
        let doubts = Vec::from_iter(new.receipt.findings.iter().filter(|own| own.severity == Severity::Doubt));
        let only_lacks_an_install = matches!(doubts[..], [doubt] if doubt.code == NOT_IN_THIS_CLONE);
        let was_seen = new.verdict != Verdict::CannotTell
            || only_lacks_an_install
            || own.is_empty() && old.verdict != Verdict::Clean;
        // Only a hook that works can show that a piece of advice does no harm.
        let needs_to_work = own.iter().any(|fix| fix.severity == Severity::Advisory);
        was_seen
            && (new.verdict == Verdict::Clean || !needs_to_work)
            && own.iter().all(is_gone)
            && !new.receipt.findings.iter().any(is_a_new_fault)
    })
}

fn owner_of(reading: &Reading) -> Owner {
    reading.registrations.first().map_or_else(|| (reading.check.clone(), 0), |own| (own.file.clone(), own.line))
}

fn fixes_in(report: &Report) -> Vec<Fix> {
    let mut fixes = Vec::<Fix>::new();
    for reading in &report.readings {
        for finding in &reading.receipt.findings {
            // Hooks that share a script share its diff, which must be made only once.
            if let Some(mend) = finding.mend.as_ref().filter(|mend| fixes.iter().all(|own| own.mend != **mend)) {
                fixes.push(Fix {
                    owner: owner_of(reading),
                    code: finding.code.clone(),
                    severity: finding.severity,
                    mend: mend.clone(),
                });
            }
        }
    }
    fixes
}

/// The file changes in one step.
fn apply(file: &Path, mends: &[&Mend]) -> io::Result<()> {
    if mends.iter().any(|mend| !mend.edits.is_empty()) {
        let before = fs::read_to_string(file).map_err(files::at(file))?;
        files::replace(file, mends.iter().fold(before, |text, mend| mend.applied_to(&text)).as_bytes())?;
    }
    if mends.iter().any(|mend| mend.edits.is_empty()) {
        // Whoever may read it may run it.
        let mode = files::mode(&file.metadata()?);
        files::set_mode(file, mode | (mode & 0o444) >> 2).map_err(files::at(file))?;
    }
    Ok(())
}
