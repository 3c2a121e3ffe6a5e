//! The choices within a pattern, each of which can be taken out.

use std::ops::Range;

use super::pattern::MOST_NEIGHBOURS;
use super::{Clue, Pattern, sample};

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

impl Alternative {
    pub(crate) fn clue(&self) -> Clue {
        let others: Vec<_> =
            self.others.iter().take(MOST_NEIGHBOURS).flat_map(|other| sample::matching(other)).collect();
        Clue::new(sample::matching(&self.narrowed), &others, sample::matching(&self.own).first())
    }
}

impl Pattern {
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
    use crate::script::pattern::Dialect;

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
