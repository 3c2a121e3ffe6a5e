//! The changes to a shell script.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::variables::Uses;
use super::{Dialect, Finder, NEVER};
use crate::script::Language;
use crate::util::syntax::{Node, ancestors, descendants};

pub(super) fn children<'t>(node: Node<'t>, field: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(field, &mut node.walk()).filter(Node::is_named).collect()
}

impl<'s> Finder<'s> {
    pub(super) fn shell(&mut self, nodes: &[Node]) {
        let mut uses = Uses::default();
        for &node in nodes {
            match node.kind() {
                "command" => self.command(node, &mut uses),
                "if_statement" | "elif_clause" | "while_statement" => {
                    let mut cursor = node.walk();
                    let before_the_body =
                        node.children(&mut cursor).take_while(|part| !matches!(part.kind(), "then" | "do_group"));
                    if let Some(test) =
                        before_the_body.filter(|part| part.is_named() && part.kind() != "comment").last()
                    {
                        self.negate(test);
                    }
                }
                "list" => {
                    if let Some(test) = node.named_child(0).filter(|first| self.is_a_test(*first)) {
                        self.negate(test);
                    }
                }
                "binary_expression" => self.comparison(node, &mut uses),
                "case_item" => self.case_item(node),
                "array" => self.words(&node.named_children(&mut node.walk()).collect::<Vec<_>>()),
                "for_statement" => self.words(&children(node, "value")),
                _ => {}
            }
        }
        self.variables(nodes, uses);
    }

    fn is_a_test(&self, node: Node) -> bool {
        let is_grep =
            |part: Node| part.kind() == "command_name" && matches!(self.text(part), "grep" | "egrep" | "test");
        let is_simple = matches!(node.kind(), "command" | "pipeline" | "negated_command" | "redirected_statement");
        node.kind() == "test_command"
            || self.text(node).starts_with("((")
            || is_simple && descendants(node).any(is_grep)
    }

    fn negate(&mut self, test: Node) {
        let text = self.text(test);
        let negated = match text.strip_prefix("! ") {
            _ if test.kind() == "list" || descendants(test).nth(1).is_some_and(|first| first.kind() == "list") => {
                format!("! {{ {text}; }}")
            }
            Some(plain) => plain.into(),
            None => format!("! {text}"),
        };
        self.negation(test.byte_range(), negated);
    }

