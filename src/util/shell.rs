//! Reads shell commands without running them.

use std::path::{Path, PathBuf};

use crate::util::files;
use crate::util::syntax::{Language, Node};

/// A simple command's name and arguments, unquoted.
pub(crate) fn command_words(command: Node, source: &str) -> Vec<String> {
    let parts = command.field("name").into_iter().chain(command.fields("argument"));
    parts.map(|part| unquote(&source[part.bytes()])).collect()
}

/// The words of each simple command in `source`, and in the code that it gives to `sh -c`.
pub(crate) fn commands(source: &str) -> Vec<Vec<String>> {
    commands_with_their_text(source).into_iter().map(|(words, _)| words).collect()
}

/// The same commands as they are written, with any assignments before them.
pub(crate) fn commands_as_written(source: &str) -> Vec<String> {
    commands_with_their_text(source).into_iter().map(|(_, text)| text).collect()
}

fn commands_with_their_text(source: &str) -> Vec<(Vec<String>, String)> {
    let tree = Language::Shell.parse(source);
    let commands = tree.root().descendants().filter(|node| node.kind() == "command");
    let with_those_inside = |command: Node| {
        let words = command_words(command, source);
        let is_a_shell = words
            .first()
            .and_then(|name| Language::of_interpreter(name))
            .is_some_and(|(own, _)| own == Language::Shell);
        let is_the_flag = |word: &&String| word.starts_with('-') && !word.starts_with("--") && word.ends_with('c');
        let code = words.iter().skip_while(|word| !is_the_flag(word)).nth(1).filter(|_| is_a_shell);
        let inside = code.map(|code| commands_with_their_text(code)).unwrap_or_default();
        [(words, source[command.bytes()].to_owned())].into_iter().chain(inside)
    };
    commands.flat_map(with_those_inside).collect()
}

pub(crate) fn unquote(word: &str) -> String {
    shlex::split(word).map_or_else(|| word.into(), |parts| parts.join(" "))
}

pub(crate) fn quote(word: &str) -> String {
    shlex::try_quote(&word.replace('\0', "")).unwrap_or_default().into_owned()
}

/// The path that `word` stands for, if it starts with `~`, with one of the named variables, or with the top of the
/// repository that the first of those is in.
pub(crate) fn expand_root(word: &str, roots: &[(&str, &Path)], home: &Path) -> Option<PathBuf> {
    let below = |root: &Path, rest: &str| Some(root.join(if rest.is_empty() { "" } else { rest.strip_prefix('/')? }));
    let from_variable = |(name, root): &(&str, &Path)| {
        let named = word.strip_prefix('$')?;
        let braced = || Some(named.strip_prefix('{')?.strip_prefix(name)?.split_once('}')?.1);
        below(root, named.strip_prefix(name).or_else(braced)?)
    };
    let from_git = || {
        let (_, rest) = word.strip_prefix("$(git rev-parse --show-toplevel")?.rsplit_once(')')?;
        below(roots.first()?.1.ancestors().find(|folder| folder.join(".git").exists())?, rest)
    };
    word.strip_prefix('~')
        .and_then(|rest| below(home, rest))
        .or_else(from_git)
        .or_else(|| roots.iter().find_map(from_variable))
}

/// The file that `word` names, if it looks like a path.
pub(crate) fn path_in(word: &str, roots: &[(&str, &Path)], cwd: &Path, home: &Path) -> Option<PathBuf> {
    let word = word.strip_prefix('-').and_then(|option| option.split_once('=')).map_or(word, |(_, value)| value);
    let is_plain =
        !word.contains(['$', '\n', '`', '(', ';', '{', '|']) && !word.starts_with('-') && !word.contains("://");
    let plain = || (is_plain && (word.contains('/') || files::is_code(Path::new(word)))).then(|| cwd.join(word));
    // A variable that the command sets itself is nearly always the project's root.
    let from_its_own_root = || {
        let (variable, rest) = word.strip_prefix('$')?.split_once('/')?;
        let is_a_name = variable.trim_matches(['{', '}']).chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        Some(cwd.join(rest)).filter(|path| is_a_name && files::is_code(path) && path.is_file())
    };
    expand_root(word, roots, home).or_else(plain).or_else(from_its_own_root).map(|path| files::normalize(&path))
}

/// The file that a simple command runs: its program, or the first file that it gives an interpreter. Others are its data.
pub(crate) fn started_file(words: &[String], path_of: impl Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
    const RUNNERS: &str = ". bunx deno env exec npx perl php pwsh ruby source ts-node tsx uv";
    let program = words.first()?;
    let name = program.rsplit('/').next()?;
    let is_a_runner = Language::of_interpreter(name).is_some() || RUNNERS.split(' ').any(|runner| runner == name);
    let candidates = if is_a_runner { &words[1..] } else { &words[..usize::from(program.contains('/'))] };
    candidates.iter().filter_map(|word| path_of(word)).find(|path| path.is_file())
}
