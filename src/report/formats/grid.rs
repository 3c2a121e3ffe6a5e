//! Which hook covers which event and tool, and whether that is proven.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Glossary, MatchedTools};
use crate::report::{Card, Registration, Report, Severity, Standing, Verdict};

/// Where two things are known of one cell, the later counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum CellState {
    Unproven,
    Proven,
    Dead,
}

const ANY_TOOL: &str = "any tool";

/// An event, and a tool or nothing.
type Column = (String, String);
type Cells = BTreeMap<Column, CellState>;

#[derive(Serialize)]
pub(super) struct Grid<'a> {
    /// Each event, and its tools.
    events: Vec<(String, Vec<String>)>,
    rows: Vec<Row<'a>>,
    /// How many hooks are in each state.
    tally: Vec<(CellState, usize)>,
}

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    cells: Vec<Option<CellState>>,
}

impl<'a> Grid<'a> {
    pub(super) fn of(report: &'a Report, glossary: &dyn Glossary) -> Self {
        let of_cards = report.cards.iter().map(|card| (card.name.as_str(), of_card(card, glossary)));
        // A scan can show that a hook is dead, and never that it is proven.
        let scanned = report.readings.iter().map(|reading| {
            let state = if reading.verdict == Verdict::Broken { CellState::Dead } else { CellState::Unproven };
            (reading.check.as_str(), registered(&reading.registrations, state, glossary))
        });
        let exempt = report
            .exempt
            .iter()
            .map(|entry| (entry.hook.as_str(), registered(&entry.registrations, CellState::Unproven, glossary)));
        let mut hooks: Vec<_> = of_cards.chain(scanned).chain(exempt).filter(|(_, cells)| !cells.is_empty()).collect();
        let worst = |cells: &Cells| {
            [CellState::Dead, CellState::Unproven]
                .into_iter()
                .find(|state| cells.values().any(|own| own == state))
                .unwrap_or(CellState::Proven)
        };
        let order = [CellState::Dead, CellState::Unproven, CellState::Proven];
        hooks.sort_by_key(|(_, cells)| order.iter().position(|state| *state == worst(cells)));

        let mut columns = Vec::from_iter(hooks.iter().flat_map(|(_, cells)| cells.keys()).collect::<BTreeSet<_>>());
        columns.sort_by_key(|(event, _)| glossary.rank(event));
        let events = columns
            .chunk_by(|a, b| a.0 == b.0)
            .map(|same| (same[0].0.clone(), same.iter().map(|(_, tool)| tool.clone()).collect()));
        let rows = hooks.iter().map(|(name, cells)| Row {
            name,
            cells: columns.iter().map(|column| cells.get(*column).copied()).collect(),
        });
        let tally = order.map(|state| (state, hooks.iter().filter(|(_, cells)| worst(cells) == state).count()));
        Self { events: events.collect(), rows: rows.collect(), tally: tally.into() }
    }
}

fn registered(registrations: &[Registration], state: CellState, glossary: &dyn Glossary) -> Cells {
    let mut cells = Cells::new();
    for one in registrations {
        let tools = match glossary.tools(&one.event, one.matcher.as_deref().unwrap_or_default()) {
            MatchedTools::None => vec![String::new()],
            MatchedTools::Any => vec![ANY_TOOL.into()],
            MatchedTools::Listed(tools) => tools,
        };
        for tool in tools {
            cells.insert((one.event.clone(), tool), if one.lost { CellState::Dead } else { state });
        }
    }
    cells
}

fn of_card(card: &Card, glossary: &dyn Glossary) -> Cells {
    let (mut cells, failures) =
        (registered(&card.registrations, CellState::Unproven, glossary), card.findings_by_control());
    for control in card.controls.iter().filter(|control| control.name.starts_with("must-fire")) {
        let Some(event) = &control.event else { continue };
        let is_at_fault = failures
            .get(control.name.as_str())
            .into_iter()
            .flatten()
            .any(|finding| finding.severity == Severity::Blocking);
        let state = match control.proves && card.verdict == Standing::ShippingReady {
            true => CellState::Proven,
            false if is_at_fault && control.known_gap.is_none() => CellState::Dead,
            false => CellState::Unproven,
        };
        let tool = control.tool.clone().unwrap_or_default();
        // A matcher that names no tool is shown by the tools that its controls use.
        cells.retain(|(other, text), own| {
            other != event
                || *text == tool
                || *own != CellState::Unproven
                || !(text == ANY_TOOL || glossary.matches(text, &tool))
        });
        let cell = cells.entry((event.clone(), tool)).or_insert(state);
        *cell = state.max(*cell);
    }
    cells
}
