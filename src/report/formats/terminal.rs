//! A whole report as text.

use annotate_snippets::renderer::AnsiColor;

use crate::report::text::{INPUT_SHOWN, OUTPUT_SHOWN, Style, inert};
use crate::report::{Card, Finding, Reading, Report, Severity, StoppingCondition, Trial};
use crate::util::text::{count, shorten};

#[derive(Clone, Copy, Default)]
pub(crate) struct Terminal {
    pub style: Style,
    /// The most entries that a list shows. 0 shows all.
    pub most: usize,
}

impl Terminal {
    pub(crate) fn report(self, report: &Report) -> String {
        // Beside readings, a proof that went well is one line of the summary.
        let is_news = |card: &&Card| report.readings.is_empty() || !card.findings.is_empty();
        let mut blocks: Vec<_> = report.cards.iter().filter(is_news).map(|card| self.card(card)).collect();
        blocks.extend(report.readings.iter().map(|reading| self.reading(reading)));
        blocks.extend(report.conditions.iter().map(|condition| self.condition(condition)));
        blocks.extend(report.trial.iter().map(trial));
        blocks.extend(report.findings.iter().map(|finding| self.style.finding(finding, None)));
        let exempt = report.exempt.iter().map(|entry| format!("exempt, not proven: {}: {}", entry.hook, entry.reason));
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

    pub(crate) fn card(self, card: &Card) -> String {
        let mut lines =
            vec![format!("{}: {}", card.name, card.verdict), format!("  environment: {}", card.environment.summary)];
        let mut controls: Vec<_> = card.controls.iter().collect();
        controls.sort_by_key(|control| control.passed);
        lines.extend(self.list(&controls, "controls", |control| {
            let (name, observed) = (&control.name, control.observed);
            match (control.passed, control.proves, &control.known_gap) {
                (true, _, Some(_)) => format!("  gap   {name}: {observed}"),
                (true, false, _) => format!("  ok    {name}: {observed} (proves nothing)"),
                (true, true, _) => match &control.simulated_because {
                    Some(why) => format!("  ok    {name}: {observed} (simulated only: {why})"),
                    None => format!("  ok    {name}: {observed}"),
                },
                (false, ..) => format!("  FAIL  {name}: expected {}, observed {observed}", control.expected),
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
            _ if !self.style.colour => return text.into(),
            Some(Severity::Blocking) => AnsiColor::Red,
            Some(Severity::Doubt) => AnsiColor::Yellow,
            Some(Severity::Advisory) | None => AnsiColor::Green,
        };
        let (style, (heading, rest)) =
            (colour.on_default().bold(), text.split_at(text.find('\n').unwrap_or(text.len())));
        format!("{style}{heading}{style:#}{rest}")
    }

    fn list<T>(self, items: &[T], what: &str, show: impl Fn(&T) -> String) -> Vec<String> {
        let shown = if self.most == 0 { items.len() } else { items.len().min(self.most) };
        let cut = (shown < items.len()).then(|| format!("  showing {shown} of {} {what}", items.len()));
        items[..shown].iter().map(show).chain(cut).collect()
    }
}

fn trial(trial: &Trial) -> String {
    let mut lines = vec![
        format!("event: {}", shorten(&trial.input.to_string(), INPUT_SHOWN)),
        format!("  environment: {}", trial.environment.summary),
        String::new(),
    ];
    let indented = |label: &str, text: &str| {
        (!text.trim().is_empty())
            .then(|| format!("  {label}: {}", shorten(text.trim(), OUTPUT_SHOWN).replace('\n', "\n    ")))
    };
    for hook in &trial.hooks {
        let timing = hook.end.as_ref().map_or(String::new(), |end| format!(" ({end}, {} ms)", hook.milliseconds));
        lines.push(format!("{}:{}: {}{timing}", hook.file, hook.line, hook.observed));
        let rows = [
            ("command", &*hook.command),
            ("why", hook.why.as_deref().unwrap_or_default()),
            ("stdout", &hook.stdout),
            ("stderr", &hook.stderr),
        ];
        lines.extend(rows.into_iter().filter_map(|(label, text)| indented(label, text)));
    }
    lines.extend(trial.hooks.is_empty().then(|| "No hook is registered for this event.".into()));
    let effects: Vec<_> = trial.effects.iter().map(ToString::to_string).collect();
    let verdict = trial.proceeds.map_or("CANNOT_TELL whether it proceeds", |proceeds| {
        if proceeds { "it proceeds" } else { "it does not proceed" }
    });
    lines.push(format!(
        "\noutcome: {verdict}{}",
        if effects.is_empty() { String::new() } else { format!(" ({})", effects.join(", ")) }
    ));
    lines.extend(trial.model_sees.iter().filter_map(|text| indented("the model sees", text)));
    lines.extend(trial.user_sees.iter().filter_map(|text| indented("the user sees", text)));
    lines.extend(trial.rewrite.iter().filter_map(|rewrite| indented("rewritten to", &rewrite.to_string())));
    inert(&lines.join("\n"))
}

pub(super) fn summary(report: &Report) -> Vec<String> {
    let tally = |verdicts: Vec<String>| {
        let mut counts = std::collections::BTreeMap::new();
        for verdict in verdicts {
            *counts.entry(verdict).or_insert(0) += 1;
        }
        counts.into_iter().map(|(verdict, number)| format!(", {number} {verdict}")).collect::<String>()
    };
    let (cards, readings, conditions) = (&report.cards, &report.readings, &report.conditions);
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
    lines.into_iter().filter(|(size, _)| *size > 0).map(|(_, line)| line).collect()
}
