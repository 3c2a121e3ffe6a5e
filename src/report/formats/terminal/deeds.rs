//! The grid of an instrument's deeds against its agents.

use annotate_snippets::renderer::AnsiColor;

use super::Terminal;
use crate::report::portability::{DeedCell, DeedGrid, DeedRow};
use crate::report::text::inert;
use crate::util::text::in_one_line;

const WIDEST_DEED: usize = 48;
const CELL: usize = 17;

impl Terminal {
    /// The rows with a failure come first, each with what the failing agents do.
    pub(super) fn deeds(self, grid: &DeedGrid) -> String {
        let name_of = |row: &DeedRow| in_one_line(&inert(row.deed), WIDEST_DEED);
        let title = in_one_line(&inert(grid.name), WIDEST_DEED);
        let widths = grid.rows.iter().map(|row| name_of(row).chars().count() + 2);
        let width = widths.chain([title.chars().count()]).max().unwrap_or_default();
        let heading: String = grid.agents.iter().map(|agent| format!("{:CELL$}", inert(agent))).collect();
        let mut rows: Vec<_> = grid.rows.iter().collect();
        rows.sort_by_key(|row| row.cells.iter().flatten().all(|cell| cell.why.is_none()));
        let show = |row: &&DeedRow| {
            let cells: String = row.cells.iter().map(|cell| self.cell(cell.as_ref())).collect();
            let why = |(agent, cell): (&&str, &Option<DeedCell>)| {
                Some(format!("\n    {}", in_one_line(&inert(&format!("{agent}: {}", cell.as_ref()?.why?)), 300)))
            };
            let whys: String = grid.agents.iter().zip(&row.cells).filter_map(why).collect();
            format!("{:width$}  {}{whys}", format!("  {}", name_of(row)), cells.trim_end())
        };
        let heading = format!("{title:width$}  {}", heading.trim_end());
        [heading].into_iter().chain(self.list(&rows, "deeds", show)).collect::<Vec<_>>().join("\n")
    }

    fn cell(self, cell: Option<&DeedCell>) -> String {
        let Some(cell) = cell else { return " ".repeat(CELL) };
        let text = format!("{:CELL$}", format!("{} {}", cell.result, cell.observed));
        if cell.result == "FAIL" { self.painted(&text, AnsiColor::Red) } else { text }
    }
}
