//! The `prefix_rule`s of a rules file, and what they decide. A rule's text is its pattern, as JSON.

use serde_json::Value;

use super::CodexCli;
use crate::agents::reader::Reader;
use crate::agents::{
    Action, Agent, Deed, DefectKind, Event, Flaw, PermissionRule, Permissions, Review, Ruling, Settings,
};
use crate::report::Permission;
use crate::util::syntax::{Language, Node};
use crate::util::{files, shell};

/// The client takes a command line apart only if it has nothing but these.
const PLAIN: [&str; 11] = [
    "program",
    "list",
    "pipeline",
    "command",
    "command_name",
    "word",
    "string",
    "string_content",
    "raw_string",
    "number",
    "concatenation",
];

/// Starlark has Python's syntax.
pub(super) fn read(mut reader: Reader) -> Settings {
    let text = reader.settings.text.clone();
    let tree = Language::Python.parse(&text);
    if let Some(damage) = tree.root().descendants().filter(Node::is_damaged).last() {
        reader.defect(DefectKind::StopsClient, damage.line(), "this rules file has a syntax error", "Correct it.");
    }
    let is_a_rule = |node: &Node| {
        node.kind() == "call" && node.field("function").is_some_and(|name| &text[name.bytes()] == "prefix_rule")
    };
    for call in tree.root().descendants().filter(is_a_rule) {
        let literal_of = |name: &str, position: usize| literal(argument(call, name, position, &text)?, &text);
        let list = match literal_of("decision", 1).as_ref().and_then(Value::as_str) {
            Some("forbidden") => Permission::Deny,
            Some("prompt") => Permission::Ask,
            None if argument(call, "decision", 1, &text).is_some() => Permission::Deny,
            None | Some("allow") => Permission::Allow,
            Some(other) => {
                let (cause, fix) = (format!("`{other}` is no decision"), "Write `forbidden`, `prompt` or `allow`.");
                reader.defect(DefectKind::StopsClient, call.line(), cause, fix);
                Permission::Deny
            }
        };
        let is_computed = argument(call, "decision", 1, &text).is_some() && literal_of("decision", 1).is_none();
        let source = || text[call.bytes()].split_whitespace().collect::<Vec<_>>().join(" ");
        let pattern = literal_of("pattern", 0).filter(|_| !is_computed).map_or_else(source, |own| own.to_string());
        let message = literal_of("justification", usize::MAX).and_then(|own| own.as_str().map(String::from));
        let rule = PermissionRule::new(list, pattern, &reader.settings.path, call.line());
        reader.settings.permissions.rules.push(PermissionRule { message, ..rule });
    }
    reader.finish()
}

fn argument<'t>(call: Node<'t>, name: &str, position: usize, text: &str) -> Option<Node<'t>> {
    let all =
        || call.field("arguments").into_iter().flat_map(Node::named_children).filter(|own| own.kind() != "comment");
    let by_name = all().find(|own| own.field("name").is_some_and(|own| &text[own.bytes()] == name));
    by_name
        .and_then(|own| own.field("value"))
        .or_else(|| all().nth(position).filter(|own| own.kind() != "keyword_argument"))
}

/// A string, or a list of those at any depth.
fn literal(node: Node, text: &str) -> Option<Value> {
    match node.kind() {
        "string" if text[node.bytes()].starts_with(['"', '\'']) => Some(shell::unquote(&text[node.bytes()]).into()),
        "list" if node.ancestors().filter(|outer| outer.kind() == "list").count() < 3 => {
            node.named_children().filter(|own| own.kind() != "comment").map(|own| literal(own, text)).collect()
        }
        _ => None,
    }
}

/// The choices for each word. `None` where the rule is computed.
fn pattern(rule: &PermissionRule) -> Option<Vec<Vec<String>>> {
    let words: Vec<Value> = serde_json::from_str(&rule.text).ok()?;
    let choices = |word: &Value| Vec::from_iter(crate::util::text::strings(word).into_iter().map(String::from));
    Some(words.iter().map(choices).collect()).filter(|all: &Vec<Vec<_>>| !all.is_empty() && !all.contains(&Vec::new()))
}

/// The simple commands of `line`, unless it has a redirect, a variable or any other syntax.
fn plain_commands(line: &str) -> Vec<Vec<String>> {
    let tree = Language::Shell.parse(line);
    let is_plain = |node: Node| match node.is_named() {
        true => PLAIN.contains(&node.kind()),
        false => ["&&", "||", ";", "|", "\"", "\n"].contains(&node.kind()),
    };
    if !tree.root().descendants().all(|node| is_plain(node) && !node.is_damaged()) {
        return Vec::new();
    }
    tree.root()
        .descendants()
        .filter(|node| node.kind() == "command")
        .map(|own| shell::command_words(own, line))
        .collect()
}

fn starts_with(words: &[String], pattern: &[Vec<String>]) -> bool {
    let fits = |(at, choices): (usize, &Vec<String>)| {
        let by_its_name =
            |word: &String| at == 0 && word.starts_with('/') && choices.contains(&files::name(word.as_ref()).into());
        words.get(at).is_some_and(|word| choices.contains(word) || by_its_name(word))
    };
    pattern.iter().enumerate().all(fits)
}

/// The strictest rule that holds for any command wins. Without one, the sandbox decides, which is not modelled.
pub(super) fn rule_on(permissions: &Permissions, event: &Event) -> Option<Ruling> {
    event.kind().call?;
    let Some(Action::Shell { command, .. }) = event.action().filter(|_| !permissions.rules.is_empty()) else {
        return Some(Ruling::default());
    };
    let commands = plain_commands(&command);
    let holding = |list: Permission, words: &[String]| {
        let mut rules = permissions.in_force().filter(|(_, rule)| rule.list == list);
        rules.find(|(_, rule)| pattern(rule).is_some_and(|own| starts_with(words, &own))).map(|(index, _)| index)
    };
    let stopping = [Permission::Deny, Permission::Ask].into_iter();
    let stopping = stopping.flat_map(|list| commands.iter().filter_map(move |words| holding(list, words))).next();
    let allowing = || commands.iter().map(|words| holding(Permission::Allow, words)).collect::<Option<Vec<_>>>()?.pop();
    let rule = stopping.or_else(allowing);
    let computed = permissions.in_force().find(|(_, rule)| rule.is_a_guardrail() && pattern(rule).is_none());
    let doubt = computed.filter(|_| stopping.is_none()).map(|(index, _)| (index, "it is computed".into()));
    Some(Ruling { permission: rule.map(|index| permissions.rules[index].list), rule, doubt, is_before_hooks: false })
}

pub(super) fn review(rule: &PermissionRule) -> Review {
    let Some(pattern) = pattern(rule) else { return Review::Unknown("it is computed, and that is not run".into()) };
    if pattern[0].iter().all(|program| program.contains(' ')) {
        let words = Value::from_iter(pattern.iter().flat_map(|choices| choices[0].split_whitespace()));
        let cause = "each item of a pattern is one word, and no program has this name".into();
        return Review::Dead(Flaw { cause, instead: vec![words.to_string()] });
    }
    let command = Vec::from_iter(pattern.iter().map(|choices| shell::quote(&choices[0]))).join(" ");
    let call = |command: String| {
        let agent: &'static dyn Agent = &CodexCli;
        Event::of(agent, agent.before_a_call(), "Bash", &Action::call(Deed::Shell, command, None))
    };
    Review::Works { rewordings: vec![call(format!("{command} 2>/dev/null"))], examples: vec![call(command)] }
}
