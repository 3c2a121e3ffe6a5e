//! JUnit XML. CANNOT_TELL is an `error`, since CI systems count a skipped test as no failure.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{RUN, headline};
use crate::report;
use crate::report::text::{Style, inert};
use crate::report::{Card, Finding, Guardrail, Reading, Report, Severity};

pub(crate) fn junit(report: &Report) -> String {
    let mut xml = quick_junit::Report::new(RUN);
    xml.add_test_suites(report.cards.iter().map(of_card).chain(report.readings.iter().map(of_reading)));
    let of_the_run = super::of_the_run(report);
    let exempt = report
        .exempt
        .iter()
        .map(|entry| skipped(&entry.hook, "exempt", &format!("exempt, not proven: {}", entry.reason)));
    let is_exempt = |own: &Guardrail| {
        let mut listed = report.exempt.iter().flat_map(|entry| &entry.registrations);
        listed.any(|one| (Some(&one.file), Some(one.line)) == (own.file.as_ref(), own.line))
            || report.exempt.iter().any(|entry| entry.guardrails.contains(&own.id))
    };
    let unexamined = super::unexamined(report).filter(|own| !is_exempt(own));
    let unexamined = unexamined.map(|own| skipped(&own.name, &own.state.to_string(), &own.why));
    let held =
        report.conditions.iter().filter(|condition| condition.holds).map(|condition| case(RUN, &condition.name, &[]));
    let failures = of_the_run.iter().filter(|finding| finding.severity != Severity::Advisory);
    let failures = failures.map(|finding| case(RUN, finding.subject.as_ref().unwrap_or(&finding.code), &[finding]));
    let mut suite = TestSuite::new(RUN);
    suite.add_test_cases(exempt.chain(unexamined).chain(held).chain(failures));
    for own in &report.guardrails {
        suite.add_property((&*inert(&format!("guardrail {}", own.name)), &*own.state.to_string()));
    }
    xml.add_test_suites((!suite.test_cases.is_empty() || !suite.properties.is_empty()).then_some(suite));
    xml.to_string().unwrap_or_default()
}

fn of_card(card: &Card) -> TestSuite {
    let mut suite = TestSuite::new(inert(&card.name));
    suite.add_property(("environment", &*inert(&card.environment.summary)));
    let of_controls = card.findings_by_control();
    for control in &card.controls {
        let own = of_controls.get(control.name.as_str()).map_or(&[][..], Vec::as_slice);
        suite.add_test_case(match &control.known_gap {
            Some(why) if control.passed => skipped(&card.name, &control.name, &format!("known gap: {why}")),
            // A control that could not be run has no evidence, so any of the card's findings may be its own.
            _ if !control.passed && own.is_empty() => {
                case(&card.name, &control.name, &Vec::from_iter(card.findings.iter().take(20)))
            }
            _ => case(&card.name, &control.name, own),
        });
    }
    suite.add_test_case(case(&card.name, report::RULE, &Vec::from_iter(&card.findings)));
    suite
}

fn of_reading(reading: &Reading) -> TestSuite {
    let name = reading.topic.map_or("reading".into(), |topic| topic.to_string());
    let mut test = case(&reading.check, &name, &Vec::from_iter(&reading.receipt.findings));
    test.add_property(("scanned", &*inert(&reading.receipt.size())));
    let mut suite = TestSuite::new(inert(&format!("{} ({name})", reading.check)));
    suite.add_test_case(test);
    suite
}

fn case(class: &str, name: &str, findings: &[&Finding]) -> TestCase {
    let text = findings.iter().map(|finding| Style::default().finding(finding, None)).collect::<Vec<_>>().join("\n\n");
    let Some(worst) = findings.iter().filter(|finding| finding.counts()).min_by_key(|finding| finding.severity) else {
        if let Some(issue) = findings.iter().find_map(|finding| finding.filed.as_ref()) {
            return skipped(class, name, &format!("filed: {issue}"));
        }
        let mut test = named(class, name, TestCaseStatus::success());
        test.system_out = (!text.is_empty()).then(|| text.into());
        return test;
    };
    let kind = if worst.severity == Severity::Blocking { NonSuccessKind::Failure } else { NonSuccessKind::Error };
    let mut status = TestCaseStatus::non_success(kind);
    status.set_type(inert(&worst.code)).set_message(inert(&headline(worst))).set_description(text);
    named(class, name, status)
}

fn skipped(class: &str, name: &str, why: &str) -> TestCase {
    let mut status = TestCaseStatus::skipped();
    status.set_message(inert(why));
    named(class, name, status)
}

fn named(class: &str, name: &str, status: TestCaseStatus) -> TestCase {
    let mut test = TestCase::new(inert(name), status);
    test.set_classname(inert(class));
    test
}
