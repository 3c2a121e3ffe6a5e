//! What a hook's source says, read with a real parser for shell, Python and JavaScript.

#[cfg(feature = "cli")]
mod alternatives;
#[cfg(feature = "cli")]
pub(crate) mod definitions;
mod imports;
mod pattern;
mod python_js;
mod reader;
pub(crate) mod sample;
mod shell;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

pub(crate) use imports::{following_imports, left_out, package_script, with_imports};
pub(crate) use pattern::{Clue, Dialect, Pattern, as_regex, spellings};
pub(crate) use python_js::is_an_exit;
use reader::ScriptReader;
pub(crate) use reader::places_in;
use regex::Regex;

use crate::util::files;
pub(crate) use crate::util::syntax::Language;

/// A larger file is a bundle or a binary, and is only probed.
const LARGEST: usize = 512 << 10;

pub(crate) const DECISION_KEYS: [&str; 2] = ["decision", "Decision"];

/// A piece of source.
#[derive(Clone, Debug)]
pub(crate) struct Spot {
    pub text: String,
    pub line: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct ExitStatement {
    pub code: i32,
    /// The statement.
    pub spot: Spot,
    /// The source of the block that it ends.
    pub block: String,
    /// It is in an error handler.
    pub handles_an_error: bool,
}

/// A number that may become the exit code: in an `exit`, a `return`, or a variable that is named for it.
#[derive(Clone, Debug)]
pub(crate) struct ExitNumber {
    pub code: i32,
    pub bytes: Range<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct Condition {
    pub bytes: Range<usize>,
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub opposite: Opposite,
}

/// How a condition's language negates it.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "cli"), expect(dead_code))]
pub(crate) enum Opposite {
    Between(&'static str, &'static str),
    /// It begins with a negation already.
    Without(&'static str),
}

/// The one reading of a source, for `scan`, `mutate` and all else. Ranges are bytes of the source.
#[derive(Clone, Debug, Default)]
pub(crate) struct Script {
    pub path: PathBuf,
    pub language: Language,
    /// It is no code, and has only the patterns that a run was seen to take from it.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub is_data: bool,
    /// It exits with a code that is no literal, and so may be 2.
    pub computes_its_exit: bool,
    pub source: String,
    /// For a command in a settings file: the line that all of it is on.
    pub inline_at: Option<usize>,
    /// Every literal.
    pub strings: Vec<Spot>,
    /// What input is matched against, in the order of the source.
    pub patterns: Vec<Pattern>,
    pub conditions: Vec<Condition>,
    /// The numbers that something is measured against.
    pub thresholds: Vec<Range<usize>>,
    pub exits: Vec<ExitStatement>,
    pub exit_codes: Vec<ExitNumber>,
    /// The words by which it refuses in JSON.
    pub decisions: Vec<Range<usize>>,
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
    /// The code that could not be parsed.
    pub unparsed: Vec<Range<usize>>,
    pub comments: Vec<Range<usize>>,
}

impl Script {
    /// `None` for a file that cannot be read, or is in another language.
    pub(crate) fn load(path: &Path) -> Option<Self> {
        let source = source_of(path)?;
        let shebang = source.lines().next().filter(|line| line.starts_with("#!")).unwrap_or_default();
        let language = [
            (Language::Python, "py", &["python", "uv run"][..]),
            (Language::TypeScript, "ts mts cts", &["tsx"]),
            (Language::JavaScript, "js mjs cjs", &["node", "bun", "deno"]),
            (Language::Shell, "sh bash zsh", &["sh"]),
        ];
        let is_it = |(_, extensions, programs): &&(_, &str, &[&str])| {
            files::has_extension(path, extensions) || programs.iter().any(|program| shebang.contains(program))
        };
        let language = language.iter().find(is_it)?.0;
        Some(Self::parse(path, language, source, None))
    }

    pub(crate) fn parse(path: &Path, language: Language, source: String, inline_at: Option<usize>) -> Self {
        let script =
            ScriptReader::read(Self { path: path.to_owned(), language, inline_at, ..Self::default() }, &source);
        Self { source, ..script }
    }

