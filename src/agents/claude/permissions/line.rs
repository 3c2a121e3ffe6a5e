//! What the client makes of a command line, before it looks at any rule.

use std::collections::HashMap;
use std::path::Path;

use crate::util::shell;
use crate::util::syntax::{Language, Node};

/// The shell sets these itself, so they are harmless beside other text in quotes.
const OF_THE_SHELL: &str = "? $ ! # 0 - PWD OLDPWD USER LOGNAME SHELL PATH HOSTNAME UID EUID PPID RANDOM SECONDS LINENO \
    TMPDIR BASH_VERSION SHLVL";

#[derive(Clone)]
pub(super) struct Word {
    pub written: String,
    /// Without its quotes.
    pub plain: String,
    /// The same, with the variables that are known filled in.
    pub value: String,
}

/// One simple command, without its redirects.
#[derive(Default)]
pub(super) struct Part {
    pub assignments: Vec<Word>,
    pub words: Vec<Word>,
    /// It gives another command a whole argument.
    pub is_substituted: bool,
    /// One space, and nothing else, stands between its words.
    pub is_evenly_spaced: bool,
}

pub(super) struct Redirect {
    pub path: String,
    pub is_a_write: bool,
}

/// How much of a line the client understands, from most to least.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sight {
    #[default]
    Clear,
    /// It sees every path, but no allow rule for a part is enough.
    Wary,
    /// An argument is the output of a command.
    Substituted,
    Unanalysable,
}

#[derive(Default)]
pub(super) struct Line {
    pub written: String,
    /// Without redirects and comments, and with a space on each side of an operator.
    pub spaced: String,
    pub parts: Vec<Part>,
    pub redirects: Vec<Redirect>,
    pub sight: Sight,
    pub has_a_pipe: bool,
    /// An assignment stands alone, and not before a command.
    pub sets_a_variable: bool,
}

struct Reader<'a> {
    source: &'a str,
    line: Line,
    /// Those that are set so far, with the value where that is plain text.
    variables: HashMap<&'a str, Option<String>>,
}

impl Line {
    pub(super) fn read(source: &str, home: &Path) -> Self {
        let source = source.trim();
        let tree = Language::Shell.parse(source);
        let line = Self { written: source.into(), spaced: spaced(tree.root(), source), ..Self::default() };
        let mut variables: HashMap<_, _> = OF_THE_SHELL.split_whitespace().map(|name| (name, None)).collect();
        variables.insert("HOME", Some(home.to_string_lossy().into()));
        let mut reader = Reader { source, line, variables };
        for node in tree.root().descendants() {
            reader.line.sight = reader.line.sight.max(reader.sight_of(node));
            reader.take(node);
        }
        reader.line
    }
}

