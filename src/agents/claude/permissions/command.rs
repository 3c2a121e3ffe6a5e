//! The content of a `Bash(…)` rule.

use crate::util::text::wildcard;

/// Takes the place of a `*` that is only text.
const STAR: &str = "\u{f8ff}";

pub(super) enum Pattern<'a> {
    Exact(&'a str),
    /// `x y:*`.
    Prefix(String),
    Wildcard(String),
}

impl<'a> Pattern<'a> {
    pub(super) fn new(content: &'a str) -> Self {
        if let Some(prefix) = content.strip_suffix(":*").filter(|prefix| !prefix.is_empty()) {
            return Self::Prefix(with_single_spaces(prefix));
        }
        match content.replace(r"\*", STAR) {
            pattern if pattern.contains('*') => Self::Wildcard(with_single_spaces(pattern.trim())),
            _ => Self::Exact(content),
        }
    }

    pub(super) fn matches(&self, command: &str) -> bool {
        match self {
            Self::Exact(text) => *text == command,
            Self::Prefix(prefix) => with_single_spaces(command)
                .strip_prefix(prefix)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(' ')),
            Self::Wildcard(pattern) => {
                let command = with_single_spaces(command).replace('*', STAR);
                let bare = pattern.strip_suffix(" *").filter(|bare| !bare.contains('*'));
                wildcard(pattern, &command) || bare == Some(&command)
            }
        }
    }

    /// Whether it spells out all of `line`.
    pub(super) fn equals(&self, line: &str) -> bool {
        match self {
            Self::Exact(text) => *text == line,
            Self::Prefix(prefix) => prefix == line,
            Self::Wildcard(_) => false,
        }
    }
}

fn with_single_spaces(text: &str) -> String {
    let mut characters: Vec<_> = text.chars().map(|c| if c == '\t' { ' ' } else { c }).collect();
    characters.dedup_by(|a, b| (*a, *b) == (' ', ' '));
    characters.into_iter().collect()
}
