//! What the readers of all three languages share.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::pattern::{Dialect, ListEntry, Pattern};
use super::{Condition, ExitNumber, Language, Opposite, Script, Spot, is_a_refusal, names_a_decision};
use crate::util::syntax::Node;

/// Fills in a script's facts.
pub(super) struct ScriptReader<'s> {
    pub source: &'s str,
    pub script: Script,
    /// How many lists of patterns there have been.
    lists: usize,
}

impl<'s> ScriptReader<'s> {
    pub(super) fn read(script: Script, source: &'s str) -> Script {
        let tree = script.language.parse(source);
        let (damaged, mut nodes): (Vec<_>, Vec<_>) = tree.root().descendants().partition(Node::is_damaged);
        nodes.retain(Node::is_named);
        let mut reader = Self { source, script, lists: 0 };
        reader.script.unparsed = damaged.iter().map(Node::bytes).collect();
        reader.script.comments = nodes.iter().filter(|node| node.kind() == "comment").map(Node::bytes).collect();
        match reader.script.language {
            Language::Shell => reader.shell(&nodes),
            Language::Python | Language::JavaScript | Language::TypeScript => reader.python_or_js(&nodes),
        }
        reader.decisions(&nodes);
        reader.finish()
    }

    fn finish(self) -> Script {
        let mut script = self.script;
        script.unparsed.sort_by_key(|bytes| (bytes.start, std::cmp::Reverse(bytes.end)));
        script.unparsed.dedup_by(|inner, outer| inner.start <= outer.end);
        script.patterns.sort_by_key(|pattern| pattern.bytes.start);
        script.patterns.dedup_by(|a, b| (&a.bytes, &a.entry, &a.regex) == (&b.bytes, &b.entry, &b.regex));
        let line_ends: Vec<_> = self.source.match_indices('\n').map(|(at, _)| at).collect();
        for pattern in &mut script.patterns {
            pattern.line = script.inline_at.unwrap_or(line_ends.partition_point(|end| *end < pattern.bytes.start) + 1);
        }
        script
    }

    pub(super) fn text(&self, node: Node) -> &'s str {
        &self.source[node.bytes()]
    }

    pub(super) fn line(&self, node: Node) -> usize {
        self.script.inline_at.unwrap_or(node.line())
    }

    pub(super) fn spot(&self, node: Node, text: impl Into<String>) -> Spot {
        Spot { text: text.into(), line: self.line(node) }
    }

    pub(super) fn exit_code(&mut self, number: Node) {
        if let Ok(code) = self.text(number).parse() {
            self.script.exit_codes.push(ExitNumber { code, bytes: number.bytes() });
        }
    }

    pub(super) fn condition(&mut self, test: Node, opposite: Opposite) {
        self.script.conditions.push(Condition { bytes: test.bytes(), opposite });
    }

    pub(super) fn threshold(&mut self, bytes: Range<usize>) {
        self.script.thresholds.push(bytes);
    }

    /// A pattern that is in no list.
    pub(super) fn pattern(&mut self, bytes: Range<usize>, dialect: Dialect) {
        self.script.patterns.push(Pattern::new(self.source, bytes, dialect));
    }

    /// Each item is a pattern, its dialect, and the entry that holds it if that can be taken out.
    pub(super) fn list(&mut self, items: Vec<(Range<usize>, Dialect, Option<ListEntry>)>) {
        self.lists += 1;
        for (bytes, dialect, entry) in items {
            let pattern = Pattern::new(self.source, bytes, dialect);
            self.script.patterns.push(Pattern { list: Some(self.lists), entry, ..pattern });
        }
    }

    /// A list that is written as one text.
    pub(super) fn pieces(&mut self, bytes: Range<usize>, is_a_gap: impl Fn(char) -> bool, dialect: Dialect) {
        let (mut items, mut start) = (Vec::new(), bytes.start);
        for piece in self.source[bytes].split_inclusive(&is_a_gap) {
            items.push((start..start + piece.trim_end_matches(&is_a_gap).len(), dialect, None));
            start += piece.len();
        }
        self.list(items);
    }

    /// A decision is a word in JSON, however the script builds that.
    fn decisions(&mut self, nodes: &[Node]) {
        static AFTER_ITS_KEY: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?-u)(?:[dD]ecision|behavior)[\\"' :=]{1,8}(deny|block|ask)\b"#).expect("it is valid")
        });
        if !names_a_decision(self.source) {
            return;
        }
        let after_its_key = AFTER_ITS_KEY.captures_iter(self.source).filter_map(|found| Some(found.get(1)?.range()));
        self.script.decisions.extend(after_its_key);
        for &node in nodes.iter().filter(|node| matches!(node.kind(), "string" | "raw_string" | "word")) {
            let word = self.text(node).trim_matches(['"', '\'']);
            let is_passed_on = |holder: Node| {
                !holder.kind().contains("compar") && !matches!(holder.kind(), "binary_expression" | "command_name")
            };
            if is_a_refusal(word) && node.parent().is_some_and(is_passed_on) {
                let start = node.start() + (self.text(node).len() - word.len()) / 2;
                self.script.decisions.push(start..start + word.len());
            }
        }
    }

    /// Adds the facts of `code`, which is in another language. It is what the shell makes of the bytes from `start`.
    /// Its exits are returned, since they are not always this script's.
    pub(super) fn embed(&mut self, language: Language, code: &str, start: usize) -> Vec<super::ExitStatement> {
        let mut inner = Script::parse(&self.script.path, language, code.into(), None);
        let places = places_in(&self.source[start..], code);
        let moved = |bytes: &mut Range<usize>| *bytes = start + places[bytes.start]..start + places[bytes.end];
        let lines_above = self.source[..start].matches('\n').count();
        for spot in inner.fields.iter_mut().chain(inner.exits.iter_mut().map(|exit| &mut exit.spot)) {
            spot.line = self.script.inline_at.unwrap_or(lines_above + spot.line);
        }
        let lists_before = self.lists;
        for pattern in &mut inner.patterns {
            pattern.relocate(|at| start + places[at]);
            pattern.list = pattern.list.map(|list| lists_before + list);
            self.lists = self.lists.max(pattern.list.unwrap_or(0));
        }
        let conditions = inner.conditions.iter_mut().map(|condition| &mut condition.bytes);
        let exit_codes = inner.exit_codes.iter_mut().map(|number| &mut number.bytes);
        let plain = [&mut inner.thresholds, &mut inner.decisions, &mut inner.unparsed, &mut inner.comments];
        for bytes in conditions.chain(exit_codes).chain(plain.into_iter().flatten()) {
            moved(bytes);
        }
        let script = &mut self.script;
        script.fields.extend(inner.fields);
        script.patterns.extend(inner.patterns);
        script.conditions.extend(inner.conditions);
        script.exit_codes.extend(inner.exit_codes);
        script.thresholds.extend(inner.thresholds);
        script.decisions.extend(inner.decisions);
        script.unparsed.extend(inner.unparsed);
        script.comments.extend(inner.comments);
        inner.exits
    }
}

/// Where each byte of `code`, and its end, are in `written`. That has the same bytes, with quotes and escapes between.
pub(crate) fn places_in(written: &str, code: &str) -> Vec<usize> {
    let (mut places, mut at) = (vec![0], 0);
    for byte in code.bytes() {
        at += written.as_bytes()[at..].iter().position(|other| *other == byte).map_or(0, |skipped| skipped + 1);
        places.push(written.floor_char_boundary(at));
    }
    places
}
