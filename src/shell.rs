//! Reads shell commands without running them.

use std::path::{Path, PathBuf};

use tree_sitter::{Node, Parser, Tree};

use crate::files;

pub(crate) fn parse(source: &str) -> Tree {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar suits this tree-sitter");
    parser.parse(source, None).expect("parsing is neither timed nor cancelled")
}

/// `root` and all below it, in source order.
pub(crate) fn descendants(root: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = root.walk();
    (0..root.descendant_count()).map(move |index| {
        cursor.goto_descendant(index);
        cursor.node()
    })
}

/// A simple command's name and arguments, unquoted.
pub(crate) fn command_words(command: Node, source: &str) -> Vec<String> {
    let mut cursor = command.walk();
    let parts =
        command.child_by_field_name("name").into_iter().chain(command.children_by_field_name("argument", &mut cursor));
    parts.map(|part| unquote(&source[part.byte_range()])).collect()
}

/// The words of every simple command in `source`.
pub(crate) fn words(source: &str) -> Vec<String> {
    let tree = parse(source);
    let commands = descendants(tree.root_node()).filter(|node| node.kind() == "command");
    commands.flat_map(|command| command_words(command, source)).collect()
}

pub(crate) fn unquote(word: &str) -> String {
    shlex::split(word).map_or_else(|| word.into(), |parts| parts.join(" "))
}

pub(crate) fn quote(word: &str) -> String {
    shlex::try_quote(&word.replace('\0', "")).unwrap_or_default().into_owned()
}

/// The path that `word` stands for, if it starts with `~` or with one of the named variables.
pub(crate) fn expand_root(word: &str, roots: &[(&str, &Path)], home: &Path) -> Option<PathBuf> {
    let below = |root: &Path, rest: &str| Some(root.join(if rest.is_empty() { "" } else { rest.strip_prefix('/')? }));
    let from_variable = |(name, root): &(&str, &Path)| {
        let named = word.strip_prefix('$')?;
        let braced = || Some(named.strip_prefix('{')?.strip_prefix(name)?.split_once('}')?.1);
        below(root, named.strip_prefix(name).or_else(braced)?)
    };
    word.strip_prefix('~').and_then(|rest| below(home, rest)).or_else(|| roots.iter().find_map(from_variable))
}

/// The file that `word` names, if it looks like a path.
pub(crate) fn path_in(word: &str, roots: &[(&str, &Path)], cwd: &Path, home: &Path) -> Option<PathBuf> {
    let word = word.strip_prefix('-').and_then(|option| option.split_once('=')).map_or(word, |(_, value)| value);
    let is_plain = !word.contains(['$', '\n', '`', '(', ';', '{', '|']) && !word.starts_with('-');
    let plain = || (is_plain && (word.contains('/') || files::is_code(Path::new(word)))).then(|| cwd.join(word));
    expand_root(word, roots, home).or_else(plain).map(|path| files::normalize(&path))
}
