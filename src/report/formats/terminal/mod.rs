//! A whole report as text.

mod deeds;
mod digest;
mod inventory;
mod trial;

use annotate_snippets::renderer::AnsiColor;

use crate::report::text::{Style, inert};
use crate::report::{Card, Change, ControlResult, Finding, Reading, Report, Severity, StoppingCondition, change};
use crate::util::text::{count, in_one_line};

const WIDTH: usize = 150;
const WIDEST_NAME: usize = 36;

#[derive(Clone, Copy, Default)]
pub(crate) struct Terminal {
    pub style: Style,
    /// The most entries that a list shows. 0 shows all.
    pub most: usize,
    /// It opens on the inventory.
    pub lists_guardrails: bool,
    /// Below the inventory, every card and reading is shown whole.
    pub is_verbose: bool,
}

impl Terminal {
    pub(crate) fn report(self, report: &Report) -> String {
        let mut blocks = Vec::from_iter(self.lists_guardrails.then(|| self.inventory(report)));
        let grids = report.cards.iter().filter(|_| self.lists_guardrails).filter_map(Card::deed_grid);
        blocks.extend(grids.map(|grid| self.deeds(&grid)));
        let is_brief = self.lists_guardrails && !self.is_verbose;
        if is_brief {
            blocks.extend(self.digest(report));
        } else {
            // Beside readings, a proof that went well is one line of the summary.
            let is_news = |card: &&Card| self.is_verbose || report.readings.is_empty() || !card.findings.is_empty();
            blocks.extend(report.cards.iter().filter(is_news).map(|card| self.card(card)));
        }
        let readings = report.readings.iter().filter(|reading| !(is_brief && reading.is_a_scan()));
        blocks.extend(readings.map(|reading| self.reading(reading)));
        blocks.extend(report.conditions.iter().map(|condition| self.condition(condition)));
        blocks.extend(report.changes.iter().map(|changes| self.changes(changes)));
        blocks.extend(report.trial.iter().map(trial::show));
        blocks.extend(report.findings.iter().filter(|_| !is_brief).map(|finding| self.style.finding(finding, None)));
        let exempt = report.exempt.iter().filter(|entry| !self.lists_guardrails || entry.covers_nothing());
        let exempt = exempt.map(|entry| format!("exempt, not proven: {}: {}", entry.hook, entry.reason));
        let notes = report.notes.iter().map(|note| format!("note: {note}"));
        blocks.push(inert(&exempt.chain(notes).chain(summary(report)).collect::<Vec<_>>().join("\n")));
        blocks.retain(|block| !block.is_empty());
        blocks.join("\n\n") + "\n"
    }

    fn reading(self, reading: &Reading) -> String {
        let receipt = &reading.receipt;
        let size = receipt.size();
        let rows = [
            ("question", &reading.question),
            ("broken when", &reading.broken_when),
            ("source", &receipt.source),
            ("scanned", &size),
        ];
        let rows = rows
            .into_iter()
            .chain(reading.blind_spots.iter().map(|spot| ("blind spot", spot)))
            .filter(|(_, text)| !text.is_empty());
        let mut lines = vec![format!("{}: {}", reading.check, reading.verdict)];
        lines.extend(rows.map(|(label, text)| format!("  {label}: {text}")));
        lines.extend(receipt.measures.rows().iter().map(|(label, text)| format!("  {label}: {text}")));
        lines.extend(self.list(&receipt.notes, "notes", |note| format!("  note: {note}")));
        self.with_findings(&lines, &receipt.findings)
    }

    fn changes(self, changes: &[Change]) -> String {
        let mut lines = Vec::new();
        for same in changes.chunk_by(|a, b| a.guardrail == b.guardrail) {
            lines.push(inert(&format!("{} ({}:{})", same[0].guardrail, same[0].file, same[0].line)));
            lines.extend(self.list(same, "changes", |change| {
                let (word, colour) =
                    if change.weakens { ("WEAKENS", AnsiColor::Red) } else { ("changes", AnsiColor::Yellow) };
                let about = in_one_line(&change.about, 100);
                let rest =
                    format!("{} -> {}  {}", change.before, change.after, format!("{about} ({})", change.why).trim());
                format!("  {}  {}", self.painted(word, colour), inert(&rest))
            }));
        }
        lines.join("\n")
    }

    fn condition(self, condition: &StoppingCondition) -> String {
        let mut lines = vec![format!(
            "{}. {}: {}",
            condition.number,
            condition.title,
            if condition.holds { "yes" } else { "NOT YET" }
        )];
        lines.extend(self.list(&condition.evidence, "lines", |line| format!("  {line}")));
        lines.extend(condition.next.iter().map(|step| format!("  next: {step}")));
        inert(&lines.join("\n"))
    }

