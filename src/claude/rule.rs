//! A handler's `if`: one permission rule.

use std::path::Path;

use tree_sitter::Node;

use super::event::Event;
use super::stack::Anchors;
use super::tools::Tool;
use crate::shell;

/// Programs that only start another, which is then matched as well.
const WRAPPERS: [&str; 10] =
    ["env", "timeout", "nohup", "xargs", "command", "nice", "time", "stdbuf", "builtin", "noglob"];

pub(super) fn holds(rule: &str, tool: &str, event: &Event, anchors: Anchors) -> bool {
    let (name, pattern) = match rule.strip_suffix(')').and_then(|rule| rule.split_once('(')) {
        Some((name, "" | "*")) => (name, None),
        Some((name, pattern)) => (name, Some(pattern)),
        None => (rule, None),
    };
    if name != tool && !(name == "Task" && tool == "Agent") {
        return false;
    }
    let Some(pattern) = pattern else { return true };
    let Some(known) = Tool::named(tool) else { return false };
    let subject = event.input(known.subject).unwrap_or_default();
    match known.subject {
        "command" => command_matches(pattern, subject),
        _ if known.is_about_a_file() => path_matches(pattern, Path::new(subject), anchors),
        _ => wildcard(pattern, subject),
    }
}

fn path_matches(pattern: &str, path: &Path, anchors: Anchors) -> bool {
    let (root, anchored) = match pattern {
        _ if pattern.starts_with("//") => (Path::new("/"), &pattern[1..]),
        _ if pattern.starts_with("~/") => (anchors.home, &pattern[1..]),
        _ if pattern.starts_with("./") => (anchors.project, &pattern[1..]),
        _ => (anchors.project, pattern),
    };
    let mut builder = ignore::gitignore::GitignoreBuilder::new(root);
    // The client's patterns have no alternatives in braces.
    let added = builder.add_line(None, &anchored.replace('{', "\\{").replace('}', "\\}")).is_ok();
    let hit = |rules: ignore::gitignore::Gitignore| rules.matched_path_or_any_parents(path, false).is_ignore();
    added && path.starts_with(root) && builder.build().is_ok_and(hit)
}

/// Any simple command may match. Where the client cannot see what will run, it runs the hook.
fn command_matches(pattern: &str, command: &str) -> bool {
    let tree = shell::parse(command);
    let matches = |words: &[String]| {
        let text = words.join(" ");
        match pattern.strip_suffix(":*").or(pattern.strip_suffix(" *")) {
            Some(prefix) => wildcard(prefix, &text) || wildcard(&format!("{prefix} *"), &text),
            None => wildcard(pattern, &text),
        }
    };
    shell::descendants(tree.root_node()).any(|node| match node.kind() {
        "command" => {
            let words = shell::command_words(node, command);
            let mut rest = &words[..];
            while !matches(rest) && rest.first().is_some_and(|first| WRAPPERS.contains(&first.as_str())) {
                let is_option =
                    |word: &&String| word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) || word.contains('=');
                rest = &rest[1 + rest[1..].iter().take_while(is_option).count()..];
            }
            matches(rest)
        }
        _ => is_opaque(node, command),
    })
}

fn is_opaque(node: Node, command: &str) -> bool {
    let text = &command[node.byte_range()];
    match node.kind() {
        "command_substitution" | "process_substitution" | "comment" => true,
        "command_name" => text.contains('$'),
        "heredoc_start" => !text.contains(['\'', '"', '\\']),
        _ => false,
    }
}

/// `*` stands for any text; nothing else is special.
fn wildcard(pattern: &str, text: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = tail.rsplit_once('*').unwrap_or(("", tail));
    let between = text.strip_prefix(head).and_then(|rest| rest.strip_suffix(last));
    between.and_then(|rest| middle.split('*').try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}
