//! Where a value in a Python or JavaScript file goes, followed by name.

use std::collections::HashMap;

use crate::util::syntax::Node;

/// Functions whose result stands for their argument.
const CONVERTERS: [&str; 12] =
    ["raw", "freeze", "map", "set", "frozenset", "tuple", "list", "sorted", "int", "float", "number", "parseint"];

/// How far a value is followed outwards. A generated text can be thousands of pieces joined.
const MOST_STEPS: usize = 200;

/// What follows the last dot, in lower case.
fn last_name(node: Node, source: &str) -> String {
    source[node.bytes()].rsplit('.').next().unwrap_or_default().to_lowercase()
}

pub(super) fn field<'t>(node: Node<'t>, names: &[&str]) -> Option<Node<'t>> {
    names.iter().find_map(|name| node.field(name))
}

/// The function that `argument` is handed to, and its position among the arguments.
fn call_of<'t>(argument: Node<'t>) -> Option<(Node<'t>, usize)> {
    let arguments = argument.parent().filter(|list| matches!(list.kind(), "argument_list" | "arguments"))?;
    Some((field(arguments.parent()?, &["function", "constructor"])?, argument.position()))
}

/// The widest expression that only passes `node` on: brackets, joins, conversions and defaults.
pub(super) fn carried<'t>(node: Node<'t>, source: &str) -> Node<'t> {
    let step = |inner: &Node<'t>| {
        let outer = inner.parent()?;
        if let Some((function, position)) = call_of(*inner) {
            let name = last_name(function, source);
            let is_a_default = matches!(&*name, "get" | "getenv") && position == 1;
            return (is_a_default || position == 0 && CONVERTERS.contains(&&*name)).then_some(outer.parent()?);
        }
        let operator = outer.field("operator").map_or("", |operator| operator.kind());
        let passes = match outer.kind() {
            "call_expression" => last_name(outer.children().next()?, source) == "raw",
            "parenthesized_expression" | "concatenated_string" | "string" | "template_string" => true,
            "interpolation" | "template_substitution" => true,
            _ => {
                matches!(operator, "+" | "||" | "??" | "or")
                    || operator == "*" && outer.children().next() == Some(*inner)
            }
        };
        passes.then_some(outer)
    };
    std::iter::successors(Some(node), step).take(MOST_STEPS).last().unwrap_or(node)
}

/// What uses `node`.
pub(super) fn holder<'t>(node: Node<'t>, source: &str) -> Option<Node<'t>> {
    carried(node, source).parent()
}

/// The last name of the function whose first argument is `argument`, in lower case.
pub(super) fn function_of(argument: Node, source: &str) -> Option<String> {
    let (function, position) = call_of(carried(argument, source))?;
    Some(last_name(function, source)).filter(|name| position == 0 || name == "fnmatch")
}

/// The method that is called on `node`, and the call.
pub(super) fn method_of<'t>(node: Node<'t>, source: &str) -> Option<(String, Node<'t>)> {
    let member = holder(node, source)?;
    let method = field(member, &["attribute", "property"]).filter(|method| *method != node)?;
    Some((last_name(method, source), member.parent().filter(|call| call.kind().starts_with("call"))?))
}

/// The name that an assignment gives its value.
pub(super) fn target(assignment: Node<'_>) -> Option<Node<'_>> {
    let is_one = matches!(assignment.kind(), "assignment" | "assignment_expression" | "variable_declarator");
    field(assignment, &["left", "name"]).filter(|_| is_one)
}

/// Each function of a file by its name. Of two with one name, the first counts.
pub(super) fn functions<'s, 't>(nodes: &[Node<'t>], source: &'s str) -> HashMap<&'s str, Node<'t>> {
    let named = |function: &Node<'t>| {
        let name = function.field("name").or_else(|| target(function.parent()?))?;
        Some((&source[name.bytes()], *function))
    };
    nodes.iter().rev().filter(|node| node.kind().contains("function")).filter_map(named).collect()
}

/// The name under which the value of `node`, or each of its entries, is next known.
pub(super) fn destination<'s>(node: Node, functions: &HashMap<&str, Node>, source: &'s str) -> Option<&'s str> {
    let value = carried(node, source);
    let user = value.parent()?;
    let parameter = |function: Node<'_>, position: usize| {
        let listed = || function.field("parameters")?.named_child(position);
        let parameter = function.field("parameter").or_else(listed)?;
        Some(parameter.named_child(0).unwrap_or(parameter).bytes())
    };
    let name = if let Some((callee, position)) = call_of(value) {
        parameter(*functions.get(&source[callee.bytes()])?, position)?
    } else if let Some((_, call)) = method_of(node, source) {
        parameter(call.field("arguments")?.named_child(0)?, 0)?
    } else if user.kind() == "return_statement" {
        user.ancestors().find(|outer| outer.kind().starts_with("function"))?.field("name")?.bytes()
    } else if field(user, &["right", "value"]) == Some(value) {
        let is_a_binding = user.kind().starts_with("for_") || user.kind().ends_with("default_parameter");
        target(user).or(field(user, &["left", "name"]).filter(|_| is_a_binding)).or(field(user, &["key"]))?.bytes()
    } else {
        return None;
    };
    source[name].trim_matches(['"', '\'']).rsplit('.').next()
}

pub(super) fn callee_and_argument<'t, 's>(node: Node<'t>, source: &'s str) -> (&'s str, Option<Node<'t>>) {
    let callee = node.field("function").map_or("", |callee| &source[callee.bytes()]);
    (callee, node.field("arguments").and_then(|arguments| arguments.named_child(0)))
}

pub(super) fn literal<'s>(node: Node, source: &'s str) -> &'s str {
    let text = &source[node.bytes()];
    text.find(['"', '\'', '`']).map_or(text, |at| text[at..].trim_matches(text[at..].chars().next().unwrap_or('"')))
}

/// The object and the key of `x.get("key")`, `x["key"]` or, in JavaScript, `x.key`.
pub(super) fn access<'t, 's>(node: Node<'t>, source: &'s str) -> Option<(Node<'t>, &'s str)> {
    let field = |name: &str| node.field(name);
    let key = |key: Option<Node>| key.filter(|key| key.kind() == "string").map(|key| literal(key, source));
    match node.kind() {
        "call" => {
            let (callee, first) = callee_and_argument(node, source);
            field("function")?.field("object").filter(|_| callee.ends_with(".get")).zip(key(first))
        }
        "subscript" | "subscript_expression" => {
            field("value").or(field("object")).zip(key(field("subscript").or(field("index"))))
        }
        "member_expression" if node.parent()?.field("function") != Some(node) => {
            field("object").zip(field("property").map(|name| &source[name.bytes()]))
        }
        _ => None,
    }
}
