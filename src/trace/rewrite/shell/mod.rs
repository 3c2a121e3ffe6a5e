//! Rewrites a shell script's statements. What is added keeps `$?`, and cannot set off `set -e`.

mod condition;
pub(in crate::trace) mod word;

use std::ops::Range;
use std::sync::Arc;

use super::{Rewriter, distinct, is_too_deep, is_unclear};
use crate::script::Language;
use crate::trace::point::{Function, Piece, PieceKind, Point, Role, Stream, Words};
use crate::util::shell::{command_words, unquote};
use crate::util::syntax::Node;

/// The substitutions that record their output: each node's id, and its point.
type Outputs = Vec<(usize, usize)>;

/// What stands between two operators of a list. The parser gives a last redirection to the whole list.
#[derive(Clone)]
struct Operand<'t> {
    node: Node<'t>,
    bytes: Range<usize>,
    redirects: Vec<Node<'t>>,
}

impl<'a> Rewriter<'a> {
    pub(super) fn shell(&mut self, program: Node) {
        if let Some(first) = program.named_children().find(|node| node.kind() != "comment") {
            self.insert(first.start(), r#". "$MUSTFIRE_TRACE/runtime.sh"; "#);
            self.block(program);
        }
    }

    /// A node whose children are statements, conditions and clauses.
    fn block(&mut self, block: Node) {
        if is_unclear(block) {
            return;
        }
        let mut is_a_condition = false;
        for child in block.children() {
            match child.kind() {
                "if" | "elif" | "while" | "until" => is_a_condition = true,
                "then" => is_a_condition = false,
                "elif_clause" | "else_clause" | "do_group" => self.block(child),
                _ if is_a_statement(child) => self.list(child, is_a_condition.then_some(block)),
                _ => self.inside(child, &Outputs::new()),
            }
        }
    }

    /// `steered` is the `if` or `while` whose condition this is.
    fn list(&mut self, statement: Node, steered: Option<Node>) {
        let operands = operands_of(statement);
        if self.needs_pipestatus(statement, &operands) {
            return;
        }
        for (at, operand) in operands.iter().enumerate() {
            let is_tested = steered.is_some() || at + 1 < operands.len();
            // The parser can take the `?` of `$?` for an operator, and then runs on to some later `:`.
            let is_misread =
                |own: Node| own.is_damaged() || own.kind() == "ternary_expression" && self.text(own).contains('\n');
            if is_unclear(operand.node) || !is_compound(operand.node) && operand.node.descendants().any(is_misread) {
                continue;
            }
            if is_tested || self.is_a_comparison(operand) {
                self.shell_test(operand, steered.unwrap_or(statement));
            } else if operands.len() > 1 {
                self.insert(operand.bytes.start, "{ ");
                self.statement(operand);
                self.insert(operand.bytes.end, format!("{}}}", self.terminator(operand)));
            } else {
                self.statement(operand);
            }
        }
    }

    /// Whether it reads PIPESTATUS, or is a test that sets it for the next line. Any added command would change it.
    fn needs_pipestatus(&self, statement: Node, operands: &[Operand]) -> bool {
        self.text(statement).lines().next().is_some_and(|first| first.contains("PIPESTATUS"))
            || operands.iter().any(|operand| self.is_a_comparison(operand))
                && self.source[statement.end()..].trim_start().lines().next().unwrap_or_default().contains("PIPESTATUS")
    }

    fn statement(&mut self, operand: &Operand) {
        let (node, mut outputs) = (operand.node, Outputs::new());
        if is_compound(node) && node.kind() != "for_statement" {
            return self.parts(operand, &outputs);
        }
        let mut point = self.shell_point(node);
        point.bytes = operand.bytes.clone();
        let name = self.command_name(node);
        point.role = match name {
            "exit" => Role::Exit,
            "return" => Role::Return,
            "echo" | "printf" | "cat" | "jq" => self.stream(operand).map_or(Role::Plain, Role::Print),
            _ => Role::Plain,
        };
        let mut words = Words { variables: self.own_variables(node), ..Words::default() };
        if matches!(name, "exit" | "return" | "echo" | "printf") {
            words.subject = Some(self.joined(node, &arguments(node), &mut Outputs::new()));
        }
        if let Some(body) = node.field("body").filter(|_| node.kind() == "for_statement") {
            (point.bytes.end, point.role) = (body.start(), Role::Loop { body: body.bytes() });
            point.reads = self.shell_reads(node.fields("value"));
            words.variables.retain(|name| point.reads.contains(name));
            words.subject = Some(self.joined(node, &node.fields("value").collect::<Vec<_>>(), &mut outputs));
        }
        let call = format!("{} \"\" {}", unset_flags(&words.variables), word::argument(&words.subject));
        let set = point.writes.first().filter(|_| node.kind() != "for_statement").cloned();
        let id = self.add(Point { words: Some(words.into()), ..point });
        self.insert(operand.bytes.start, format!("_mf_at {id} {call} && :; "));
        self.parts(operand, &outputs);
        if let Some(name) = set.filter(|_| self.terminator(operand) != "\n") {
            let all = if self.text(node).contains("=(") { "[*]" } else { "" };
            self.insert(operand.bytes.end, format!("; _mf_gave {id} \"${{{name}{all}-}}\" && :"));
        }
    }

    /// The code that an operand holds.
    fn parts(&mut self, operand: &Operand, outputs: &Outputs) {
        for node in [operand.node].iter().chain(&operand.redirects) {
            self.inside(*node, outputs);
        }
        let mut redirects = operand.redirects.iter().flat_map(|redirect| redirect.children());
        if let Some(body) = redirects.find(|part| part.kind() == "heredoc_body") {
            self.fed_code(last_command(operand.node), body);
        }
    }

    fn inside(&mut self, node: Node, outputs: &Outputs) {
        match node.kind() {
            _ if is_unclear(node) => {}
            "compound_statement" if self.text(node).starts_with("((") => {}
            "if_statement" | "while_statement" | "do_group" | "compound_statement" | "subshell" => self.block(node),
            "case_statement" => self.case(node),
            "process_substitution" => self.block(node),
            "heredoc_body" => {}
            // Between backticks, quotes and backslashes mean something else.
            "command_substitution" if !self.text(node).trim_start().starts_with("$(") => {}
            "command_substitution" => match outputs.iter().find(|(own, _)| *own == node.id()) {
                Some((_, id)) => {
                    let start = self.points[*id].bytes.start;
                    self.insert(start + 2, format!("_mf_at {id} && :; _mf_out {id} \"$( "));
                    self.block(node);
                    self.insert(node.end() - 1, ")\"");
                }
                None => self.block(node),
            },
            kind => {
                if kind == "command" {
                    self.inline_code(node);
                }
                for child in node.named_children() {
                    self.inside(child, outputs);
                }
            }
        }
    }

    /// What an interpreter is given as an argument.
    fn inline_code(&mut self, command: Node) {
        let Some((language, flag)) = Language::of_interpreter(self.command_name(command)) else { return };
        let given = arguments(command);
        let Some(code) = given.iter().skip_while(|word| self.text(**word) != flag).nth(1) else { return };
        let is_fixed = code.named_children().all(|part| part.kind() == "string_content");
        match (code.kind(), language) {
            ("raw_string", _) => self.embed(language, &unquote(self.text(*code)), code.start() + 1, '"'),
            ("string", Language::Python | Language::JavaScript) if is_fixed => {
                self.embed(language, &unquote(self.text(*code)), code.start() + 1, '\'');
            }
            _ => {}
        }
    }

    /// What an interpreter is given in a here-document.
    fn fed_code(&mut self, command: Node, body: Node) {
        let reads_stdin = arguments(command).first().is_none_or(|word| self.text(*word) == "-");
        if let Some((language, _)) = Language::of_interpreter(self.command_name(command))
            && language != Language::Shell
            && reads_stdin
        {
            self.embed(language, self.text(body), body.start(), '"');
        }
    }

    fn shell_point(&self, node: Node) -> Point {
        let function = node.ancestors().find(|outer| outer.kind() == "function_definition");
        let named = |function: Node| {
            let parameters = distinct("123456789@*".chars());
            Some(Arc::new(Function { name: self.text(function.field("name")?).into(), parameters }))
        };
        let is_a_subshell = |outer: &Node| {
            matches!(outer.kind(), "pipeline" | "subshell" | "command_substitution" | "process_substitution")
        };
        Point {
            bytes: node.bytes(),
            reads: self.shell_reads([node]),
            writes: self.shell_writes(node),
            function: function.and_then(named),
            subshell: node.ancestors().skip(1).find(is_a_subshell).map(|outer| outer.bytes()),
            ..Point::default()
        }
    }

    fn shell_reads<'t>(&self, nodes: impl IntoIterator<Item = Node<'t>>) -> Vec<String> {
        distinct(nodes.into_iter().flat_map(Node::descendants).flat_map(|node| match node.kind() {
            "command_name" => vec![self.text(node)],
            "variable_name" if node.parent().is_some_and(|outer| outer.kind() != "variable_assignment") => {
                vec![self.text(node)]
            }
            "simple_expansion" | "expansion" | "regex" | "extglob_pattern" => {
                word::variables_in(self.text(node)).collect()
            }
            // In arithmetic a variable needs no `$`.
            "word" if node.parent().is_some_and(|outer| outer.kind().ends_with("expression")) => vec![self.text(node)],
            _ => Vec::new(),
        }))
    }

