//! What a ledger's rows add up to. Tallies of its parts merge in any order, and none grows with the rows.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::keys::is_met;
use super::row::Cell;
use super::{Ledger, Test};
use crate::util::time;

/// How many different values of a field are kept, to show what it holds.
const VALUES_KEPT: usize = 6;
/// They are looked for in this many rows of each block.
const ROWS_SAMPLED: usize = 64;
const LONGEST_VALUE: usize = 40;
/// An earlier time is a mistake, and the plot of a ledger would start there.
const YEAR_2000: i64 = 946_684_800;
pub(super) const HOUR: i64 = 3_600;

/// A row or a file that could not be read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Flaw {
    pub file: PathBuf,
    pub line: Option<usize>,
    pub cause: String,
}

/// How many there are, and the first.
#[derive(Default)]
pub(super) struct Flaws {
    pub count: usize,
    pub first: Option<Flaw>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Hour {
    pub rows: usize,
    pub fired: usize,
}

#[derive(Clone, Default)]
pub(super) struct Field {
    /// The rows that have it.
    pub rows: usize,
    pub values: Vec<String>,
}

#[derive(Default)]
pub(super) struct Counts {
    /// All the rows, of any instrument.
    pub rows: usize,
    pub own: usize,
    pub in_window: usize,
    pub with_evidence: usize,
    pub fired: usize,
    pub acted: usize,
    pub with_outcome: usize,
    /// Rows with both an outcome and an action, and those in which the two differ.
    pub paired: usize,
    pub differing: usize,
}

#[derive(Default)]
pub(super) struct Tally {
    pub counts: Counts,
    /// One for each of the ledger's fields.
    pub fields: Vec<Field>,
    /// One for each declared outcome.
    pub outcomes: Vec<usize>,
    /// The first different pairs of outcome and action.
    pub pairs: Vec<(String, String)>,
    /// By hours since the epoch.
    pub hours: BTreeMap<i64, Hour>,
    /// The names of the fields that rows really have.
    pub names: BTreeSet<String>,
    pub unreadable: Flaws,
    pub untimed: Flaws,
    /// A last line that stops in mid-row.
    pub torn: Option<Flaw>,
}

impl Flaws {
    pub(super) fn add(&mut self, flaw: impl FnOnce() -> Flaw) {
        self.count += 1;
        self.first.get_or_insert_with(flaw);
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.first = self.first.take().into_iter().chain(other.first).min();
    }
}

impl Tally {
    pub(super) fn new(ledger: &Ledger) -> Self {
        let outcomes = vec![0; ledger.outcomes().len()];
        Self { fields: vec![Field::default(); ledger.fields.len()], outcomes, ..Self::default() }
    }

    /// The error is what is wrong with the row's time. It is counted all the same.
    pub(super) fn add(&mut self, ledger: &Ledger, cells: &[Option<Cell>], now: i64) -> Result<(), &'static str> {
        let holds =
            |test: &Option<Test>| test.iter().flatten().all(|(field, choices)| choices.admit(cells[*field].as_ref()));
        for (field, cell) in self.fields.iter_mut().zip(cells) {
            if let Some(Cell { text, .. }) = cell {
                field.rows += 1;
                keep(
                    &mut field.values,
                    |known| known == text,
                    || text.to_string(),
                    field.rows <= ROWS_SAMPLED && text.len() <= LONGEST_VALUE,
                );
            }
        }
        let counts = &mut self.counts;
        counts.rows += 1;
        if !holds(&ledger.own) {
            return Ok(());
        }
        let in_window = holds(&ledger.window);
        let fired = in_window && holds(&ledger.fired);
        // A quiet run has nothing to act on. A row that only records the act is no run: it lacks what tells a firing.
        let is_an_act = |(field, _): &(usize, _)| {
            cells[*field].is_none() || ledger.acted.iter().flatten().any(|(own, _)| own == field)
        };
        let acted = holds(&ledger.acted) && (fired || ledger.fired.iter().flatten().any(is_an_act));
        counts.own += 1;
        counts.in_window += usize::from(in_window);
        counts.with_evidence += usize::from(in_window && holds(&ledger.evidence));
        counts.fired += usize::from(fired);
        counts.acted += usize::from(acted);
        let given = |field: Option<usize>| cells[field?].as_ref().filter(|cell| cell.text != "null");
        if let Some(outcome) = given(ledger.outcome).filter(|_| in_window) {
            self.add_outcome(ledger, outcome, given(ledger.action));
        }
        let Some(field) = ledger.time else { return Ok(()) };
        let text = &cells[field].as_ref().ok_or("it has no time")?.text;
        let second = time::parse(text).map(|time| time.as_second()).filter(|second| *second >= YEAR_2000);
        // A local time from another zone may be up to a day ahead. A later one would hide any silence.
        let second = Some(second.ok_or("its time is in no known form")?).filter(|second| *second < now + 26 * HOUR);
        let hour = self.hours.entry(second.ok_or("it is dated in the future")? / HOUR).or_default();
        hour.rows += 1;
        hour.fired += usize::from(fired);
        Ok(())
    }

