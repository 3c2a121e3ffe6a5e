//! What a test compared, with the real values.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use fancy_regex::{Regex, RegexBuilder};

use crate::script::{self, Dialect};

/// The runtimes' limits.
#[cfg(feature = "cli")]
const LONGEST_VALUE: usize = 4_000;
#[cfg(feature = "cli")]
const MOST_ITEMS: usize = 2_000;
const MOST_BACKTRACKING: usize = 100_000;
const MOST_COMPILED: usize = 1_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    Equals,
    Contains,
    Starts,
    Ends,
    Glob,
    /// With its flags. Among them `^` and `$` anchor it, `b` makes it a basic one, as `grep` has, and `p` says
    /// that `grep` was asked for Perl's syntax.
    Regex(String),
    /// The subject is a collection.
    Has,
    /// Numbers.
    Order,
    /// There is no pattern.
    Truth,
}

#[derive(Clone, Debug)]
pub(crate) struct Comparison {
    pub relation: Relation,
    /// `None` where it came from a file or a program.
    pub subject: Option<String>,
    /// Any one of them will do.
    pub patterns: Vec<String>,
}

impl Relation {
    /// As a runtime spells it.
    pub(super) fn parse(text: &str) -> Self {
        match text.split_once(' ').unwrap_or((text, "")) {
            ("equals", _) => Self::Equals,
            ("contains", _) => Self::Contains,
            ("starts", _) => Self::Starts,
            ("ends", _) => Self::Ends,
            ("glob", _) => Self::Glob,
            ("regex", flags) => Self::Regex(flags.into()),
            ("has", _) => Self::Has,
            ("order", _) => Self::Order,
            _ => Self::Truth,
        }
    }
}

impl Comparison {
    /// Whether it holds text against a pattern.
    pub(crate) fn is_of_text(&self) -> bool {
        let is_a_number = |pattern: &String| pattern.parse::<i64>().is_ok();
        match self.relation {
            Relation::Order | Relation::Truth => false,
            Relation::Equals => !self.patterns.iter().all(is_a_number),
            _ => true,
        }
    }

    /// Whether `text` would match in place of the subject. `None` where that cannot be worked out.
    pub(crate) fn would_match(&self, text: &str) -> Option<bool> {
        let mut matches = false;
        for pattern in &self.patterns {
            matches |= self.matches(pattern, text)?;
        }
        Some(matches)
    }

    /// Whether the subject has `pattern` somewhere, and the test itself looks only at its start, its end or all of it.
    pub(crate) fn is_anchored_away_from(&self, pattern: &str) -> bool {
        let relation = match &self.relation {
            Relation::Equals | Relation::Starts | Relation::Ends => Relation::Contains,
            Relation::Regex(flags) if flags.contains('^') => Relation::Regex(flags.replace(['^', '$'], "")),
            _ => return false,
        };
        let anywhere = Self { relation, subject: None, patterns: Vec::new() };
        self.subject.as_deref().is_some_and(|subject| anywhere.matches(pattern, subject) == Some(true))
    }

    /// The first pattern that `text` matches.
    pub(crate) fn matching(&self, text: &str) -> Option<&str> {
        self.patterns.iter().map(String::as_str).find(|pattern| self.matches(pattern, text) == Some(true))
    }

    /// The bytes of `text` that one of its patterns spells out. A glob's wildcards at either end are left out.
    pub(crate) fn found_in(&self, text: &str) -> Option<Range<usize>> {
        let of_one = |pattern: &String| match &self.relation {
            Relation::Regex(flags) => {
                let modes: String = flags.chars().filter(|flag| "imsx".contains(*flag)).collect();
                Some(compiled(format!("(?{modes}:{})", self.as_regex(pattern)))?.find(text).ok()??.range())
            }
            Relation::Glob => Some(compiled(self.as_regex(pattern.trim_matches('*')))?.find(text).ok()??.range()),
            _ => text.rfind(pattern).map(|at| at..at + pattern.len()),
        };
        let matching = self.subject.as_deref().and_then(|subject| self.matching(subject));
        self.patterns.iter().filter(|own| matching.is_none_or(|one| one == *own)).find_map(of_one)
    }

    fn matches(&self, pattern: &str, text: &str) -> Option<bool> {
        let regex = match &self.relation {
            Relation::Equals => return Some(text == pattern),
            Relation::Contains | Relation::Has => return Some(text.contains(pattern)),
            Relation::Starts => return Some(text.starts_with(pattern)),
            Relation::Ends => return Some(text.ends_with(pattern)),
            Relation::Order | Relation::Truth => return None,
            Relation::Glob => format!("(?s)^(?:{})$", self.as_regex(pattern)),
            Relation::Regex(flags) => {
                let modes: String = flags.chars().filter(|flag| "imsx".contains(*flag)).collect();
                let anchor = |flag: char, anchor: &'static str| if flags.contains(flag) { anchor } else { "" };
                format!("{}(?{modes}:{}){}", anchor('^', r"\A"), self.as_regex(pattern), anchor('$', r"\z"))
            }
        };
        compiled(regex)?.is_match(text).ok()
    }

    pub(super) fn dialect(&self) -> Dialect {
        match &self.relation {
            Relation::Regex(flags) if flags.contains('b') => Dialect::Basic,
            Relation::Regex(_) => Dialect::Regex,
            _ => Dialect::Literal,
        }
    }

    pub(crate) fn as_regex(&self, pattern: &str) -> String {
        if self.relation == Relation::Glob { glob_as_regex(pattern) } else { script::as_regex(pattern, self.dialect()) }
    }

