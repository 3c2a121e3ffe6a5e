//! A handler's `if`. It is written like a permission rule, but sees less, and takes what it cannot read for a match.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::tools::TOOLS;
use crate::agents::{Anchors, CallRule, Event};
use crate::util::shell;
use crate::util::syntax::{Language, Node};
use crate::util::text::wildcard;

/// Programs that only start another, which is then matched as well.
const WRAPPERS: &str =
    "builtin command doas env exec flock ionice nice noglob nohup setsid stdbuf strace sudo time timeout watch xargs";

pub(super) fn read(rule: &str) -> CallRule<'_> {
    let Some((tool, pattern)) = rule.strip_suffix(')').and_then(|rule| rule.split_once('(')) else {
        return CallRule { tool: rule, example: None, is_misspelt: false };
    };
    let example = pattern.replace(":*", "").replace(" *", "").replace("**", "src").replace('*', "a");
    CallRule { tool, example: Some(example), is_misspelt: has_foreign_syntax(tool, pattern) }
}

/// Whether `pattern` joins rules or commands, or has the marks of a regex or of a glob's alternatives.
fn has_foreign_syntax(tool: &str, pattern: &str) -> bool {
    let joins_rules = pattern.split(')').skip(1).any(|rest| {
        rest.trim_start_matches([' ', ',', '|', '&']).split_once('(').is_some_and(|(name, _)| TOOLS.exists(name))
    });
    let has_alternatives =
        pattern.split('{').skip(1).any(|rest| rest.split('}').next().is_some_and(|inside| inside.contains(',')));
    let is_dead = || match tool {
        // A `|` or `&&` in quotes is only text, so the rule is tried on the command that it spells out.
        "Bash" => !command_matches(pattern, &pattern.replace(":*", "").replace('*', "x")),
        _ => has_alternatives || pattern.contains('|'),
    };
    joins_rules || pattern.contains("\\s") || pattern.contains(['|', '&', ';', '{']) && is_dead()
}

pub(super) fn holds(rule: &str, tool: &str, event: &Event, anchors: Anchors) -> bool {
    let (name, pattern) = match rule.strip_suffix(')').and_then(|rule| rule.split_once('(')) {
        Some((name, "" | "*")) => (name, None),
        Some((name, pattern)) => (name, Some(pattern)),
        None => (rule, None),
    };
    if name != tool && !matches!((name, tool), ("Task", "Agent") | ("Bash", "Monitor")) {
        return false;
    }
    let Some(pattern) = pattern else { return true };
    let Some(known) = TOOLS.named(tool) else { return false };
    let subject = event.input(known.subject).unwrap_or_default();
    match known.subject {
        "command" => command_matches(pattern, subject),
        _ if known.deed.is_about_a_file() => path_matches(pattern, Path::new(subject), anchors),
        _ => wildcard(pattern, subject),
    }
}

fn path_matches(pattern: &str, path: &Path, anchors: Anchors) -> bool {
    let (root, anchored) = match pattern {
        _ if pattern.starts_with("//") => (Path::new("/"), &pattern[1..]),
        _ if pattern.starts_with("~/") => (anchors.home, &pattern[1..]),
        _ if pattern.starts_with("./") => (anchors.project, &pattern[2..]),
        _ => (anchors.project, pattern),
    };
    let mut builder = ignore::gitignore::GitignoreBuilder::new(root);
    let _ = builder.case_insensitive(true);
    // The client's patterns have no alternatives in braces.
    let added = builder.add_line(None, &anchored.replace('{', "\\{").replace('}', "\\}")).is_ok();
    let hit = |rules: ignore::gitignore::Gitignore| rules.matched_path_or_any_parents(path, false).is_ignore();
    added && path.starts_with(root) && builder.build().is_ok_and(hit)
}

/// Any simple command may match. Where the client cannot see what will run, it runs the hook.
fn command_matches(pattern: &str, command: &str) -> bool {
    let pattern = pattern.split_whitespace().collect::<Vec<_>>().join(" ");
    let matches = |text: &str| match (pattern.strip_suffix(":*"), pattern.strip_suffix(" *")) {
        (Some(prefix), _) => text.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with(' ')),
        (_, Some(bare)) if !bare.contains('*') && text == bare => true,
        _ => wildcard(&pattern, text),
    };
    let tree = Language::Shell.parse(command);
    // Each variable that the command sets, with its value if that is plain text.
    let mut variables = HashMap::from([("HOME", Some("~".to_owned())), ("?", None)]);
    tree.root().descendants().any(|node| match node.kind() {
        "variable_assignment" => {
            let (name, value) = command[node.bytes()].split_once('=').unwrap_or_default();
            variables.insert(name, (!value.contains(['$', '`'])).then(|| shell::unquote(value)));
            false
        }
        "declaration_command" => matches(&command[node.bytes()]),
        "command" => {
            let known = |word: &str| variables.get(word.strip_prefix('$')?)?.clone();
            let words: Vec<_> =
                shell::command_words(node, command).into_iter().map(|word| known(&word).unwrap_or(word)).collect();
            matches(&command[node.bytes()]) || runs(&words, &matches)
        }
        _ => is_opaque(node, command, &variables),
    })
}

/// Whether the command matches, or one that its wrappers start.
fn runs(words: &[String], matches: &impl Fn(&str) -> bool) -> bool {
    let is_option = |word: &String| word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) || word.contains('=');
    let mut programs = BTreeSet::from([0]);
    while let Some(start) = programs.pop_first() {
        let words = &words[start..];
        if matches(&words.join(" ")) {
            return true;
        }
        if words.first().is_some_and(|first| WRAPPERS.split(' ').any(|wrapper| wrapper == first)) {
            // The program is the first word that is neither an option nor possibly an option's value.
            let operands = (1..words.len()).filter(|at| !is_option(&words[*at]));
            let is_a_value = |at: &usize| words[*at - 1].starts_with('-') || *at == 1 && words[0] == "flock";
            programs.extend(operands.clone().take(operands.take_while(is_a_value).count() + 1).map(|at| start + at));
        }
    }
    false
}

fn is_opaque(node: Node, command: &str, variables: &HashMap<&str, Option<String>>) -> bool {
    let text = &command[node.bytes()];
    let parent = node.parent().map_or("", |parent| parent.kind());
    // Beside other text in quotes, an unknown value cannot become a program or an option.
    let is_inert = parent == "variable_assignment"
        || node.parent().is_some_and(|string| parent == "string" && string.bytes().len() > text.len() + 2);
    match node.kind() {
        "command_substitution" => !is_inert && !text.starts_with("$(cat <<'"),
        "simple_expansion" => variables.get(&text[1..]).is_none_or(|value| value.is_none() && !is_inert),
        "expansion" | "process_substitution" | "comment" | "ansi_c_string" | "brace_expression" => true,
        "function_definition" | "case_statement" | "compound_statement" => true,
        "concatenation" => text
            .split_once('{')
            .and_then(|(_, rest)| rest.split_once('}'))
            .is_some_and(|(inside, _)| inside.contains(',')),
        "heredoc_start" => !text.contains(['\'', '"', '\\']),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_chain_of_wrappers_is_followed_in_good_time() {
        let wrappers = "sudo -u ".repeat(200);
        assert!(super::command_matches("git *", &format!("{wrappers}git push")));
        assert!(!super::command_matches("git *", &format!("{wrappers}ls")));
    }

    #[test]
    fn a_command_that_does_not_parse_is_matched_by_its_sound_parts() {
        assert!(!super::command_matches("touch *", "echo x > marker; if"));
        assert!(super::command_matches("echo *", "echo x > marker; if"));
    }
}
