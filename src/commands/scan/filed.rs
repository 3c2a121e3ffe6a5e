//! Findings that are known, and so do not fail a scan.

use std::io;

use indexmap::IndexMap;
use serde_json::Value;

use crate::monitors::stopping::history::RunHistory;
use crate::report::{Finding, Reading, Report, Severity};
use crate::scan::OUR_FAILURE;
use crate::suite::Suite;
use crate::util::error::Error;
use crate::util::text::{count, in_one_line};
use crate::util::yaml::edit::{self, Addition};

/// Ids, and the issue or the reason of each.
type Filed = IndexMap<String, String>;

/// Whether it is a doubt about the hook. Our own failure is excused by nothing.
pub(super) fn may_be_settled(finding: &Finding) -> bool {
    finding.severity == Severity::Doubt && finding.code != OUR_FAILURE
}

pub(super) fn excuse_doubts(reading: &mut Reading, why: &str) {
    for doubt in reading.receipt.findings.iter_mut().filter(|finding| may_be_settled(finding)) {
        doubt.filed = Some(why.into());
    }
}

pub(crate) fn applied(mut report: Report, filed: &Filed) -> Report {
    let findings = report.readings.iter_mut().flat_map(|reading| &mut reading.receipt.findings);
    for finding in findings.filter(|finding| finding.code != OUR_FAILURE) {
        if let Some(issue) = finding.id.as_ref().and_then(|id| filed.get(id)) {
            finding.filed = Some(issue.clone());
        }
    }
    report
}

/// Adds all the findings of the scan to `filed` and to `mustfire.yaml`, and says so.
pub(crate) fn add_all(report: &Report, suite: &Suite, filed: &mut Filed) -> Result<String, Error> {
    let (project, mut new) = (&suite.context.project, IndexMap::new());
    for reading in &report.readings {
        let name = in_one_line(&suite.secrets.mask_name(&reading.check), 80);
        for finding in reading.receipt.findings.iter().filter(|own| own.code != OUR_FAILURE) {
            let id = finding.id.as_ref().filter(|id| !filed.contains_key(*id));
            new.extend(
                id.map(|id| (id, Value::from(format!("{} in {name}, known since {}", finding.code, report.date)))),
            );
        }
    }
    if new.is_empty() {
        return Ok("there is nothing new to file".into());
    }
    let path = project.config_path();
    if !edit::add(&path, "filed", &Vec::from_iter(new.iter().map(|(id, why)| Addition::Pair(id, why))))? {
        let cause = "it was left as it is, since `filed` cannot be added to without changing the rest; \
            save it as UTF-8, with no alias under `filed`";
        return Err(io::Error::other(format!("{}: {cause}", path.display())).into());
    }
    filed.extend(new.iter().map(|(id, why)| ((*id).clone(), why.as_str().unwrap_or_default().into())));
    Ok(format!("filed {} in {}", count(new.len(), "finding"), project.show(&path)))
}

/// The entries whose finding is gone. Those of `check` are in its history.
pub(crate) fn stale(report: &Report, suite: &Suite) -> Vec<Finding> {
    let project = &suite.context.project;
    let findings = report.readings.iter().flat_map(|reading| &reading.receipt.findings);
    let mut gone = project.config.filed.clone();
    for id in findings.filter_map(|finding| finding.id.as_ref()) {
        gone.shift_remove(id);
    }
    let history = RunHistory::of(&project.root).filter(|_| !gone.is_empty()).and_then(|own| own.current().ok());
    let readings = history.iter().flat_map(|current| &current.runs).flat_map(|(_, run)| &run.readings);
    for broken in readings.flat_map(|reading| &reading.broken) {
        gone.shift_remove(&broken.id);
    }
    let finding = |(id, issue): (String, String)| {
        let (place, message) =
            (project.config_file.mistake(&id, ""), format!("no finding has the id {id} any more ({issue})"));
        let finding =
            Finding::advisory("stale-filing", message, "Remove the entry, unless it is for `mustfire check`.");
        finding.at(place.file, place.line).about(id).finished(
            &project.root,
            &project.home,
            &suite.context.command_line(&["scan"]),
        )
    };
    gone.into_iter().map(finding).collect()
}
