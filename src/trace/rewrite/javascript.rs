//! Rewrites the statements of JavaScript and TypeScript.

use super::Rewriter;
use super::python_js::is_a_literal;
use crate::trace::point::{Point, Role};
use crate::util::syntax::Node;

/// The events by which a process hears of an exception that nothing caught.
const LAST_RESORTS: [&str; 2] = ["uncaughtException", "unhandledRejection"];

/// Node preloads the runtime, since a module cannot `require` there. In Bun it can.
const PRELUDE: &str = r#"globalThis._mf_ || require(globalThis.process.env.MUSTFIRE_TRACE + "/runtime.cjs"); "#;

impl Rewriter<'_> {
    pub(super) fn javascript(&mut self, program: Node) {
        let must_come_first =
            |node: &Node| matches!(node.kind(), "comment" | "hash_bang_line") || is_a_directive(*node);
        if let Some(first) = program.named_children().find(|node| !must_come_first(node)) {
            self.insert(first.start(), PRELUDE.replace('"', &self.quote.to_string()));
            self.code(program);
        }
    }

    /// Whether `node` has been dealt with.
    pub(super) fn javascript_node(&mut self, node: Node) -> bool {
        match node.kind() {
            "enum_declaration" | "ambient_declaration" | "import_statement" | "decorator" => {}
            _ if is_a_directive(node) => {}
            "expression_statement"
            | "return_statement"
            | "throw_statement"
            | "break_statement"
            | "continue_statement"
                if !node
                    .parent()
                    .is_some_and(|outer| outer.kind() == "for_statement" && outer.field("body") != Some(node)) =>
            {
                self.javascript_statement(node);
            }
            "variable_declarator" => self.declarator(node),
            "arrow_function" => self.arrow_function(node),
            "for_in_statement" => self.each(node, node.field("right")),
            "switch_statement" => self.switch(node),
            "catch_clause" => self.catch_clause(node),
            "call_expression" => return self.catching_call(node),
            _ => return false,
        }
        true
    }

    fn javascript_statement(&mut self, statement: Node) {
        let expression = statement.named_children().find(|part| part.kind() != "comment");
        let (role, value) = match (statement.kind(), expression) {
            ("return_statement", _) => (Role::Return, expression),
            (_, Some(expression)) => self.purpose(expression),
            (_, None) => (Role::Plain, None),
        };
        let id = self.add(self.statement_point(statement, expression.unwrap_or(statement), role));
        let is_in_a_list =
            |outer: Node| matches!(outer.kind(), "program" | "statement_block" | "switch_case" | "switch_default");
        let (open, close) = if statement.parent().is_some_and(is_in_a_list) { ("", "") } else { ("{ ", " }") };
        self.insert(statement.start(), format!("{open}_mf_.at({id}); "));
        let steers = |whole: &Node| whole.field("operator").is_some_and(|own| matches!(own.kind(), "&&" | "||"));
        match (value.filter(|value| !is_a_definition(*value)), expression.filter(steers)) {
            (Some(value), _) => self.around_its_value(statement, value, id),
            (None, Some(whole)) if statement.kind() == "expression_statement" => {
                whole.field("left").into_iter().for_each(|left| self.condition(left));
                whole.field("right").into_iter().for_each(|right| self.code(right));
            }
            _ => self.children(statement),
        }
        self.insert(statement.end(), close);
    }

    fn declarator(&mut self, node: Node) {
        match node.field("value") {
            Some(value) if !is_a_definition(value) => {
                let writes = self.names_in(node.field("name"));
                self.valued(value, Point { reads: self.reads(value), writes, ..self.point(node) });
            }
            _ => self.children(node),
        }
    }

    fn arrow_function(&mut self, node: Node) {
        match node.field("body") {
            Some(body) if body.kind() != "statement_block" => {
                let role = if let (Role::Plain, _) = self.purpose(body) { Role::Return } else { self.purpose(body).0 };
                let point = Point { role, reads: self.reads(body), ..self.point(body) };
                match self.purpose(body) {
                    (Role::Exit | Role::Print(_), Some(value)) => {
                        let id = self.add(point);
                        self.insert(body.start(), format!("(_mf_.at({id}), "));
                        self.around_its_value(body, value, id);
                        self.insert(body.end(), ")");
                    }
                    _ => self.valued(body, point),
                }
            }
            _ => self.children(node),
        }
    }

    fn switch(&mut self, node: Node) {
        let subject = node.field("value").and_then(|brackets| brackets.named_child(0));
        let Some((subject, body)) = subject.zip(node.field("body")) else { return };
        let is_plain = body.named_children().filter_map(|case| case.field("value")).all(is_a_literal);
        if !is_plain || subject.kind() == "comment" {
            return self.children(node);
        }
        self.wrap(subject, "_mf_.switchOn((".into(), "))");
        for case in body.named_children() {
            if let Some(literal) = case.field("value") {
                let id = self.test_point(literal, subject, None, false);
                self.wrap(literal, format!("_mf_.when(_mf_.at({id}), "), ")");
            }
            self.children(case);
        }
    }

    fn catch_clause(&mut self, clause: Node) {
        let tried = clause.parent().and_then(|statement| statement.field("body"));
        let Some((tried, handler)) = tried.zip(clause.field("body")) else { return };
        let role = Role::Catch { tried: tried.bytes(), handler: handler.bytes() };
        let id = self.add(Point { bytes: clause.start()..handler.start(), role, ..self.point(clause) });
        let error = match clause.field("parameter") {
            Some(name) if name.kind() == "identifier" => self.text(name),
            Some(_) => "undefined",
            None => {
                self.insert(handler.start(), "(_mf_error) ");
                "_mf_error"
            }
        };
        self.insert(handler.start() + 1, format!(" _mf_.caught({id}, {error}); "));
        self.code(handler);
    }

    /// `promise.catch(handler)`, or a handler of last resort.
    fn catching_call(&mut self, call: Node) -> bool {
        let Some((callee, arguments)) = call.field("function").zip(call.field("arguments")) else { return false };
        let given: Vec<_> = arguments.named_children().collect();
        let handler = match given[..] {
            [handler] if self.text(callee).ends_with(".catch") => handler,
            [event, handler] if LAST_RESORTS.contains(&self.text(event).trim_matches(['"', '\''])) => handler,
            _ => return false,
        };
        // What it guards is called from elsewhere, so all of the file may have been tried.
        let role = Role::Catch { tried: 0..self.source.len(), handler: handler.bytes() };
        let id = self.add(Point { role, ..self.point(handler) });
        self.code(callee);
        self.wrap(handler, format!("_mf_.catcher({id}, "), ")");
        true
    }
}

fn is_a_directive(node: Node) -> bool {
    node.kind() == "expression_statement" && node.named_child(0).is_some_and(is_a_literal)
}

/// Wrapped, it would lose the name that it takes from its variable.
fn is_a_definition(value: Node) -> bool {
    value.kind().contains("function") || value.kind() == "class"
}