    fn shell_writes(&self, node: Node) -> Vec<String> {
        fn assigned(assignment: Node<'_>) -> Option<Node<'_>> {
            assignment.field("name").map(|name| name.field("name").unwrap_or(name))
        }
        let names: Vec<_> = match node.kind() {
            "variable_assignment" => assigned(node).into_iter().collect(),
            "declaration_command" | "variable_assignments" => node.named_children().filter_map(assigned).collect(),
            "for_statement" => node.field("variable").into_iter().collect(),
            "command" if matches!(self.command_name(node), "read" | "mapfile" | "readarray") => arguments(node),
            _ => Vec::new(),
        };
        distinct(names.into_iter().map(|name| self.text(name)).filter(|name| is_a_name(name)))
    }

    /// The variables that it expands itself, and not through a statement that it holds.
    fn own_variables(&self, node: Node) -> Vec<String> {
        let is_own = |part: &Node| {
            let mut between = part.ancestors().take_while(|outer| *outer != node);
            !between.any(|outer| matches!(outer.kind(), "command_substitution" | "process_substitution" | "do_group"))
        };
        let expansions = node.descendants().filter(|part| matches!(part.kind(), "simple_expansion" | "expansion"));
        let names = expansions.filter(is_own).flat_map(|part| word::variables_in(self.text(part)));
        distinct(names.filter(|name| is_a_name(name)))
    }

    /// Empty for anything but a simple command.
    fn command_name(&self, node: Node) -> &'a str {
        let name = node.field("name").filter(|_| node.kind() == "command");
        name.map_or("", |name| self.text(name).rsplit('/').next().unwrap_or_default())
    }

