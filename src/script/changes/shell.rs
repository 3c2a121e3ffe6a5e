//! The changes to a shell script.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{Dialect, Finder, NEVER, names_an_exit_code};
use crate::script::Language;
use crate::syntax::Node;
use crate::syntax::descendants;

/// The variables that hold a pattern, with its dialect, and those that hold a threshold.
#[derive(Default)]
struct Uses<'s> {
    patterns: Vec<(&'s str, Dialect)>,
    thresholds: HashSet<&'s str>,
}

fn children<'t>(node: Node<'t>, field: &str) -> Vec<Node<'t>> {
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
                    before_the_body
                        .filter(|part| part.is_named() && part.kind() != "comment")
                        .last()
                        .into_iter()
                        .for_each(|test| self.negate(test));
                }
                "list" => node
                    .named_child(0)
                    .filter(|first| self.is_a_test(*first))
                    .into_iter()
                    .for_each(|test| self.negate(test)),
                "binary_expression" => self.comparison(node, &mut uses),
                "case_item" => self.case_item(node),
                "array" => self.words(&node.named_children(&mut node.walk()).collect::<Vec<_>>()),
                "for_statement" => self.words(&children(node, "value")),
                _ => {}
            }
        }
        for assignment in nodes.iter().filter(|node| node.kind() == "variable_assignment") {
            let Some((name, value)) =
                assignment.child_by_field_name("name").zip(assignment.child_by_field_name("value"))
            else {
                continue;
            };
            let name = self.text(name);
            if let Some((_, dialect)) = uses.patterns.iter().find(|(used, _)| *used == name) {
                self.operand(value, *dialect, &mut Uses::default());
            } else if uses.thresholds.contains(name) {
                // Also the default in `${LIMIT:-50}`.
                let text = self.text(value).trim_end_matches(['"', '}']);
                let start = text.trim_end_matches(|c: char| c.is_ascii_digit()).len();
                if matches!(&text[..start], "" | "\"") || text[..start].ends_with(":-") {
                    self.threshold(value.start_byte() + start..value.start_byte() + text.len());
                }
            } else if names_an_exit_code(name) {
                self.refusal(value);
            }
        }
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
    fn literal(&self, word: Node) -> Option<Range<usize>> {
        let expands =
            descendants(word).any(|part| part.kind().contains("expansion") || part.kind().contains("substitution"));
        let quotes = usize::from(matches!(word.kind(), "string" | "raw_string") && word.byte_range().len() > 1);
        (!expands && word.kind() != "comment").then(|| word.start_byte() + quotes..word.end_byte() - quotes)
    }

    /// The name in `$name`, `"${name}"` or, in arithmetic, `name`.
    fn variable(&self, word: Node) -> Option<&'s str> {
        let name = self.text(word).trim_matches(['"', '$', '{', '}']);
        name.chars().all(|c| c.is_alphanumeric() || c == '_').then_some(name)
    }

    fn operand(&mut self, word: Node, dialect: Dialect, uses: &mut Uses<'s>) {
        let is_a_variable = self.text(word).trim_start_matches('"').starts_with('$');
        let dialect = if word.kind() == "string" && dialect == Dialect::Regex { Dialect::Doubled } else { dialect };
        match (self.variable(word).filter(|_| is_a_variable), self.literal(word)) {
            (Some(name), _) => uses.patterns.push((name, dialect)),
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
            ("=~", [first, ..]) => match self.variable(*first).filter(|_| self.text(*first).starts_with('$')) {
                Some(name) => uses.patterns.push((name, Dialect::Regex)),
                None => self.pattern(first.start_byte()..node.end_byte(), Dialect::Regex, None, &[]),
            },
            ("==" | "=" | "!=", [first, ..]) if first.kind() != "number" => {
                let bytes = first.start_byte()..node.end_byte();
                let text = &self.source[bytes.clone()];
                if !text.contains('$') && !text.trim_matches(['"', '\'']).is_empty() && !self.is_arithmetic(node) {
                    self.pattern(bytes, Dialect::Glob, None, &[]);
                }
            }
            ("-gt" | "-ge" | "-lt" | "-le" | ">" | ">=" | "<" | "<=", _) => {
                for side in node.child_by_field_name("left").into_iter().chain(right) {
                    self.literal(side)
                        .filter(|bytes| self.source[bytes.clone()].starts_with(|c: char| c.is_ascii_digit()))
                        .into_iter()
                        .for_each(|bytes| self.threshold(bytes));
                    uses.thresholds.extend(self.variable(side));
                }
            }
            _ => {}
        }
    }

    fn is_arithmetic(&self, node: Node) -> bool {
        let holder = crate::syntax::ancestors(node).find(|outer| !outer.kind().ends_with("_expression"));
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
        let has = |letters: &[char]| {
            options.iter().any(|word| !self.text(**word).starts_with("--") && self.text(**word).contains(letters))
        };
        let after = |flags: &[&str]| -> Vec<Node> {
            arguments.windows(2).filter(|pair| flags.contains(&self.text(pair[0]))).map(|pair| pair[1]).collect()
        };
        match name {
            "exit" | "return" => operands.first().into_iter().for_each(|code| self.refusal(**code)),
            "grep" | "egrep" | "rg" if !has(&['f']) => {
                let regex = if name != "grep" || has(&['E', 'P']) { Dialect::Regex } else { Dialect::Basic };
                let (dialect, named) = (if has(&['F']) { Dialect::Literal } else { regex }, after(&["-e", "-qe"]));
                let first = operands
                    .iter()
                    .find(|word| word.kind() != "number")
                    .filter(|_| named.is_empty())
                    .map(|word| **word);
                named.into_iter().chain(first).for_each(|word| self.operand(word, dialect, uses));
            }
            "jq" => {
                static TEST: LazyLock<Regex> = LazyLock::new(|| {
                    Regex::new(r#"(test|contains|startswith|endswith)\("((?:[^"\\]|\\.)*)""#).expect("it is valid")
                });
                for found in TEST.captures_iter(self.text(node)) {
                    let (dialect, text) =
                        (if &found[1] == "test" { Dialect::Doubled } else { Dialect::Literal }, found.get(2));
                    text.into_iter().for_each(|text| {
                        self.pattern(
                            node.start_byte() + text.start()..node.start_byte() + text.end(),
                            dialect,
                            None,
                            &[],
                        )
                    });
                }
            }
            _ => {
                let Some((language, flag)) = Language::of_interpreter(name) else { return };
                let inline =
                    after(&[flag]).into_iter().map(|code| (code, usize::from(code.kind().ends_with("string"))));
                let statement =
                    node.parent().filter(|parent| parent.kind() == "redirected_statement" && operands.is_empty());
                let fed = statement.into_iter().flat_map(descendants).find(|part| part.kind() == "heredoc_body");
                for (code, quotes) in inline.chain(fed.map(|body| (body, 0))).collect::<Vec<_>>() {
                    let quote = &self.text(code)[..quotes];
                    self.embedded(language, code.start_byte() + quotes..code.end_byte() - quotes, quote);
                }
            }
        }
    }
}
