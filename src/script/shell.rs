//! The facts of a shell script.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Exit, Language, Script, ancestors, as_pattern};
use crate::util::shell::{command_words, unquote};
use crate::util::syntax::Node;

pub(super) fn read(script: &mut Script, nodes: &[Node], source: &str) {
    let text = |node: Node| &source[node.byte_range()];
    let assignments: Vec<_> = nodes
        .iter()
        .filter(|node| node.kind() == "variable_assignment")
        .filter_map(|node| text(*node).split_once('='))
        .collect();
    let reads_stdin =
        |value: &str| ["$(cat)", "$(cat -)", "$(cat 2>", "`cat`", "/dev/stdin"].iter().any(|form| value.contains(form));
    let payloads: Vec<_> = assignments.iter().filter(|(_, value)| reads_stdin(value)).map(|(name, _)| *name).collect();
    // `X=${X:-default}` still reads the environment.
    let own: HashSet<_> =
        assignments.iter().filter(|(name, value)| !value.contains(name)).map(|(name, _)| *name).collect();
    for &node in nodes {
        match node.kind() {
            "command" => read_command(script, node, source, &payloads),
            "simple_expansion" | "expansion" => {
                // In a string, the parser gives a variable the spaces between it and an expansion before it.
                let name: String = text(node)
                    .trim_start()
                    .trim_start_matches(['$', '{'])
                    .chars()
                    .take_while(|c| c.is_ascii_alphanumeric() || *c == '_')
                    .collect();
                if name.starts_with(|c: char| c.is_ascii_uppercase()) && !own.contains(name.as_str()) {
                    script.variables.push(script.spot(node, name));
                }
            }
            "string" | "raw_string" | "heredoc_body" => {
                script.strings.push(script.spot(node, unquote(text(node))));
                let is_listed = node
                    .parent()
                    .is_some_and(|parent| matches!(parent.kind(), "array" | "variable_assignment" | "for_statement"));
                if is_listed && !text(node).contains("$(") && !text(node).contains("${") {
                    script.patterns.push(script.spot(node, as_pattern(&unquote(text(node)))));
                }
            }
            "case_item" => {
                let alternatives = text(node).split_once(')').unwrap_or_default().0.split('|');
                script.patterns.extend(alternatives.map(|glob| script.spot(node, from_glob(glob))).collect::<Vec<_>>());
            }
            "test_command" => {
                static COMPARISON: LazyLock<Regex> = LazyLock::new(|| {
                    Regex::new(r#"(?-u) (=~|==?|!=) +((?u:"[^"]*"|'[^']*'|\\.|[^ "'])+)"#).expect("it is valid")
                });
                for (_, [operator, operand]) in COMPARISON.captures_iter(text(node)).map(|found| found.extract()) {
                    let pattern = if operator == "=~" {
                        operand.trim_matches(['"', '\'']).replace("\\ ", " ")
                    } else {
                        from_glob(operand)
                    };
                    script.patterns.push(script.spot(node, pattern));
                }
                script.bashisms.extend(text(node).starts_with("[[").then(|| script.spot(node, "[[")));
            }
            "herestring_redirect" => script.bashisms.push(script.spot(node, "<<<")),
            "process_substitution" => script.bashisms.push(script.spot(node, "<(")),
            "array" => script.bashisms.push(script.spot(node, "=(")),
            _ => {}
        }
    }
}

fn read_command(script: &mut Script, node: Node, source: &str, payloads: &[&str]) {
    let words = command_words(node, source);
    let operands: Vec<_> = words.iter().skip(1).filter(|word| !word.starts_with('-')).map(String::as_str).collect();
    let statement = ancestors(node)
        .take_while(|outer| matches!(outer.kind(), "command" | "pipeline" | "redirected_statement"))
        .last()
        .unwrap_or(node);
    let whole = &source[statement.byte_range()];
    let name = words.first().map_or("", |name| name.rsplit('/').next().unwrap_or_default());
    let is_captured = ancestors(node).any(|outer| outer.kind() == "command_substitution");
    match name {
        "exit" => {
            let block = statement.parent().filter(|parent| parent.kind() != "program").unwrap_or(statement);
            let block = source[block.start_byte()..node.end_byte()].to_owned();
            let handles_an_error = ["command -v", "which ", "-z ", "! -"]
                .iter()
                .any(|sign| block.lines().next().unwrap_or_default().contains(sign))
                || source[..node.start_byte()].trim_end().ends_with("||");
            script.computes_its_exit |= operands.first().is_some_and(|code| code.parse::<i32>().is_err());
            let spot = script.spot(node, &source[node.byte_range()]);
            script.exits.extend(operands.first().and_then(|code| code.parse().ok()).map(|code| Exit {
                code,
                spot,
                block,
                handles_an_error,
            }));
        }
        "grep" | "egrep" | "rg" => {
            let is_extended =
                name != "grep" || words.iter().any(|word| word.starts_with('-') && word.contains(['E', 'P']));
            let pattern =
                |text: &&str| if is_extended { (*text).into() } else { as_pattern(&text.replace("\\|", "|")) };
            script.patterns.extend(operands.first().map(pattern).map(|pattern| script.spot(node, pattern)));
        }
        "jq" if operands.len() == 1 && !words.iter().any(|word| word == "-n") => {
            let feed = whole.replace(&source[node.byte_range()], "")
                + source[node.byte_range()].split_once("<<<").unwrap_or_default().1;
            let is_the_payload = !feed.contains(['$', '<']) && !feed.contains('|')
                || payloads.iter().any(|name| feed.contains(name))
                || feed.trim().starts_with("cat |");
            static PATH: LazyLock<Regex> = LazyLock::new(|| {
                Regex::new(r"(?-u)(?:^|[\s(,+/])\.([a-zA-Z_]\w*(?:\.[a-zA-Z_]\w*)?)").expect("it is valid")
            });
            let paths =
                PATH.captures_iter(operands[0].split('|').next().unwrap_or_default()).filter(|_| is_the_payload);
            script.fields.extend(paths.map(|found| script.spot(node, &found[1])).collect::<Vec<_>>());
        }
        "source" => script.bashisms.push(script.spot(node, "source")),
        "set" if words.iter().any(|word| word == "pipefail") => script.bashisms.push(script.spot(node, "pipefail")),
        _ => {}
    }
    if let Some((language, _)) =
        Language::of_interpreter(name).filter(|(_, flag)| words.get(1).is_some_and(|word| word == flag))
    {
        let inner =
            Script::parse(&script.path, language, words.get(2).cloned().unwrap_or_default(), Some(script.line(node)));
        script.patterns.extend(inner.patterns);
        script.fields.extend(inner.fields);
        script.exits.extend(inner.exits.into_iter().filter(|_| !is_captured));
    }
    let is_a_printer = matches!(name, "echo" | "printf")
        || name == "jq" && words.iter().any(|word| word == "-n")
        || name == "cat" && whole.contains("<<");
    if is_a_printer
        && !is_captured
        && statement.kind() != "pipeline"
        && !whole[node.end_byte() - statement.start_byte()..].lines().next().unwrap_or_default().contains('>')
    {
        script.prints.push(script.spot(node, whole));
    }
    if !matches!(name, "echo" | "printf" | "grep") {
        script.imports.extend(words.iter().filter(|word| crate::util::files::is_code(word.as_ref())).cloned());
    }
    script.commands.push((words, script.line(node)));
}

/// `*` stands for any text, and the rest for itself.
fn from_glob(glob: &str) -> String {
    unquote(glob.trim()).split('*').map(regex::escape).collect::<Vec<_>>().join(".*")
}
