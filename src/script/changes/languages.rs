//! The changes to a Python or JavaScript file.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::flow::{self, carried, target};
use super::{Dialect, Finder, names_an_exit_code};
use crate::script::languages::{callee_and_argument, is_an_exit};
use crate::syntax::{Language, Node, ancestors, descendants};

/// Functions that look for a regex, and those that look for plain text.
const MATCHERS: [&str; 7] = ["search", "match", "fullmatch", "compile", "findall", "finditer", "regexp"];
const FINDERS: [&str; 8] = ["includes", "startswith", "endswith", "indexof", "find", "fnmatch", "escape", "has"];
/// What the key of a rule's pattern has in it, as against those of its name and message.
const PATTERN_KEYS: [&str; 8] = ["pat", "match", "regex", "command", "cmd", "glob", "word", "phrase"];

/// What a file does with its names.
struct Names<'s, 't> {
    functions: Vec<Node<'t>>,
    mentions: HashMap<&'s str, Vec<Node<'t>>>,
    /// Those that input is matched against, and how.
    matched: HashMap<&'s str, Dialect>,
}

impl Names<'_, '_> {
    /// Nothing in this file reads it, so another file does.
    fn is_for_export(&self, name: &str) -> bool {
        let is_exported = |mention: &Node| mention.parent().and_then(target).is_some_and(|own| own == *mention);
        self.mentions.get(name).is_some_and(|mentions| mentions.len() == 1 && mentions.iter().all(is_exported))
    }
}

fn is_text(node: &Node) -> bool {
    matches!(node.kind(), "string" | "template_string" | "regex")
}

fn orders(comparison: Node) -> bool {
    matches!(comparison.kind(), "comparison_operator" | "binary_expression")
        && comparison.children(&mut comparison.walk()).any(|part| matches!(part.kind(), "<" | "<=" | ">" | ">="))
}

impl<'s> Finder<'s> {
    pub(super) fn language(&mut self, language: Language, nodes: &[Node]) {
        let (names, mut listed, mut thresholds) = (self.names(nodes), HashSet::new(), HashSet::new());
        for &node in nodes {
            match node.kind() {
                "if_statement" | "elif_clause" | "while_statement" | "ternary_expression" => {
                    self.condition(language, node.child_by_field_name("condition"))
                }
                "conditional_expression" => self.condition(language, node.named_child(1)),
                "if_clause" => self.condition(language, node.named_child(0)),
                "integer" | "number" if self.is_an_exit_code(node) => self.refusal(node),
                "list" | "tuple" | "set" | "array" | "dictionary" | "object"
                    if self.is_a_list_of_patterns(node, &names) =>
                {
                    listed.extend(self.entries(node, &names));
                }
                _ if is_text(&node) && !listed.contains(&node.id()) => self.lone_text(node, &names),
                _ if orders(node) => {
                    for side in node.named_children(&mut node.walk()) {
                        self.number(side);
                        thresholds
                            .extend(self.text(side).trim_end_matches([']', '"', '\'']).rsplit(['.', '"', '\'']).next());
                    }
                }
                _ => {}
            }
        }
        for &number in nodes.iter().filter(|node| matches!(node.kind(), "integer" | "float" | "number" | "string")) {
            let digits = if number.kind() == "string" { self.content(number) } else { Some(number.byte_range()) };
            // A counter starts at 0, and is no threshold. Nor is what is added to it.
            let is_a_term = number
                .parent()
                .and_then(|sum| sum.child_by_field_name("operator"))
                .is_some_and(|sign| sign.kind() == "+");
            let digits = digits.filter(|digits| &self.source[digits.clone()] != "0" && !is_a_term);
            if let Some(digits) =
                digits.filter(|digits| self.source[digits.clone()].starts_with(|c: char| c.is_ascii_digit()))
                && self.destination(number, &names).is_some_and(|name| thresholds.contains(name))
            {
                self.threshold(digits);
            }
        }
    }

