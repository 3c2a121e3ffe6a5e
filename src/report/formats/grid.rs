//! Each guardrail, and for a hook the events and tools that it covers.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Glossary, MatchedTools};
use crate::report::{Card, Finding, Guardrail, Registration, Report, Severity, State};

const ANY_TOOL: &str = "any tool";

/// An event, and a tool or nothing.
type Column = (String, String);
type Cells<'a> = BTreeMap<Column, Cell<'a>>;

#[derive(Clone, Copy, Serialize)]
struct Cell<'a> {
    state: State,
    /// The id of the finding that makes it broken.
    finding: Option<&'a str>,
}

#[derive(Serialize)]
pub(super) struct Grid<'a> {
    /// Each event, and its tools.
    events: Vec<(String, Vec<String>)>,
    columns: Vec<Column>,
    rows: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    guardrail: &'a Guardrail,
    whole: Cell<'a>,
    cells: Vec<Option<Cell<'a>>>,
}

impl<'a> Grid<'a> {
    pub(super) fn of(report: &'a Report, glossary: &dyn Glossary) -> Self {
        let all: Vec<_> = report.guardrails.iter().map(|own| (own, cells_of(own, report, glossary))).collect();
        let mut columns =
            Vec::from_iter(all.iter().flat_map(|(_, (_, cells))| cells.keys().cloned()).collect::<BTreeSet<_>>());
        columns.sort_by_key(|(event, _)| glossary.rank(event));
        let events = columns
            .chunk_by(|a, b| a.0 == b.0)
            .map(|same| (same[0].0.clone(), same.iter().map(|(_, tool)| tool.clone()).collect()));
        let rows = all.iter().map(|(guardrail, (whole, cells))| Row {
            guardrail,
            whole: *whole,
            cells: columns.iter().map(|column| cells.get(column).copied()).collect(),
        });
        Self { events: events.collect(), rows: rows.collect(), columns }
    }
}

/// The cell for all of it, and the others. Only controls can tell one of its tools from another.
fn cells_of<'a>(guardrail: &Guardrail, report: &'a Report, glossary: &dyn Glossary) -> (Cell<'a>, Cells<'a>) {
    let cards: Vec<_> = report.cards.iter().filter(|card| guardrail.instruments.contains(&card.name)).collect();
    let readings = report.readings.iter().filter(|reading| guardrail.readings.contains(&reading.check));
    let of_readings = readings.flat_map(|reading| &reading.receipt.findings);
    let mut findings = cards.iter().flat_map(|card| &card.findings).chain(of_readings);
    let fault = findings.find(|finding| {
        finding.severity == Severity::Blocking
            && guardrail.state == State::Broken
            && (finding.agent.is_none() || finding.agent == guardrail.agent)
    });
    let whole = Cell { state: guardrail.state, finding: fault.and_then(|fault| fault.id.as_deref()) };

    let mut cells = registered(&guardrail.registrations, Cell { state: State::Unchecked, finding: None }, glossary);
    for card in cards {
        add_controls(&mut cells, card, guardrail, glossary);
    }
    let shows_its_state = cells.values().any(|cell| cell.state == guardrail.state);
    (whole, if shows_its_state { cells } else { registered(&guardrail.registrations, whole, glossary) })
}

fn registered<'a>(registrations: &[Registration], cell: Cell<'a>, glossary: &dyn Glossary) -> Cells<'a> {
    let mut cells = Cells::new();
    for one in registrations {
        let tools = match glossary.tools(one.agent.as_deref(), &one.event, one.matcher.as_deref().unwrap_or_default()) {
            MatchedTools::None => vec![String::new()],
            MatchedTools::Any => vec![ANY_TOOL.into()],
            MatchedTools::Listed(tools) => tools,
        };
        cells.extend(tools.into_iter().map(|tool| ((one.event.clone(), tool), cell)));
    }
    cells
}

fn add_controls<'a>(cells: &mut Cells<'a>, card: &'a Card, guardrail: &Guardrail, glossary: &dyn Glossary) {
    let failures = card.findings_by_control();
    for control in card
        .controls
        .iter()
        .filter(|control| control.expected.is_firing() && (control.agent.is_none() || control.agent == guardrail.agent))
    {
        let Some(event) = &control.event else { continue };
        let own = failures.get(control.name.as_str()).into_iter().flatten();
        let failure: Option<&Finding> = own.copied().find(|finding| finding.is_a_failed_control());
        let state = match failure {
            Some(_) => State::Broken,
            None if control.proves && guardrail.state == State::Proven => State::Proven,
            None => State::Unchecked,
        };
        let tool = control.tool.clone().unwrap_or_default();
        // A matcher that names no tool is shown by the tools that its controls use.
        cells.retain(|(other, text), own| {
            other != event
                || *text == tool
                || own.state != State::Unchecked
                || !(text == ANY_TOOL || glossary.matches(guardrail.agent.as_deref(), text, &tool))
        });
        let new = Cell { state, finding: failure.and_then(|failure| failure.id.as_deref()) };
        let cell = cells.entry((event.clone(), tool)).or_insert(new);
        if state > cell.state {
            *cell = new;
        }
    }
}
