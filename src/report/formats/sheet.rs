//! Everything that a report says about one name, as the Markdown card and the HTML page both show it.

use indexmap::IndexMap;
use serde::Serialize;

use crate::report::text::details;
use crate::report::{
    Card, ControlResult, Day, Finding, Guardrail, Reading, Registration, Report, Severity, State, Topic,
};
use crate::util::stats::percent;
use crate::util::text::{count, shorten};

const NOT_MEASURED: &str = "not measured";

#[derive(Default, Serialize)]
pub(super) struct Sheet<'a> {
    pub name: &'a str,
    /// If it is that of a guardrail.
    pub state: Option<State>,
    /// What each verdict is of, and the verdict.
    pub verdicts: Vec<(String, String)>,
    /// That of its worst finding.
    pub severity: Option<Severity>,
    pub facts: Vec<(String, String)>,
    pub registrations: Vec<&'a Registration>,
    pub controls: &'a [ControlResult],
    pub blind_spots: Vec<&'a String>,
    pub notes: Vec<&'a String>,
    pub findings: Vec<Shown<'a>>,
    #[serde(skip)]
    is_a_file: bool,
    #[serde(skip)]
    pub timeline: &'a [Day],
}

#[derive(Serialize)]
pub(super) struct Shown<'a> {
    pub id: Option<&'a str>,
    pub code: &'a str,
    pub severity: Severity,
    pub message: String,
    /// Each as `file:line`, its source, and what it is.
    pub places: Vec<(String, Option<String>, &'a str)>,
    pub details: Vec<(&'static str, String)>,
}

/// A guardrail, the card of its name and the readings of that name share a sheet.
pub(super) fn all<'a>(report: &'a Report, of_the_run: &'a [Finding]) -> Vec<Sheet<'a>> {
    let mut named = IndexMap::<&str, (Option<_>, Option<_>, Vec<_>)>::new();
    for guardrail in &report.guardrails {
        named.entry(&guardrail.name).or_default().0 = Some(guardrail);
    }
    for card in &report.cards {
        named.entry(name_for(report, card)).or_default().1 = Some(card);
    }
    for reading in &report.readings {
        named.entry(report.name_for(reading)).or_default().2.push(reading);
    }
    let sheets = named
        .into_iter()
        .map(|(name, (guardrail, card, readings))| Sheet::of(report, name, card, &readings).about(guardrail));
    let of_the_run =
        (!of_the_run.is_empty()).then(|| Sheet { name: "This run", ..Sheet::default() }.with(of_the_run.iter()));
    of_the_run.into_iter().chain(sheets).collect()
}

/// The card of a hook that has no instrument is named after its script, and goes on the sheet of that hook.
fn name_for<'a>(report: &'a Report, card: &'a Card) -> &'a str {
    let mut covered = report.guardrails.iter().filter(|own| own.instruments == std::slice::from_ref(&card.name));
    covered.next().filter(|_| covered.next().is_none()).map_or(&card.name, |only| &only.name)
}

impl<'a> Sheet<'a> {
    fn of(report: &Report, name: &'a str, card: Option<&'a Card>, readings: &[&'a Reading]) -> Self {
        let is_a_file = readings.iter().any(|reading| reading.is_a_scan() && !reading.is_a_hooks_scan());
        let mut sheet = Self { name, is_a_file, ..Self::default() };
        sheet.fact("Date", &report.date);
        sheet.fact("Validator", &report.validator);
        if let Some(card) = card {
            sheet.add_card(card, readings);
        }
        for reading in readings {
            let (receipt, topic) =
                (&reading.receipt, reading.topic.map_or("reading".into(), |topic| topic.to_string()));
            sheet.verdicts.push((topic.clone(), reading.verdict.to_string()));
            let rows = [
                ("question", reading.question.clone()),
                ("source", receipt.source.clone()),
                ("sample", receipt.size()),
            ];
            for (label, text) in rows.into_iter().chain(receipt.measures.rows()).filter(|(_, text)| !text.is_empty()) {
                sheet.fact(&format!("{}{}: {label}", topic[..1].to_uppercase(), &topic[1..]), &text);
            }
            sheet.registrations.extend(&reading.registrations);
            sheet.blind_spots.extend(
                reading.blind_spots.iter().filter(|spot| card.is_none_or(|card| !card.blind_spots.contains(spot))),
            );
            sheet.notes.extend(&receipt.notes);
            sheet.timeline = std::cmp::max_by_key(sheet.timeline, &receipt.measures.timeline, |days| days.len());
        }
        let of_readings = readings.iter().flat_map(|reading| &reading.receipt.findings);
        sheet.with(card.into_iter().flat_map(|card| &card.findings).chain(of_readings))
    }

    fn about(mut self, guardrail: Option<&'a Guardrail>) -> Self {
        let Some(guardrail) = guardrail else { return self };
        let own = [("State", format!("{}: {}", guardrail.state, guardrail.remarks())), ("Where", guardrail.place())];
        let own = own.into_iter().filter(|(_, text)| !text.is_empty());
        self.facts.splice(..0, own.map(|(label, text)| (label.into(), text)));
        Self { state: Some(guardrail.state), registrations: guardrail.registrations.iter().collect(), ..self }
    }

    /// A settings file with nothing wrong is not.
    pub(super) fn is_news(&self) -> bool {
        !self.verdicts.is_empty() && !(self.is_a_file && self.findings.is_empty())
    }

    fn fact(&mut self, label: &str, text: &str) {
        self.facts.push((label.into(), text.into()));
    }

    fn add_card(&mut self, card: &'a Card, readings: &[&Reading]) {
        self.verdicts.push(("controls".into(), card.verdict.to_string()));
        self.fact("Environment", &card.environment.summary);
        if !card.registrations.is_empty() {
            self.fact(
                "Claims to cover",
                &if card.covers.is_empty() { "no claim is declared".into() } else { card.covers.join(", ") },
            );
        }
        let mut kinds: IndexMap<_, usize> = IndexMap::new();
        for control in &card.controls {
            *kinds.entry(control.name.split("::").next().unwrap_or_default()).or_default() += 1;
        }
        let kinds: String = kinds.iter().map(|(kind, number)| format!(", {number} {kind}")).collect();
        self.fact("Sample size", &format!("{}{kinds}", count(card.controls.len(), "control")));

        let history = readings
            .iter()
            .filter_map(|reading| Some(format!("{}, by {}", reading.receipt.measures.firing?, reading.topic?)));
        let history = Some(history.collect::<Vec<_>>().join("; ")).filter(|text| !text.is_empty());
        self.fact("Real firing history", history.as_deref().unwrap_or(NOT_MEASURED));
        let mutation = readings.iter().filter(|reading| reading.topic == Some(Topic::Mutation));
        let size = |name: &str| mutation.clone().filter_map(|reading| reading.receipt.corpus.get(name)).sum::<usize>();
        let (caught, all) = (size("caught"), size("caught") + size("missed"));
        let score = (all > 0).then(|| {
            format!(
                "{caught} of {all} caught, {}; {} dismissed",
                percent(caught as f64 / all as f64),
                size("dismissed")
            )
        });
        self.fact("Mutation score", score.as_deref().unwrap_or(NOT_MEASURED));

        self.registrations.extend(&card.registrations);
        self.controls = &card.controls;
        self.blind_spots.extend(&card.blind_spots);
        self.notes.extend(&card.notes);
    }

    fn with(self, findings: impl Iterator<Item = &'a Finding>) -> Self {
        let mut findings: Vec<_> = findings.map(Shown::of).collect();
        findings.sort_by_key(|finding| finding.severity);
        Self { severity: findings.first().map(|finding| finding.severity), findings, ..self }
    }
}

impl<'a> Shown<'a> {
    fn of(finding: &'a Finding) -> Self {
        let place = |file: &str, line: Option<usize>, source: &Option<String>, what: &'a str| {
            let source = source.as_ref().map(|source| shorten(source.trim(), 400)).filter(|source| !source.is_empty());
            (line.map_or(file.into(), |line| format!("{file}:{line}")), source, what)
        };
        let has_a_label =
            |file: &&String| finding.labels.iter().any(|own| own.file == **file && Some(own.line) == finding.line);
        let own = finding
            .file
            .as_ref()
            .filter(|file| !has_a_label(file))
            .map(|file| place(file, finding.line, &finding.source, ""));
        let others =
            finding.labels.iter().map(|label| place(&label.file, Some(label.line), &label.source, &label.message));
        let (places, message) = (own.into_iter().chain(others).collect(), super::headline(finding));
        Self {
            id: finding.id.as_deref(),
            code: &finding.code,
            severity: finding.severity,
            message,
            places,
            details: details(finding, None),
        }
    }
}