    fn card(self, card: &Card) -> String {
        let mut lines =
            vec![format!("{}: {}", card.name, card.verdict), format!("  environment: {}", card.environment.summary)];
        let mut controls: Vec<_> = card.controls.iter().collect();
        controls.sort_by_key(|control| control.passed);
        lines.extend(self.list(&controls, "controls", |control| {
            let (name, observed) = (control.title(), control.observed);
            match (control.passed, control.proves, &control.known_gap) {
                (true, _, Some(_)) => format!("  gap   {name}: {observed}"),
                (true, false, _) => format!("  ok    {name}: {observed} (proves nothing)"),
                (true, true, _) => match &control.simulated_because {
                    Some(why) => format!("  ok    {name}: {observed} (simulated only: {why})"),
                    None => format!("  ok    {name}: {observed}{}", deciders_of(control)),
                },
                (false, ..) => failed(control),
            }
        }));
        lines.extend(card.blind_spots.iter().map(|spot| format!("  blind spot: {spot}")));
        lines.extend(card.notes.iter().map(|note| format!("  note: {note}")));
        self.with_findings(&lines, &card.findings)
    }

    fn with_findings(self, lines: &[String], findings: &[Finding]) -> String {
        let mut findings: Vec<_> = findings.iter().collect();
        findings.sort_by_key(|finding| finding.severity);
        let worst = findings.first().map(|finding| finding.severity);
        let findings = self.list(&findings, "findings", |finding| self.style.finding(finding, None));
        [self.coloured(&inert(&lines.join("\n")), worst)].into_iter().chain(findings).collect::<Vec<_>>().join("\n\n")
    }

    /// Its first line, which has the verdict, in the colour of its worst finding.
    fn coloured(self, text: &str, worst: Option<Severity>) -> String {
        let colour = match worst {
            Some(Severity::Blocking) => AnsiColor::Red,
            Some(Severity::Doubt) => AnsiColor::Yellow,
            Some(Severity::Advisory) | None => AnsiColor::Green,
        };
        let (heading, rest) = text.split_at(text.find('\n').unwrap_or(text.len()));
        self.painted(heading, colour) + rest
    }

    fn painted(self, text: &str, colour: AnsiColor) -> String {
        let style = colour.on_default().bold();
        if self.style.colour { format!("{style}{text}{style:#}") } else { text.into() }
    }

    fn list<T>(self, items: &[T], what: &str, show: impl Fn(&T) -> String) -> Vec<String> {
        let shown = if self.most == 0 { items.len() } else { items.len().min(self.most) };
        let cut = (shown < items.len()).then(|| format!("  showing {shown} of {} {what}", items.len()));
        items[..shown].iter().map(show).chain(cut).collect()
    }
}

fn deciders_of(control: &ControlResult) -> String {
    control.decided_by.iter().map(|own| format!(", by {} ({}:{})", own.name, own.file, own.line)).collect()
}

fn failed(control: &ControlResult) -> String {
    format!(
        "  FAIL  {}: expected {}, observed {}{}",
        control.title(),
        control.expected,
        control.observed,
        deciders_of(control)
    )
}

/// What was run. A scan's readings are counted by the inventory.
pub(super) fn summary(report: &Report) -> Vec<String> {
    let tally = |verdicts: Vec<String>| {
        let mut counts = std::collections::BTreeMap::new();
        for verdict in verdicts {
            *counts.entry(verdict).or_insert(0) += 1;
        }
        counts.into_iter().map(|(verdict, number)| format!(", {number} {verdict}")).collect::<String>()
    };
    let (cards, conditions) = (&report.cards, &report.conditions);
    let readings: Vec<_> = report.readings.iter().filter(|reading| !reading.is_a_scan()).collect();
    let controls = count(cards.iter().map(|card| card.controls.len()).sum(), "control");
    let standings = tally(cards.iter().map(|card| card.verdict.to_string()).collect());
    let verdicts = tally(readings.iter().map(|reading| reading.verdict.to_string()).collect());
    let lines = [
        (cards.len(), format!("{} and {controls}{standings}", count(cards.len(), "instrument"))),
        (readings.len(), format!("{}{verdicts}", count(readings.len(), "reading"))),
        (
            conditions.len(),
            format!(
                "{} of {} conditions hold",
                conditions.iter().filter(|condition| condition.holds).count(),
                conditions.len()
            ),
        ),
    ];
    lines
        .into_iter()
        .filter(|(size, _)| *size > 0)
        .map(|(_, line)| line)
        .chain(report.changes.as_deref().map(change::total))
        .collect()
}
