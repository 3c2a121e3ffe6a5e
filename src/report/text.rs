//! Reports for a terminal, with findings in the style of rustc.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde_json::Value;

use super::{Environment, Finding, Severity};
use crate::util::text::shorten;

pub(super) const INPUT_SHOWN: usize = 400;
pub(super) const OUTPUT_SHOWN: usize = 1_200;

#[derive(Clone, Copy, Default)]
pub(crate) struct Style {
    pub colour: bool,
}

impl Style {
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
