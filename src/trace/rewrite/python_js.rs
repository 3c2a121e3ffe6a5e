//! What rewriting Python and JavaScript have in common: the expressions. Nothing that is added takes a line.

use std::sync::Arc;

use super::{Rewriter, distinct, is_too_deep, is_unclear};
use crate::script::{self, Language};
use crate::trace::point::{Function, Point, Role, Stream, Test};
use crate::util::syntax::Node;

/// The names of the standard ways to match text. The runtime looks at whose they are.
const PYTHON_MATCHES: [&str; 9] =
    ["search", "match", "fullmatch", "findall", "finditer", "startswith", "endswith", "fnmatch", "fnmatchcase"];
const JAVASCRIPT_MATCHES: [&str; 8] =
    ["test", "exec", "match", "matchAll", "includes", "startsWith", "endsWith", "has"];

impl Rewriter<'_> {
    /// Any statement or expression.
    pub(super) fn code(&mut self, node: Node) {
        if is_unclear(node) {
            return;
        }
        let is_done = match self.language {
            Language::Python => self.python_node(node),
            _ => self.javascript_node(node),
        };
        if !is_done && !self.comparison(node) && !self.matching_call(node) && !self.read(node) {
            self.children(node);
        }
    }

    pub(super) fn children(&mut self, node: Node) {
        for child in node.named_children() {
            match is_a_condition(child, node) {
                true => self.condition(child),
                false => self.code(child),
            }
        }
    }

    /// `before` and `after` around `node`, which is rewritten too. A keyword may stand right before it.
    pub(super) fn wrap(&mut self, node: Node, before: String, after: &str) {
        self.insert(node.start(), format!(" {before}"));
        self.code(node);
        self.insert(node.end(), after);
    }

    /// Makes `value` the value of a point that begins with it.
    pub(super) fn valued(&mut self, value: Node, point: Point) {
        let id = self.add(point);
        self.wrap(value, format!("_mf_.gave(_mf_.at({id}), ("), "))");
    }

    /// An expression of which only the truth counts.
    pub(super) fn condition(&mut self, node: Node) {
        let operator = node.field("operator").map_or("", |operator| operator.kind());
        let is_made_of_others = matches!(node.kind(), "parenthesized_expression" | "not_operator")
            || matches!(operator, "and" | "or" | "&&" | "||" | "!");
        if is_too_deep(node) || matches!(node.kind(), "true" | "false" | "comment" | "line_continuation") {
            return;
        }
        if is_made_of_others {
            node.named_children().for_each(|part| self.condition(part));
        } else if self.text(node).contains("__name__") || !self.comparison(node) && !self.matching_call(node) {
            let id = self.test_point(node, node, None, false);
            self.points[id].writes = self.names_in(node.field("name").filter(|_| node.kind() == "named_expression"));
            self.insert(node.start(), format!(" _mf_.truth(_mf_.at({id}), ("));
            if !self.read(node) {
                self.children(node);
            }
            self.insert(node.end(), "))");
        }
    }

    fn comparison(&mut self, node: Node) -> bool {
        let parts: Vec<_> = node.named_children().filter(|part| part.kind() != "line_continuation").collect();
        let (&[left, right], "comparison_operator" | "binary_expression") = (&parts[..], node.kind()) else {
            return false;
        };
        let between = left.end()..right.start();
        let operator = self.source[between.clone()].split_whitespace().collect::<Vec<_>>().join(" ");
        let is_membership = self.language == Language::Python && matches!(&*operator, "in" | "not in");
        if !is_membership && !["==", "!=", "===", "!==", "<", "<=", ">", ">="].contains(&&*operator) {
            return false;
        }
        let pattern_is_left = is_a_literal(left) && !is_a_literal(right);
        let is_a_collection = matches!(right.kind(), "list" | "tuple" | "set" | "dictionary");
        let (subject, pattern) = match pattern_is_left || is_membership && !is_a_collection && self.is_an_item(left) {
            true => (right, left),
            false => (left, right),
        };
        let id = self.test_point(node, subject, Some(pattern), operator.starts_with(['!', 'n']));
        self.wrap(left, format!("_mf_.compare(_mf_.at({id}), "), "");
        self.replace(between, format!(", {0}{operator}{0}, ", self.quote));
        self.wrap(right, String::new(), if pattern_is_left { ", 1)" } else { ")" });
        true
    }

    /// Whether `node` is a variable that a loop around it sets, as `pattern` is in `for pattern in …`.
    fn is_an_item(&self, node: Node) -> bool {
        let loops = node.ancestors().flat_map(|outer| [outer].into_iter().chain(outer.children().filter(is_a_clause)));
        let mut targets = loops.filter(|outer| outer.kind().starts_with("for_")).filter_map(|own| own.field("left"));
        targets.any(|target| target.descendants().any(|name| self.text(name) == self.text(node)))
    }

    fn matching_call(&mut self, node: Node) -> bool {
        let Some((callee, arguments)) = node.field("function").zip(node.field("arguments")) else { return false };
        let (owner, name) = (callee.field("object"), self.text(callee).rsplit('.').next().unwrap_or_default());
        let given: Vec<_> = arguments.named_children().filter(|part| part.kind() != "comment").collect();
        let is_python = self.language == Language::Python;
        let is_known = if is_python { PYTHON_MATCHES.contains(&name) } else { JAVASCRIPT_MATCHES.contains(&name) };
        let Some(&first) = given.first().filter(|_| is_known) else { return false };
        let (subject, pattern) = match (name, owner, given.get(1)) {
            ("fnmatch" | "fnmatchcase", _, Some(second)) => (first, *second),
            ("search" | "match" | "fullmatch" | "findall" | "finditer", _, Some(second)) => (*second, first),
            ("match" | "matchAll", Some(owner), _) if !is_python => (owner, first),
            ("startswith" | "endswith" | "startsWith" | "endsWith", Some(owner), _) => (owner, first),
            ("includes", Some(owner), _) if owner.kind() != "array" && !self.is_a_constant(owner) => (owner, first),
            (_, Some(owner), _) => (first, owner),
            _ => return false,
        };
        if is_python {
            let id = self.test_point(node, subject, Some(pattern), false);
            self.wrap(callee, format!("_mf_.call(_mf_.at({id}), "), ")");
        } else {
            // What follows an optional chain is skipped with it, which a wrapper would undo.
            let is_optional = callee.descendants().any(|part| matches!(part.kind(), "optional_chain" | "?."));
            let goes_on = node.parent().is_some_and(|outer| outer.children().next() == Some(node) && is_a_link(outer));
            let is_plain = callee.next() == Some(arguments) && arguments.kind() == "arguments";
            let Some(owner) = owner.filter(|owner| owner.kind() != "super" && is_plain && !(is_optional && goes_on))
            else {
                return false;
            };
            let id = self.test_point(node, subject, Some(pattern), false);
            self.wrap(owner, format!("_mf_.call(_mf_.at({id}), "), "");
            let option = if is_optional { ", 1" } else { "" };
            self.replace(owner.end()..callee.end(), format!(", {0}{name}{0}{option})", self.quote));
        }
        self.children(arguments);
        true
    }

    fn is_a_constant(&self, node: Node) -> bool {
        !self.text(node).contains(char::is_lowercase)
    }

    /// A variable of the environment, or a JSON document in which a key may be absent.
    fn read(&mut self, node: Node) -> bool {
        let callee = node.field("function").map_or("", |callee| self.text(callee));
        let is_set = node.parent().is_some_and(|outer| {
            outer.kind().contains("assignment") && outer.field("left") == Some(node)
                || matches!(outer.kind(), "delete_statement" | "update_expression")
                || self.text(outer).starts_with("delete ")
        });
        let key = match callee {
            "json.load" | "json.loads" | "JSON.parse" => None,
            "os.getenv" | "os.environ.get" | "environ.get" => {
                node.field("arguments").and_then(|list| list.named_child(0)).filter(|key| key.kind() == "string")
            }
            _ if node.field("object").is_some_and(|object| self.text(object) == "process.env") && !is_set => {
                let is_called = node.parent().is_some_and(|outer| outer.field("function") == Some(node));
                node.field("property").filter(|_| !is_called)
            }
            _ => return false,
        };
        let name = key.map(|key| self.text(key).trim_matches(['"', '\'']));
        match name.filter(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')) {
            Some(name) => self.insert(node.start(), format!(" _mf_.variable({0}{name}{0}, ", self.quote)),
            None if callee.to_lowercase().starts_with("json.") => self.insert(node.start(), " _mf_.data("),
            None => return false,
        }
        self.children(node);
        self.insert(node.end(), ")");
        true
    }

    pub(super) fn test_point(&mut self, node: Node, subject: Node, pattern: Option<Node>, is_negated: bool) -> usize {
        let is_a_statement = |outer: &Node| outer.kind().ends_with("statement") || outer.kind() == "elif_clause";
        let steered = node.ancestors().find(is_a_statement).unwrap_or(node);
        let test = Test {
            is_negated,
            scope: steered.bytes(),
            steers_a_loop: matches!(steered.kind(), "while_statement" | "do_statement" | "for_statement")
                && steered.field("condition").is_some_and(|own| own.bytes().contains(&node.start())),
            pattern_reads: pattern.map(|pattern| self.reads(pattern)).unwrap_or_default(),
        };
        self.add(Point { role: Role::Test(test), reads: self.reads(subject), ..self.point(node) })
    }

    pub(super) fn point(&self, node: Node) -> Point {
        let named = |function: Node| {
            let parameters = function.field("parameters").or(function.field("parameter"))?;
            let holder = function.parent()?;
            let name = function.field("name").or(holder.field("name")).or(holder.field("key"))?;
            Some(Arc::new(Function { name: self.text(name).into(), parameters: self.names_in([parameters]) }))
        };
        Point { bytes: node.bytes(), function: node.ancestors().skip(1).find_map(named), ..Point::default() }
    }

    /// The role of a statement that is this `expression`, and the part of it whose value matters.
    pub(super) fn purpose<'t>(&self, expression: Node<'t>) -> (Role, Option<Node<'t>>) {
        if expression.field("left").is_some_and(|left| self.text(left) == "process.exitCode") {
            return (Role::Exit, expression.field("right"));
        }
        let Some((callee, arguments)) = expression.field("function").zip(expression.field("arguments")) else {
            return (Role::Plain, expression.field("right").filter(|_| expression.kind().contains("assignment")));
        };
        let is_plain = |part: &Node| !part.kind().contains("splat") && !part.kind().contains("spread");
        let first = arguments.named_child(0).filter(|part| is_plain(part) && part.kind() != "keyword_argument");
        let first = first.filter(|part| arguments.kind().starts_with("argument") && part.kind() != "comment");
        let (callee, rest) = (self.text(callee), self.text(arguments));
        match callee {
            _ if script::is_an_exit(callee) => (Role::Exit, first),
            "console.error" | "console.warn" => (Role::Print(Stream::Stderr), first),
            _ if callee.ends_with("stderr.write") => (Role::Print(Stream::Stderr), first),
            "print" if rest.contains("stderr") && rest.contains("file") => (Role::Print(Stream::Stderr), first),
            "print" if rest.contains("file=") && !rest.contains("stdout") => (Role::Plain, None),
            "print" | "console.log" | "console.info" => (Role::Print(Stream::Stdout), first),
            _ if callee.ends_with("stdout.write") => (Role::Print(Stream::Stdout), first),
            "json.dump" if rest.contains("stdout") => (Role::Print(Stream::Stdout), None),
            _ => (Role::Plain, None),
        }
    }

    /// The point of a statement that is this `expression`.
    pub(super) fn statement_point(&self, statement: Node, expression: Node, role: Role) -> Point {
        let target = expression.field("left").filter(|_| expression.kind().contains("assignment"));
        // A method that is called for its effect, such as `append`, changes its object.
        let changed = expression.field("function").and_then(|callee| callee.field("object"));
        let changed = changed.filter(|_| statement.kind() == "expression_statement" && matches!(role, Role::Plain));
        let is_replaced =
            target.is_some_and(|target| target.kind() == "identifier") && !expression.kind().starts_with("augmented");
        let read = if is_replaced { expression.field("right").unwrap_or(expression) } else { expression };
        Point { role, reads: self.reads(read), writes: self.names_in(target.or(changed)), ..self.point(statement) }
    }

    /// The names in `node`. For the variable of a comprehension or a callback, also those of what it goes through.
    pub(super) fn reads(&self, node: Node) -> Vec<String> {
        let mut names = self.names_in([node]);
        for outer in node.ancestors().skip(1) {
            let call = outer.parent().and_then(|arguments| arguments.parent());
            let callback = outer.field("parameters").or(outer.field("parameter")).zip(call);
            let callback = callback.and_then(|(own, call)| Some((own, call.field("function")?.field("object")?)));
            let is_a_comprehension = outer.kind().ends_with("comprehension") || outer.kind() == "generator_expression";
            let clauses = outer.children().take_while(|_| is_a_comprehension).filter(is_a_clause);
            let clauses = clauses.filter_map(|clause| clause.field("left").zip(clause.field("right")));
            for (variables, collection) in clauses.chain(callback) {
                if self.names_in([variables]).iter().any(|name| names.contains(name)) {
                    names.extend(self.names_in([collection]));
                }
            }
        }
        names
    }

    /// The variables, and the attributes of `self` and `this`, and the functions and methods that are called.
    pub(super) fn names_in<'t>(&self, nodes: impl IntoIterator<Item = Node<'t>>) -> Vec<String> {
        let is_a_name = |node: &Node| {
            let Some(outer) = node.parent().filter(|_| node.kind().contains("identifier")) else { return false };
            match outer.field("object") {
                Some(object) if object != *node && outer.field("index") != Some(*node) => {
                    matches!(self.text(object), "self" | "this")
                        || outer.parent().is_some_and(|call| call.field("function") == Some(outer))
                }
                _ => self.text(*node) != "self" && outer.field("key") != Some(*node) && !is_a_keyword(*node, outer),
            }
        };
        let all = nodes.into_iter().flat_map(|node| node.descendants().take(2_000));
        distinct(all.filter(is_a_name).map(|name| self.text(name)))
    }
}

fn is_a_keyword(name: Node, holder: Node) -> bool {
    holder.kind() == "keyword_argument" && holder.field("name") == Some(name)
}

fn is_a_clause(node: &Node) -> bool {
    node.kind() == "for_in_clause"
}

fn is_a_link(node: Node) -> bool {
    matches!(node.kind(), "member_expression" | "subscript_expression" | "call_expression" | "non_null_expression")
}

pub(super) fn is_a_literal(node: Node) -> bool {
    matches!(node.kind(), "string" | "number" | "integer" | "float" | "true" | "false" | "none" | "null" | "undefined")
}

fn is_a_condition(child: Node, node: Node) -> bool {
    match node.kind() {
        "conditional_expression" => child.position() == 1,
        "if_clause" | "assert_statement" => child.position() == 0,
        "if_statement" | "elif_clause" | "while_statement" | "ternary_expression" => {
            node.field("condition") == Some(child)
        }
        _ => false,
    }
}
