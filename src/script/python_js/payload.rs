//! Which names in a Python or JavaScript file hold the payload, or a part of it.

use std::collections::{HashMap, HashSet};

use super::flow::{access, callee_and_argument};
use crate::util::syntax::Node;

/// Reading one of these from a variable shows that the variable is the payload.
const TELLING: [&str; 9] = [
    "tool_input",
    "tool_name",
    "toolArgs",
    "toolResult",
    "hook_event_name",
    "transcript_path",
    "stop_hook_active",
    "last_assistant_message",
    "tool_response",
];

pub(super) struct Payloads<'s> {
    source: &'s str,
    /// Variables, and functions by what they return. Scopes are not told apart.
    names: HashMap<&'s str, String>,
    /// Variables that hold the text of stdin.
    raw: HashSet<&'s str>,
}

impl<'s> Payloads<'s> {
    pub(super) fn find(nodes: &[Node], source: &'s str) -> Self {
        let text = |node: Node| &source[node.bytes()];
        let loops = nodes.iter().filter(|node| node.kind().starts_with("for_"));
        let items: HashSet<_> = loops.filter_map(|node| node.field("left")).map(text).collect();
        let told = nodes.iter().filter_map(|node| access(*node, source)).filter(|(object, key)| {
            object.kind() == "identifier" && TELLING.contains(key) && !items.contains(text(*object))
        });
        let names = told.map(|(object, _)| (text(object), String::new())).collect();
        let mut payloads = Self { source, names, raw: HashSet::new() };
        let bindings: Vec<_> = nodes.iter().filter_map(|node| binding(*node)).collect();
        payloads
            .raw
            .extend(bindings.iter().filter(|(_, value)| reads_stdin(text(*value))).map(|(name, _)| text(*name)));
        // A function can be defined after its use.
        for (name, value) in bindings.iter().chain(&bindings) {
            if let Some(path) = payloads.path_of(*value) {
                payloads.names.entry(text(*name)).or_insert(path);
            }
        }
        payloads
    }

    /// Which part of the payload `node` is. The whole of it is the empty path.
    pub(super) fn path_of(&self, node: Node) -> Option<String> {
        let text = |node: Node| &self.source[node.bytes()];
        if let Some((object, key)) = access(node, self.source) {
            return self.path_of(object).map(|path| joined(&path, key));
        }
        match node.kind() {
            "identifier" => self.names.get(text(node)).cloned(),
            "parenthesized_expression" | "await_expression" | "boolean_operator" => self.path_of(node.named_child(0)?),
            "binary_expression" if matches!(text(node.field("operator")?), "||" | "??") => {
                self.path_of(node.named_child(0)?)
            }
            _ => match callee_and_argument(node, self.source) {
                ("json.load" | "json.loads" | "JSON.parse", Some(input)) => {
                    (reads_stdin(text(input)) || self.raw.contains(text(input))).then(String::new)
                }
                (callee, _) => self.names.get(callee).cloned(),
            },
        }
    }
}

/// A name and its value: an assignment, or a function and what it returns.
fn binding(node: Node) -> Option<(Node, Node)> {
    let field = |name: &str| node.field(name);
    let pair = match node.kind() {
        "assignment" | "variable_declarator" | "assignment_expression" => {
            field("left").or(field("name")).zip(field("right").or(field("value")))
        }
        "return_statement" => {
            let function = node.ancestors().find(|outer| outer.kind().contains("function"))?;
            function.field("name").zip(node.named_child(0))
        }
        _ => None,
    };
    pair.filter(|(name, _)| name.kind() == "identifier")
}

fn reads_stdin(code: &str) -> bool {
    ["stdin", "Stdin", "readFileSync(0"].iter().any(|sign| code.contains(sign))
}

pub(super) fn joined(path: &str, key: &str) -> String {
    if path.is_empty() { key.into() } else { format!("{path}.{key}") }
}
