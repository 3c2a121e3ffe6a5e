//! What is wrong, short enough to read at once below the inventory.

use annotate_snippets::renderer::AnsiColor;
use indexmap::{IndexMap, IndexSet};

use super::{Terminal, WIDEST_NAME, WIDTH, failed};
use crate::report::text::inert;
use crate::report::{Card, Finding, Report, Severity};
use crate::util::text::{count, in_one_line};

/// With more errors than this, only the first is shown whole.
const FEW: usize = 2;
/// The most instruments whose first failure is shown whole.
const MOST_WHOLE: usize = 3;

/// A finding, and the name of its guardrail.
type Owned<'a> = (&'a str, &'a Finding);

impl Terminal {
    /// The errors, and then the warnings by kind.
    pub(super) fn digest(self, report: &Report) -> Vec<String> {
        let (mut blocks, mut shortened) = (Vec::new(), 0);
        let failing = report.cards.iter().filter(|card| card.controls.iter().any(|control| !control.passed));
        for (number, card) in failing.enumerate() {
            blocks.push(self.failures(card, number < MOST_WHOLE, &mut shortened));
        }
        let of_cards = report.cards.iter().flat_map(|card| {
            let others = card.findings.iter().filter(|finding| finding.control().is_none());
            others.map(|finding| (card.name.as_str(), finding))
        });
        let of_scans = report.readings.iter().filter(|reading| reading.is_a_scan()).flat_map(|reading| {
            let name = report.name_for(reading);
            reading.receipt.findings.iter().map(move |finding| (name, finding))
        });
        let all: Vec<Owned> =
            report.findings.iter().map(|finding| ("", finding)).chain(of_cards).chain(of_scans).collect();
        let of_severity = |severity: Severity| {
            let open = all.iter().filter(move |(_, finding)| finding.severity == severity && finding.filed.is_none());
            open.copied().collect::<Vec<_>>()
        };
        let errors = of_severity(Severity::Blocking);
        let whole = if errors.len() <= FEW { errors.len() } else { usize::from(errors[0].1.evidence.is_some()) };
        blocks.extend(errors[..whole].iter().map(|(_, finding)| self.style.finding(finding, None)));
        let filed: Vec<_> = all.iter().filter(|(_, finding)| finding.filed.is_some()).map(filed).collect();
        let (doubts, warnings) = (of_severity(Severity::Doubt), of_severity(Severity::Advisory));
        for findings in [&errors[whole..], &doubts] {
            blocks.push(self.by_kind(findings));
        }
        blocks.extend([filed.join("\n"), self.by_kind(&warnings)]);
        shortened += all.len() - whole;

        let ran = report.cards.iter().filter(|card| !card.controls.is_empty());
        let mut closing =
            IndexSet::<_>::from_iter(ran.map(|card| format!("environment: {}", card.environment.summary)));
        closing
            .extend((shortened > 0).then(|| format!("--verbose shows {} in full", count(shortened, "more finding"))));
        blocks.push(inert(&Vec::from_iter(closing).join("\n")));
        blocks
    }

    /// A line for each control that failed. Failures that have one cause are explained once.
    fn failures(self, card: &Card, shows_any_whole: bool, shortened: &mut usize) -> String {
        let controls: Vec<_> = card.controls.iter().filter(|control| !control.passed).collect();
        let mut lines = vec![format!("{}: {}", card.name, card.verdict)];
        lines.extend(self.list(&controls, "failed controls", |control| failed(control)));
        let findings: Vec<_> = card.findings.iter().filter(|finding| finding.control().is_some()).collect();
        let worst = findings.iter().map(|finding| finding.severity).min();
        let mut blocks = vec![self.coloured(&inert(&lines.join("\n")), worst.or(Some(Severity::Blocking)))];

        let whole = if !shows_any_whole {
            0
        } else if findings.len() <= FEW {
            findings.len()
        } else {
            1
        };
        let without_its_id = |finding: &Finding| self.style.finding(&Finding { id: None, ..finding.clone() }, None);
        blocks.extend(findings[..whole].iter().map(|finding| without_its_id(finding)));
        let rest: Vec<Owned> = findings[whole..].iter().map(|finding| ("", *finding)).collect();
        blocks.extend((!rest.is_empty()).then(|| self.by_kind(&rest)));
        *shortened += rest.len();
        blocks.join("\n\n")
    }

    /// A few lines for each code.
    fn by_kind(self, findings: &[Owned]) -> String {
        let mut kinds = IndexMap::<_, Vec<_>>::new();
        for owned in findings {
            kinds.entry((&owned.1.code, &owned.1.cause)).or_default().push(*owned);
        }
        kinds.values().map(|same| self.one_kind(same)).collect::<Vec<_>>().join("\n")
    }

    fn one_kind(self, findings: &[Owned]) -> String {
        let first = findings[0].1;
        let (level, colour) = match first.severity {
            Severity::Blocking => ("error", AnsiColor::Red),
            Severity::Doubt => ("cannot tell", AnsiColor::Yellow),
            Severity::Advisory => ("warning", AnsiColor::Yellow),
        };
        let line = |text: String| in_one_line(&inert(&text), WIDTH);
        let mut places = IndexSet::new();
        for owned in findings {
            places.insert(place(owned));
            places.extend(owned.1.other_places().map(|(file, line)| format!("{file}:{line}")));
        }
        let times = if findings.len() > 1 { format!(" ({} times)", findings.len()) } else { String::new() };
        let title = self.painted(&format!("{level}[{}]", inert(&first.code)), colour);
        let mut lines = vec![format!("{title}{}", line(format!("{times}: {}", first.message)))];
        // An error of its own hook has a cause of its own. Warnings, and the rows of a table, only differ in their place.
        if first.severity == Severity::Advisory || first.control().is_some() {
            lines.push(line(format!("  --> {}", in_short(&Vec::from_iter(places)))));
        } else {
            lines.extend(self.list(findings, "places", |owned| match owned.1.message == first.message {
                true => line(format!("  --> {}", place(owned))),
                false => line(format!("  --> {}: {}", place(owned), owned.1.message)),
            }));
        }
        lines.push(inert(&format!("  = fix: {}", first.fix)));
        lines.join("\n")
    }
}

fn place((name, finding): &Owned) -> String {
    let file = finding.file.as_deref().unwrap_or_default();
    let place = finding.line.map_or(file.into(), |line| format!("{file}:{line}"));
    let needs_its_name = finding.severity != Severity::Advisory && !place.contains(name);
    if needs_its_name { format!("{place} ({})", in_one_line(name, WIDEST_NAME)) } else { place }
}

/// `a:1, 2, b:3`.
fn in_short(places: &[String]) -> String {
    let file_of = |place: &str| place.rsplit_once(':').map(|(file, _)| file.to_owned());
    let of_one_file = |same: &[String]| {
        let lines = same[1..].iter().filter_map(|place| Some(place.rsplit_once(':')?.1));
        [same[0].as_str()].into_iter().chain(lines).collect::<Vec<_>>().join(", ")
    };
    Vec::from_iter(places.chunk_by(|a, b| file_of(a).is_some() && file_of(a) == file_of(b)).map(of_one_file)).join("; ")
}

fn filed(owned: &Owned) -> String {
    let finding = owned.1;
    in_one_line(&inert(&format!("filed[{}]: {}: {}", finding.code, place(owned), finding.message)), WIDTH)
}
