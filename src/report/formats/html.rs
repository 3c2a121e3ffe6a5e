//! One page that needs nothing else. The template escapes every value.

use std::collections::BTreeMap;

use minijinja::value::Serde;
use minijinja::{Environment, context};
use serde_json::json;

use super::grid::Grid;
use super::plot::Plot;
use super::{Glossary, sheet};
use crate::report::text::inert;
use crate::report::{Report, Severity};
use crate::util::text;

pub(crate) fn html(report: &Report, glossary: &dyn Glossary) -> String {
    let of_the_run = super::of_the_run(report);
    let mut sheets = sheet::all(report, &of_the_run);
    sheets.sort_by_key(|sheet| sheet.severity.unwrap_or(Severity::Advisory));
    let plots =
        sheets.iter().filter_map(|sheet| Some((sheet.name, &sheet.verdicts, Plot::of(sheet.timeline, &report.date)?)));
    let results: Vec<Vec<_>> =
        sheets.iter().map(|sheet| sheet.controls.iter().map(|control| control.result()).collect()).collect();
    let mut page = json!({
        "outcome": report.outcome(),
        "exit": report.exit,
        "date": report.date,
        "validator": report.validator,
        "summary": super::terminal::summary(report),
        "notes": report.notes,
        "exempt": report.exempt,
        "grid": Grid::of(report, glossary),
        "plots": Vec::from_iter(plots),
        "results": results,
        "anchors": sheets.iter().zip(1..).map(|(sheet, number)| (inert(sheet.name), number)).collect::<BTreeMap<_, usize>>(),
        "sheets": sheets,
    });
    text::map_strings(&mut page, &inert);
    Environment::new()
        .render_named_str("page.html", include_str!("page.html"), context!(page => Serde(&page)))
        .expect("the template suits the page")
}
