//! The changes to a Python or JavaScript file.

use std::collections::HashSet;
use std::ops::Range;

use super::{Dialect, Finder, names_an_exit_code};
use crate::script::languages::{callee_and_argument, is_an_exit};
use crate::syntax::Node;
use crate::syntax::descendants;
use crate::syntax::{Language, ancestors};

/// Functions that look for a regex, and those that look for plain text.
const MATCHERS: [&str; 7] = ["search", "match", "fullmatch", "compile", "findall", "finditer", "regexp"];
const FINDERS: [&str; 9] =
    ["includes", "startswith", "endswith", "indexof", "find", "fnmatch", "set", "frozenset", "has"];

/// What holds `node`, past the brackets and joins around it.
fn holder(node: Node<'_>) -> Option<Node<'_>> {
    let is_a_join = |outer: &Node| outer.child_by_field_name("operator").is_some_and(|operator| operator.kind() == "+");
    ancestors(node)
        .skip(1)
        .find(|outer| !matches!(outer.kind(), "parenthesized_expression" | "concatenated_string") && !is_a_join(outer))
}

/// The name that an assignment gives its value.
fn target(assignment: Node<'_>) -> Option<Node<'_>> {
    let is_one = matches!(assignment.kind(), "assignment" | "assignment_expression" | "variable_declarator");
    assignment.child_by_field_name("left").or(assignment.child_by_field_name("name")).filter(|_| is_one)
}

impl<'s> Finder<'s> {
    pub(super) fn language(&mut self, language: Language, nodes: &[Node]) {
        let (mut listed, mut thresholds) = (HashSet::new(), HashSet::new());
        for &node in nodes {
            match node.kind() {
                "if_statement" | "elif_clause" | "while_statement" | "ternary_expression" => {
                    self.condition(language, node.child_by_field_name("condition"))
                }
                "conditional_expression" => self.condition(language, node.named_child(1)),
                "if_clause" => self.condition(language, node.named_child(0)),
                "integer" | "number" if self.is_an_exit_code(node) => self.refusal(node),
                "list" | "tuple" | "set" | "array" | "dictionary" | "object" if self.is_a_list_of_patterns(node) => {
                    listed.extend(self.entries(node));
                }
                "string" | "regex" if !listed.contains(&node.id()) => {
                    self.dialect_in_use(node)
                        .zip(self.content(node))
                        .into_iter()
                        .for_each(|(dialect, bytes)| self.pattern(bytes, dialect, None, &[]));
                }
                "comparison_operator" | "binary_expression"
                    if node.children(&mut node.walk()).any(|part| matches!(part.kind(), "<" | "<=" | ">" | ">=")) =>
                {
                    for side in node.named_children(&mut node.walk()) {
                        self.number(side);
                        thresholds.extend(self.text(side).rsplit('.').next());
                    }
                }
                _ => {}
            }
        }
        for &assignment in nodes {
            let value = assignment.child_by_field_name("right").or(assignment.child_by_field_name("value"));
            let is_a_limit = target(assignment).is_some_and(|name| thresholds.contains(self.text(name)));
            // A counter starts at 0, and is no threshold.
            value
                .filter(|value| is_a_limit && self.text(*value) != "0")
                .into_iter()
                .for_each(|value| self.number(value));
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

    /// The last name of the function whose first argument is `argument`, in lower case.
    fn function_of(&self, argument: Node) -> Option<String> {
        let arguments = holder(argument).filter(|list| matches!(list.kind(), "argument_list" | "arguments"))?;
        let call = arguments.parent()?;
        let callee = call.child_by_field_name("function").or(call.child_by_field_name("constructor"))?;
        let name = self.text(callee).rsplit('.').next()?.to_lowercase();
        (arguments.named_child(0)?.end_byte() >= argument.end_byte() || name == "fnmatch").then_some(name)
    }

    /// A literal's text, less its quotes or slashes.
    fn content(&self, literal: Node) -> Option<Range<usize>> {
        if literal.kind() == "regex" {
            return Some(literal.child_by_field_name("pattern")?.byte_range());
        }
        let (first, last) = (literal.child(0)?, literal.child(literal.child_count().checked_sub(1)? as _)?);
        Some(first.end_byte()..last.start_byte()).filter(|bytes| bytes.start < bytes.end)
    }

    fn spelling(&self, literal: Node) -> Dialect {
        let is_raw =
            self.text(literal).chars().take_while(char::is_ascii_alphabetic).any(|c| c.eq_ignore_ascii_case(&'r'));
        if is_raw || literal.kind() == "regex" { Dialect::Regex } else { Dialect::Doubled }
    }

    /// For a literal whose use is not in sight.
    fn likely_dialect(&self, literal: Node) -> Dialect {
        match (self.spelling(literal), self.text(literal).trim_matches(['"', '\''])) {
            (Dialect::Regex, _) => Dialect::Regex,
            (_, text) if text.starts_with("*.") || text.contains("/*") => Dialect::Glob,
            (spelling, text) => spelling.or_literal(text),
        }
    }

    /// How input is matched against `literal`, if it is.
    fn dialect_in_use(&self, literal: Node) -> Option<Dialect> {
        let (user, function) = (holder(literal)?, self.function_of(literal).unwrap_or_default());
        let compares = user.kind() == "comparison_operator"
            || user.child_by_field_name("operator").is_some_and(|operator| operator.kind().contains("="));
        match &*function {
            "replace" | "replaceall" | "split" | "sub" => None,
            _ if literal.kind() == "regex" || MATCHERS.contains(&&*function) => Some(self.spelling(literal)),
            "fnmatch" => Some(Dialect::Glob),
            _ if FINDERS.contains(&&*function) && function != "set" => Some(Dialect::Literal),
            _ if ["typeof ", "__name__"].iter().any(|plumbing| self.text(user).starts_with(plumbing)) => None,
            _ if compares && !user.kind().contains("assignment")
                || matches!(user.kind(), "switch_case" | "case_pattern") =>
            {
                Some(Dialect::Literal)
            }
            _ => target(user).and(Some(self.spelling(literal))).filter(|spelling| *spelling == Dialect::Regex),
        }
    }

    /// As against a program's arguments, the lines of a message, or an answer.
    fn is_a_list_of_patterns(&self, list: Node) -> bool {
        let Some(user) = holder(list) else { return false };
        let name = target(user).map(|name| self.text(name));
        let is_used_so = |forms: &[&str]| {
            name.is_some_and(|name| forms.iter().any(|form| self.source.contains(&form.replace("{}", name))))
        };
        if matches!(list.kind(), "dictionary" | "object") {
            return is_used_so(&["{}.items()", "{}.values()", "entries({})", "keys({})", "values({})", " in {}:"]);
        }
        let is_tested = self.function_of(list).is_some_and(|function| {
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
        is_tested || !is_other && (name.is_some() || places.contains(&user.kind()))
    }

    /// Drops each entry. Returns the literals that it took for their patterns.
    fn entries(&mut self, list: Node) -> Vec<usize> {
        let items: Vec<_> = list.named_children(&mut list.walk()).filter(|item| item.kind() != "comment").collect();
        let (mut entries, mut taken) = (Vec::new(), Vec::new());
        for (at, &item) in items.iter().enumerate() {
            // An entry may also hold a name and a message, or be a group with a list of its own.
            let is_a_value = |part: &Node| {
                item.kind() == "pair" || part.parent().is_none_or(|pair| pair.child_by_field_name("key") != Some(*part))
            };
            let literals =
                || descendants(item).filter(|part| matches!(part.kind(), "string" | "regex")).filter(is_a_value);
            let has_a_list = descendants(item)
                .skip(1)
                .any(|part| matches!(part.kind(), "list" | "array") && self.is_a_list_of_patterns(part));
            let regex = literals().find(|literal| self.spelling(*literal) == Dialect::Regex);
            let literal = regex
                .or_else(|| literals().find(|literal| self.likely_dialect(*literal) != Dialect::Literal))
                .or_else(|| literals().next());
            let Some((literal, bytes)) =
                literal.filter(|_| !has_a_list).and_then(|literal| Some((literal, self.content(literal)?)))
            else {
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
            let is_compiled = self.function_of(literal).is_some_and(|function| MATCHERS.contains(&&*function));
            entries.push((
                bytes,
                if is_compiled { self.spelling(literal) } else { self.likely_dialect(literal) },
                removal,
            ));
            taken.push(literal.id());
        }
        self.list(entries);
        taken
    }
}
