//! What a ledger's counts show about the instrument that writes it.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::read::Rows;
use super::tally::{Flaws, HOUR, Tally};
use super::{Ledger, Test, producer, silence};
use crate::monitors::instrument::Subject;
use crate::report::secrets::names_a_secret;
use crate::report::{Day, Finding, Receipt, Severity};
use crate::util::stats::{Rate, bound_after_none};
use crate::util::text::count;
use crate::util::{files, suggest, time};

/// In a sample this large, seeing nothing puts the rate under 5%.
const LARGE: usize = 59;
/// Two fields that vary do not agree on this many rows by chance.
const MIRRORED: usize = 20;
/// Fewer findings than this may only be waiting their turn.
const IGNORED: usize = 3;

pub(super) struct Audit<'a> {
    pub ledger: &'a Ledger,
    pub subject: &'a Subject,
    pub rows: &'a Rows,
    pub tally: &'a Tally,
}

impl Audit<'_> {
    pub(super) fn receipt(&self) -> Receipt {
        let (ledger, counts) = (self.ledger, &self.tally.counts);
        let mut receipt = Receipt { source: ledger.keys.path.clone(), ..Receipt::examined(counts.own) };
        let sizes = [
            ("files", true, self.rows.files),
            ("rows", true, counts.rows),
            ("in_window", ledger.window.is_some(), counts.in_window),
            ("with_evidence", ledger.evidence.is_some(), counts.with_evidence),
            ("fired", true, counts.fired),
            ("acted", ledger.acted.is_some(), counts.acted),
        ];
        receipt.corpus.extend(sizes.into_iter().filter(|size| size.1).map(|(name, _, size)| (name.into(), size)));
        receipt.measures.firing = ledger.fired.as_ref().and_then(|_| Rate::of(counts.fired, counts.in_window));
        receipt.measures.timeline = self.timeline();

        let has_times = ledger.time.is_some_and(|field| self.tally.fields[field].rows > 0);
        for flaws in [&self.tally.unreadable].into_iter().chain(has_times.then_some(&self.tally.untimed)) {
            receipt.unreadable += flaws.count;
            receipt.findings.extend(self.unreadable(flaws));
        }
        receipt.findings.extend(self.missing_fields());
        receipt.findings.extend(self.reach());
        receipt.findings.extend(self.outcomes(&mut receipt.notes));

        receipt.notes.extend(self.rows.unfinished.iter().map(|flaw| {
            format!(
                "the last line of {} is torn, as a live writer leaves it, and was not counted",
                self.show(&flaw.file)
            )
        }));
        receipt.notes.extend(ledger.time.is_none().then(|| "it has no `time`, so a silence cannot be seen".into()));
        receipt
    }

    fn show(&self, path: &std::path::Path) -> String {
        files::shown(path, self.subject.project(), self.subject.home())
    }

    fn finding(&self, severity: Severity, code: &str, key: &str, message: String, fix: &str) -> Finding {
        let (file, line) = self.ledger.place(key);
        Finding::new(severity, code, message, fix)
            .at(file, line)
            .about(&self.ledger.name)
            .with_input(&*self.ledger.keys.path)
    }

    fn unreadable(&self, flaws: &Flaws) -> Option<Finding> {
        let flaw = flaws.first.as_ref()?;
        let message = format!("{} of its rows or files cannot be read; the first because {}", flaws.count, flaw.cause);
        let finding = Finding::doubt("unreadable", message, "Repair or remove them, and mend what wrote them.");
        Some(finding.in_file(&flaw.file).at_some(flaw.line.map(|line| (&flaw.file, line))))
    }

    fn nearest(&self, field: usize) -> Option<&str> {
        let wanted = &self.ledger.fields[field];
        let names = || self.tally.names.iter().map(String::as_str);
        let nested = names().find(|name| name.rsplit('.').next() == wanted.rsplit('.').next());
        nested.or_else(|| suggest::nearest(wanted, names())).filter(|_| self.tally.fields[field].rows == 0)
    }

    /// Such a test matches nothing through no fault of the instrument.
    fn is_misspelt(&self, test: &Option<Test>) -> bool {
        test.iter().flatten().any(|(field, _)| self.nearest(*field).is_some())
    }

    fn missing_fields(&self) -> impl Iterator<Item = Finding> {
        let missing = (0..self.ledger.fields.len()).filter(|field| self.tally.fields[*field].rows == 0);
        missing.filter(|_| self.tally.counts.rows > 0).map(|field| {
            let name = &self.ledger.fields[field];
            let hint = match self.nearest(field) {
                Some(near) => format!("; did you mean `{near}`?"),
                None => suggest::hint(name, self.tally.names.iter().map(String::as_str).take(30)),
            };
            let message = format!("none of {} has a field `{name}`{hint}", count(self.tally.counts.rows, "row"));
            self.finding(Severity::Doubt, "field-missing", name, message, "Name a field that the hook writes.")
                .about(name)
        })
    }

    /// What the fields of a test that never holds have instead.
    fn instead(&self, test: &Option<Test>) -> String {
        let describe = |(field, _): &(usize, _)| {
            let values: BTreeSet<_> =
                self.tally.fields[*field].values.iter().map(|value| format!("`{value}`")).collect();
            let (name, values) = (&self.ledger.fields[*field], Vec::from_iter(values).join(", "));
            (!values.is_empty() && !names_a_secret(name)).then(|| format!("; `{name}` has values such as {values}"))
        };
        test.iter().flatten().filter_map(describe).collect()
    }

    /// Follows the rows from the producer to a person, and reports where they stop.
    fn reach(&self) -> Vec<Finding> {
        let (ledger, counts) = (self.ledger, &self.tally.counts);
        if [&ledger.own, &ledger.window].into_iter().any(|test| self.is_misspelt(test)) {
            return Vec::new();
        }
        if counts.own == 0 {
            return (self.tally.unreadable.count == 0).then(|| self.never_ran()).into_iter().collect();
        }
        if counts.in_window == 0 {
            let message = format!(
                "0 of {} are in the window that it watches{}",
                count(counts.own, "row"),
                self.instead(&ledger.window)
            );
            let fix = "Run it once in that mode, or widen what it watches to the mode that is really used.";
            return vec![self.finding(Severity::Doubt, "window-never-opens", "window", message, fix)];
        }
        let (rows, mut findings) = (count(counts.in_window, "row"), Vec::new());
        if counts.with_evidence == 0 && !self.is_misspelt(&ledger.evidence) {
            let message = format!("what it judges is on 0 of {rows}{}", self.instead(&ledger.evidence));
            let fix = "Find what should supply that evidence, and connect it. Until then it has nothing to fire on.";
            // Where it has fired all the same, it does get something to judge.
            let is_shown = counts.in_window >= LARGE && (ledger.fired.is_none() || counts.fired == 0);
            findings.push(self.finding(severity(is_shown), "evidence-never-arrives", "evidence", message, fix));
        }
        if counts.fired == 0 && !self.is_misspelt(&ledger.fired) {
            let bound = bound_after_none(counts.in_window);
            let message = format!("it fired on 0 of {rows}: {bound}{}", self.instead(&ledger.fired));
            let fix = "Commit one deliberate violation in real use, and see that it is logged as a firing.";
            findings.push(self.finding(Severity::Doubt, "never-fired", "fired", message, fix));
        }
        if counts.fired > 0 && counts.acted == 0 && !self.is_misspelt(&ledger.acted) {
            let message =
                format!("{} gave {}, and none was acted on", count(counts.own, "run"), count(counts.fired, "finding"));
            let fix = "Put its findings where someone has to answer them, or retire it.";
            findings.push(self.finding(severity(counts.fired >= IGNORED), "never-acted-on", "acted", message, fix));
        }
        findings.extend(self.gone_silent());
        findings
    }

    fn never_ran(&self) -> Finding {
        let (path, rows) = (&self.ledger.keys.path, self.tally.counts.rows);
        let (key, state) = match (self.rows.files, rows) {
            (0, _) => ("path", format!("there is no ledger at {path}")),
            (_, 0) => ("path", format!("the ledger at {path} is empty")),
            _ => (
                "where",
                format!("none of the {} in {path} is its own{}", count(rows, "row"), self.instead(&self.ledger.own)),
            ),
        };
        let (producer, fix) = match producer::registration(self.ledger, self.subject) {
            Ok(hook) => (format!("its hook {hook} is registered"), "Trigger the hook once, and see where it writes."),
            Err(why) => (why, "Register the hook that writes it, or correct `path`."),
        };
        self.finding(Severity::Doubt, "producer-never-ran", key, format!("{state}; {producer}"), fix)
    }

    fn gone_silent(&self) -> Option<Finding> {
        let (hours, now) = (&self.tally.hours, self.subject.now.as_second() / HOUR);
        let span = |from: i64, to: i64| {
            let at = |hour| Timestamp::from_second(hour * HOUR).unwrap_or_default();
            time::span(at(from), at(to))
        };
        let (of_rows, of_matches) =
            (silence::find(hours, |hour| hour.rows, now), silence::find(hours, |hour| hour.fired, now));
        let last_row = *hours.last_key_value()?.0;
        let message = match of_matches {
            Some(silence) => {
                let since: usize = hours.range(silence.last + 1..).map(|(_, hour)| hour.rows).sum();
                let what = match of_rows.is_some() || since == 0 {
                    true => format!("the rows stopped too, {} ago", span(last_row, now)),
                    false => format!("only the matches stopped, and it has logged {} since", count(since, "row")),
                };
                let (matches, gap) = (self.tally.counts.fired, span(silence.last, now));
                let before = span(0, silence.longest_before);
                format!("{matches} matches, then none for {gap}, where no gap before was over {before}; {what}")
            }
            None => {
                let before = span(0, of_rows?.longest_before);
                format!("the rows stopped {} ago, where no gap before was over {before}", span(last_row, now))
            }
        };
        let fix = "A rotted detector and a solved problem look alike. Add a recent instance as a must-fire control.";
        Some(self.finding(Severity::Doubt, "gone-silent", "time", message, fix))
    }

    fn outcomes(&self, notes: &mut Vec<String>) -> Vec<Finding> {
        let Some(keys) = &self.ledger.keys.outcome else { return Vec::new() };
        let (counts, field, mut findings) = (&self.tally.counts, &keys.field, Vec::new());
        let rows = count(counts.with_outcome, "row");
        let unseen = self.ledger.outcomes().iter().zip(&self.tally.outcomes).filter(|(_, seen)| **seen == 0);
        for (value, _) in unseen {
            if counts.with_outcome < LARGE {
                notes.push(format!("`{field}` is not yet {value} on any of {rows}, which are too few to judge by"));
                continue;
            }
            let message = format!("`{field}` is {value} on 0 of {rows}: {}", bound_after_none(counts.with_outcome));
            let fix = "Cause that outcome once on purpose. If it is not logged, the measure cannot show it.";
            let finding = self.finding(Severity::Blocking, "outcome-unreachable", "outcome", message, fix);
            findings.push(finding.about(format!("{field} {value}")));
        }
        let is_given = self.ledger.outcome.is_some_and(|field| self.tally.fields[field].rows > 0);
        if counts.in_window > 0 && counts.with_outcome == 0 && is_given {
            let message = format!("`{field}` has a value on 0 of its {}", count(counts.in_window, "row"));
            let fix = "Have the hook record the outcome.";
            findings.push(self.finding(
                severity(counts.in_window >= LARGE),
                "outcome-unreachable",
                "outcome",
                message,
                fix,
            ));
        }
        let Some(action) = &keys.action else { return findings };
        if counts.paired == 0
            && counts.with_outcome > 0
            && self.ledger.action.is_some_and(|field| self.tally.fields[field].rows > 0)
        {
            let message = format!("none of its {rows} with `{field}` has `{action}`, so the two cannot be compared");
            findings.push(
                self.finding(
                    Severity::Doubt,
                    "field-missing",
                    "outcome",
                    message,
                    "Name a field that the hook writes.",
                )
                .about(action),
            );
        } else if !self.mirrors() {
            let is_early = counts.paired > 0 && counts.differing == 0;
            notes.extend(is_early.then(|| {
                format!(
                    "`{field}` equals `{action}` on all {} so far, which are too few to judge by",
                    count(counts.paired, "row")
                )
            }));
        } else {
            let relation = if counts.differing == 0 { "equals" } else { "is another name for" };
            let message = format!("`{field}` {relation} `{action}` on all {}", count(counts.paired, "row"));
            let fix = "Record how it went, and not that it was done.";
            findings.push(self.finding(Severity::Blocking, "outcome-mirrors-action", "outcome", message, fix));
        }
        findings
    }

    /// The outcome equals the action, or says the same in other words, such as `good` for `true`.
    fn mirrors(&self) -> bool {
        let (counts, pairs) = (&self.tally.counts, &self.tally.pairs);
        let (outcomes, actions): (BTreeSet<_>, BTreeSet<_>) =
            pairs.iter().map(|(outcome, action)| (outcome, action)).unzip();
        let is_one_to_one = self.tally.has_all_pairs() && [outcomes.len(), actions.len()] == [pairs.len(); 2];
        match (counts.differing, pairs.len() > 1) {
            (0, varies) => counts.paired >= if varies { MIRRORED } else { LARGE },
            (_, varies) => varies && is_one_to_one && outcomes.is_disjoint(&actions) && counts.paired >= LARGE,
        }
    }

    fn timeline(&self) -> Vec<Day> {
        let mut days: Vec<Day> = Vec::new();
        for (at, hour) in &self.tally.hours {
            let day = Timestamp::from_second(at * HOUR).unwrap_or_default().strftime("%F").to_string();
            match days.last_mut().filter(|last| last.day == day) {
                Some(last) => (last.runs, last.fired) = (last.runs + hour.rows, last.fired + hour.fired),
                None => days.push(Day { day, runs: hour.rows, fired: hour.fired }),
            }
        }
        days
    }
}

/// A zero only shows a defect in a sample that is large enough.
fn severity(is_enough: bool) -> Severity {
    if is_enough { Severity::Blocking } else { Severity::Doubt }
}
