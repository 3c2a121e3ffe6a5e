//! What one simple command does.

use std::sync::LazyLock;

use regex::Regex;

use super::children;
use super::variables::Uses;
use crate::script::pattern::Dialect;
use crate::script::reader::ScriptReader;
use crate::script::{ExitStatement, Language};
use crate::util::files;
use crate::util::shell::{command_words, unquote};
use crate::util::syntax::Node;

struct SimpleCommand<'t> {
    node: Node<'t>,
    /// The pipeline or the redirection that it is part of, or else itself.
    statement: Node<'t>,
    /// Its name and arguments, unquoted.
    words: Vec<String>,
    arguments: Vec<Node<'t>>,
    /// Its output goes into a `$(…)`.
    is_captured: bool,
}

impl<'t> SimpleCommand<'t> {
    fn name(&self) -> &str {
        self.words.first().map_or("", |name| name.rsplit('/').next().unwrap_or_default())
    }

    fn with_text(&self) -> impl Iterator<Item = (Node<'t>, &str)> {
        self.arguments.iter().copied().zip(self.words.iter().skip(1).map(String::as_str))
    }

    fn has(&self, word: &str) -> bool {
        self.with_text().any(|(_, own)| own == word)
    }

    /// The arguments that follow a flag.
    fn after(&self, is_the_flag: impl Fn(&str) -> bool) -> Vec<Node<'t>> {
        let pairs = self.with_text().zip(self.arguments.iter().skip(1));
        pairs.filter(|((_, flag), _)| is_the_flag(flag)).map(|(_, value)| *value).collect()
    }
}

impl<'s> ScriptReader<'s> {
    /// `payloads` are the variables that hold stdin.
    pub(super) fn command(&mut self, node: Node, payloads: &[&str], uses: &mut Uses<'s>) {
        let holders: Vec<_> = node.ancestors().collect();
        let is_a_statement = |outer: &&Node| matches!(outer.kind(), "command" | "pipeline" | "redirected_statement");
        let command = SimpleCommand {
            node,
            statement: *holders.iter().take_while(is_a_statement).last().unwrap_or(&node),
            words: command_words(node, self.source),
            arguments: children(node, "argument"),
            is_captured: holders.iter().any(|outer| outer.kind() == "command_substitution"),
        };
        match command.name() {
            "exit" | "return" => self.leaving(&command),
            "grep" | "egrep" | "rg" => self.grep(&command, uses),
            "awk" | "gawk" => self.awk_patterns(node),
            "jq" => {
                self.jq_patterns(node);
                self.jq_fields(&command, payloads);
            }
            "source" => self.bashism(node, "source"),
            "set" if command.has("pipefail") => self.bashism(node, "pipefail"),
            _ => self.inline_code(&command),
        }
        if self.prints(&command) {
            self.script.prints.push(self.spot(node, self.text(command.statement)));
        }
        if !matches!(command.name(), "echo" | "printf" | "grep") {
            self.script.imports.extend(command.words.iter().filter(|word| files::is_code(word.as_ref())).cloned());
        }
        let is_a_local_program =
            |word: &&String| word.contains('/') && !word.starts_with('/') && !files::is_code(word.as_ref());
        self.script.imports.extend(command.words.first().filter(is_a_local_program).cloned());
        self.script.commands.push((command.words, self.line(node)));
    }

