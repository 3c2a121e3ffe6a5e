//! Makes up text that a regular expression matches.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use regex_syntax::hir::{Class, ClassUnicode, Hir, HirKind, Repetition};

/// What stands where any word would do.
pub(crate) const WORD: &str = "notes";
/// A reference to the group of number N is parsed as the Nth character after this one.
const REFERENCES: u32 = 0xE000;

/// Up to two short matches, which take different alternatives.
pub(crate) fn matching(pattern: &str) -> Vec<String> {
    let Some(tree) = parsed(pattern, false) else { return Vec::new() };
    let mut samples =
        Vec::from([0, 1].map(|usual| Sampler { usual, ..Sampler::new(" ") }.text_of(&tree).trim().to_owned()));
    samples.dedup();
    samples.retain(|text| (2..400).contains(&text.len()));
    samples
}

/// How many samples it takes for each alternative in `pattern` to be in one.
pub(crate) fn alternatives(pattern: &str) -> usize {
    parsed(pattern, false).map_or(0, |tree| 1 + branches(&tree, false).len())
}

/// Texts that take the alternative of this number, with `gap` where anything may stand. A lookaround is first left
/// out and then spelt out, so the caller has to test them.
pub(crate) fn by_alternative(pattern: &str, alternative: usize, gap: &str) -> Vec<String> {
    let sample = |with_lookarounds: bool| {
        let tree = parsed(pattern, with_lookarounds)?;
        let taken = alternative.checked_sub(1).and_then(|at| branches(&tree, false).get(at).copied());
        Some(Sampler { taken, ..Sampler::new(gap) }.text_of(&tree)).filter(|text| text.len() < 2_000)
    };
    [false, true].into_iter().filter(|own| !own || pattern.contains("(?")).filter_map(sample).collect()
}

fn parsed(pattern: &str, with_lookarounds: bool) -> Option<Hir> {
    static UNSUPPORTED: LazyLock<Regex> = LazyLock::new(|| {
        let inner = r"(?:\\.|\[(?:\\.|[^\]\\])*\]|[^()\\\[]";
        let lookaround = format!(r"\(\?<?([=!])({inner}|\({inner}|\({inner})*\))*\))*)\)");
        Regex::new(&format!(r"\\(.)|{lookaround}")).expect("it is valid")
    });
    let supported =
        |found: &Captures| match (found.get(1).map(|own| own.as_str()), found.get(2).map(|own| own.as_str())) {
            (Some("K" | "Z" | "<" | ">"), _) => String::new(),
            (Some(digit), _) if let Ok(group @ 1..) = digit.parse::<u32>() => {
                char::from_u32(REFERENCES + group).map(String::from).unwrap_or_default()
            }
            (Some(_), _) => found[0].into(),
            (_, Some("=")) if with_lookarounds => format!("(?:{})", &found[3]),
            _ => String::new(),
        };
    let plain =
        if pattern.contains(['(', '\\']) { UNSUPPORTED.replace_all(pattern, supported) } else { pattern.into() };
    regex_syntax::parse(&plain).ok()
}

/// The alternatives that the plainest sample does not take. In a part that `is_optional` it takes none.
fn branches(tree: &Hir, is_optional: bool) -> Vec<&Hir> {
    match tree.kind() {
        HirKind::Alternation(parts) => {
            let of_one =
                |(at, part)| [part].into_iter().filter(move |_| at > 0 || is_optional).chain(branches(part, false));
            parts.iter().enumerate().flat_map(of_one).collect()
        }
        HirKind::Repetition(own) => branches(&own.sub, is_optional || own.min == 0),
        kind => kind.subs().iter().flat_map(|part| branches(part, is_optional)).collect(),
    }
}

struct Sampler<'s> {
    gap: &'s str,
    /// The alternative that it has to come through.
    taken: Option<&'s Hir>,
    /// The number of the one that it takes elsewhere.
    usual: usize,
    groups: Vec<(u32, String)>,
}

impl<'s> Sampler<'s> {
    fn new(gap: &'s str) -> Self {
        Self { gap, taken: None, usual: 0, groups: Vec::new() }
    }

