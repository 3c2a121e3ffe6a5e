//! Rewrites Python's statements.

use super::Rewriter;
use crate::trace::point::{Point, Role};
use crate::util::syntax::Node;

/// Loads the runtime whatever the options and the module path are.
const PRELUDE: &str = concat!(
    r#"hasattr(__import__("builtins"), "_mf_") or "#,
    r#"exec(__import__("io").FileIO(__import__("os").environ["MUSTFIRE_TRACE"] + "/runtime.py").readall(), {"__name__": "_mf_"})"#,
    "\n"
);

impl Rewriter<'_> {
    pub(super) fn python(&mut self, module: Node) {
        let must_come_first =
            |node: &Node| matches!(node.kind(), "comment" | "future_import_statement") || is_a_docstring(*node);
        if let Some(first) = module.named_children().find(|node| !must_come_first(node)) {
            self.insert(first.start(), PRELUDE.replace('"', &self.quote.to_string()));
            self.code(module);
        }
    }

    /// Whether `node` has been dealt with.
    pub(super) fn python_node(&mut self, node: Node) -> bool {
        match node.kind() {
            // Inside an f-string, older versions cannot have its own quote.
            "string" | "type" | "case_pattern" => {}
            "expression_statement" if is_a_docstring(node) => {}
            "expression_statement"
            | "return_statement"
            | "raise_statement"
            | "assert_statement"
            | "pass_statement"
            | "break_statement"
            | "continue_statement"
            | "import_statement"
            | "import_from_statement" => {
                self.python_statement(node);
            }
            "for_statement" => self.each(node, node.field("right")),
            "with_item" => self.with_item(node),
            "except_clause" => self.except_clause(node),
            _ => return false,
        }
        true
    }

    fn python_statement(&mut self, statement: Node) {
        let expression = statement.named_child(0).unwrap_or(statement);
        let (role, mut value) = match statement.kind() {
            "return_statement" => (Role::Return, statement.named_child(0)),
            _ => self.purpose(expression),
        };
        while let Some(chained) = value.filter(|value| value.kind() == "assignment") {
            value = chained.field("right");
        }
        let id = self.add(self.statement_point(statement, expression, role));
        self.insert(statement.start(), format!("_mf_.at({id}); "));
        match value {
            Some(value) => self.around_its_value(statement, value, id),
            None => self.children(statement),
        }
    }

    /// Rewrites `node`, and has the `value` in it recorded as that of the point `id`.
    pub(super) fn around_its_value(&mut self, node: Node, value: Node, id: usize) {
        for child in node.named_children() {
            if child == value {
                self.wrap(value, format!("_mf_.gave({id}, ("), "))");
            } else if value.ancestors().any(|outer| outer == child) {
                self.around_its_value(child, value, id);
            } else {
                self.code(child);
            }
        }
    }

    /// A `for` over a `collection`.
    pub(super) fn each(&mut self, node: Node, collection: Option<Node>) {
        let Some((collection, body)) = collection.zip(node.field("body")) else { return };
        let point = Point {
            bytes: node.start()..collection.end(),
            role: Role::Loop { body: body.bytes() },
            reads: self.reads(collection),
            writes: self.names_in(node.field("left")),
            ..self.point(node)
        };
        self.valued(collection, point);
        for rest in node.named_children().filter(|child| child.start() >= collection.end()) {
            self.code(rest);
        }
    }

    fn with_item(&mut self, item: Node) {
        let Some(whole) = item.field("value") else { return };
        let value = whole.named_child(0).filter(|_| whole.kind() == "as_pattern").unwrap_or(whole);
        if !value.descendants().any(|part| part.kind() == "as_pattern") {
            let writes = self.names_in(whole.field("alias"));
            self.valued(value, Point { reads: self.reads(value), writes, ..self.point(item) });
        }
    }

    fn except_clause(&mut self, clause: Node) {
        let tried = clause.parent().and_then(|statement| statement.field("body"));
        let Some((tried, handler)) = tried.zip(clause.named_children().last()) else { return };
        let role = Role::Catch { tried: tried.bytes(), handler: handler.bytes() };
        let id = self.add(Point { bytes: clause.start()..handler.start(), role, ..self.point(clause) });
        match clause.named_child(0).filter(|first| *first != handler && first.kind() != "comment") {
            Some(first) => {
                let kinds = first.named_child(0).filter(|_| first.kind() == "as_pattern").unwrap_or(first);
                self.wrap(kinds, format!("_mf_.caught({id}, "), ")");
            }
            None => self.insert(clause.start() + "except".len(), format!(" _mf_.caught({id})")),
        }
        self.code(handler);
    }
}

fn is_a_docstring(statement: Node) -> bool {
    statement.kind() == "expression_statement" && statement.named_children().all(|part| part.kind() == "string")
}
