//! The patterns in a step whose operands no trace shows, as in `sed`, `awk` or `jq`.

use std::sync::LazyLock;

use regex::Regex;

use crate::script::Language;
use crate::trace::{Comparison, Relation, Trace};

/// Each with what trying it costs.
pub(super) fn patterns(trace: &Trace, step: usize) -> Vec<(Comparison, usize)> {
    static SED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\bsed\b([^'"|]*)['"]s?/((?:[^/\\]|\\.)+)/"#).expect("it is valid"));
    static GLOB: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\w/]*\*+[/*]*\.\w+").expect("it is valid"));
    let (point, script, text) = (trace.point(step), trace.script(step), trace.text(step));
    let has_a_point_of_its_own = |byte: &usize| {
        let inner =
            trace.tracer.points.iter().filter(|own| own.is_within(point, &point.bytes) && own.bytes != point.bytes);
        inner.into_iter().any(|own| own.bytes.contains(byte))
    };
    let is_its = |byte: &usize| point.bytes.contains(byte) && !has_a_point_of_its_own(byte);
    let of = |relation: Relation, pattern: &str| Comparison { relation, subject: None, patterns: vec![pattern.into()] };
    // A list of patterns that is only being defined is met again where it is used.
    let runs_a_program = script.language == Language::Shell && !trace.steps[step].started.is_empty();
    let cost = if runs_a_program { 1 } else { 9 };
    let is_a_definition = !point.writes.is_empty()
        && point.function.is_none()
        && !runs_a_program
        && point.reads.iter().all(|name| name == "re" || name == "compile");
    let patterns = script.patterns.iter().filter(|pattern| is_its(&pattern.bytes.start) && !is_a_definition);
    let mut found: Vec<_> =
        patterns.map(|own| (of(Relation::Regex("m".into()), &with_values(trace, step, &own.regex)), cost)).collect();
    if runs_a_program {
        for (_, [options, pattern]) in SED.captures_iter(text).map(|found| found.extract()) {
            found.push((of(Relation::Regex(if options.contains(['E', 'r']) { "m" } else { "mb" }.into()), pattern), 4));
        }
    }
    if !trace.steps[step].started.is_empty() {
        found.extend(GLOB.find_iter(text).map(|glob| (of(Relation::Glob, glob.as_str()), 4)));
    }
    found
}

/// `pattern` with the value that each shell variable in it had at `step`.
fn with_values(trace: &Trace, step: usize, pattern: &str) -> String {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$(?:\\?\{(\w+)\\?\}|(\w+))").expect("it is valid"));
    let value = |found: &regex::Captures| {
        let (_, [name]) = found.extract();
        let set = (0..step).rfind(|earlier| trace.point(*earlier).writes.iter().any(|own| own == name));
        set.and_then(|set| trace.steps[set].value.clone()).unwrap_or_else(|| found[0].into())
    };
    VARIABLE.replace_all(pattern, value).into()
}
