//! Splits an operand into text and expansions. The parser's own nodes will not do, since it takes a pattern as one.

use std::ops::Range;

use crate::trace::point::{Piece, PieceKind, Point, Word};
use crate::trace::rewrite::Rewriter;
use crate::util::syntax::Node;

/// Between the expansions of one record.
pub(in crate::trace) const SEPARATOR: char = '\x1f';

impl Rewriter<'_> {
    /// The word at `bytes`, which lie in `holder`. Its command substitutions are made to record their output.
    pub(super) fn word(&mut self, holder: Node, bytes: Range<usize>, outputs: &mut Vec<(usize, usize)>) -> Word {
        let (mut word, mut at, mut in_quotes) = (Word::new(), bytes.start, false);
        while at < bytes.end {
            let rest = &self.source[at..bytes.end];
            let text = |text: &str| PieceKind::Text(text.into());
            let (length, kind, is_quoted) = match rest.as_bytes() {
                [b'"', ..] => {
                    in_quotes = !in_quotes;
                    (1, text(""), true)
                }
                [b'\'', ..] if !in_quotes => {
                    let inner = rest[1..].split('\'').next().unwrap_or_default();
                    (inner.len() + 2, text(inner), true)
                }
                [b'\\', b'\n', ..] => (2, text(""), true),
                [b'\\', next, ..] if !in_quotes || b"$`\"\\".contains(next) => {
                    let end = rest.ceil_char_boundary(2);
                    (end, text(&rest[1..end]), true)
                }
                [b'$', b'\'', ..] if !in_quotes => {
                    let length = rest[2..].find('\'').map_or(rest.len(), |end| end + 3);
                    (length, PieceKind::Unknown, true)
                }
                [b'`', ..] => (rest[1..].find('`').map_or(rest.len(), |end| end + 2), PieceKind::Unknown, in_quotes),
                [b'$', b'(', next, ..] if *next != b'(' => match self.output(holder, at, outputs) {
                    Some((length, point)) => (length, PieceKind::Output(point), in_quotes),
                    None => (rest.len(), PieceKind::Unknown, in_quotes),
                },
                _ => match expansion_length(rest) {
                    0 => (rest.ceil_char_boundary(1), text(&rest[..rest.ceil_char_boundary(1)]), in_quotes),
                    length => (length, expansion(&rest[..length]), in_quotes),
                },
            };
            match (word.last_mut(), kind) {
                (Some(Piece { kind: PieceKind::Text(text), is_quoted: was }), PieceKind::Text(more))
                    if *was == is_quoted =>
                {
                    *text += &more;
                }
                (_, kind) => word.push(Piece { kind, is_quoted }),
            }
            at += length;
        }
        word
    }

    /// The length of the substitution that starts `at`, and the point that records it. `outputs` gains its start.
    fn output(&mut self, holder: Node, at: usize, outputs: &mut Vec<(usize, usize)>) -> Option<(usize, usize)> {
        // In a string, the parser gives a substitution the spaces before it.
        let is_it = |node: &Node| {
            node.kind() == "command_substitution" && node.end() - self.text(*node).trim_start().len() == at
        };
        let node = holder.descendants().find(is_it)?;
        let point = self.add(Point { bytes: at..node.end(), ..self.shell_point(node) });
        outputs.push((node.id(), point));
        Some((node.end() - at, point))
    }
}

/// 0 where `text` does not start with one.
fn expansion_length(text: &str) -> usize {
    let closed = |open: u8, close: u8| {
        let mut depth = 0;
        let end = text.bytes().position(|byte| {
            depth += i32::from(byte == open) - i32::from(byte == close);
            byte == close && depth == 0
        });
        end.map_or(text.len(), |end| end + 1)
    };
    match text.as_bytes() {
        [b'$', b'{', ..] => closed(b'{', b'}'),
        [b'$', b'(', ..] => closed(b'(', b')'),
        [b'$', first, ..] if first.is_ascii_digit() || b"?#@*$!".contains(first) => 2,
        [b'$', first, name @ ..] if first.is_ascii_alphabetic() || *first == b'_' => {
            2 + name.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count()
        }
        _ => 0,
    }
}

/// One with an effect is done only once, so its value is not known. Quotes inside one mean different things in and
/// out of a string.
fn expansion(source: &str) -> PieceKind {
    let inner = source[1..].trim_start_matches(['(', '{']);
    let has_an_effect = ["$(", "`", "=", ":?", "++", "--", "'", "RANDOM"].iter().any(|sign| inner.contains(sign));
    let name = source[1..].trim_matches(['{', '}']);
    if has_an_effect || !source.matches('"').count().is_multiple_of(2) {
        PieceKind::Unknown
    } else if super::is_a_name(name) {
        // An earlier part of the command may be what sets it, so under `set -u` it must be safe to ask.
        PieceKind::Expansion(format!("${{{name}-}}"))
    } else {
        PieceKind::Expansion(source.replace("[@]", "[*]").replace("$@", "$*").replace("${@", "${*"))
    }
}

/// The one argument that records the expansions of `words`.
pub(super) fn argument<'w>(words: impl IntoIterator<Item = &'w Word>) -> String {
    let expansions = words.into_iter().flatten().filter_map(|piece| match &piece.kind {
        PieceKind::Expansion(source) => Some(source.as_str()),
        _ => None,
    });
    format!("\"{}\"", expansions.collect::<Vec<_>>().join(&SEPARATOR.to_string()))
}

/// The variables that `text` expands.
pub(super) fn variables_in(text: &str) -> impl Iterator<Item = &str> {
    text.split('$').skip(1).filter_map(|after| {
        let name = after.trim_start_matches(['{', '#', '!']);
        let length = match name.starts_with(['@', '*']) {
            true => 1,
            false => name.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(name.len()),
        };
        (length > 0).then(|| &name[..length])
    })
}
