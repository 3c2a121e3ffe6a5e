//! One line for each guardrail, and their total.

use annotate_snippets::renderer::AnsiColor;

use super::{Terminal, WIDEST_NAME, WIDTH};
use crate::report::text::inert;
use crate::report::{Guardrail, GuardrailKind, Report, State, guardrail};
use crate::util::text::in_one_line;

const WIDEST_PLACE: usize = 36;
/// More rules than this in one file share a line, or they would push the hooks off the screen.
const MOST_RULES: usize = 20;

impl Terminal {
    pub(in crate::report::formats) fn inventory(self, report: &Report) -> String {
        if report.guardrails.is_empty() {
            return String::new();
        }
        let are_alike = |a: &Guardrail, b: &Guardrail| {
            a.kind == GuardrailKind::Rule && (a.kind, &a.file, a.state) == (b.kind, &b.file, b.state)
        };
        let mut rows = Vec::new();
        for alike in report.guardrails.chunk_by(are_alike) {
            match alike.len() > MOST_RULES && !self.is_verbose {
                true => rows.push(row(&alike[0], &format!("{} rules (see --verbose)", alike.len()))),
                false => rows.extend(alike.iter().map(|own| row(own, &own.name))),
            }
        }
        let width_of = |column: usize| rows.iter().map(|(_, cells)| cells[column].chars().count()).max().unwrap_or(0);
        let widths = [0, 1, 2].map(width_of);
        let mut lines = Vec::new();
        for (own, cells) in &rows {
            let cells: String = cells.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
            let colour = match own.state {
                State::Broken => AnsiColor::Red,
                State::Unchecked => AnsiColor::Yellow,
                State::Works | State::Proven => AnsiColor::Green,
            };
            let state = format!("{:11}", own.state);
            let rest = in_one_line(&format!("{cells}{}", inert(&own.remarks())), WIDTH - state.len());
            lines.push(self.painted(&state, colour) + &rest);
        }
        lines.push(guardrail::total(&report.guardrails));
        lines.join("\n")
    }
}

fn row<'a>(own: &'a Guardrail, name: &str) -> (&'a Guardrail, [String; 3]) {
    let kind = own.agent.as_ref().map_or(own.kind.to_string(), |agent| format!("{} {}", inert(agent), own.kind));
    (own, [in_one_line(&inert(name), WIDEST_NAME), kind, end_of(&inert(&own.place()), WIDEST_PLACE)])
}

/// The last `limit` characters, since the end of a path says the most.
fn end_of(text: &str, limit: usize) -> String {
    let length = text.chars().count();
    if length <= limit {
        text.into()
    } else {
        ['…'].into_iter().chain(text.chars().skip(length + 1 - limit)).collect()
    }
}