    /// Whether a runtime may have left out some of its patterns, or the end of one.
    #[cfg(feature = "cli")]
    pub(crate) fn is_cut(&self) -> bool {
        self.patterns.len() >= MOST_ITEMS || self.patterns.iter().any(|pattern| pattern.len() >= LONGEST_VALUE)
    }

    /// The patterns that may be why it matched.
    #[cfg(feature = "cli")]
    pub(crate) fn candidates(&self) -> impl Iterator<Item = &str> {
        let subject = self.subject.as_deref().filter(|own| self.patterns.len() > 1 && own.len() < LONGEST_VALUE);
        // Where none matches here, this engine differs from the hook's.
        let subject = subject.filter(|subject| self.matching(subject).is_some());
        let may_match = move |pattern: &&str| subject.is_none_or(|own| self.matches(pattern, own) != Some(false));
        self.patterns.iter().map(String::as_str).filter(may_match)
    }

    /// The pattern that has the most in common with `text`, and a score that is 0 where that is nothing.
    pub(crate) fn nearest(&self, text: &str) -> Option<(&str, usize)> {
        let text = text.to_lowercase();
        let shared = |pattern: &str| {
            let mut words = words_of(&self.as_regex(pattern).to_lowercase());
            words.sort();
            words.dedup();
            let letters: Vec<_> = words.iter().map(|word| letters_in(&text, word)).collect();
            // Of two that share as much, the one that asks for less is nearer.
            let lacking = letters.iter().filter(|count| **count == 0).count();
            (8 * letters.iter().sum::<usize>()).saturating_sub(lacking.min(7))
        };
        let scored = self.patterns.iter().filter(|_| self.is_of_text()).map(|pattern| (&**pattern, shared(pattern)));
        scored.rev().max_by_key(|(_, score)| *score)
    }
}

/// A search tries each of a hook's patterns many times.
fn compiled(regex: String) -> Option<Rc<Regex>> {
    thread_local!(static KNOWN: RefCell<HashMap<String, Option<Rc<Regex>>>> = RefCell::default());
    let build = |regex: &String| RegexBuilder::new(regex).backtrack_limit(MOST_BACKTRACKING).build().ok().map(Rc::new);
    KNOWN.with_borrow_mut(|known| {
        if known.len() > MOST_COMPILED {
            known.clear();
        }
        known.entry(regex).or_insert_with_key(build).clone()
    })
}

fn glob_as_regex(glob: &str) -> String {
    let (mut regex, mut rest) = (String::new(), glob);
    while let Some(c) = rest.chars().next() {
        // The first character of a class may be its closing bracket.
        let class = rest.strip_prefix('[').and_then(|inner| Some(&inner[..inner.get(1..)?.find(']')? + 1]));
        let (length, piece) = match (c, class) {
            ('*', _) => (1, ".*".into()),
            ('?', _) => (1, ".".into()),
            (_, Some(class)) if class.len() == 1 => (3, regex::escape(class)),
            (_, Some(class)) if class.starts_with("[:") && rest[class.len() + 2..].starts_with(']') => {
                (class.len() + 3, format!("[{class}]]"))
            }
            (_, Some(class)) => (class.len() + 2, format!("[{}]", class.replacen('!', "^", 1))),
            _ => (c.len_utf8(), regex::escape(&c.to_string())),
        };
        regex += &piece;
        rest = &rest[length..];
    }
    regex
}

/// The runs of letters and digits in `regex` that stand for themselves.
fn words_of(regex: &str) -> Vec<String> {
    let (mut plain, mut chars, mut depth) = (String::new(), regex.chars(), 0_usize);
    while let Some(c) = chars.next() {
        match c {
            '\\' => _ = chars.next(),
            '[' | '{' => depth += 1,
            ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        plain.push(if depth == 0 && c.is_alphanumeric() { c } else { ' ' });
    }
    plain.split_whitespace().filter(|word| word.len() > 1).map(String::from).collect()
}

/// How much of `word` is in `text`: all, or the start that it shares with a word there.
fn letters_in(text: &str, word: &str) -> usize {
    // A short word is found inside others by chance, so it has to stand alone.
    if word.len() > 3 && text.contains(word) {
        return word.len();
    }
    let shared = |own: &str| match own.chars().zip(word.chars()).take_while(|(a, b)| a == b).count() {
        _ if own == word => word.len(),
        start @ 3.. => start - 1,
        _ => 0,
    };
    text.split(|c: char| !c.is_alphanumeric()).take(500).map(shared).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(relation: Relation, patterns: &[&str]) -> Comparison {
        Comparison { relation, subject: None, patterns: patterns.iter().map(ToString::to_string).collect() }
    }

    #[test]
    fn a_pattern_is_tried_in_its_own_dialect() {
        let regex = |flags: &str| Relation::Regex(flags.into());
        for (relation, pattern, yes, no) in [
            (Relation::Glob, "*.env", "a\n/.env", ".envrc"),
            (Relation::Glob, "a[*][[:space:]][!b]", "a* c", "a* b"),
            (regex("i"), r"drop\s+table", "x DROP  table", "droptable"),
            (regex("^"), "git", "git push", "a git"),
            (regex("bm"), r"^a\|b+", "x\nb+", "bb"),
            (regex(""), "push(?!.*dry)", "push", "push --dry"),
        ] {
            let comparison = of(relation, &[pattern]);
            assert_eq!([yes, no].map(|text| comparison.would_match(text)), [Some(true), Some(false)], "{pattern}");
        }
    }

    #[test]
    fn the_nearest_pattern_shares_words_and_not_syntax() {
        let comparison = of(Relation::Regex(String::new()), &[r"rm[[:space:]]+-rf", r"\bgit\s+push\b", "sudo"]);
        assert_eq!(comparison.nearest("git -C space/form push"), Some((r"\bgit\s+push\b", 56)));
    }
}