    #[cfg(feature = "cli")]
    pub(crate) fn of_data(path: &Path, source: String, mut entries: Vec<(Range<usize>, Dialect)>) -> Self {
        entries.sort_by_key(|(bytes, _)| bytes.start);
        entries.dedup_by(|later, earlier| later.0.start < earlier.0.end);
        let pattern = |(bytes, dialect)| Pattern { list: Some(1), ..Pattern::new(&source, bytes, dialect) };
        let patterns = entries.into_iter().map(pattern).collect();
        Self { path: path.to_owned(), is_data: true, patterns, source, ..Self::default() }
    }

    /// The first line outside comments that holds `text`.
    pub(crate) fn line_of(&self, text: &str) -> Option<usize> {
        let (at, _) = self
            .source
            .match_indices(text)
            .find(|(at, _)| !self.comments.iter().any(|comment| comment.contains(at)))?;
        Some(self.line_at(at))
    }

    pub(crate) fn line_at(&self, byte: usize) -> usize {
        self.inline_at.unwrap_or_else(|| self.source[..byte].matches('\n').count() + 1)
    }

    /// Whether a line writes to the file at `path`, by its name or through a variable that was given that.
    pub(crate) fn may_write(&self, path: &Path) -> bool {
        let name = files::name(path);
        let is_in_a_name = |c: char| c.is_alphanumeric() || c == '_';
        let naming = self.source.lines().filter(|line| line.contains(&*name));
        let variables =
            naming.filter_map(|line| line.split_once('=')?.0.trim_end().rsplit(|c| !is_in_a_name(c)).next());
        let variables: Vec<_> = variables.filter(|variable| !variable.is_empty()).collect();
        let names_it = |text: &str| {
            text.contains(&*name) || text.split(|c| !is_in_a_name(c)).any(|word| variables.contains(&word))
        };
        let writes = |line: &str| match self.language {
            Language::Shell => [">", "touch ", "tee ", "tee -a "]
                .iter()
                .any(|sign| line.split(sign).skip(1).filter_map(|rest| rest.split_whitespace().next()).any(names_it)),
            _ => {
                let signs = [".write_", ".touch(", "writeFile", "appendFile", "\"w\"", "'w'", "\"a\"", "'a'"];
                signs.iter().any(|sign| line.contains(sign)) && names_it(line)
            }
        };
        self.source.lines().any(writes)
    }

    /// Whether it has the file's `name` other than in a comment, a message or a pattern.
    pub(crate) fn may_open(&self, name: &str) -> bool {
        let is_in_a_name = |c: char| c.is_alphanumeric() || "_-.*\\".contains(c);
        self.source.match_indices(name).any(|(at, _)| {
            let (before, after) = (&self.source[..at], &self.source[at + name.len()..]);
            let line = self.line_at(at);
            let holds_it = |spot: &&Spot| {
                (spot.line..=spot.line + spot.text.matches('\n').count()).contains(&line)
                    && spot.text.replace('\\', "").contains(name)
            };
            let lead = before.trim_end_matches(['"', '\'', ' ']);
            let is_a_path_or_a_value = lead.ends_with(['/', '=']) && !lead.ends_with("==");
            let is_text = self.patterns.iter().any(|pattern| pattern.bytes.contains(&at))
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

/// Whether `text` has the key under which a hook gives a decision, by itself or as the end of a longer one.
pub(crate) fn names_a_decision(text: &str) -> bool {
    DECISION_KEYS.iter().any(|key| text.contains(key))
}

/// Whether a hook that gives `word` as its decision refuses.
pub(crate) fn is_a_refusal(word: &str) -> bool {
    matches!(word, "deny" | "block" | "ask")
}

/// Whether a variable of this name probably holds an exit code.
fn names_an_exit_code(name: &str) -> bool {
    let name = name.to_lowercase();
    name == "rc" || ["exit", "code", "status", "block", "deny"].iter().any(|word| name.contains(word))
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

    #[test]
    fn what_inline_code_does_is_at_its_own_line() {
        let source = "set -e\npython3 -c '\nimport json, sys\nif json.load(sys.stdin)[\"prompt\"] == \"no\":\n    sys.exit(2)\n'\n";
        let script = Script::parse(Path::new("a"), Language::Shell, source.into(), None);
        assert_eq!((script.fields[0].line, script.patterns[0].line, script.exits[0].spot.line), (4, 4, 5));
        assert_eq!(&source[script.patterns[0].bytes.clone()], "no");
    }
}
