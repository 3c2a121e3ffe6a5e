//! A pattern in a source file, and text that it matches.

use std::ops::Range;

use super::sample;

/// How many of a pattern's neighbours its clue goes by.
pub(super) const MOST_NEIGHBOURS: usize = 64;

/// How the source spells a pattern.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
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
    pub entry: Option<ListEntry>,
    /// Where each byte of the regex, and its end, are in the source.
    pub(super) places: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ListEntry {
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

impl Dialect {
    /// For text whose use is not in sight. A bar between spaces is a shell's pipe.
    pub(super) fn or_literal(self, text: &str) -> Self {
        if has_regex_marks(&text.replace(" | ", "")) { self } else { Self::Literal }
    }
}

/// `pattern` in the one syntax.
pub(crate) fn as_regex(pattern: &str, dialect: Dialect) -> String {
    Pattern::new(pattern, 0..pattern.len(), dialect).regex
}

/// The ways in which a source or a data file may spell `value`.
pub(crate) fn spellings(value: &str) -> [String; 3] {
    let doubled = value.replace('\\', "\\\\");
    [value.into(), doubled.replace('"', "\\\""), doubled]
}

fn has_regex_marks(text: &str) -> bool {
    let marks = ["\\s", "\\b", "\\d", "\\w", "\\.", ".*", ".+", "[[:", "[^", "(?", "|", "]{", "]+"];
    marks.iter().any(|mark| text.contains(mark)) || text.starts_with('^') || text.ends_with('$')
}

impl ListEntry {
    pub(super) fn at(bytes: Range<usize>) -> Self {
        Self { bytes, survivor: None }
    }
}

impl Clue {
    /// `own` is text that could stand where one of `others` does.
    pub(super) fn new(samples: Vec<String>, others: &[String], own: Option<&String>) -> Self {
        let others = others.iter().take(MOST_NEIGHBOURS);
        Self { samples, swaps: others.filter_map(|other| Some((other.clone(), own?.clone()))).collect() }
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
}
