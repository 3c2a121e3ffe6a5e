//! What a shell script matches its input against.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::children;
use super::variables::Uses;
use crate::script::pattern::{Dialect, ListEntry};
use crate::script::reader::ScriptReader;
use crate::util::syntax::Node;

impl<'s> ScriptReader<'s> {
    /// The text of a word without its quotes, unless the shell expands something in it.
    pub(super) fn literal(&self, word: Node) -> Option<Range<usize>> {
        let expands =
            word.descendants().any(|part| part.kind().contains("expansion") || part.kind().contains("substitution"));
        let quotes = usize::from(matches!(word.kind(), "string" | "raw_string") && word.bytes().len() > 1);
        (!expands && word.kind() != "comment").then(|| word.start() + quotes..word.end() - quotes)
    }

    /// The name in `$name`, `"${name}"` or, in arithmetic, `name`.
    pub(super) fn variable(&self, word: Node) -> Option<&'s str> {
        let name = self.text(word).trim_matches(['"', '$', '{', '}']);
        name.chars().all(|c| c.is_alphanumeric() || c == '_').then_some(name)
    }

    pub(super) fn operand(&mut self, word: Node, dialect: Dialect, uses: &mut Uses<'s>) {
        let is_a_variable = self.text(word).trim_start_matches('"').starts_with('$');
        if word.kind() != "raw_string" {
            self.follow(word, self.text(word), dialect, uses);
        }
        let dialect = if word.kind() == "string" && dialect == Dialect::Regex { Dialect::Doubled } else { dialect };
        match (self.variable(word).filter(|_| is_a_variable), self.literal(word)) {
            (Some(_), _) => {}
            (None, Some(bytes)) => self.pattern(bytes, dialect),
            // Its alternatives can still go, one at a time.
            (None, None)
                if word.kind() == "string"
                    && !matches!(dialect, Dialect::Glob | Dialect::Literal)
                    && !self.text(word).contains("$(") =>
            {
                self.pattern(word.start() + 1..word.end() - 1, dialect);
            }
            (None, None) => {}
        }
    }

    pub(super) fn comparison(&mut self, node: Node, uses: &mut Uses<'s>) {
        let (Some(operator), right) = (node.field("operator"), children(node, "right")) else { return };
        match (self.text(operator), &right[..]) {
            ("=~", [only]) if only.kind() != "regex" && only.kind() != "word" && only.kind() != "concatenation" => {
                self.operand(
                    *only,
                    if self.literal(*only).is_some() { Dialect::Literal } else { Dialect::Regex },
                    uses,
                );
            }
            ("=~", [first, ..]) => {
                let bytes = first.start()..node.end();
                self.follow(node, &self.source[bytes.clone()], Dialect::Regex, uses);
                if !self.text(*first).starts_with('$') || self.variable(*first).is_none() {
                    self.pattern(bytes, Dialect::Regex);
                }
            }
            ("==" | "=" | "!=", [first, ..]) if first.kind() != "number" => {
                let bytes = first.start()..node.end();
                let text = &self.source[bytes.clone()];
                // Of two variables in a comparison, one is the input.
                if text.contains('*') || !text.contains(char::is_lowercase) {
                    self.follow(node, text, Dialect::Literal, uses);
                }
                if !text.contains('$') && !text.trim_matches(['"', '\'']).is_empty() && !self.is_arithmetic(node) {
                    self.pattern(bytes, Dialect::Glob);
                }
            }
            ("-gt" | "-ge" | "-lt" | "-le" | ">" | ">=" | "<" | "<=", _) => {
                for side in node.field("left").into_iter().chain(right) {
                    if let Some(bytes) = self
                        .literal(side)
                        .filter(|bytes| self.source[bytes.clone()].starts_with(|c: char| c.is_ascii_digit()))
                    {
                        self.threshold(bytes);
                    }
                    uses.thresholds.extend(self.variable(side));
                }
            }
            _ => {}
        }
    }

    fn is_arithmetic(&self, node: Node) -> bool {
        let holder = node.ancestors().find(|outer| !outer.kind().ends_with("_expression"));
        holder.is_some_and(|holder| !self.text(holder).starts_with('['))
    }

    /// The grammar splits some globs in the wrong place, so the text is split here.
    pub(super) fn case_item(&mut self, item: Node, uses: &mut Uses<'s>) {
        static GLOB: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"(?:"[^"]*"|'[^']*'|\\.|\[[^\]]*\]+|[^|()\s\\])+|\)"#).expect("it is valid"));
        let found = GLOB.find_iter(self.text(item)).take_while(|glob| glob.as_str() != ")");
        let globs: Vec<_> = found.map(|glob| item.start() + glob.start()..item.start() + glob.end()).collect();
        for glob in &globs {
            self.follow(item, &self.source[glob.clone()], Dialect::Glob, uses);
        }
        let entry = |at: usize| match (at.checked_sub(1), globs.get(at + 1)) {
            (Some(before), _) => Some(ListEntry::at(globs[before].end..globs[at].end)),
            (None, Some(next)) => Some(ListEntry::at(globs[at].start..next.start)),
            (None, None) => None,
        };
        let is_a_choice = |at: &usize| !self.source[globs[*at].clone()].trim_matches(['*', '"', '\'']).is_empty();
        self.list(
            (0..globs.len()).filter(is_a_choice).map(|at| (globs[at].clone(), Dialect::Glob, entry(at))).collect(),
        );
    }

    pub(super) fn words(&mut self, words: &[Node]) {
        let entry = |word: &Node| {
            // An entry such as `["rm -rf"]="why"` is matched by its key.
            let key = word
                .descendants()
                .find(|part| part.kind().ends_with("string"))
                .filter(|_| self.text(*word).starts_with('['));
            let bytes = self.literal(key.unwrap_or(*word))?;
            let spelling = if word.kind() == "string" { Dialect::Doubled } else { Dialect::Regex };
            let text = &self.source[bytes.clone()];
            let plain = if text.contains('*') { Dialect::Glob } else { Dialect::Literal };
            let dialect =
                Some(spelling.or_literal(text)).filter(|dialect| *dialect != Dialect::Literal).unwrap_or(plain);
            Some((bytes, dialect, Some(ListEntry::at(word.bytes()))))
        };
        self.list(words.iter().filter_map(entry).collect());
    }

    /// There is no parser here for awk.
    pub(super) fn awk_patterns(&mut self, command: Node) {
        static REGEX: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"['~!&|] */((?:[^/\\\n]|\\.)+)/").expect("it is valid"));
        for bytes in first_groups(&REGEX, self.text(command), command.start()) {
            self.pattern(bytes, Dialect::Regex);
        }
    }

    /// Nor is there one for jq.
    pub(super) fn jq_patterns(&mut self, command: Node) {
        static TEST: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?:(test)\(|(?:contains|startswith|endswith|IN)\(|[=!]= *)((?:"(?:[^"\\]|\\.)*"(?:, *)?)+)"#)
                .expect("it is valid")
        });
        static TEXT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""((?:[^"\\]|\\.)*)""#).expect("it is valid"));
        // Most programs only pick a field, and need not wait for the patterns.
        if !self.text(command).contains(['(', '=']) {
            return;
        }
        for found in TEST.captures_iter(self.text(command)) {
            let Some(texts) = found.get(2) else { continue };
            let dialect = if found.get(1).is_some() { Dialect::Doubled } else { Dialect::Literal };
            let items = first_groups(&TEXT, texts.as_str(), command.start() + texts.start());
            self.list(items.into_iter().map(|bytes| (bytes, dialect, None)).collect());
        }
    }
}

/// Where the first group of each match is, for `text` that begins at `start`.
fn first_groups(regex: &Regex, text: &str, start: usize) -> Vec<Range<usize>> {
    let groups = regex.captures_iter(text).filter_map(|found| found.get(1));
    groups.map(|group| start + group.start()..start + group.end()).collect()
}
