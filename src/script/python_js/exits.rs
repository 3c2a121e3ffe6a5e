//! How a Python or JavaScript file chooses its exit code.

use super::flow::{callee_and_argument, target};
use crate::script::reader::ScriptReader;
use crate::script::{ExitStatement, names_an_exit_code};
use crate::util::syntax::Node;

impl ScriptReader<'_> {
    /// `statement` makes `code` the exit code. Where that calls a function of this file, its `return`s do too.
    pub(super) fn exit(&mut self, statement: Node, code: Node) {
        let source = self.source;
        self.script.computes_its_exit |= !matches!(code.kind(), "integer" | "number" | "string");
        // Python exits 1 when it is given a message.
        let codes = numbers_in(code, source).chain((code.kind() == "string").then_some(1));
        let mut exits: Vec<_> = codes.map(|code| (statement, code)).collect();
        let called: Vec<_> = code.descendants().map(|part| callee_and_argument(part, source).0).collect();
        let is_a_function = |node: &Node| node.field("parameters").is_some();
        let is_called =
            |function: Node| function.field("name").is_some_and(|name| called.contains(&&source[name.bytes()]));
        let file = statement.ancestors().last().filter(|_| called.iter().any(|callee| !callee.is_empty()));
        for end in file.into_iter().flat_map(Node::descendants).filter(|node| node.kind() == "return_statement") {
            let value = end.named_child(0).filter(|_| end.ancestors().find(is_a_function).is_some_and(is_called));
            exits.extend(value.and_then(|value| source[value.bytes()].parse().ok()).map(|code| (end, code)));
        }
        for (node, code) in exits {
            let block =
                node.ancestors().find(|outer| matches!(outer.kind(), "block" | "statement_block" | "if_statement"));
            let handles_an_error = node.ancestors().any(|outer| {
                matches!(outer.kind(), "except_clause" | "catch_clause")
                    || callee_and_argument(outer, source).0.ends_with(".catch")
            });
            let (spot, block) = (self.spot(node, &source[node.bytes()]), block.unwrap_or(node));
            self.script.exits.push(ExitStatement {
                code,
                spot,
                block: source[block.start()..node.end()].into(),
                handles_an_error,
            });
        }
    }

    pub(super) fn is_an_exit_code(&self, number: Node) -> bool {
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
        number.ancestors().skip(1).find(|outer| !is_on_the_way(outer)).is_some_and(|user| {
            user.kind() == "return_statement"
                || is_an_exit(callee_and_argument(user, self.source).0)
                || target(user).is_some_and(|name| names_an_exit_code(self.text(name)))
        })
    }
}

fn numbers_in(node: Node, source: &str) -> impl Iterator<Item = i32> {
    let numbers = node.descendants().filter(|part| matches!(part.kind(), "integer" | "number"));
    numbers.filter_map(|number| source[number.bytes()].parse().ok())
}

pub(crate) fn is_an_exit(callee: &str) -> bool {
    matches!(callee, "sys.exit" | "exit" | "process.exit" | "SystemExit" | "os._exit" | "Deno.exit")
}
