//! Rewrites a shell script's tests: `[`, `[[`, `grep`, `case`, and any command whose status is asked for.

use std::ops::Range;

use super::{Operand, Outputs, arguments, last_command, unset_flags, word};
use crate::trace::comparison::Relation;
use crate::trace::point::{Piece, PieceKind, Point, Role, Test, Words};
use crate::trace::rewrite::{Rewriter, distinct};
use crate::util::syntax::Node;

/// Where a test's operands are.
#[derive(Default)]
struct Operands {
    relation: Option<Relation>,
    is_negated: bool,
    subject: Option<Range<usize>>,
    patterns: Vec<Range<usize>>,
    pattern_is_a_file: bool,
}

impl Rewriter<'_> {
    /// Whether it is a test wherever it stands, as at the end of a function.
    pub(super) fn is_a_comparison(&self, operand: &Operand) -> bool {
        let last = last_command(operand.node);
        last.kind() == "test_command" || matches!(self.command_name(last), "test" | "grep" | "egrep" | "fgrep")
    }

    /// `steered` is the statement that depends on it.
    pub(super) fn shell_test(&mut self, operand: &Operand, steered: Node) {
        let (node, last) = (operand.node, last_command(operand.node));
        let plain = self.source[operand.bytes.clone()].trim_start_matches("! ").trim_start();
        let bytes = operand.bytes.end - plain.len()..operand.bytes.end;
        let is_alone = last.start() == bytes.start;
        if is_alone && plain.starts_with("[[") && last.end() == bytes.end {
            return self.double_brackets(last, steered);
        }
        let operands = match self.command_name(last) {
            _ if last.kind() == "test_command" => {
                let tokens = self.tokens(last);
                self.test_operands(tokens.get(1..tokens.len().saturating_sub(1)).unwrap_or_default(), Relation::Equals)
            }
            "test" => self.test_operands(&Vec::from_iter(arguments(last).iter().map(Node::bytes)), Relation::Equals),
            "grep" | "egrep" | "fgrep" => self.grep_operands(operand, last),
            _ => Operands::default(),
        };
        let mut outputs = Outputs::new();
        let holder = node.parent().filter(|_| !operand.redirects.is_empty()).unwrap_or(node);
        let holder = holder.ancestors().find(|outer| outer.end() >= bytes.end).unwrap_or(holder);
        let (id, opening) = self.open_test(holder, bytes.clone(), operands, steered, &mut outputs);
        self.points[id].writes = self.shell_writes(last);
        self.insert(bytes.start, opening);
        self.parts(operand, &outputs);
        let terminator = self.terminator(operand);
        let gave = self.points[id].writes.first().map(|name| format!("_mf_gave {id} \"${{{name}-}}\" && :; "));
        self.insert(bytes.end, format!("{terminator}{}_mf_end {id}; }}", gave.unwrap_or_default()));
    }

    /// Each part between `&&` and `||` becomes a test of its own, in braces that keep their precedence.
    fn double_brackets(&mut self, node: Node, steered: Node) {
        let tokens = self.tokens(node);
        let is_a_joint = |at: usize| match &self.source[tokens[at].clone()] {
            "[[" | "]]" | "&&" | "||" | "(" | ")" => true,
            "!" => tokens.get(at + 1).is_some_and(|next| &self.source[next.clone()] == "("),
            _ => false,
        };
        let joints: Vec<_> = (0..tokens.len()).filter(|at| is_a_joint(*at)).collect();
        for (number, &at) in joints.iter().enumerate() {
            let joint = match &self.source[tokens[at].clone()] {
                "[[" | "(" => "{ { ",
                "]]" | ")" => "; }; }",
                "||" => "; } || { ",
                "&&" => " && ",
                _ => "! ",
            };
            // A line may end before an operator here, and not in a list.
            let start = if at > 0 { tokens[at - 1].end } else { node.start() };
            self.replace(start..tokens[at].end, joint);
            let Some(own) = joints.get(number + 1).map(|next| &tokens[at + 1..*next]) else { break };
            let Some((first, last)) = own.first().zip(own.last()) else { continue };
            let (bytes, mut outputs) = (first.start..last.end, Outputs::new());
            let operands = self.test_operands(own, Relation::Glob);
            let (id, opening) = self.open_test(node, bytes.clone(), operands, steered, &mut outputs);
            self.replace(tokens[at].end..bytes.start, opening + "[[ ");
            for part in outermost(node, &bytes) {
                self.inside(part, &outputs);
            }
            self.insert(bytes.end, format!(" ]]; _mf_end {id}; }}"));
        }
    }

    /// Each pattern is tested by itself first, and the `case` then goes by the number of the one that matched.
    pub(super) fn case(&mut self, node: Node) {
        let items: Vec<_> = node.named_children().filter(|item| item.kind() == "case_item").collect();
        let patterns = |item: Node| item.fields("value").map(|pattern| pattern.bytes()).collect::<Vec<_>>();
        let stands_alone = node.parent().is_some_and(|outer| outer.kind() != "function_definition");
        let is_plain = !self.text(node).contains(";;&") && !node.descendants().any(|part| part.is_damaged());
        let Some(subject) = node.field("value").filter(|_| is_plain && stands_alone) else {
            return items.into_iter().for_each(|item| self.block(item));
        };
        self.replace(node.start()..subject.start(), "{ _mf_word=");
        self.inside(subject, &Outputs::new());
        let mut tests = String::from(" || :; ");
        for (number, item) in items.iter().enumerate() {
            let patterns = patterns(*item);
            let Some((first, last)) = patterns.first().zip(patterns.last()) else { continue };
            let (bytes, written) = (first.start..last.end, &self.source[first.start..last.end]);
            if written == "*" {
                break;
            }
            let operands = Operands { relation: Some(Relation::Glob), patterns, ..Operands::default() };
            let (id, _) = self.open_test(node, bytes, operands, node, &mut Outputs::new());
            let reads = self.shell_reads([subject]);
            let point = &mut self.points[id];
            point.reads = reads;
            let words = point.words.get_or_insert_default();
            words.subject = Some(vec![Piece { kind: PieceKind::Expansion("$_mf_word".into()), is_quoted: true }]);
            tests += &format!(
                "{}case $_mf_word in {written}) :;; *) false;; esac; _mf_end {id}; }} && _mf_word={number} || {{ ",
                opening(id, words)
            );
        }
        let closing = "; }".repeat(tests.matches("_mf_end").count());
        self.insert(subject.end(), format!("{tests}_mf_word=none{closing}; case $_mf_word"));
        for (number, item) in items.into_iter().enumerate() {
            if let Some((first, last)) = patterns(item).first().zip(patterns(item).last())
                && &self.source[first.start..last.end] != "*"
            {
                self.replace(first.start..last.end, number.to_string());
            }
            for statement in item.named_children().filter(|child| super::is_a_statement(*child)) {
                self.list(statement, None);
            }
        }
        self.insert(node.end(), "; }");
    }

    /// The point of the test at `bytes` of `holder`, and the text that goes before it.
    fn open_test(
        &mut self,
        holder: Node,
        bytes: Range<usize>,
        operands: Operands,
        steered: Node,
        outputs: &mut Outputs,
    ) -> (usize, String) {
        let parts = outermost(holder, &bytes);
        let is_in_a_pattern = |name: &String| {
            operands.patterns.iter().any(|own| word::variables_in(&self.source[own.clone()]).any(|own| own == name))
        };
        let (pattern_reads, reads) = self.shell_reads(parts.iter().copied()).into_iter().partition(is_in_a_pattern);
        let words = Words {
            variables: distinct(parts.iter().flat_map(|part| self.own_variables(*part))),
            relation: operands.relation,
            pattern_is_a_file: operands.pattern_is_a_file,
            subject: operands.subject.map(|subject| self.word(holder, subject, outputs)),
            patterns: operands.patterns.into_iter().map(|pattern| self.word(holder, pattern, outputs)).collect(),
        };
        let test = Test {
            is_negated: operands.is_negated,
            scope: steered.bytes(),
            steers_a_loop: steered.kind() == "while_statement",
            pattern_reads,
        };
        let (id, opening) = (self.points.len(), opening(self.points.len(), &words));
        let point = self.shell_point(parts.first().copied().unwrap_or(holder));
        self.add(Point {
            bytes,
            reads,
            role: Role::Test(test),
            words: Some(words.into()),
            writes: Vec::new(),
            ..point
        });
        (id, opening)
    }

    /// The words of a test in brackets, with its operators. Parts that touch are one word.
    fn tokens(&self, test: Node) -> Vec<Range<usize>> {
        fn leaves(node: Node<'_>) -> Vec<Node<'_>> {
            match node.kind().ends_with("_expression") || node.kind() == "test_command" {
                true => node.children().filter(|child| child.kind() != "comment").flat_map(leaves).collect(),
                false => vec![node],
            }
        }
        let (mut tokens, mut may_join) = (Vec::<Range<usize>>::new(), false);
        for leaf in leaves(test) {
            let is_a_word = !matches!(leaf.kind(), "(" | ")" | "&&" | "||");
            match tokens.last_mut() {
                Some(last) if last.end == leaf.start() && may_join && is_a_word => last.end = leaf.end(),
                _ => tokens.push(leaf.bytes()),
            }
            may_join = is_a_word;
        }
        tokens
    }

    /// `equality` is what `=` means between these brackets.
    fn test_operands(&self, tokens: &[Range<usize>], equality: Relation) -> Operands {
        let text = |token: &Range<usize>| &self.source[token.clone()];
        match tokens {
            [not, rest @ ..] if text(not) == "!" => {
                let operands = self.test_operands(rest, equality);
                Operands { is_negated: !operands.is_negated, ..operands }
            }
            [subject] | [_, subject] => {
                let is_negated = text(&tokens[0]) == "-z";
                Operands {
                    relation: Some(Relation::Truth),
                    is_negated,
                    subject: Some(subject.clone()),
                    ..Operands::default()
                }
            }
            [subject, operator, pattern] => {
                let relation = match text(operator) {
                    "=" | "==" | "!=" => equality,
                    "=~" => Relation::Regex(String::new()),
                    _ => Relation::Order,
                };
                let is_fixed = |token: &Range<usize>| !text(token).contains('$');
                let is_reversed = relation == Relation::Equals && is_fixed(subject) && !is_fixed(pattern);
                let (subject, pattern) = if is_reversed { (pattern, subject) } else { (subject, pattern) };
                let (subject, patterns) = (Some(subject.clone()), vec![pattern.clone()]);
                Operands {
                    relation: Some(relation),
                    is_negated: text(operator) == "!=",
                    subject,
                    patterns,
                    pattern_is_a_file: false,
                }
            }
            _ => Operands::default(),
        }
    }

    fn grep_operands(&self, operand: &Operand, grep: Node) -> Operands {
        let given = arguments(grep);
        let is_short = |word: &str| word.starts_with('-') && !word.starts_with("--");
        let has = |letters: &str, name: &str| {
            let mut words = given.iter().map(|word| self.text(*word));
            words.any(|word| is_short(word) && word.contains(|c| letters.contains(c)) || word.starts_with(name))
        };
        if has("vL", "--invert") {
            return Operands::default();
        }
        let after_a_flag = given.windows(2).filter(|pair| {
            let flag = self.text(pair[0]);
            matches!(flag, "--" | "--file") || is_short(flag) && flag.ends_with(['e', 'f'])
        });
        let mut patterns: Vec<_> = after_a_flag.map(|pair| pair[1].bytes()).collect();
        if patterns.is_empty() {
            let is_plain = |word: &&Node| !self.text(**word).starts_with('-') && word.kind() != "number";
            patterns.extend(given.iter().find(is_plain).map(Node::bytes));
        }
        let is_extended = has("EP", "--extended") || has("", "--perl") || self.command_name(grep) == "egrep";
        let flags = [
            (true, "m"),
            (has("i", "--ignore-case"), "i"),
            (!is_extended, "b"),
            (has("P", "--perl"), "p"),
            (has("x", "--line"), "^$"),
        ];
        let relation = match has("F", "--fixed") || self.command_name(grep) == "fgrep" {
            true => Relation::Contains,
            false => Relation::Regex(flags.iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| *flag).collect()),
        };
        Operands {
            relation: Some(relation),
            is_negated: false,
            subject: self.input_of(operand, grep),
            patterns,
            pattern_is_a_file: has("f", "--file"),
        }
    }

    /// The word that `command` gets on stdin, from a here-string or straight from `echo` or `printf`.
    fn input_of(&self, operand: &Operand, command: Node) -> Option<Range<usize>> {
        let mut redirects = command.children().chain(operand.redirects.iter().copied());
        if let Some(here) = redirects.find(|part| part.kind() == "herestring_redirect") {
            return here.named_children().last().map(|word| word.bytes());
        }
        let stages: Vec<_> = operand.node.named_children().filter(|_| operand.node.kind() == "pipeline").collect();
        let [first, _] = stages[..] else { return None };
        let first = last_command(first);
        let is_a_printer = matches!(self.command_name(first), "echo" | "printf");
        arguments(first).last().filter(|_| is_a_printer).map(Node::bytes)
    }
}

fn opening(id: usize, words: &Words) -> String {
    let (unset, patterns) = (unset_flags(&words.variables), word::argument(&words.patterns));
    format!("{{ _mf_test {id} {unset} {patterns} {} && :; ", word::argument(&words.subject))
}

/// The largest nodes of `holder` that lie in `bytes`.
fn outermost<'t>(holder: Node<'t>, bytes: &Range<usize>) -> Vec<Node<'t>> {
    if bytes.start <= holder.start() && holder.end() <= bytes.end {
        return vec![holder];
    }
    let overlaps = |child: &Node| child.start() < bytes.end && bytes.start < child.end();
    holder.named_children().filter(overlaps).flat_map(|child| outermost(child, bytes)).collect()
}