    /// Where its output goes, unless that is a file or a variable.
    fn stream(&self, operand: &Operand) -> Option<Stream> {
        let is_captured = operand.node.ancestors().any(|outer| outer.kind().ends_with("_substitution"));
        let all = operand.node.ancestors().flat_map(|outer| outer.fields("redirect")).flat_map(Node::descendants);
        let mut targets =
            all.filter(|part| part.kind() == "file_redirect").map(|part| self.text(part).replace(' ', ""));
        match targets.find(|text| text.trim_start_matches(['1', '&']).starts_with('>')) {
            Some(text) if text.contains(">&2") || text.ends_with("/dev/stderr") => Some(Stream::Stderr),
            Some(_) => None,
            None if is_captured || command_words(operand.node, self.source).contains(&"-v".into()) => None,
            None => Some(Stream::Stdout),
        }
    }

    /// `words` with a space between each two.
    fn joined(&mut self, holder: Node, words: &[Node], outputs: &mut Outputs) -> Vec<Piece> {
        let space = Piece { kind: PieceKind::Text(" ".into()), is_quoted: true };
        let each: Vec<_> = words.iter().map(|word| self.word(holder, word.bytes(), outputs)).collect();
        each.join(&space)
    }

    /// What may follow it. Nothing may share the last line of a here-document.
    fn terminator(&self, operand: &Operand) -> &'static str {
        let last = operand.redirects.last().unwrap_or(&operand.node).descendants().last();
        if last.is_some_and(|last| last.kind() == "heredoc_end") { "\n" } else { "; " }
    }
}

fn operands_of(node: Node<'_>) -> Vec<Operand<'_>> {
    match (node.kind(), node.field("body")) {
        ("list", _) if !is_too_deep(node) => {
            node.named_children().filter(|part| part.kind() != "comment").flat_map(operands_of).collect()
        }
        ("redirected_statement", Some(body)) => {
            let mut operands = operands_of(body);
            if let Some(last) = operands.last_mut() {
                last.bytes.end = node.end();
                last.redirects.extend(node.named_children().skip(1));
            }
            operands
        }
        _ => vec![Operand { node, bytes: node.bytes(), redirects: Vec::new() }],
    }
}

/// A record of these has a `1` for each that is set, and a comma after each.
fn unset_flags(variables: &[String]) -> String {
    format!("\"{}\"", variables.iter().map(|name| format!("${{{name}+1}},")).collect::<String>())
}

fn arguments(command: Node<'_>) -> Vec<Node<'_>> {
    command.fields("argument").collect()
}

/// The command whose status a pipeline has.
fn last_command(node: Node<'_>) -> Node<'_> {
    match node.kind() {
        "pipeline" | "negated_command" => node.named_children().last().map_or(node, last_command),
        "redirected_statement" => node.field("body").map_or(node, last_command),
        _ => node,
    }
}

fn is_a_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn is_compound(node: Node) -> bool {
    node.kind().ends_with("_statement")
        && node.kind() != "redirected_statement"
        && node.children().next().is_some_and(|first| first.kind() != "((")
        || matches!(node.kind(), "function_definition" | "subshell")
}

fn is_a_statement(node: Node) -> bool {
    node.kind().ends_with("_statement")
        || node.kind().ends_with("command")
        || matches!(
            node.kind(),
            "list" | "pipeline" | "subshell" | "function_definition" | "variable_assignment" | "variable_assignments"
        )
}
