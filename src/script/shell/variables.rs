//! Follows a shell script's patterns and thresholds back to where they are written.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::children;
use crate::script::names_an_exit_code;
use crate::script::pattern::Dialect;
use crate::script::reader::ScriptReader;
use crate::util::syntax::Node;

/// The variables that hold a pattern, with its dialect, and those that hold a threshold.
#[derive(Default)]
pub(super) struct Uses<'s> {
    /// The name of a parameter such as `$1` goes with that of its function.
    patterns: Vec<((&'s str, &'s str), Dialect)>,
    pub thresholds: HashSet<&'s str>,
}

impl<'s> ScriptReader<'s> {
    pub(super) fn follow_variables(&mut self, nodes: &[Node], mut uses: Uses<'s>) {
        let assignments = nodes.iter().filter(|node| node.kind() == "variable_assignment");
        let assignments: Vec<_> = assignments.filter_map(|node| node.field("name").zip(node.field("value"))).collect();
        let read: HashSet<_> = variables_in(self.source).collect();
        for &(name, value) in &assignments {
            let key = name.field("index").filter(|key| key.kind().ends_with("string"));
            let name = self.text(name);
            if let Some(bytes) = key.and_then(|key| self.literal(key)) {
                self.pattern(bytes.clone(), Dialect::Doubled.or_literal(&self.source[bytes]));
            } else if uses.thresholds.contains(name) {
                // Also the default in `${LIMIT:-50}`, and the first factor of a product.
                static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
                    Regex::new(r#"(?-u)^"?(?:\$\(\( *(\d+) *\*|(?:\$\{\w+:-)?(\d+)[}"]*$)"#).expect("it is valid")
                });
                if let Some(digits) = NUMBER.captures(self.text(value)).and_then(|found| found.get(1).or(found.get(2)))
                {
                    self.threshold(value.start() + digits.start()..value.start() + digits.end());
                }
            } else if names_an_exit_code(name) && value.kind() == "number" {
                self.exit_code(value);
            } else if self
                .literal(value)
                .is_some_and(|bytes| Dialect::Regex.or_literal(&self.source[bytes]) == Dialect::Regex)
                && !read.contains(name)
            {
                // Nothing here reads it, so a script that loads this one does.
                uses.patterns.push(((name, ""), Dialect::Regex));
            }
        }
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for node in
            nodes.iter().filter(|node| matches!(node.kind(), "variable_assignment" | "command" | "for_statement"))
        {
            let name = node.field("name").or(node.field("variable")).map_or("", |name| self.text(name));
            by_name.entry(name).or_default().push(*node);
        }
        let mut followed = HashSet::new();
        while let Some((variable @ (name, function), dialect)) = uses.patterns.pop() {
            if followed.insert(variable) {
                for node in [name, function, "read"].iter().filter_map(|name| by_name.get(name)).flatten() {
                    self.origin(*node, variable, dialect, &mut uses);
                }
            }
        }
    }

    /// Takes what `node` gives the variable for a pattern.
    fn origin(&mut self, node: Node, (name, function): (&str, &str), dialect: Dialect, uses: &mut Uses<'s>) {
        let is_named = |field: &str, name: &str| node.field(field).is_some_and(|own| self.text(own) == name);
        match node.kind() {
            "variable_assignment" if is_named("name", name) => {
                for value in children(node, "value").into_iter().filter(|value| value.kind() != "array") {
                    self.operand(value, dialect, uses);
                }
            }
            "command" if is_named("name", function) => {
                let argument =
                    children(node, "argument").into_iter().zip(1..).find(|(_, number)| name.parse() == Ok(*number));
                if let Some((word, _)) = argument {
                    self.operand(word, dialect, uses);
                }
            }
            "command"
                if is_named("name", "read")
                    && children(node, "argument").iter().any(|word| self.text(*word) == name) =>
            {
                let fed = node.ancestors().find(|outer| outer.kind() == "redirected_statement");
                let body = fed
                    .into_iter()
                    .flat_map(|fed| children(fed, "redirect"))
                    .flat_map(Node::descendants)
                    .find(|part| part.kind() == "heredoc_body");
                if let Some(body) = body {
                    self.pieces(body.bytes(), |c| c == '\n', dialect);
                }
            }
            "for_statement" if is_named("variable", name) => {
                let split = children(node, "value").into_iter().filter(|word| word.kind().ends_with("expansion"));
                let lists: Vec<_> = split.filter_map(|word| self.variable(word)).collect();
                let everything = node.ancestors().last().into_iter().flat_map(Node::descendants);
                for assignment in everything.filter(|node| node.kind() == "variable_assignment") {
                    let is_one = assignment.field("name").is_some_and(|name| lists.contains(&self.text(name)));
                    let text = assignment.field("value").filter(|_| is_one).and_then(|value| self.literal(value));
                    if let Some(bytes) = text {
                        self.pieces(bytes, char::is_whitespace, dialect);
                    }
                }
            }
            _ => {}
        }
    }

    /// Notes that the variables in `text`, which is at `node`, hold patterns.
    pub(super) fn follow(&self, node: Node, text: &'s str, dialect: Dialect, uses: &mut Uses<'s>) {
        let function = node.ancestors().find(|outer| outer.kind() == "function_definition");
        let function = function.and_then(|function| function.field("name")).map_or("", |name| self.text(name));
        for name in variables_in(text).filter(|_| !text.contains("$(")) {
            let is_a_parameter = name.starts_with(|c: char| c.is_ascii_digit());
            uses.patterns.push(((name, if is_a_parameter { function } else { "" }), dialect));
        }
    }
}

/// The names that follow a `$` or a `${`.
fn variables_in(text: &str) -> impl Iterator<Item = &str> {
    let starts = text.split('$').skip(1).map(|rest| rest.strip_prefix('{').unwrap_or(rest));
    let names = starts.filter_map(|rest| rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next());
    names.filter(|name| !name.is_empty())
}
