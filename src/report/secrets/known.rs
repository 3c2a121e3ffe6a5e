//! Finds values that are known to be private, also where they have been escaped or cut.

use std::collections::HashSet;
use std::ops::Range;

/// Shorter values, such as `1`, hide nothing, and masking them would shred a report.
const SHORTEST: usize = 4;
/// So much of a secret is enough to know it by.
const FRAGMENT: usize = 8;
/// An escaped character takes at most so many steps.
const LONGEST_GAP: usize = 12;

#[derive(Clone, Debug, Default)]
pub(super) struct Known {
    values: Vec<String>,
    /// Every stretch of those values, or parts of values, that are surely secrets.
    fragments: HashSet<[u8; FRAGMENT]>,
}

impl Known {
    pub(super) fn add(&mut self, value: &str) {
        for form in [value].into_iter().chain(value.lines().map(str::trim)) {
            if is_worth_masking(form) && !self.values.iter().any(|known| known == form) {
                self.values.push(form.into());
            }
        }
    }

    pub(super) fn add_fragments(&mut self, secret: &str) {
        self.fragments.extend(secret.as_bytes().array_windows());
    }

    /// The whole values in `text` that `counts` takes.
    pub(super) fn values_in(&self, text: &str, counts: impl Fn(&str) -> bool) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for value in self.values.iter().filter(|value| counts(value)) {
            found.extend(text.match_indices(value).map(|(at, _)| at..at + value.len()));
            found.extend(escaped(value, text));
        }
        found
    }

    pub(super) fn fragments_in(&self, text: &str) -> Vec<Range<usize>> {
        if self.fragments.is_empty() {
            return Vec::new();
        }
        let starts =
            text.as_bytes().array_windows().enumerate().filter(|(_, stretch)| self.fragments.contains(*stretch));
        starts.map(|(at, _)| text.floor_char_boundary(at)..text.ceil_char_boundary(at + FRAGMENT)).collect()
    }
}

pub(super) fn is_worth_masking(value: &str) -> bool {
    value.len() >= SHORTEST && !matches!(value, "true" | "false")
}

/// Where `text` has the letters and digits of `value` in order, whatever has become of the characters between them.
fn escaped(value: &str, text: &str) -> Vec<Range<usize>> {
    let pieces: Vec<_> = value.split(|c: char| !c.is_ascii_alphanumeric()).filter(|piece| !piece.is_empty()).collect();
    let [first, rest @ ..] = &pieces[..] else { return Vec::new() };
    if first.len() == value.len() || pieces.iter().map(|piece| piece.len()).sum::<usize>() < FRAGMENT {
        return Vec::new();
    }
    let whole = |(at, _): (usize, &str)| {
        let after = rest.iter().try_fold(&text[at + first.len()..], |text, piece| after_gap(text, piece))?;
        Some(at..text.len() - after.len())
    };
    text.match_indices(first).filter_map(whole).collect()
}

/// What follows `piece`, if `text` starts with punctuation or escapes and then has that.
fn after_gap<'t>(mut text: &'t str, piece: &str) -> Option<&'t str> {
    for _ in 0..LONGEST_GAP {
        let mark = text.chars().next().filter(|c| !c.is_ascii_alphanumeric())?;
        text = &text[mark.len_utf8()..];
        if let Some(after) = text.strip_prefix(piece) {
            return Some(after);
        }
        let code = match (mark, text.chars().next()?) {
            ('%', _) => 2,
            ('\\', 'u') => 5,
            ('\\', 'x' | '0'..='3') => 3,
            ('\\', 'n' | 'r' | 't') => 1,
            ('&', _) => text.bytes().take(7).position(|byte| byte == b';').unwrap_or(0),
            _ => 0,
        };
        text = text.get(code..)?;
        if let Some(after) = text.strip_prefix(piece) {
            return Some(after);
        }
    }
    None
}
