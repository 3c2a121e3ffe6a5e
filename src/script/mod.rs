//! What a hook's source says, read with a real parser for shell, Python and JavaScript.

#[cfg(feature = "cli")]
pub(crate) mod changes;
mod imports;
mod languages;
mod payload;
pub(crate) mod sample;
mod shell;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

pub(crate) use imports::{left_out, with_imports};
use regex::Regex;

use crate::util::files;
pub(crate) use crate::util::syntax::Language;
use crate::util::syntax::{Node, ancestors};

/// A larger file is a bundle or a binary, and is only probed.
const LARGEST: usize = 512 << 10;

/// A piece of source.
#[derive(Clone, Debug)]
pub(crate) struct Spot {
    pub text: String,
    pub line: usize,
}

/// What an input may look like that tells the change from the original.
#[derive(Clone, Debug, Default)]
pub(crate) struct Clue {
    pub samples: Vec<String>,
    /// In an input that has the first text of a pair, put the second.
    pub swaps: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Exit {
    pub code: i32,
    /// The statement.
    pub spot: Spot,
    /// The source of the block that it ends.
    pub block: String,
    /// It is in an error handler.
    pub handles_an_error: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Script {
    pub path: PathBuf,
    pub language: Language,
    /// It exits with a code that is no literal, and so may be 2.
    pub computes_its_exit: bool,
    pub source: String,
    /// For a command in a settings file: the line that all of it is on.
    pub inline_at: Option<usize>,
    /// Every literal.
    pub strings: Vec<Spot>,
    /// The literals that input may be compared with, each as a regular expression.
    pub patterns: Vec<Spot>,
    pub exits: Vec<Exit>,
    /// The payload's fields that it reads, as `tool_input.command`.
    pub fields: Vec<Spot>,
    /// The environment variables that it reads and does not set.
    pub variables: Vec<Spot>,
    /// The statements that write to stdout.
    pub prints: Vec<Spot>,
    /// Shell: each simple command's words.
    pub commands: Vec<(Vec<String>, usize)>,
    /// Shell: syntax that a plain `sh` lacks.
    pub bashisms: Vec<Spot>,
    /// The modules or files that it loads or starts, as written.
    pub imports: Vec<String>,
    /// Where the comments are.
    comments: Vec<Range<usize>>,
}

impl Script {
    /// `None` for a file that cannot be read, or is in another language.
    pub(crate) fn load(path: &Path) -> Option<Self> {
        let source = source_of(path)?;
        let shebang = source.lines().next().filter(|line| line.starts_with("#!")).unwrap_or_default();
        let language = [
            (Language::Python, "py", &["python", "uv run"][..]),
            (Language::JavaScript, "js mjs cjs ts mts cts", &["node", "bun", "deno"]),
            (Language::Shell, "sh bash zsh", &["sh"]),
        ];
        let is_it = |(_, extensions, programs): &&(_, &str, &[&str])| {
            files::has_extension(path, extensions) || programs.iter().any(|program| shebang.contains(program))
        };
        let language = language.iter().find(is_it)?.0;
        Some(Self::parse(path, language, source, None))
    }

    pub(crate) fn parse(path: &Path, language: Language, source: String, inline_at: Option<usize>) -> Self {
        let mut script = Self { path: path.to_owned(), language, inline_at, ..Self::default() };
        let tree = language.parse(&source);
        let nodes: Vec<_> = crate::util::syntax::descendants(tree.root_node()).filter(Node::is_named).collect();
        script.comments = nodes.iter().filter(|node| node.kind() == "comment").map(Node::byte_range).collect();
        if language == Language::Shell {
            shell::read(&mut script, &nodes, &source)
        } else {
            languages::read(&mut script, &nodes, &source)
        }
        Self { source, ..script }
    }

    fn line(&self, node: Node) -> usize {
        self.inline_at.unwrap_or(node.start_position().row + 1)
    }

    fn spot(&self, node: Node, text: impl Into<String>) -> Spot {
        Spot { text: text.into(), line: self.line(node) }
    }

    /// The first line outside comments that holds `text`.
    pub(crate) fn line_of(&self, text: &str) -> Option<usize> {
        let (at, _) = self
            .source
            .match_indices(text)
            .find(|(at, _)| !self.comments.iter().any(|comment| comment.contains(at)))?;
        Some(self.inline_at.unwrap_or_else(|| self.source[..at].matches('\n').count() + 1))
    }

    /// Whether it has the file's `name` other than in a comment, a message or a pattern.
    pub(crate) fn may_open(&self, name: &str) -> bool {
        let is_in_a_name = |c: char| c.is_alphanumeric() || "_-.*\\".contains(c);
        self.source.match_indices(name).any(|(at, _)| {
            let (before, after) = (&self.source[..at], &self.source[at + name.len()..]);
            let line = self.inline_at.unwrap_or_else(|| before.matches('\n').count() + 1);
            let holds_it = |spot: &&Spot| {
                (spot.line..=spot.line + spot.text.matches('\n').count()).contains(&line)
                    && spot.text.replace('\\', "").contains(name)
            };
            let lead = before.trim_end_matches(['"', '\'', ' ']);
            let is_a_path_or_a_value = lead.ends_with(['/', '=']) && !lead.ends_with("==");
            let is_text = self.patterns.iter().any(|spot| holds_it(&spot))
                || self
                    .strings
                    .iter()
                    .filter(holds_it)
                    .any(|spot| spot.text.contains(' ') && !spot.text.contains("$("));
            !before.ends_with(is_in_a_name)
                && !after.starts_with(is_in_a_name)
                && (is_a_path_or_a_value || !is_text)
                && !self.comments.iter().any(|comment| comment.contains(&at))
        })
    }

    /// The paths that it may mean from HOME: those after `~` or `$HOME`, and literals that start with a dot.
    pub(crate) fn paths_from_home(&self) -> impl Iterator<Item = &str> {
        static PATH: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?-u)(?:~|HOME\}?"?)/([\w./-]+)|["']/?(\.\w[\w./-]*)["']"#).expect("the pattern is valid")
        });
        PATH.captures_iter(&self.source).map(|found| found.extract::<1>().1[0])
    }

    pub(crate) fn text_at(&self, line: usize) -> &str {
        if self.inline_at.is_some() { &self.source } else { self.source.lines().nth(line - 1).unwrap_or_default() }
    }

    /// The comment or docstring that it opens with, line by line.
    pub(crate) fn header(&self) -> impl Iterator<Item = (&str, usize)> {
        let mut in_docstring = false;
        let lines =
            self.source.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()).take_while(move |(line, _)| {
                let was_inside = in_docstring;
                in_docstring ^= line.matches("\"\"\"").count() == 1;
                was_inside || ["#", "//", "/*", "*", "\"\"\""].iter().any(|start| line.trim_start().starts_with(start))
            });
        lines.filter(|_| self.inline_at.is_none())
    }
}