    fn add_outcome(&mut self, ledger: &Ledger, outcome: &Cell, action: Option<&Cell>) {
        self.counts.with_outcome += 1;
        for (count, declared) in self.outcomes.iter_mut().zip(ledger.outcomes()) {
            *count += usize::from(is_met(declared, Some(outcome)));
        }
        if let Some(action) = action {
            let (outcome, action) = (plain(&outcome.text), plain(&action.text));
            self.counts.paired += 1;
            self.counts.differing += usize::from(outcome != action);
            let is_it = |known: &(String, String)| (&*known.0, &*known.1) == (outcome, action);
            keep(&mut self.pairs, is_it, || (outcome.into(), action.into()), true);
        }
    }

    pub(super) fn merge(mut self, other: Self) -> Self {
        let (ours, theirs) = (&mut self.counts, other.counts);
        macro_rules! add {
            ($($count:ident)*) => { $(ours.$count += theirs.$count;)* };
        }
        add!(rows own in_window with_evidence fired acted with_outcome paired differing);
        for (ours, theirs) in self.fields.iter_mut().zip(other.fields) {
            ours.rows += theirs.rows;
            for value in &theirs.values {
                keep(&mut ours.values, |known| known == value, || value.clone(), true);
            }
        }
        for pair in &other.pairs {
            keep(&mut self.pairs, |known| known == pair, || pair.clone(), true);
        }
        for (ours, theirs) in self.outcomes.iter_mut().zip(other.outcomes) {
            *ours += theirs;
        }
        for (hour, theirs) in other.hours {
            let ours = self.hours.entry(hour).or_default();
            *ours = Hour { rows: ours.rows + theirs.rows, fired: ours.fired + theirs.fired };
        }
        let room = 1_000usize.saturating_sub(self.names.len());
        self.names.extend(other.names.into_iter().take(room));
        self.unreadable.merge(other.unreadable);
        self.untimed.merge(other.untimed);
        self.torn = self.torn.or(other.torn);
        self
    }

    /// Whether [`Self::pairs`] has every pair that there is.
    pub(super) fn has_all_pairs(&self) -> bool {
        self.pairs.len() < VALUES_KEPT
    }
}

fn keep<T>(kept: &mut Vec<T>, is_it: impl Fn(&T) -> bool, make: impl FnOnce() -> T, is_fit: bool) {
    if is_fit && kept.len() < VALUES_KEPT && !kept.iter().any(is_it) {
        kept.push(make());
    }
}

/// Yes and no, however they are spelt.
fn plain(text: &str) -> &str {
    match text {
        "1" | "True" | "TRUE" => "true",
        "0" | "False" | "FALSE" => "false",
        other => other,
    }
}