    /// A word in quotes is no option, whatever it starts with.
    fn operands<'t>(&self, command: &SimpleCommand<'t>) -> Vec<Node<'t>> {
        command.arguments.iter().copied().filter(|word| !self.text(*word).starts_with('-')).collect()
    }

    fn prints(&self, command: &SimpleCommand) -> bool {
        let (whole, statement) = (self.text(command.statement), command.statement);
        let is_a_printer = match command.name() {
            "jq" => command.has("-n"),
            "cat" => whole.contains("<<"),
            name => matches!(name, "echo" | "printf"),
        };
        let after = self.source[command.node.end()..statement.end()].lines().next().unwrap_or_default();
        is_a_printer && !command.is_captured && statement.kind() != "pipeline" && !after.contains('>')
    }

    fn leaving(&mut self, command: &SimpleCommand) {
        let Some(&number) = self.operands(command).first() else { return };
        self.exit_code(number);
        if command.name() == "return" {
            return;
        }
        let Ok(code) = unquote(self.text(number)).parse() else {
            self.script.computes_its_exit = true;
            return;
        };
        let (node, statement) = (command.node, command.statement);
        let block = statement.parent().filter(|parent| parent.kind() != "program").unwrap_or(statement);
        let block = self.source[block.start()..node.end()].to_owned();
        let opening = block.lines().next().unwrap_or_default();
        let handles_an_error = ["command -v", "which ", "-z ", "! -"].iter().any(|sign| opening.contains(sign))
            || self.source[..node.start()].trim_end().ends_with("||");
        self.script.exits.push(ExitStatement { code, spot: self.spot(node, self.text(node)), block, handles_an_error });
    }

    fn grep(&mut self, command: &SimpleCommand, uses: &mut Uses<'s>) {
        let is_short = |word: &str| word.starts_with('-') && !word.starts_with("--");
        let has = |letters: &[char], names: &[&str]| {
            let mut written = command.arguments.iter().map(|word| self.text(*word));
            written.any(|word| is_short(word) && word.contains(letters) || names.contains(&word))
        };
        let dialect = if has(&['f'], &["--file"]) {
            return;
        } else if has(&['F'], &["--fixed-strings"]) {
            Dialect::Literal
        } else if command.name() != "grep" || has(&['E', 'P'], &["--extended-regexp", "--perl-regexp"]) {
            Dialect::Regex
        } else {
            Dialect::Basic
        };
        let mut patterns = command.after(|flag| flag == "--regexp" || is_short(flag) && flag.ends_with('e'));
        if patterns.is_empty() {
            patterns.extend(self.operands(command).into_iter().find(|word| word.kind() != "number"));
        }
        for word in patterns {
            self.operand(word, dialect, uses);
        }
    }

    fn jq_fields(&mut self, command: &SimpleCommand, payloads: &[&str]) {
        static PATH: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?-u)(?:^|[\s(,+/])\.([a-zA-Z_]\w*(?:\.[a-zA-Z_]\w*)?)").expect("it is valid")
        });
        let [program] = self.operands(command)[..] else { return };
        let own = self.text(command.node);
        let feed = self.text(command.statement).replace(own, "") + own.split_once("<<<").unwrap_or_default().1;
        let reads_the_payload = !feed.contains(['$', '<', '|'])
            || payloads.iter().any(|name| feed.contains(name))
            || feed.trim().starts_with("cat |");
        if reads_the_payload && !command.has("-n") {
            for found in PATH.captures_iter(unquote(self.text(program)).split('|').next().unwrap_or_default()) {
                self.script.fields.push(self.spot(command.node, &found[1]));
            }
        }
    }

    /// What an interpreter is given as an argument or in a here-document.
    fn inline_code(&mut self, command: &SimpleCommand) {
        let Some((language, flag)) = Language::of_interpreter(command.name()) else { return };
        let mut exits = Vec::new();
        for word in command.after(|word| word == flag) {
            let start = word.start() + usize::from(self.text(word).starts_with(['"', '\'']));
            exits.extend(self.embed(language, &unquote(self.text(word)), start));
        }
        let reads_stdin = self.operands(command).is_empty() || command.has("-");
        let fed = command.node.parent().filter(|parent| parent.kind() == "redirected_statement" && reads_stdin);
        if let Some(body) = fed.into_iter().flat_map(Node::descendants).find(|part| part.kind() == "heredoc_body") {
            exits.extend(self.embed(language, self.text(body), body.start()));
        }
        if !command.is_captured {
            self.script.exits.extend(exits);
        }
    }
}
