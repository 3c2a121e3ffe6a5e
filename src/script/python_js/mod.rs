//! Reads a Python or JavaScript file. The two grammars differ in little but their names.

mod exits;
mod flow;
mod lists;
mod patterns;
mod payload;

use std::collections::HashSet;

pub(crate) use exits::is_an_exit;
use flow::{access, callee_and_argument, literal};
use payload::{Payloads, joined};

use super::reader::ScriptReader;
use super::{Language, Opposite};
use crate::util::syntax::Node;

impl ScriptReader<'_> {
    pub(super) fn python_or_js(&mut self, nodes: &[Node]) {
        let (payloads, names) = (Payloads::find(nodes, self.source), self.names(nodes));
        let (mut written_fields, mut listed) = (Vec::new(), HashSet::new());
        for &node in nodes {
            self.lookup(node, &payloads, &mut written_fields);
            match node.kind() {
                "assignment" | "variable_declarator" | "assignment_expression" => self.assignment(node, &payloads),
                "call" | "call_expression" => self.call(node),
                "import_statement" | "import_from_statement" => self.import(node),
                "if_statement" | "elif_clause" | "while_statement" | "ternary_expression" => {
                    self.branch_on(node.field("condition"));
                }
                "conditional_expression" => self.branch_on(node.named_child(1)),
                "if_clause" => self.branch_on(node.named_child(0)),
                "integer" | "number" if self.is_an_exit_code(node) => self.exit_code(node),
                "list" | "tuple" | "set" | "array" | "dictionary" | "object"
                    if self.is_a_list_of_patterns(node, &names) =>
                {
                    listed.extend(self.entries(node, &names));
                }
                "string" | "template_string" => self.string(node),
                _ => {}
            }
            if patterns::is_text(&node) && !listed.contains(&node.id()) {
                self.lone_text(node, &names);
            }
        }
        self.thresholds(nodes, &names);
    }

    /// Notes `node` if it reads a variable of the environment, or a field of the payload that the script did not write.
    fn lookup(&mut self, node: Node, payloads: &Payloads, written: &mut Vec<String>) {
        let Some((object, key)) = access(node, self.source) else { return };
        if matches!(self.text(object), "os.environ" | "process.env" | "environ") {
            self.script.variables.push(self.spot(node, key));
        }
        let Some(path) = payloads.path_of(node) else { return };
        let assignment = node.parent().filter(|parent| parent.kind().starts_with("assignment"));
        if assignment.and_then(|parent| parent.field("left")) == Some(node) {
            written.push(path);
        } else if !written.contains(&path) {
            self.script.fields.push(self.spot(node, path));
        }
    }

    fn assignment(&mut self, node: Node, payloads: &Payloads) {
        let Some((target, value)) = flow::target(node).zip(flow::field(node, &["right", "value"])) else { return };
        if self.text(target) == "process.exitCode" {
            self.exit(node, value);
        }
        let Some(path) = payloads.path_of(value).filter(|_| target.kind() == "object_pattern") else { return };
        for part in self.text(target).trim_matches(['{', '}']).split(',') {
            let key = part.split([':', '=']).next().unwrap_or_default().trim();
            if !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || c == '_') {
                self.script.fields.push(self.spot(node, joined(&path, key)));
            }
        }
    }

    fn call(&mut self, node: Node) {
        let whole = self.text(node);
        match callee_and_argument(node, self.source) {
            (callee, Some(code)) if exits::is_an_exit(callee) => self.exit(node, code),
            ("print" | "console.log" | "process.stdout.write" | "sys.stdout.write", _)
                if !whole.contains("file=") || whole.contains("file=sys.stdout") =>
            {
                self.script.prints.push(self.spot(node, whole));
            }
            ("os.getenv", Some(name)) => self.script.variables.push(self.spot(node, literal(name, self.source))),
            ("require" | "import", Some(module)) => self.script.imports.push(literal(module, self.source).into()),
            _ => {}
        }
    }

    fn import(&mut self, statement: Node) {
        if let Some(module) = flow::field(statement, &["source", "module_name", "name"]) {
            let name = self.text(module).trim_matches(['"', '\'']).split(' ').next().unwrap_or_default();
            self.script.imports.push(name.into());
        }
    }

    fn string(&mut self, node: Node) {
        let (written, is_raw) = (literal(node, self.source), self.text(node).starts_with(['r', 'R']));
        let text = if is_raw { written.into() } else { written.replace("\\\\", "\\") };
        self.script.strings.push(self.spot(node, text));
    }

    fn branch_on(&mut self, test: Option<Node>) {
        let Some(test) = test else { return };
        let is_in_brackets = test.kind() == "parenthesized_expression" && test.named_children().count() == 1;
        let inner = test.named_child(0).filter(|_| is_in_brackets).unwrap_or(test);
        let not = if self.script.language == Language::Python { "not (" } else { "!(" };
        self.condition(inner, Opposite::Between(not, ")"));
    }
}
