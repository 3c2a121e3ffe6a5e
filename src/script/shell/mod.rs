//! Reads a shell script.

mod command;
mod patterns;
mod variables;

use std::collections::HashSet;

use variables::Uses;

use super::Opposite;
use super::reader::ScriptReader;
use crate::util::shell::unquote;
use crate::util::syntax::Node;

fn children<'t>(node: Node<'t>, field: &str) -> Vec<Node<'t>> {
    node.fields(field).filter(Node::is_named).collect()
}

impl<'s> ScriptReader<'s> {
    pub(super) fn shell(&mut self, nodes: &[Node]) {
        let assignments = nodes.iter().filter(|node| node.kind() == "variable_assignment");
        let assignments: Vec<_> = assignments.filter_map(|node| self.text(*node).split_once('=')).collect();
        let reads_stdin = |value: &str| {
            ["$(cat)", "$(cat -)", "$(cat 2>", "`cat`", "/dev/stdin"].iter().any(|form| value.contains(form))
        };
        let payloads: Vec<_> =
            assignments.iter().filter(|(_, value)| reads_stdin(value)).map(|(name, _)| *name).collect();
        // `X=${X:-default}` still reads the environment.
        let own: HashSet<_> =
            assignments.iter().filter(|(name, value)| !value.contains(name)).map(|(name, _)| *name).collect();
        let mut uses = Uses::default();
        for &node in nodes {
            match node.kind() {
                "command" => self.command(node, &payloads, &mut uses),
                "simple_expansion" | "expansion" => self.expansion(node, &own),
                "string" | "raw_string" | "heredoc_body" => {
                    self.script.strings.push(self.spot(node, unquote(self.text(node))))
                }
                "if_statement" | "elif_clause" | "while_statement" => self.test(test_of(node)),
                "list" => self.test(node.named_child(0).filter(|first| self.is_a_test(*first))),
                "binary_expression" => self.comparison(node, &mut uses),
                "case_item" => self.case_item(node, &mut uses),
                "for_statement" => self.words(&children(node, "value")),
                "array" => {
                    self.words(&node.named_children().collect::<Vec<_>>());
                    self.bashism(node, "=(");
                }
                "test_command" if self.text(node).starts_with("[[") => self.bashism(node, "[["),
                "herestring_redirect" => self.bashism(node, "<<<"),
                "process_substitution" => self.bashism(node, "<("),
                _ => {}
            }
        }
        self.follow_variables(nodes, uses);
    }

    fn bashism(&mut self, node: Node, syntax: &str) {
        self.script.bashisms.push(self.spot(node, syntax));
    }

    /// `own` are the variables that the script sets itself.
    fn expansion(&mut self, node: Node, own: &HashSet<&str>) {
        // In a string, the parser gives a variable the spaces between it and an expansion before it.
        let text = self.text(node).trim_start().trim_start_matches(['$', '{']);
        let name = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default();
        if name.starts_with(|c: char| c.is_ascii_uppercase()) && !own.contains(name) {
            self.script.variables.push(self.spot(node, name));
        }
    }

    fn is_a_test(&self, node: Node) -> bool {
        let is_grep =
            |part: Node| part.kind() == "command_name" && matches!(self.text(part), "grep" | "egrep" | "test");
        let is_simple = matches!(node.kind(), "command" | "pipeline" | "negated_command" | "redirected_statement");
        node.kind() == "test_command"
            || self.text(node).starts_with("((")
            || is_simple && node.descendants().any(is_grep)
    }

    fn test(&mut self, test: Option<Node>) {
        let Some(test) = test else { return };
        let opposite = if test.descendants().take(2).any(|part| part.kind() == "list") {
            Opposite::Between("! { ", "; }")
        } else if self.text(test).starts_with("! ") {
            Opposite::Without("! ")
        } else {
            Opposite::Between("! ", "")
        };
        self.condition(test, opposite);
    }
}

/// The last command before the body of an `if` or a `while`.
fn test_of(statement: Node<'_>) -> Option<Node<'_>> {
    let before_the_body = statement.children().take_while(|part| !matches!(part.kind(), "then" | "do_group"));
    before_the_body.filter(|part| part.is_named() && part.kind() != "comment").last()
}
