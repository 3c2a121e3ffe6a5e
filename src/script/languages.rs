//! The facts of a Python or JavaScript file. The two grammars differ in little but their names.

use super::payload::{Payloads, joined};
use super::{Exit, Script, ancestors, as_pattern};
use crate::util::syntax::{Node, descendants};

pub(super) fn read(script: &mut Script, nodes: &[Node], source: &str) {
    let text = |node: Node| &source[node.byte_range()];
    let payloads = Payloads::find(nodes, source);
    let mut written = Vec::new();
    for &node in nodes {
        let field = |name: &str| node.child_by_field_name(name);
        if let Some((object, key)) = access(node, source) {
            if matches!(text(object), "os.environ" | "process.env" | "environ") {
                script.variables.push(script.spot(node, key));
            }
            let is_written = node.parent().is_some_and(|parent| {
                parent.kind().starts_with("assignment") && parent.child_by_field_name("left") == Some(node)
            });
            match payloads.path_of(node) {
                Some(path) if is_written => written.push(path),
                path => script
                    .fields
                    .extend(path.filter(|path| !written.contains(path)).map(|path| script.spot(node, path))),
            }
        }
        match node.kind() {
            "assignment" | "variable_declarator" | "assignment_expression" => {
                let (Some(target), Some(value)) = (field("left").or(field("name")), field("right").or(field("value")))
                else {
                    continue;
                };
                if text(target) == "process.exitCode" {
                    read_exit(script, node, value, source);
                }
                if let Some(path) = payloads.path_of(value).filter(|_| target.kind() == "object_pattern") {
                    let keys = text(target)
                        .trim_matches(['{', '}'])
                        .split(',')
                        .filter_map(|part| part.split([':', '=']).next())
                        .map(str::trim);
                    let keys =
                        keys.filter(|key| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || c == '_'));
                    script.fields.extend(keys.map(|key| script.spot(node, joined(&path, key))).collect::<Vec<_>>());
                }
            }
            "call" | "call_expression" => read_call(script, node, source),
            "import_statement" | "import_from_statement" => {
                let module = field("source").or(field("module_name")).or(field("name"));
                script.imports.extend(module.map(|module| {
                    text(module).trim_matches(['"', '\'']).split(' ').next().unwrap_or_default().to_owned()
                }));
            }
            "regex" => script
                .patterns
                .extend(field("pattern").map(|pattern| script.spot(node, text(pattern).replace("\\/", "/")))),
            "string" | "template_string" => {
                let is_raw = text(node).starts_with(['r', 'R']);
                let content =
                    if is_raw { literal(node, source).into() } else { literal(node, source).replace("\\\\", "\\") };
                script.patterns.extend(
                    is_compared(node, source)
                        .then(|| script.spot(node, if is_raw { content.clone() } else { as_pattern(&content) })),
                );
                script.strings.push(script.spot(node, content));
            }
            _ => {}
        }
    }
}

fn read_call(script: &mut Script, node: Node, source: &str) {
    let (callee, first) = callee_and_argument(node, source);
    let whole = &source[node.byte_range()];
    match callee {
        _ if is_an_exit(callee) => {
            if let Some(code) = first {
                read_exit(script, node, code, source);
            }
        }
        "print" | "console.log" | "process.stdout.write" | "sys.stdout.write"
            if !whole.contains("file=") || whole.contains("file=sys.stdout") =>
        {
            script.prints.push(script.spot(node, whole));
        }
        "os.getenv" => script.variables.extend(first.map(|name| script.spot(node, literal(name, source)))),
        "require" | "import" => script.imports.extend(first.map(|module| literal(module, source).to_owned())),
        _ => {}
    }
}

