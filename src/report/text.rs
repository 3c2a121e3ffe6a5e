//! Reports for a terminal, with findings in the style of rustc.

use annotate_snippets::renderer::AnsiColor;
use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde_json::Value;

use super::{Card, Condition, Environment, Finding, Reading, Report, Severity, Trial};
use crate::util::text::{count, shorten};

const INPUT_SHOWN: usize = 400;
const OUTPUT_SHOWN: usize = 1_200;

#[derive(Clone, Copy, Default)]
pub(crate) struct Style {
    pub colour: bool,
    /// The most entries that a list shows. 0 shows all.
    pub most: usize,
}

impl Style {
    pub(crate) fn report(self, report: &Report) -> String {
        // Beside readings, a proof that went well is one line of the summary.
        let is_news = |card: &&Card| report.readings.is_empty() || !card.findings.is_empty();
        let mut blocks: Vec<_> = report.cards.iter().filter(is_news).map(|card| self.card(card)).collect();
        blocks.extend(report.readings.iter().map(|reading| self.reading(reading)));
        blocks.extend(report.conditions.iter().map(|condition| self.condition(condition)));
        blocks.extend(report.trial.iter().map(trial));
        blocks.extend(report.findings.iter().map(|finding| self.finding(finding, None)));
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

    fn condition(self, condition: &Condition) -> String {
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
        let findings = self.list(&findings, "findings", |finding| self.finding(finding, None));
        [self.coloured(&inert(&lines.join("\n")), worst)].into_iter().chain(findings).collect::<Vec<_>>().join("\n\n")
    }

    /// Its first line, which has the verdict, in the colour of its worst finding.
    fn coloured(self, text: &str, worst: Option<Severity>) -> String {
        let colour = match worst {
            _ if !self.colour => return text.into(),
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

    pub(crate) fn finding(self, finding: &Finding, environment: Option<&Environment>) -> String {
        let level = match finding.severity {
            Severity::Blocking => Level::ERROR,
            Severity::Doubt => Level::WARNING.with_name("cannot tell"),
            Severity::Advisory => Level::WARNING,
        };
        let mut group = Group::with_title(level.primary_title(inert(&finding.message)).id(inert(&finding.code)));
        let others = finding
            .labels
            .iter()
            .map(|label| (Some(&label.file), Some(label.line), &label.source, Some(&label.message)));
        for (file, line, source, label) in
            [(finding.file.as_ref(), finding.line, &finding.source, None)].into_iter().chain(others)
        {
            let Some(path) = file.map(|file| inert(file)) else { continue };
            group = match (line, source.as_deref().map(|line| inert(&shorten(line, INPUT_SHOWN)))) {
                (Some(line), Some(source)) => {
                    let start = source.len() - source.trim_start().len();
                    let kind = if label.is_some() { AnnotationKind::Context } else { AnnotationKind::Primary };
                    let annotation =
                        kind.span(start..source.trim_end().len().max(start)).label(label.map(|label| inert(label)));
                    group.element(Snippet::source(source).line_start(line).path(path).annotation(annotation))
                }
                (Some(line), None) => group.element(Origin::path(path).line(line)),
                (None, _) => group.element(Origin::path(path)),
            };
        }
        for (label, text) in details(finding, environment) {
            group = group.element(Level::NOTE.with_name(label).message(inert(text.trim_end())));
        }
        if self.colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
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

pub(crate) fn details(finding: &Finding, environment: Option<&Environment>) -> Vec<(&'static str, String)> {
    let evidence = finding.evidence.as_deref();
    let input = finding.input.as_ref().filter(|input| {
        ![&finding.subject, &finding.file].iter().any(|same| same.as_deref() == Some(input.as_str().unwrap_or("\0")))
    });
    let input = input.map(|input| match input {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    });
    let rows = [
        ("control", evidence.and_then(|run| run.control.clone())),
        ("id", finding.id.clone()),
        ("environment", environment.map(|environment| environment.summary.clone())),
        ("expected", evidence.map(|run| run.expected.to_string())),
        (
            "observed",
            evidence.map(|run| {
                run.end.as_ref().map_or(run.observed.to_string(), |end| format!("{} ({end})", run.observed))
            }),
        ),
        ("input", input.map(|input| shorten(&input, INPUT_SHOWN))),
        ("stdout", evidence.map(|run| shorten(&run.stdout, OUTPUT_SHOWN))),
        ("stderr", evidence.map(|run| shorten(&run.stderr, OUTPUT_SHOWN))),
        ("reproduce", finding.reproduce.clone().filter(|_| finding.severity != Severity::Advisory)),
        ("cause", finding.cause.as_ref().map(|code| format!("{code} (`mustfire explain {code}`)"))),
        ("fix", Some(finding.fix.clone())),
        ("diff", finding.diff.as_ref().map(|diff| shorten(diff, OUTPUT_SHOWN))),
    ];
    rows.into_iter().filter_map(|(label, text)| Some((label, text.filter(|text| !text.trim().is_empty())?))).collect()
}

pub(crate) fn summary(report: &Report) -> Vec<String> {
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

/// Spells out what a terminal or GitHub's runner would obey, and what XML cannot hold.
pub(crate) fn inert(text: &str) -> String {
    let mut spelt = String::with_capacity(text.len());
    for c in text.chars() {
        if is_obeyed(c) {
            spelt.extend(c.escape_default())
        } else {
            spelt.push(c)
        };
    }
    if !spelt.contains("::") && !spelt.contains("##[") {
        return spelt;
    }
    let line =
        |line: &str| if line.trim_start().starts_with("::") { line.replacen("::", "\\::", 1) } else { line.into() };
    spelt.replace("##[", "##\\[").split_inclusive('\n').map(line).collect()
}

pub(crate) fn is_obeyed(c: char) -> bool {
    c.is_control() && !matches!(c, '\n' | '\t')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}