    /// The text of a word without its quotes, unless the shell expands something in it.
    pub(super) fn literal(&self, word: Node) -> Option<Range<usize>> {
        let expands =
            descendants(word).any(|part| part.kind().contains("expansion") || part.kind().contains("substitution"));
        let quotes = usize::from(matches!(word.kind(), "string" | "raw_string") && word.byte_range().len() > 1);
        (!expands && word.kind() != "comment").then(|| word.start_byte() + quotes..word.end_byte() - quotes)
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
            (None, Some(bytes)) => self.pattern(bytes, dialect, None, &[]),
            // Its alternatives can still go, one at a time.
            (None, None)
                if word.kind() == "string"
                    && !matches!(dialect, Dialect::Glob | Dialect::Literal)
                    && !self.text(word).contains("$(") =>
            {
                self.pattern(word.start_byte() + 1..word.end_byte() - 1, dialect, None, &[]);
            }
            (None, None) => {}
        }
    }

    fn comparison(&mut self, node: Node, uses: &mut Uses<'s>) {
        let (Some(operator), right) = (node.child_by_field_name("operator"), children(node, "right")) else { return };
        match (self.text(operator), &right[..]) {
            ("=~", [only]) if only.kind() != "regex" && only.kind() != "word" && only.kind() != "concatenation" => {
                self.operand(
                    *only,
                    if self.literal(*only).is_some() { Dialect::Literal } else { Dialect::Regex },
                    uses,
                );
            }
            ("=~", [first, ..]) => {
                let bytes = first.start_byte()..node.end_byte();
                self.follow(node, &self.source[bytes.clone()], Dialect::Regex, uses);
                if !self.text(*first).starts_with('$') || self.variable(*first).is_none() {
                    self.pattern(bytes, Dialect::Regex, None, &[]);
                }
            }
            ("==" | "=" | "!=", [first, ..]) if first.kind() != "number" => {
                let bytes = first.start_byte()..node.end_byte();
                let text = &self.source[bytes.clone()];
                // Of two variables in a comparison, one is the input.
                if text.contains('*') || !text.contains(char::is_lowercase) {
                    self.follow(node, text, Dialect::Literal, uses);
                }
                if !text.contains('$') && !text.trim_matches(['"', '\'']).is_empty() && !self.is_arithmetic(node) {
                    self.pattern(bytes, Dialect::Glob, None, &[]);
                }
            }
            ("-gt" | "-ge" | "-lt" | "-le" | ">" | ">=" | "<" | "<=", _) => {
                for side in node.child_by_field_name("left").into_iter().chain(right) {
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
        let holder = ancestors(node).find(|outer| !outer.kind().ends_with("_expression"));
        holder.is_some_and(|holder| !self.text(holder).starts_with('['))
    }

    /// The grammar splits some globs in the wrong place, so the text is split here.
    fn case_item(&mut self, item: Node) {
        static GLOB: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"(?:"[^"]*"|'[^']*'|\\.|\[[^\]]*\]+|[^|()\s\\])+|\)"#).expect("it is valid"));
        let found = GLOB.find_iter(self.text(item)).take_while(|glob| glob.as_str() != ")");
        let globs: Vec<_> =
            found.map(|glob| item.start_byte() + glob.start()..item.start_byte() + glob.end()).collect();
        let removal = |at: usize| match (at.checked_sub(1), globs.get(at + 1)) {
            (Some(before), _) => (globs[before].end..globs[at].end, String::new()),
            (None, Some(next)) => (globs[at].start..next.start, String::new()),
            (None, None) => (globs[at].clone(), NEVER.into()),
        };
        let is_a_choice = |at: &usize| !self.source[globs[*at].clone()].trim_matches(['*', '"', '\'']).is_empty();
        self.list(
            (0..globs.len()).filter(is_a_choice).map(|at| (globs[at].clone(), Dialect::Glob, removal(at))).collect(),
        );
    }

    fn words(&mut self, words: &[Node]) {
        let entry = |word: &Node| {
            // An entry such as `["rm -rf"]="why"` is matched by its key.
            let key = descendants(*word)
                .find(|part| part.kind().ends_with("string"))
                .filter(|_| self.text(*word).starts_with('['));
            let bytes = self.literal(key.unwrap_or(*word))?;
            let spelling = if word.kind() == "string" { Dialect::Doubled } else { Dialect::Regex };
            let text = &self.source[bytes.clone()];
            let plain = if text.contains('*') { Dialect::Glob } else { Dialect::Literal };
            let dialect =
                Some(spelling.or_literal(text)).filter(|dialect| *dialect != Dialect::Literal).unwrap_or(plain);
            Some((bytes, dialect, (word.byte_range(), String::new())))
        };
        self.list(words.iter().filter_map(entry).collect());
    }

    fn command(&mut self, node: Node, uses: &mut Uses<'s>) {
        let name =
            node.child_by_field_name("name").map_or("", |name| self.text(name)).rsplit('/').next().unwrap_or_default();
        let arguments = children(node, "argument");
        let (options, operands): (Vec<&Node>, Vec<_>) =
            arguments.iter().partition(|word| self.text(**word).starts_with('-'));
        let is_short = |word: &str| word.starts_with('-') && !word.starts_with("--");
        let has = |letters: &[char], names: &[&str]| {
            options
                .iter()
                .map(|word| self.text(**word))
                .any(|word| is_short(word) && word.contains(letters) || names.contains(&word))
        };
        let after = |is_the_flag: &dyn Fn(&str) -> bool| -> Vec<Node> {
            arguments.windows(2).filter(|pair| is_the_flag(self.text(pair[0]))).map(|pair| pair[1]).collect()
        };
        match name {
            "exit" | "return" => {
                if let Some(code) = operands.first() {
                    self.refusal(**code);
                }
            }
            "grep" | "egrep" | "rg" if !has(&['f'], &["--file"]) => {
                let is_extended = name != "grep" || has(&['E', 'P'], &["--extended-regexp", "--perl-regexp"]);
                let regex = if is_extended { Dialect::Regex } else { Dialect::Basic };
                let dialect = if has(&['F'], &["--fixed-strings"]) { Dialect::Literal } else { regex };
                let named = after(&|flag| flag == "--regexp" || is_short(flag) && flag.ends_with('e'));
                let first = operands
                    .iter()
                    .find(|word| word.kind() != "number")
                    .filter(|_| named.is_empty())
                    .map(|word| **word);
                for word in named.into_iter().chain(first) {
                    self.operand(word, dialect, uses);
                }
            }
            "jq" | "awk" | "gawk" => self.program(node, name == "jq"),
            _ => {
                let Some((language, flag)) = Language::of_interpreter(name) else { return };
                let inline = after(&|word| word == flag)
                    .into_iter()
                    .map(|code| (code, usize::from(code.kind().ends_with("string"))));
                let reads_stdin = operands.is_empty() || self.text(node).contains(" - ");
                let statement = node.parent().filter(|parent| parent.kind() == "redirected_statement" && reads_stdin);
                let fed = statement.into_iter().flat_map(descendants).find(|part| part.kind() == "heredoc_body");
                for (code, quotes) in inline.chain(fed.map(|body| (body, 0))).collect::<Vec<_>>() {
                    let quote = &self.text(code)[..quotes];
                    self.embedded(language, code.start_byte() + quotes..code.end_byte() - quotes, quote);
                }
            }
        }
    }

    /// The patterns in a jq or awk program, for which there is no parser here.
    fn program(&mut self, command: Node, is_jq: bool) {
        static JQ: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?:(test)\(|(?:contains|startswith|endswith|IN)\(|[=!]= *)((?:"(?:[^"\\]|\\.)*"(?:, *)?)+)"#)
                .expect("it is valid")
        });
        static TEXT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""((?:[^"\\]|\\.)*)""#).expect("it is valid"));
        static AWK: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"['~!&|] */((?:[^/\\\n]|\\.)+)/").expect("it is valid"));
        let (text, start) = (self.text(command), command.start_byte());
        let inside = |regex: &'static Regex, text: &'s str, start: usize| {
            regex
                .captures_iter(text)
                .filter_map(move |found| found.get(1).map(|own| start + own.start()..start + own.end()))
        };
        if !is_jq {
            return inside(&AWK, text, start).for_each(|bytes| self.pattern(bytes, Dialect::Regex, None, &[]));
        }
        for (is_a_regex, texts) in
            JQ.captures_iter(text).filter_map(|found| Some((found.get(1).is_some(), found.get(2)?)))
        {
            let dialect = if is_a_regex { Dialect::Doubled } else { Dialect::Literal };
            let entries = inside(&TEXT, texts.as_str(), start + texts.start());
            self.list(entries.map(|bytes| (bytes.clone(), dialect, (bytes, NEVER.into()))).collect());
        }
    }
}