    fn names<'t>(&self, nodes: &[Node<'t>]) -> Names<'s, 't> {
        let functions = nodes.iter().copied().filter(|node| node.kind().contains("function")).collect();
        let mut names = Names { functions, mentions: HashMap::new(), matched: HashMap::new() };
        let (mut found, mut sources) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for &mention in nodes.iter().filter(|node| node.kind() == "identifier") {
            let name = self.text(mention);
            names.mentions.entry(name).or_default().push(mention);
            let is_called = |call: &Node| call.child_by_field_name("function") == Some(mention);
            let value = mention.parent().filter(is_called).unwrap_or(mention);
            found.extend(self.dialect_in_use(value).map(|dialect| (name, dialect)));
            self.destination(value, &names).into_iter().for_each(|next| sources.entry(next).or_default().push(name));
        }
        // A name that is used both ways is taken for the regex.
        found.sort_by_key(|(_, dialect)| *dialect != Dialect::Literal);
        while let Some((name, dialect)) = found.pop() {
            names.matched.entry(name).or_insert(dialect);
            found.extend(sources.remove(name).into_iter().flatten().map(|source| (source, dialect)));
        }
        names
    }

    fn destination(&self, node: Node, names: &Names) -> Option<&'s str> {
        flow::destination(node, &names.functions, self.source)
    }

    /// How input is matched against the name that `node` goes to, if it is.
    fn dialect_by_name(&self, node: Node, names: &Names) -> Option<Dialect> {
        names.matched.get(self.destination(node, names)?).copied()
    }

    /// A literal that is in no list.
    fn lone_text(&mut self, literal: Node, names: &Names) {
        let Some(bytes) = self.content(literal) else { return };
        if let Some((_, call)) = flow::method_of(literal, self.source).filter(|(method, _)| method == "split") {
            let between = call.child_by_field_name("arguments").and_then(|all| self.content(all.named_child(0)?));
            let between = between.map(|bytes| self.source[bytes].replace("\\n", "\n"));
            let is_a_gap = |c: char| between.as_ref().map_or(c.is_whitespace(), |between| between.contains(c));
            return self.pieces(bytes, is_a_gap, self.dialect_by_name(call, names).unwrap_or(Dialect::Literal));
        }
        let assigned = flow::holder(literal, self.source).and_then(target).map(|name| self.text(name));
        let by_looks = assigned.and_then(|name| match self.likely_dialect(literal) {
            Dialect::Regex if literal.kind() != "regex" => Some(Dialect::Regex),
            Dialect::Doubled if names.is_for_export(name) => Some(Dialect::Doubled),
            _ => None,
        });
        let by_name = self.dialect_by_name(literal, names).map(|dialect| self.spelt(dialect, literal));
        if let Some(dialect) = self.dialect_in_use(literal).or(by_name).or(by_looks) {
            self.pattern(bytes, dialect, None, &[]);
        }
    }

    /// A number, or the first factor of a product such as `30 * 60`.
    fn number(&mut self, node: Node) {
        match node.kind() {
            "integer" | "float" | "number" => self.threshold(node.byte_range()),
            _ if node.child_by_field_name("operator").is_some_and(|operator| operator.kind() == "*") => {
                node.named_child(0).into_iter().for_each(|first| self.number(first));
            }
            _ => {}
        }
    }

    fn condition(&mut self, language: Language, test: Option<Node>) {
        let Some(test) = test else { return };
        let inner = test
            .named_child(0)
            .filter(|_| test.kind() == "parenthesized_expression" && test.named_child_count() == 1)
            .unwrap_or(test);
        let not = if language == Language::Python { "not " } else { "!" };
        self.negation(inner.byte_range(), format!("{not}({})", self.text(inner)));
    }

    fn is_an_exit_code(&self, number: Node) -> bool {
        let is_on_the_way = |outer: &Node| {
            matches!(
                outer.kind(),
                "parenthesized_expression"
                    | "conditional_expression"
                    | "ternary_expression"
                    | "argument_list"
                    | "arguments"
            )
        };
        ancestors(number).skip(1).find(|outer| !is_on_the_way(outer)).is_some_and(|user| {
            user.kind() == "return_statement"
                || is_an_exit(callee_and_argument(user, self.source).0)
                || target(user).is_some_and(|name| names_an_exit_code(self.text(name)))
        })
    }

    /// A literal's text, less its quotes or slashes.
    fn content(&self, literal: Node) -> Option<Range<usize>> {
        match literal.kind() {
            "regex" => return Some(literal.child_by_field_name("pattern")?.byte_range()),
            "property_identifier" => return Some(literal.byte_range()),
            _ => {}
        }
        let (first, last) = (literal.child(0)?, literal.child(literal.child_count().checked_sub(1)? as _)?);
        Some(first.end_byte()..last.start_byte()).filter(|bytes| bytes.start < bytes.end)
    }

    fn spelling(&self, literal: Node) -> Dialect {
        let prefix = self.text(literal).chars().take_while(char::is_ascii_alphabetic);
        let is_raw = literal.kind() == "string" && { prefix }.any(|c| c.eq_ignore_ascii_case(&'r'))
            || self.source[..literal.start_byte()].ends_with("String.raw");
        if is_raw || literal.kind() == "regex" { Dialect::Regex } else { Dialect::Doubled }
    }

    /// Only the literal knows whether a regex doubles its backslashes.
    fn spelt(&self, dialect: Dialect, literal: Node) -> Dialect {
        if dialect == Dialect::Doubled || literal.kind() == "regex" { self.spelling(literal) } else { dialect }
    }

    /// For a literal whose use is not in sight.
    fn likely_dialect(&self, literal: Node) -> Dialect {
        match (self.spelling(literal), self.text(literal).trim_matches(['"', '\''])) {
            (Dialect::Regex, _) => Dialect::Regex,
            (_, text) if text.starts_with("*.") || text.contains("/*") => Dialect::Glob,
            (spelling, text) => spelling.or_literal(text),
        }
    }

    /// How input is matched against `value` where it stands, if it is.
    fn dialect_in_use(&self, value: Node) -> Option<Dialect> {
        let user = flow::holder(value, self.source)?;
        let function = flow::function_of(value, self.source).unwrap_or_default();
        let compares = user.kind() == "comparison_operator"
            || user.child_by_field_name("operator").is_some_and(|operator| operator.kind().contains("="));
        // Of two names in a comparison, one is the input.
        let is_sought = is_text(&value)
            || !self.text(value).contains(char::is_lowercase)
            || carried(value, self.source).next_sibling().is_some_and(|next| next.kind().ends_with("in"));
        match &*function {
            "replace" | "replaceall" | "split" | "sub" => None,
            _ if value.kind() == "regex" || MATCHERS.contains(&&*function) => Some(self.spelling(value)),
            "fnmatch" if is_text(&value) || value.prev_named_sibling().is_some() => Some(Dialect::Glob),
            "fnmatch" => None,
            _ if FINDERS.contains(&&*function) => Some(Dialect::Literal),
            _ if orders(user) => None,
            _ if ["typeof ", "__name__"].iter().any(|plumbing| self.text(user).starts_with(plumbing)) => None,
            _ if compares && is_sought && !user.kind().contains("assignment")
                || matches!(user.kind(), "switch_case" | "case_pattern") =>
            {
                Some(Dialect::Literal)
            }
            _ => None,
        }
    }

    /// Whether `mention` goes through a dictionary, or looks something other than a fixed key up in it.
    fn searches(&self, mention: Node) -> bool {
        let Some(user) = mention.parent() else { return false };
        let is_computed = |key: Option<Node>| key.is_some_and(|key| key != mention && !is_text(&key));
        let method = flow::method_of(mention, self.source);
        let walker = method.clone().map(|(method, _)| method).or(flow::function_of(mention, self.source));
        let key = method.filter(|(method, _)| method == "get");
        let is_written = user.parent().and_then(target) == Some(user);
        walker.is_some_and(|name| matches!(&*name, "items" | "values" | "keys" | "entries"))
            || mention.prev_sibling().is_some_and(|word| word.kind().ends_with("in"))
            || is_computed(key.and_then(|(_, call)| call.child_by_field_name("arguments")?.named_child(0)))
            || user.kind().starts_with("subscript")
                && !is_written
                && is_computed(user.named_child(1))
                && user.child(0) == Some(mention)
    }

    /// As against a program's arguments, the lines of a message, or an answer.
    fn is_a_list_of_patterns(&self, list: Node, names: &Names) -> bool {
        let Some(user) = flow::holder(list, self.source) else { return false };
        let name = target(user).map(|name| self.text(name));
        let is_used_so = |forms: &[&str]| {
            name.is_some_and(|name| forms.iter().any(|form| self.source.contains(&form.replace("{}", name))))
        };
        if matches!(list.kind(), "dictionary" | "object") {
            let mentions = name.and_then(|name| names.mentions.get(name)).into_iter().flatten();
            return name.is_some_and(|name| names.is_for_export(name))
                || mentions.chain([&list]).any(|mention| self.searches(*mention));
        }
        let is_tested = flow::function_of(list, self.source).is_some_and(|function| {
            FINDERS.contains(&&*function)
                || function == "join" && user.parent().is_some_and(|call| self.text(call)[1..].starts_with('|'))
        });
        let is_joined = user.child_by_field_name("property").is_some_and(|method| self.text(method) == "join")
            && !user.parent().is_some_and(|call| self.text(call).trim_end_matches([')', '"', '\'']).ends_with('|'));
        let is_other = is_joined
            || is_used_so(&[
                "\\n\".join({}",
                "\\n'.join({}",
                "{}.join('\\n",
                "{}.join(\"\\n",
                "run({}",
                "output({}",
                "{}.append(",
                "{}.push(",
            ]);
        let places =
            ["comparison_operator", "for_statement", "for_in_statement", "for_in_clause", "member_expression", "pair"];
        is_tested
            || self.dialect_by_name(list, names).is_some()
            || !is_other && (name.is_some() || places.contains(&user.kind()))
    }

    /// An entry may also hold a name and a message.
    fn pattern_of<'t>(&self, item: Node<'t>) -> Option<Node<'t>> {
        let key_of =
            |part: &Node<'t>| part.parent()?.child_by_field_name("key").or(part.parent()?.child_by_field_name("name"));
        let literals =
            || descendants(item).filter(|part| is_text(part) && (item.kind() == "pair" || key_of(part) != Some(*part)));
        let is_named_so = |literal: &Node<'t>| {
            let key = key_of(literal).filter(|key| key != literal).map(|key| self.text(key).to_lowercase());
            key.is_some_and(|key| PATTERN_KEYS.iter().any(|word| key.contains(word)))
        };
        (literals().find(|literal| self.spelling(*literal) == Dialect::Regex))
            .or_else(|| literals().find(is_named_so))
            .or_else(|| literals().find(|literal| self.likely_dialect(*literal) != Dialect::Literal))
            .or_else(|| item.child_by_field_name("key").filter(|_| !self.source.contains("values(")))
            .or_else(|| literals().next())
    }

    /// Drops each entry. Returns the literals that it took for their patterns.
    fn entries(&mut self, list: Node, names: &Names) -> Vec<usize> {
        let items: Vec<_> = list.named_children(&mut list.walk()).filter(|item| item.kind() != "comment").collect();
        let (mut entries, mut taken, in_use) = (Vec::new(), Vec::new(), self.dialect_by_name(list, names));
        for (at, &item) in items.iter().enumerate() {
            // A group has a list of its own.
            let has_a_list = descendants(item)
                .skip(1)
                .any(|part| matches!(part.kind(), "list" | "array") && self.is_a_list_of_patterns(part, names));
            let literal = self.pattern_of(item).filter(|_| !has_a_list);
            let Some((literal, bytes)) = literal.and_then(|literal| Some((literal, self.content(literal)?))) else {
                continue;
            };
            let comma = item.next_sibling().filter(|next| next.kind() == ",");
            let removal = match &items[..] {
                // Without a comma, what is left would be no tuple.
                [_, last]
                    if at == 0
                        && list.kind() == "tuple"
                        && last.next_sibling().is_none_or(|next| next.kind() != ",") =>
                {
                    (item.start_byte()..last.end_byte(), format!("{},", self.text(*last)))
                }
                _ => (item.start_byte()..comma.unwrap_or(item).end_byte(), String::new()),
            };
            let dialect = self.dialect_in_use(literal).or(in_use.map(|dialect| self.spelt(dialect, literal)));
            entries.push((bytes, dialect.unwrap_or_else(|| self.likely_dialect(literal)), removal));
            taken.push(literal.id());
        }
        self.list(entries);
        taken
    }
}