    fn leads_there(&self, tree: &Hir) -> bool {
        self.taken.is_some_and(|taken| {
            std::ptr::eq(taken, tree) || tree.kind().subs().iter().any(|part| self.leads_there(part))
        })
    }

    fn text_of(&mut self, tree: &Hir) -> String {
        match tree.kind() {
            HirKind::Literal(literal) => {
                let group = |c: char| self.groups.iter().find(|(number, _)| REFERENCES + number == c as u32);
                let spelt = |c: char| group(c).map_or(c.to_string(), |(_, text)| text.clone());
                String::from_utf8_lossy(&literal.0).chars().map(spelt).collect()
            }
            HirKind::Class(Class::Unicode(class)) => run_of(class, 1),
            HirKind::Repetition(repetition) => self.repeated(repetition),
            HirKind::Capture(capture) => {
                let mut text = self.text_of(&capture.sub);
                // A group that takes anything is there to be looked at.
                if let HirKind::Repetition(Repetition { sub, max: None, .. }) = capture.sub.kind()
                    && matches!(sub.kind(), HirKind::Class(Class::Unicode(class)) if WORD.chars().all(|c| holds(class, c)))
                    && text.trim().is_empty()
                {
                    text = WORD.into();
                }
                self.groups.push((capture.index, text.clone()));
                text
            }
            HirKind::Concat(parts) => parts.iter().map(|part| self.text_of(part)).collect(),
            HirKind::Alternation(parts) => {
                let usual = &parts[self.usual.min(parts.len() - 1)];
                self.text_of(parts.iter().find(|part| self.leads_there(part)).unwrap_or(usual))
            }
            HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => String::new(),
        }
    }

    fn repeated(&mut self, Repetition { min, max, sub, .. }: &Repetition) -> String {
        let times = (*min).max(self.leads_there(sub).into()).min(400) as usize;
        let HirKind::Class(Class::Unicode(class)) = sub.kind() else { return self.text_of(sub).repeat(times) };
        let fits = |text: &str| {
            text.chars().all(|c| holds(class, c))
                && text.len() >= times
                && max.is_none_or(|max| text.len() <= max as usize)
        };
        // A gap such as `.*` between two words needs something in it.
        let takes_nearly_anything = holds(class, char::MAX) && holds(class, 'a');
        let is_a_part = times > 0 && "/\"'".chars().any(|c| !holds(class, c));
        match () {
            () if is_a_part && fits(WORD) => WORD.into(),
            () if takes_nearly_anything && fits(self.gap) => self.gap.into(),
            () if times > 0 && fits(WORD) => WORD.into(),
            () => run_of(class, times),
        }
    }
}

fn holds(class: &ClassUnicode, c: char) -> bool {
    class.ranges().iter().any(|range| (range.start()..=range.end()).contains(&c))
}

/// A long one is varied, since a check for secrets passes over a run of one letter.
fn run_of(class: &ClassUnicode, length: usize) -> String {
    let usual = ["aB3dE5fG7hJ9kLmN2pQ4rS6tU8vWxYz1", "A1", " ", "/", "\"", ";", "-"].into_iter();
    let mut usable = usual.map(|all| all.chars().filter(|c| holds(class, *c)).collect::<String>());
    let first =
        || class.ranges().iter().map(|range| range.start()).find(|c| !c.is_control()).or(Some('\n')).map(String::from);
    usable.find(|own| !own.is_empty()).or_else(first).unwrap_or_default().chars().cycle().take(length).collect()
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

    #[test]
    fn each_alternative_has_a_sample() {
        let all = |pattern: &str| {
            let numbers = 0..super::alternatives(pattern);
            numbers.filter_map(|number| super::by_alternative(pattern, number, " ").pop()).collect::<Vec<_>>()
        };
        assert_eq!(all(r"(sudo |env )?git (push|reset)"), ["git push", "sudo git push", "env git push", "git reset"]);
        assert_eq!(all(r#"-m\s+(["'])(\w+)\1"#), [r#"-m "notes""#]);
        assert_eq!(all(r"push(?!.*(dry|\)))(?=.*--force)"), ["push --force"]);
    }
}