/// `statement` makes `code` the exit code. Where that calls a function of this file, its `return`s do too.
fn read_exit(script: &mut Script, statement: Node, code: Node, source: &str) {
    script.computes_its_exit |= !matches!(code.kind(), "integer" | "number" | "string");
    // Python exits 1 when it is given a message.
    let codes = numbers_in(code, source).chain((code.kind() == "string").then_some(1));
    let mut exits: Vec<_> = codes.map(|code| (statement, code)).collect();
    let called: Vec<_> = descendants(code).map(|part| callee_and_argument(part, source).0).collect();
    let is_a_function = |node: &Node| node.child_by_field_name("parameters").is_some();
    let is_called = |function: Node| {
        function.child_by_field_name("name").is_some_and(|name| called.contains(&&source[name.byte_range()]))
    };
    let file = ancestors(statement).last().filter(|_| called.iter().any(|callee| !callee.is_empty()));
    for end in file.into_iter().flat_map(descendants).filter(|node| node.kind() == "return_statement") {
        let value = end.named_child(0).filter(|_| ancestors(end).find(is_a_function).is_some_and(is_called));
        exits.extend(value.and_then(|value| source[value.byte_range()].parse().ok()).map(|code| (end, code)));
    }
    for (node, code) in exits {
        let block = ancestors(node).find(|outer| matches!(outer.kind(), "block" | "statement_block" | "if_statement"));
        let handles_an_error = ancestors(node).any(|outer| {
            matches!(outer.kind(), "except_clause" | "catch_clause")
                || callee_and_argument(outer, source).0.ends_with(".catch")
        });
        let (spot, block) = (script.spot(node, &source[node.byte_range()]), block.unwrap_or(node));
        script.exits.push(Exit {
            code,
            spot,
            block: source[block.start_byte()..node.end_byte()].into(),
            handles_an_error,
        });
    }
}

fn numbers_in(node: Node, source: &str) -> impl Iterator<Item = i32> {
    let numbers = descendants(node).filter(|part| matches!(part.kind(), "integer" | "number"));
    numbers.filter_map(|number| source[number.byte_range()].parse().ok())
}

pub(super) fn is_an_exit(callee: &str) -> bool {
    matches!(callee, "sys.exit" | "exit" | "process.exit" | "SystemExit" | "os._exit" | "Deno.exit")
}

pub(super) fn callee_and_argument<'t, 's>(node: Node<'t>, source: &'s str) -> (&'s str, Option<Node<'t>>) {
    let callee = node.child_by_field_name("function").map_or("", |callee| &source[callee.byte_range()]);
    (callee, node.child_by_field_name("arguments").and_then(|arguments| arguments.named_child(0)))
}

fn literal<'s>(node: Node, source: &'s str) -> &'s str {
    let text = &source[node.byte_range()];
    text.find(['"', '\'', '`']).map_or(text, |at| text[at..].trim_matches(text[at..].chars().next().unwrap_or('"')))
}

/// The object and the key of `x.get("key")`, `x["key"]` or, in JavaScript, `x.key`.
pub(super) fn access<'t, 's>(node: Node<'t>, source: &'s str) -> Option<(Node<'t>, &'s str)> {
    let field = |name: &str| node.child_by_field_name(name);
    let key = |key: Option<Node>| key.filter(|key| key.kind() == "string").map(|key| literal(key, source));
    match node.kind() {
        "call" => {
            let (callee, first) = callee_and_argument(node, source);
            field("function")?.child_by_field_name("object").filter(|_| callee.ends_with(".get")).zip(key(first))
        }
        "subscript" | "subscript_expression" => {
            field("value").or(field("object")).zip(key(field("subscript").or(field("index"))))
        }
        "member_expression" if node.parent()?.child_by_field_name("function") != Some(node) => {
            field("object").zip(field("property").map(|name| &source[name.byte_range()]))
        }
        _ => None,
    }
}

/// Whether input may be compared with a string: it is in a test, a list or a constant, and is no message or key.
fn is_compared(string: Node, source: &str) -> bool {
    let Some(parent) = string.parent() else { return false };
    match parent.kind() {
        "comparison_operator" | "switch_case" | "list" | "tuple" | "set" | "array" => true,
        "binary_expression" => {
            parent.child_by_field_name("operator").is_some_and(|operator| source[operator.byte_range()].contains("=="))
        }
        "assignment" | "variable_declarator" | "pair" => {
            source[string.byte_range()].contains('\\')
                || literal(string, source).split(' ').count() < 4 && parent.kind() != "pair"
        }
        "argument_list" | "arguments" => {
            let callee = parent.parent().map_or("", |call| {
                source[call.byte_range()]
                    .split('(')
                    .nth_back(source[parent.byte_range()].matches('(').count())
                    .unwrap_or_default()
            });
            let tests = [
                "includes",
                "startswith",
                "endswith",
                "search",
                "match",
                "compile",
                "findall",
                "finditer",
                "regexp",
                "indexof",
                "find",
            ];
            tests.iter().any(|test| callee.to_lowercase().ends_with(test))
        }
        _ => false,
    }
}
