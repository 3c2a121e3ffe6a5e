//! SARIF 2.1.0, for code scanning.

use indexmap::IndexSet;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{headline, in_repository};
use crate::report::text::inert;
use crate::report::{Finding, Reading, Report, Severity, guardrail};

const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(crate) fn sarif(report: &Report, glossary: &dyn super::Glossary) -> String {
    let of_the_run = super::of_the_run(report);
    let findings = super::all(report, &of_the_run);
    let codes: IndexSet<_> = findings.iter().map(|(_, finding)| finding.code.as_str()).collect();
    let rule = |code: &&str| {
        let meaning = plain(glossary.meaning(code).unwrap_or(code));
        json!({"id": code, "shortDescription": {"text": plain(code)}, "fullDescription": {"text": meaning}, "help": {"text": meaning}})
    };
    let results = findings
        .iter()
        .map(|(owner, finding)| result(report, owner, finding, codes.get_index_of(finding.code.as_str())));
    let exempt = report.exempt.iter().map(|entry| format!("exempt, not proven: {}: {}", entry.hook, entry.reason));
    let notes = exempt.chain((!report.guardrails.is_empty()).then(|| guardrail::total(&report.guardrails)));
    let notes = notes.map(|text| json!({"level": "note", "message": {"text": plain(&text)}}));
    super::json(&json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "mustfire", "version": report.validator.rsplit(' ').next(), "rules": Value::from_iter(codes.iter().map(rule))}},
            "invocations": [{"executionSuccessful": true, "exitCode": report.exit, "toolConfigurationNotifications": Value::from_iter(notes.enumerate().map(numbered))}],
            "results": Value::from_iter(results),
            "properties": {"guardrails": report.guardrails},
        }],
    }))
}

/// The schema wants the items of some lists to differ.
fn numbered((number, mut item): (usize, Value)) -> Value {
    item["properties"] = json!({"number": number});
    item
}

fn result(report: &Report, owner: &str, finding: &Finding, rule: Option<usize>) -> Value {
    let level = match finding.severity {
        Severity::Blocking => "error",
        Severity::Doubt => "warning",
        Severity::Advisory => "note",
    };
    let file = finding.file.as_deref();
    // Code scanning refuses a result with no place in the repository.
    let inside = file.and_then(|file| in_repository(report, file)).map(|path| location(&path, finding.line));
    let outside = file.filter(|_| inside.is_none()).map_or(String::new(), |file| format!(" ({file})"));
    let place = inside.unwrap_or_else(|| location(&in_repository(report, "mustfire.yaml").unwrap_or_default(), None));
    let related = finding.labels.iter().enumerate().filter_map(|(id, label)| {
        let mut place = location(&in_repository(report, &label.file)?, Some(label.line));
        (place["id"], place["message"]) = (id.into(), json!({"text": plain(&label.message)}));
        Some(place)
    });
    let about = finding.subject.as_ref().unwrap_or(&finding.message);
    let mut result = json!({
        "ruleId": finding.code,
        "ruleIndex": rule,
        "level": level,
        "message": {"text": plain(&format!("{owner}: {}{outside}\n{}", headline(finding), finding.fix))},
        "locations": [place],
        "relatedLocations": Value::from_iter(related),
        "partialFingerprints": {"mustfire/v1": finding.id.clone().unwrap_or_else(|| Reading::id(owner, &finding.code, about))},
        "properties": {"input": finding.input, "reproduce": finding.reproduce},
    });
    if let Some(issue) = &finding.filed {
        result["suppressions"] = json!([{"kind": "external", "justification": inert(issue)}]);
    }
    result
}

fn location(path: &str, line: Option<usize>) -> Value {
    let artifact = json!({"uri": utf8_percent_encode(path, IN_A_PATH).to_string(), "uriBaseId": "%SRCROOT%"});
    json!({"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line.unwrap_or(1).max(1)}}})
}

/// Even in a plain message, brackets make a link and braces a placeholder.
fn plain(text: &str) -> String {
    inert(text).replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")
}
