//! A pattern in a source file: its alternatives, and text that each of them matches.

use std::ops::Range;

use super::sample;

/// How many of a pattern's neighbours its clue goes by.
const MOST_NEIGHBOURS: usize = 64;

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

#[derive(Clone, Debug, Default)]
pub(crate) struct Pattern {
    /// In one syntax, whatever the dialect.
    pub regex: String,
    pub bytes: Range<usize>,
    pub line: usize,
    /// The patterns of one list have the same number.
    pub list: Option<usize>,
    /// The entry of that list which holds it, if that can be taken out.
    pub entry: Option<Entry>,
    /// Where each byte of the regex, and its end, are in the source.
    pub(super) places: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    /// With the separator beside it.
    pub bytes: Range<usize>,
    /// In a tuple of two: the other entry, which is among those bytes and needs a comma once it is alone.
    pub survivor: Option<Range<usize>>,
}

/// What an input may look like that a pattern, or one of its alternatives, decides.
#[derive(Clone, Debug, Default)]
pub(crate) struct Clue {
    pub samples: Vec<String>,
    /// In an input that has the first text of a pair, put the second.
    pub swaps: Vec<(String, String)>,
}

pub(crate) struct Alternative {
    /// With one of the bars beside it.
    pub removal: Range<usize>,
    pub bytes: Range<usize>,
    pub is_outermost: bool,
    /// The whole pattern, with only this choice left.
    narrowed: String,
    /// Its own regex, and those of the others in its group.
    own: String,
    others: Vec<String>,
}

impl Dialect {
    /// For text whose use is not in sight. A bar between spaces is a shell's pipe.
    pub(super) fn or_literal(self, text: &str) -> Self {
        if has_regex_marks(&text.replace(" | ", "")) { self } else { Self::Literal }
    }
}

fn has_regex_marks(text: &str) -> bool {
    let marks = ["\\s", "\\b", "\\d", "\\w", "\\.", ".*", ".+", "[[:", "[^", "(?", "|", "]{", "]+"];
    marks.iter().any(|mark| text.contains(mark)) || text.starts_with('^') || text.ends_with('$')
}

impl Entry {
    pub(super) fn at(bytes: Range<usize>) -> Self {
        Self { bytes, survivor: None }
    }
}

impl Clue {
    /// `own` is text that could stand where one of `others` does.
    fn new(samples: Vec<String>, others: &[String], own: Option<&String>) -> Self {
        let others = others.iter().take(MOST_NEIGHBOURS);
        Self { samples, swaps: others.filter_map(|other| Some((other.clone(), own?.clone()))).collect() }
    }
}

impl Alternative {
    pub(crate) fn clue(&self) -> Clue {
        let others: Vec<_> =
            self.others.iter().take(MOST_NEIGHBOURS).flat_map(|other| sample::matching(other)).collect();
        Clue::new(sample::matching(&self.narrowed), &others, sample::matching(&self.own).first())
    }
}

impl Pattern {
    pub(super) fn new(source: &str, bytes: Range<usize>, dialect: Dialect) -> Self {
        let mut pattern = Self { bytes: bytes.clone(), ..Self::default() };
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

    /// For a pattern in code that is embedded in another source.
    pub(super) fn relocate(&mut self, place_of: impl Fn(usize) -> usize) {
        let entry = self.entry.iter_mut().flat_map(|entry| [&mut entry.bytes].into_iter().chain(&mut entry.survivor));
        for bytes in entry.chain([&mut self.bytes]) {
            *bytes = place_of(bytes.start)..place_of(bytes.end);
        }
        for at in &mut self.places {
            *at = place_of(*at);
        }
    }

    pub(crate) fn samples(&self) -> Vec<String> {
        sample::matching(&self.regex)
    }

    /// `neighbours` are samples of the other patterns in its list.
    pub(crate) fn clue(&self, neighbours: &[String]) -> Clue {
        let samples = self.samples();
        Clue::new(samples.clone(), neighbours, samples.first())
    }

    pub(crate) fn alternatives(&self) -> Vec<Alternative> {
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
