//! Every form of a report but the terminal's. Each is made from the one result, and keeps users' text as text.

mod github;
mod grid;
mod html;
mod junit;
mod markdown;
mod plot;
mod sarif;
mod sheet;
mod terminal;

pub(crate) use github::annotations;
pub(crate) use html::html;
pub(crate) use junit::junit;
pub(crate) use markdown::{cards, markdown, summary};
pub(crate) use sarif::sarif;
pub(crate) use terminal::Terminal;

use crate::report::text::is_obeyed;
use crate::report::{Change, Exit, Finding, Guardrail, Report, Severity};

/// What a format cannot tell from the report: what a code means, and what an agent's events and matchers stand for.
pub(crate) trait Glossary {
    fn meaning(&self, code: &str) -> Option<&'static str>;

    /// Its place among the events of a session. An unknown one comes last.
    fn rank(&self, event: &str) -> usize;

    fn tools(&self, agent: Option<&str>, event: &str, matcher: &str) -> MatchedTools;

    fn matches(&self, agent: Option<&str>, matcher: &str, tool: &str) -> bool;
}

/// The tools that a registration is for.
pub(crate) enum MatchedTools {
    /// Its event is about no tool.
    None,
    Any,
    /// Their names, or a pattern that names none.
    Listed(Vec<String>),
}

/// What a finding about the whole run is shown under.
const RUN: &str = "mustfire";

/// With the characters escaped that a terminal or GitHub's runner would obey.
pub(crate) fn json(value: &impl serde::Serialize) -> String {
    let text = serde_json::to_string_pretty(value).unwrap_or_default().replace("##[", "#\\u0023[");
    let mut escaped = String::with_capacity(text.len() + 1);
    for c in text.chars().chain(['\n']) {
        if is_obeyed(c) { escaped += &format!("\\u{:04x}", u32::from(c)) } else { escaped.push(c) }
    }
    escaped
}

/// What concerns the run as a whole. A run that did not succeed always has something to show for it.
fn of_the_run(report: &Report) -> Vec<Finding> {
    let unmet = report.conditions.iter().filter(|condition| !condition.holds).map(|condition| {
        let message = format!("not yet: {} ({})", condition.title, condition.evidence.join("; "));
        Finding::doubt("condition-unmet", message, condition.next.clone().unwrap_or_default()).about(&condition.name)
    });
    let changes = report.changes.iter().flatten().map(Change::to_finding);
    let mut findings: Vec<_> = changes.chain(report.findings.iter().cloned()).chain(unmet).collect();
    let is_advice = |finding: &Finding| !finding.counts();
    if report.exit != Exit::Clean
        && findings.iter().all(is_advice)
        && owned(report).all(|(_, finding)| is_advice(finding))
    {
        let message =
            ["nothing was examined".to_owned()].into_iter().chain(report.notes.clone()).collect::<Vec<_>>().join("; ");
        findings.push(Finding::doubt("examined-nothing", message, "Give it something to read."));
    }
    findings
}

/// The findings of the cards and readings, each with the name of its owner.
fn owned(report: &Report) -> impl Iterator<Item = (&str, &Finding)> {
    let of_cards = report.cards.iter().map(|card| (card.name.as_str(), &card.findings));
    let of_readings = report.readings.iter().map(|reading| (report.name_for(reading), &reading.receipt.findings));
    of_cards.chain(of_readings).flat_map(|(name, findings)| findings.iter().map(move |finding| (name, finding)))
}

/// Every finding with its owner, worst first.
fn all<'a>(report: &'a Report, of_the_run: &'a [Finding]) -> Vec<(&'a str, &'a Finding)> {
    let mut findings: Vec<_> = owned(report).chain(of_the_run.iter().map(|finding| (RUN, finding))).collect();
    findings.sort_by_key(|(_, finding)| (!finding.counts(), finding.severity));
    findings
}

/// The guardrails that no card and no reading speaks for.
fn unexamined(report: &Report) -> impl Iterator<Item = &Guardrail> {
    let has_a_card = |own: &Guardrail| report.cards.iter().any(|card| own.instruments.contains(&card.name));
    report.guardrails.iter().filter(move |own| own.readings.is_empty() && !has_a_card(own))
}

/// A finding's file from the top of the repository, which is what a code host knows.
fn in_repository(report: &Report, file: &str) -> Option<String> {
    let mut parts: Vec<_> = report.folder.split('/').filter(|part| !part.is_empty()).collect();
    for part in Some(file)
        .filter(|file| !file.starts_with(['~', '/', '<']) && std::path::Path::new(file).is_relative())?
        .split('/')
    {
        match part {
            ".." => drop(parts.pop()?),
            "." => {}
            name => parts.push(name),
        }
    }
    Some(parts.join("/")).filter(|path| !path.is_empty())
}

/// The message, with the verdict that it stands for where that is not a plain failure.
fn headline(finding: &Finding) -> String {
    format!("{}{}", if finding.severity == Severity::Doubt { "CANNOT_TELL: " } else { "" }, finding.message)
}
