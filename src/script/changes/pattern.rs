//! A pattern in a source file: its alternatives, and text that each of them matches.

use std::ops::Range;

use crate::script::sample;

/// How the source spells a pattern.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    Literal,
    Glob,
    Regex,
    /// A regex in a string that doubles its backslashes.
    Doubled,
    /// What `grep` takes without `-E`.
    Basic,
}

pub(super) struct Pattern {
    /// In one syntax, whatever the dialect.
    regex: String,
    /// Where each of its bytes, and its end, are in the source.
    places: Vec<usize>,
}

pub(super) struct Alternative {
    /// With one of the bars beside it.
    pub removal: Range<usize>,
    pub bytes: Range<usize>,
    pub is_outermost: bool,
    /// The whole pattern, with only this choice left.
    pub narrowed: String,
    /// Its own regex, and those of the others in its group.
    pub own: String,
    pub others: Vec<String>,
}

impl Dialect {
    /// For text whose use is not in sight. A bar between spaces is a shell's pipe.
    pub(super) fn or_literal(self, text: &str) -> Self {
        if crate::script::has_regex_marks(&text.replace(" | ", "")) { self } else { Self::Literal }
    }
}

impl Pattern {
    pub(super) fn new(source: &str, bytes: Range<usize>, dialect: Dialect) -> Self {
        let mut pattern = Self { regex: String::new(), places: Vec::new() };
        let mut chars = source[bytes.clone()].char_indices().peekable();
        while let Some((at, c)) = chars.next() {
            let mut escaped =
                |among: &str| chars.next_if(|(_, next)| c == '\\' && among.contains(*next)).map(|(_, next)| next);
            let piece = match dialect {
                Dialect::Glob if c == '*' => ".*".into(),
                Dialect::Glob if "@(|)".contains(c) && source[bytes.clone()].contains("@(") => {
                    c.to_string().replace('@', "")
                }
                Dialect::Glob if "\"'\\".contains(c) => String::new(),
                Dialect::Literal | Dialect::Glob => regex::escape(&escaped("\\\"'").unwrap_or(c).to_string()),
                Dialect::Doubled => escaped("\\").unwrap_or(c).to_string(),
                Dialect::Basic if "|(){}+?".contains(c) => format!("\\{c}"),
                Dialect::Basic => escaped("|(){}+?").unwrap_or(c).to_string(),
                Dialect::Regex => escaped(" ").unwrap_or(c).to_string(),
            };
            pattern.places.extend(piece.bytes().map(|_| bytes.start + at));
            pattern.regex += &piece;
        }
        pattern.places.push(bytes.end);
        pattern
    }

    pub(super) fn samples(&self) -> Vec<String> {
        sample::matching(&self.regex)
    }

    pub(super) fn alternatives(&self) -> Vec<Alternative> {
        let groups = self.groups();
        let mut alternatives = Vec::new();
        for group in groups.iter().filter(|group| group.len() > 1) {
            for (number, choice) in
                group.iter().enumerate().filter(|(_, choice)| !self.regex[(*choice).clone()].trim().is_empty())
            {
                let holds = |outer: &&Range<usize>| outer.start <= choice.start && choice.end <= outer.end;
                let is_left_out = |at: usize| {
                    groups.iter().any(|group| {
                        let whole = group[0].start..group[group.len() - 1].end;
                        group.iter().find(holds).is_some_and(|taken| whole.contains(&at) && !taken.contains(&at))
                    })
                };
                let removal = if number == 0 { choice.start..choice.end + 1 } else { choice.start - 1..choice.end };
                let in_source = |range: &Range<usize>| self.places[range.start]..self.places[range.end];
                alternatives.push(Alternative {
                    removal: in_source(&removal),
                    bytes: in_source(choice),
                    is_outermost: group[0].start == 0,
                    narrowed: self.regex.char_indices().filter(|(at, _)| !is_left_out(*at)).map(|(_, c)| c).collect(),
                    own: self.regex[choice.clone()].into(),
                    others: group
                        .iter()
                        .filter(|other| *other != choice)
                        .map(|other| self.regex[other.clone()].into())
                        .collect(),
                });
            }
        }
        alternatives
    }

    /// The choices of each group. A parser would refuse lookaround, and a pattern that is written in pieces.
    fn groups(&self) -> Vec<Vec<Range<usize>>> {
        let text = self.regex.as_bytes();
        let (mut open, mut closed, mut at) = (vec![(0, Vec::new())], Vec::new(), 0);
        let past = |from: usize, end: &str| {
            self.regex.get(from..).and_then(|rest| rest.find(end)).map_or(text.len(), |to| from + to + end.len())
        };
        while at < text.len() {
            let here = at;
            at += 1;
            match text[here] {
                b'\\' => at += 1,
                b'[' => {
                    at += usize::from(text.get(at) == Some(&b'^'));
                    at += usize::from(text.get(at) == Some(&b']'));
                    while at < text.len() && text[at] != b']' {
                        at = if text[at..].starts_with(b"[:") {
                            past(at, ":]")
                        } else {
                            at + 1 + usize::from(text[at] == b'\\')
                        };
                    }
                    at += 1;
                }
                b'(' => {
                    if text.get(at) == Some(&b'?') {
                        let mark = text[at..].iter().position(|byte| b":=!>)".contains(byte));
                        at += mark.map_or(0, |mark| mark + usize::from(text[at + mark] != b')'));
                    }
                    open.push((at, Vec::new()));
                }
                bar @ (b'|' | b')') => {
                    let (start, mut choices) = open.pop().unwrap_or_default();
                    choices.push(start..here);
                    if bar == b'|' {
                        open.push((at, choices))
                    } else {
                        closed.push(choices)
                    }
                    open.extend(open.is_empty().then(|| (at, Vec::new())));
                }
                _ => {}
            }
        }
        let unclosed = open
            .into_iter()
            .map(|(start, choices)| choices.into_iter().chain(std::iter::once(start..text.len())).collect());
        closed.into_iter().chain(unclosed).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For each alternative: the source without it, and the pattern narrowed to it.
    fn split(source: &str, dialect: Dialect) -> Vec<String> {
        let show = |one: Alternative| {
            format!("{}{} => {}", &source[..one.removal.start], &source[one.removal.end..], one.narrowed)
        };
        Pattern::new(source, 0..source.len(), dialect).alternatives().into_iter().map(show).collect()
    }

    #[test]
    fn only_a_bar_that_chooses_makes_an_alternative() {
        let nested =
            ["g (?:b)|[|]\\| => g (?:a)", "g (?:a)|[|]\\| => g (?:b)", "[|]\\| => g (?:a|b)", "g (?:a|b) => [|]\\|"];
        assert_eq!(split(r"g (?:a|b)|[|]\|", Dialect::Regex), nested);
        assert_eq!(split(r"a\\|b|é", Dialect::Doubled), [r"é => a\|b", r"a\\|b => é"]);
        assert_eq!(split(r"a|b\|c", Dialect::Basic), [r"c => a\|b", "a|b => c"]);
        assert_eq!(split("(?i)[[:space:]|]x", Dialect::Regex), [""; 0]);
        assert_eq!(split("a|b", Dialect::Literal), [""; 0]);
    }
}