/// `None` for a file that cannot be read, or is too large to be a script.
pub(crate) fn source_of(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|meta| meta.len() as usize <= LARGEST).and_then(|_| files::read_text(path).ok())
}

/// Text that has a regular expression's marks is taken for one. Other text stands for itself.
fn as_pattern(text: &str) -> String {
    if has_regex_marks(text) { text.into() } else { regex::escape(text) }
}

fn has_regex_marks(text: &str) -> bool {
    let marks = ["\\s", "\\b", "\\d", "\\w", "\\.", ".*", ".+", "[[:", "[^", "(?", "|", "]{", "]+"];
    marks.iter().any(|mark| text.contains(mark)) || text.starts_with('^') || text.ends_with('$')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_only_guarded_or_mentioned_is_not_opened() {
        let opens =
            |language, source: &str| Script::parse(Path::new("a"), language, source.into(), None).may_open(".env");
        for source in ["[ -f .env ]", "f=\"$DIR/.env\"", "source '.env'", "a=\"$(cat .env)\""] {
            assert!(opens(Language::Shell, source), "{source}");
        }
        for source in
            ["[[ $a == .env ]]", "case $a in *.env) ;; esac", "echo 'Leave .env alone'", "# .env", "cat .envrc"]
        {
            assert!(!opens(Language::Shell, source), "{source}");
        }
        let python = ["open(join(top, '.env'))", "NAME = '.env'", "a in ['.env', '.git']", "a.endswith('.env')"];
        assert_eq!(python.map(|source| opens(Language::Python, source)), [true, true, false, false]);
    }
}
