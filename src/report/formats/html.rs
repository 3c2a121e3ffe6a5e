//! One page that needs nothing else. The template escapes every value.

use std::collections::BTreeMap;

use minijinja::value::Serde;
use minijinja::{Environment, context};
use serde_json::json;

use super::grid::Grid;
use super::plot::Plot;
use super::{Glossary, sheet};
use crate::report::text::inert;
use crate::report::{Card, Report, Severity, guardrail};
use crate::util::text;

pub(crate) fn html(report: &Report, glossary: &dyn Glossary) -> String {
    let of_the_run = super::of_the_run(report);
    let mut sheets = sheet::all(report, &of_the_run);
    sheets.retain(|sheet| sheet.state.is_some() || !sheet.findings.is_empty() || sheet.is_news());
    sheets.sort_by_key(|sheet| sheet.severity.unwrap_or(Severity::Advisory));
    let plots =
        sheets.iter().filter_map(|sheet| Some((sheet.name, &sheet.verdicts, Plot::of(sheet.timeline, &report.date)?)));
    let results: Vec<Vec<_>> =
        sheets.iter().map(|sheet| sheet.controls.iter().map(|control| control.result()).collect()).collect();
    let mut page = json!({
        "outcome": report.outcome(),
        "tally": guardrail::tally(&report.guardrails),
        "project": report.project,
        "commit": report.commit,
        "date": report.date,
        "validator": report.validator,
        "summary": super::terminal::summary(report),
        "notes": report.notes,
        "exempt": Vec::from_iter(report.exempt.iter().filter(|entry| entry.covers_nothing())),
        "grid": Grid::of(report, glossary),
        "deeds": Vec::from_iter(report.cards.iter().filter_map(Card::deed_grid)),
        "plots": Vec::from_iter(plots),
        "results": results,
        "anchors": BTreeMap::from_iter(sheets.iter().map(|sheet| (inert(sheet.name), anchor(sheet.name)))),
        "sheets": sheets,
    });
    text::map_strings(&mut page, &inert);
    Environment::new()
        .render_named_str("page.html", include_str!("page.html"), context!(page => Serde(&page)))
        .expect("the template suits the page")
}

/// It depends on the name alone, so that a link still leads to the same card after the next run.
fn anchor(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    let words: Vec<_> = name.split(|c| !is_plain(c)).filter(|word| !word.is_empty()).take(6).collect();
    match words.join("-") {
        plain if plain == name => format!("card-{plain}"),
        start => format!("card-{start}-{}", text::digest(&[name], 6)),
    }
}
