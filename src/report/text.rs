//! Reports for a terminal, with findings in the style of rustc.

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use indexmap::IndexMap;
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
        for (path, lines) in places(finding) {
            for run in lines.chunk_by(|a, b| a.source.is_some() && b.source.is_some() && a.line + 1 == b.line) {
                group = match run {
                    [Place { line: 0, .. }] => group.element(Origin::path(path.clone())),
                    [Place { line, source: None, .. }] => group.element(Origin::path(path.clone()).line(*line)),
                    _ => group.element(snippet(run).path(path.clone())),
                };
            }
        }
        for (label, text) in details(finding, environment) {
            group = group.element(Level::NOTE.with_name(label).message(inert(text.trim_end())));
        }
        if self.colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }
}

struct Place {
    /// 0 for a whole file.
    line: usize,
    source: Option<String>,
    label: Option<String>,
    is_primary: bool,
}

/// By file, with the finding's own first, and in each file by line.
fn places(finding: &Finding) -> IndexMap<String, Vec<Place>> {
    let mut files = IndexMap::<_, Vec<Place>>::new();
    let own = finding.file.iter().map(|file| (file, finding.line.unwrap_or(0), &finding.source, None));
    let others =
        finding.labels.iter().map(|label| (&label.file, label.line, &label.source, Some(inert(&label.message))));
    for (file, line, source, label) in own.chain(others) {
        let (places, source) =
            (files.entry(inert(file)).or_default(), source.as_ref().map(|text| inert(&shorten(text, INPUT_SHOWN))));
        match places.iter_mut().find(|place| place.line == line && place.label.is_none()) {
            Some(place) => place.label = label,
            None => places.push(Place { line, source, is_primary: label.is_none(), label }),
        }
        places.sort_by_key(|place| place.line);
    }
    files
}

/// `lines` follow each other.
fn snippet(lines: &[Place]) -> Snippet<'static, Annotation<'static>> {
    let (mut text, mut annotations) = (String::new(), Vec::new());
    for place in lines {
        let source = place.source.as_deref().unwrap_or_default();
        let start = text.len() + source.len() - source.trim_start().len();
        let kind = if place.is_primary { AnnotationKind::Primary } else { AnnotationKind::Context };
        annotations.push(kind.span(start..start + source.trim().len()).label(place.label.clone()));
        text.extend([source, "\n"]);
    }
    Snippet::source(text).line_start(lines[0].line).annotations(annotations)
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
        ("filed", finding.filed.clone()),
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
        ("path", evidence.and_then(|run| run.path.clone())),
        ("not found", evidence.map(|run| run.not_found.join(", "))),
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
