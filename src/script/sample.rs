//! Makes up text that a regular expression matches.

use std::sync::LazyLock;

use regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};

/// Up to two short matches, which take different alternatives.
pub(crate) fn matching(pattern: &str) -> Vec<String> {
    static LOOKAROUND: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\(\?<?[=!](?:[^()]|\([^()]*\))*\)").expect("it is valid"));
    let plain = if pattern.contains("(?") { LOOKAROUND.replace_all(pattern, "") } else { pattern.into() };
    let Ok(tree) = regex_syntax::parse(&plain) else { return Vec::new() };
    let mut samples: Vec<_> =
        [0, 1].map(|choice| String::from_utf8_lossy(&sample(&tree, choice)).trim().to_owned()).into();
    samples.dedup();
    samples.retain(|text| (2..400).contains(&text.len()));
    samples
}

fn sample(tree: &Hir, choice: usize) -> Vec<u8> {
    match tree.kind() {
        HirKind::Literal(literal) => literal.0.to_vec(),
        HirKind::Class(Class::Unicode(class)) => {
            let holds = |c: &char| class.ranges().iter().any(|range| (range.start()..=range.end()).contains(c));
            let usual = ['a', 'A', '1', ' ', '/'].into_iter().find(holds);
            usual
                .or(class.ranges().first().map(|range| range.start()))
                .map(String::from)
                .unwrap_or_default()
                .into_bytes()
        }
        HirKind::Repetition(repetition) => {
            // A gap such as `.*` between two words needs something in it.
            let is_a_gap = matches!(repetition.sub.kind(), HirKind::Class(Class::Unicode(class)) if class.ranges().last().is_some_and(|range| range.end() == char::MAX));
            let takes_a_space = matches!(repetition.sub.kind(), HirKind::Class(Class::Unicode(class)) if class.ranges().iter().any(|range| (range.start()..=range.end()).contains(&' ')));
            if is_a_gap && takes_a_space && repetition.min <= 1 {
                b" ".to_vec()
            } else {
                sample(&repetition.sub, choice).repeat(repetition.min.min(64) as usize)
            }
        }
        HirKind::Capture(capture) => sample(&capture.sub, choice),
        HirKind::Concat(parts) => parts.iter().flat_map(|part| sample(part, choice)).collect(),
        HirKind::Alternation(parts) => sample(&parts[choice.min(parts.len() - 1)], choice),
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_sample_matches_its_pattern() {
        for pattern in [
            r"^\s*git\s+(push|reset)\b",
            r"AKIA[0-9A-Z]{16}",
            r"curl.*\|\s*(ba)?sh",
            r"drop[[:space:]]+table",
            r"\bchmod\b.+\b777\b",
        ] {
            let samples = super::matching(pattern);
            assert!(
                !samples.is_empty() && samples.iter().all(|text| regex::Regex::new(pattern).unwrap().is_match(text)),
                "{samples:?}"
            );
        }
    }
}
