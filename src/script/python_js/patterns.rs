//! What a Python or JavaScript file matches or measures its input against.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::flow::{self, carried, target};
use crate::script::pattern::Dialect;
use crate::script::reader::ScriptReader;
use crate::util::syntax::Node;

/// Functions that look for a regex, and those that look for plain text.
const MATCHERS: [&str; 7] = ["search", "match", "fullmatch", "compile", "findall", "finditer", "regexp"];
pub(super) const FINDERS: [&str; 8] =
    ["includes", "startswith", "endswith", "indexof", "find", "fnmatch", "escape", "has"];

/// What a file does with its names.
pub(super) struct Names<'s, 't> {
    functions: HashMap<&'s str, Node<'t>>,
    pub mentions: HashMap<&'s str, Vec<Node<'t>>>,
    /// Those that input is matched against, and how.
    matched: HashMap<&'s str, Dialect>,
}

impl Names<'_, '_> {
    /// Nothing in this file reads it, so another file does.
    pub(super) fn is_for_export(&self, name: &str) -> bool {
        let is_exported = |mention: &Node| mention.parent().and_then(target).is_some_and(|own| own == *mention);
        self.mentions.get(name).is_some_and(|mentions| mentions.len() == 1 && mentions.iter().all(is_exported))
    }
}

pub(super) fn is_text(node: &Node) -> bool {
    matches!(node.kind(), "string" | "template_string" | "regex")
}

fn orders(comparison: Node) -> bool {
    matches!(comparison.kind(), "comparison_operator" | "binary_expression")
        && comparison.children().any(|part| matches!(part.kind(), "<" | "<=" | ">" | ">="))
}

impl<'s> ScriptReader<'s> {
    pub(super) fn names<'t>(&self, nodes: &[Node<'t>]) -> Names<'s, 't> {
        let functions = flow::functions(nodes, self.source);
        let mut names = Names { functions, mentions: HashMap::new(), matched: HashMap::new() };
        let (mut found, mut sources) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for &mention in nodes.iter().filter(|node| node.kind() == "identifier") {
            let name = self.text(mention);
            names.mentions.entry(name).or_default().push(mention);
            let is_called = |call: &Node| call.field("function") == Some(mention);
            let value = mention.parent().filter(is_called).unwrap_or(mention);
            found.extend(self.dialect_in_use(value).map(|dialect| (name, dialect)));
            if let Some(next) = self.destination(value, &names) {
                sources.entry(next).or_default().push(name);
            }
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
    pub(super) fn dialect_by_name(&self, node: Node, names: &Names) -> Option<Dialect> {
        names.matched.get(self.destination(node, names)?).copied()
    }

    /// A literal that is in no list.
    pub(super) fn lone_text(&mut self, literal: Node, names: &Names) {
        let Some(bytes) = self.content(literal) else { return };
        if let Some((_, call)) = flow::method_of(literal, self.source).filter(|(method, _)| method == "split") {
            if !self.is_a_list_of_patterns(call, names) {
                return;
            }
            let between = call.field("arguments").and_then(|all| self.content(all.named_child(0)?));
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
        // Plain text that only stands in for missing input is no pattern.
        let is_a_pattern = |dialect: &Dialect| *dialect != Dialect::Literal || carried(literal, self.source) == literal;
        let by_name =
            self.dialect_by_name(literal, names).filter(is_a_pattern).map(|dialect| self.spelt(dialect, literal));
        if let Some(dialect) = self.dialect_in_use(literal).or(by_name).or(by_looks) {
            self.pattern(bytes, dialect);
        }
    }

    pub(super) fn thresholds(&mut self, nodes: &[Node], names: &Names) {
        let mut measured_against = HashSet::new();
        for comparison in nodes.iter().filter(|node| orders(**node)) {
            for side in comparison.named_children() {
                self.number(side);
                measured_against
                    .extend(self.text(side).trim_end_matches([']', '"', '\'']).rsplit(['.', '"', '\'']).next());
            }
        }
        for &number in nodes.iter().filter(|node| matches!(node.kind(), "integer" | "float" | "number" | "string")) {
            let digits = if number.kind() == "string" { self.content(number) } else { Some(number.bytes()) };
            let Some(digits) = digits else { continue };
            let text = &self.source[digits.clone()];
            // A counter starts at 0, and is no threshold. Nor is what is added to it.
            let is_a_term =
                || number.parent().and_then(|sum| sum.field("operator")).is_some_and(|sign| sign.kind() == "+");
            if text.starts_with(|c: char| c.is_ascii_digit())
                && text != "0"
                && !is_a_term()
                && self.destination(number, names).is_some_and(|name| measured_against.contains(name))
            {
                self.threshold(digits);
            }
        }
    }

    /// A number, or the first factor of a product such as `30 * 60`.
    fn number(&mut self, node: Node) {
        match node.kind() {
            "integer" | "float" | "number" => self.threshold(node.bytes()),
            _ if node.field("operator").is_some_and(|operator| operator.kind() == "*") => {
                if let Some(first) = node.named_child(0) {
                    self.number(first);
                }
            }
            _ => {}
        }
    }

    /// A literal's text, less its quotes or slashes.
    pub(super) fn content(&self, literal: Node) -> Option<Range<usize>> {
        match literal.kind() {
            "regex" => return Some(literal.field("pattern")?.bytes()),
            "property_identifier" => return Some(literal.bytes()),
            _ => {}
        }
        let (first, last) = (literal.children().next()?, literal.children().last()?);
        Some(first.end()..last.start()).filter(|bytes| bytes.start < bytes.end)
    }

    pub(super) fn spelling(&self, literal: Node) -> Dialect {
        let prefix = self.text(literal).chars().take_while(char::is_ascii_alphabetic);
        let is_raw = literal.kind() == "string" && { prefix }.any(|c| c.eq_ignore_ascii_case(&'r'))
            || self.source[..literal.start()].ends_with("String.raw");
        if is_raw || literal.kind() == "regex" { Dialect::Regex } else { Dialect::Doubled }
    }

    /// Only the literal knows whether a regex doubles its backslashes.
    pub(super) fn spelt(&self, dialect: Dialect, literal: Node) -> Dialect {
        if dialect == Dialect::Doubled || literal.kind() == "regex" { self.spelling(literal) } else { dialect }
    }

    /// For a literal whose use is not in sight.
    pub(super) fn likely_dialect(&self, literal: Node) -> Dialect {
        match (self.spelling(literal), self.text(literal).trim_matches(['"', '\''])) {
            (Dialect::Regex, _) => Dialect::Regex,
            (_, text) if text.starts_with("*.") || text.contains("/*") => Dialect::Glob,
            (spelling, text) => spelling.or_literal(text),
        }
    }

    /// How input is matched against `value` where it stands, if it is.
    pub(super) fn dialect_in_use(&self, value: Node) -> Option<Dialect> {
        let user = flow::holder(value, self.source)?;
        let function = flow::function_of(value, self.source).unwrap_or_default();
        let compares = user.kind() == "comparison_operator"
            || user.field("operator").is_some_and(|operator| operator.kind().contains("="));
        // Of two names in a comparison, one is the input.
        let is_sought = is_text(&value)
            || !self.text(value).contains(char::is_lowercase)
            || carried(value, self.source).next().is_some_and(|next| next.kind().ends_with("in"));
        match &*function {
            "replace" | "replaceall" | "split" | "sub" => None,
            _ if value.kind() == "regex" || MATCHERS.contains(&&*function) => Some(self.spelling(value)),
            "fnmatch" if is_text(&value) || value.position() > 0 => Some(Dialect::Glob),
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
}