impl<'a> Reader<'a> {
    fn text(&self, node: Node) -> &'a str {
        &self.source[node.bytes()]
    }

    fn take(&mut self, node: Node) {
        match node.kind() {
            "command" | "declaration_command" | "unset_command" => self.line.parts.push(self.part(node)),
            "pipeline" => self.line.has_a_pipe = true,
            "file_redirect" => self.line.redirects.extend(self.redirect(node)),
            "variable_assignment" if parent_of(node) != "command" => {
                let (name, value) = self.text(node).split_once('=').unwrap_or_default();
                self.line.sets_a_variable = true;
                let has_run_a_program = self.line.parts.iter().any(|part| !declares(part));
                let is_known = !value.contains(['$', '`']) && parent_of(node) != "variable_assignments";
                self.variables.insert(name, (is_known && !has_run_a_program).then(|| shell::unquote(value)));
            }
            _ => {}
        }
    }

    fn part(&self, command: Node) -> Part {
        let mut part =
            Part { is_substituted: command.ancestors().any(|outer| self.is_an_argument(outer)), ..Part::default() };
        for child in command.children() {
            match child.kind() {
                "variable_assignment" if part.words.is_empty() => part.assignments.push(self.word(child)),
                "file_redirect" | "herestring_redirect" | "subshell" | "comment" => {}
                _ => part.words.push(self.word(child)),
            }
        }
        // The grammar gives a redirect the words that follow its file, and leaves an unclosed quote outside.
        let followers = std::iter::successors(command.next(), Node::next);
        let redirects = followers.take_while(|next| next.kind() == "file_redirect");
        let late = redirects.flat_map(|redirect| redirect.fields("destination").skip(1));
        let unclosed = command.next().filter(|next| next.is_damaged() && self.text(*next).starts_with(['"', '\'']));
        part.words.extend(late.chain(unclosed).map(|word| self.word(word)));
        let words = Vec::from_iter(part.words.iter().map(|word| word.written.as_str()));
        part.is_evenly_spaced = self.text(command).contains(&words.join(" "));
        part
    }

    fn word(&self, node: Node) -> Word {
        let (written, mut filled, mut end) = (self.text(node), String::new(), node.start());
        for variable in node.descendants().filter(|inner| inner.kind() == "simple_expansion") {
            if let Some(Some(value)) = self.variables.get(self.name_of(variable)) {
                filled.extend([&self.source[end..variable.start()], value]);
                end = variable.end();
            }
        }
        filled += &self.source[end..node.end()];
        Word { written: written.into(), plain: shell::unquote(written), value: shell::unquote(&filled) }
    }

    fn name_of(&self, variable: Node) -> &'a str {
        self.text(variable).trim_start().strip_prefix('$').unwrap_or_default()
    }

    /// `None` where it names no file.
    fn redirect(&self, node: Node) -> Option<Redirect> {
        let target = node.field("destination")?;
        let (operator, path) = (&self.source[node.start()..target.start()], shell::unquote(self.text(target)));
        let is_a_stream = operator.trim_end().ends_with('&') && path.chars().all(|c| c.is_ascii_digit() || c == '-');
        (!is_a_stream && path != "/dev/null").then(|| Redirect { path, is_a_write: operator.contains('>') })
    }

    /// Beside other text in quotes, an unknown value cannot become a path or an option.
    fn is_inert(&self, node: Node) -> bool {
        let is_part_of = |string: Node| string.kind() == "string" && string.bytes().len() > node.bytes().len() + 2;
        parent_of(node) == "variable_assignment" || node.parent().is_some_and(is_part_of)
    }

    fn is_an_argument(&self, node: Node) -> bool {
        node.kind() == "command_substitution" && !self.is_inert(node) && !self.is_a_message(node)
    }

    /// As in `git commit -m "$(cat <<'EOF' …)"`.
    fn is_a_message(&self, node: Node) -> bool {
        let option = node.parent().and_then(|string| string.previous()).map(|word| self.text(word));
        self.text(node).starts_with("$(cat <<'") && matches!(option, Some("-m" | "--message" | "--body"))
    }

    fn sight_of(&self, node: Node) -> Sight {
        let text = self.text(node);
        let is_unanalysable = match node.kind() {
            "command_substitution" if self.is_an_argument(node) => return Sight::Substituted,
            "simple_expansion" => match (self.name_of(node), self.variables.get(self.name_of(node))) {
                (_, None) => true,
                ("HOME", _) => false,
                (_, Some(None)) if self.is_inert(node) => false,
                ("PWD", _) | (_, Some(Some(_))) => return Sight::Wary,
                (_, Some(None)) => true,
            },
            "subshell" if parent_of(node) == "redirected_statement" => true,
            "subshell" | "&" => return Sight::Wary,
            "word" if text.contains("\\ ") => return Sight::Wary,
            "string" | "raw_string" if hides_a_comment(text) && !text.starts_with("\"$(") => return Sight::Wary,
            "expansion" | "process_substitution" | "ansi_c_string" | "brace_expression" => true,
            "function_definition" | "case_statement" | "compound_statement" => true,
            "concatenation" => {
                let is_a_brace = |word: &Node| self.text(*word) == "{";
                node.children().any(|word| is_a_brace(&word)) && text.contains(',')
            }
            "heredoc_start" => !text.contains(['\'', '"', '\\']),
            _ => node.is_damaged(),
        };
        if is_unanalysable { Sight::Unanalysable } else { Sight::Clear }
    }
}

fn parent_of(node: Node) -> &'static str {
    node.parent().map_or("", |parent| parent.kind())
}

fn hides_a_comment(text: &str) -> bool {
    text.lines().skip(1).any(|line| line.trim_start().starts_with('#'))
}

fn declares(part: &Part) -> bool {
    part.words.first().is_some_and(|word| ["export", "declare", "local", "readonly"].contains(&word.plain.as_str()))
}

fn spaced(root: Node, source: &str) -> String {
    let (mut text, mut end) = (String::new(), 0);
    for node in root.descendants() {
        let is_left_out = node.kind() == "comment" || node.kind().ends_with("_redirect");
        let is_an_operator = ["|", "&&", "||"].contains(&node.kind());
        if node.start() >= end && (is_left_out || is_an_operator) {
            text += source[end..node.start()].trim_end();
            end = node.end();
            if is_an_operator {
                text.extend([" ", node.kind(), " "]);
                end = source.len() - source[end..].trim_start().len();
            }
        }
    }
    (text + &source[end..]).trim().into()
}
