//! The rules of a policy file, and what they decide. A rule's text is its conditions, as JSON.

use std::cmp::Reverse;

use serde_json::{Map, Value, json};

use super::GeminiCli;
use super::tools::TOOLS;
use crate::agents::reader::Reader;
use crate::agents::tree::Node;
use crate::agents::{
    Action, Agent, Deed, DefectKind, Event, Flaw, Form, PermissionRule, Permissions, Review, Ruling, Settings,
    counterpart,
};
use crate::report::Permission;
use crate::script::sample;
use crate::util::{shell, text};

const SHELL: &str = "run_shell_command";
const MODELLED: [&str; 4] = ["toolName", "commandPrefix", "commandRegex", "argsPattern"];

pub(super) fn read(mut reader: Reader) -> Settings {
    let top = reader.toml(DefectKind::VoidsFile);
    for table in top.iter().filter_map(|top| top.get("rule")).flat_map(Node::one_or_more) {
        let list = match table.text_of("decision") {
            Some("deny") => Some(Permission::Deny),
            Some("ask_user") => Some(Permission::Ask),
            Some("allow") => Some(Permission::Allow),
            _ => None,
        };
        let priority =
            table.get("priority").and_then(|node| node.plain().as_i64()).filter(|own| (0..1000).contains(own));
        if list.is_none() {
            reader.defect(
                DefectKind::VoidsFile,
                table.line,
                "a rule has no `decision`",
                "Write `deny`, `ask_user` or `allow`.",
            );
        } else if priority.is_none() {
            reader.defect(DefectKind::VoidsFile, table.line, "a rule has no `priority`", "Give it one from 0 to 999.");
        }
        let is_a_condition =
            |key: &str| !["decision", "priority", "denyMessage", "deny_message", "name"].contains(&key);
        let value = |node: &Node| match node.list() {
            Some(items) => items.iter().map(|item| item.plain().clone()).collect(),
            None => node.plain().clone(),
        };
        let conditions = table.members().iter().filter(|(key, _)| is_a_condition(key));
        let text = Value::from_iter(conditions.map(|(key, node)| (key.as_str(), value(node)))).to_string();
        let rule = PermissionRule::new(list.unwrap_or(Permission::Deny), text, &reader.settings.path, table.line);
        let message = table.text_of("denyMessage").map(String::from);
        reader.settings.permissions.rules.push(PermissionRule {
            message,
            priority: priority.unwrap_or_default(),
            ..rule
        });
    }
    reader.finish()
}

struct Conditions(Map<String, Value>);

impl Conditions {
    fn of(rule: &PermissionRule) -> Self {
        Self(serde_json::from_str(&rule.text).unwrap_or_default())
    }

    fn all(&self, key: &str) -> Vec<&str> {
        self.0.get(key).map(text::strings).unwrap_or_default()
    }

    fn unmodelled(&self) -> Option<String> {
        let key = self.0.keys().find(|key| !MODELLED.contains(&key.as_str()))?;
        Some(format!("what `{key}` does in a rule is not modelled"))
    }

    fn has_a_pattern(&self) -> bool {
        self.0.keys().any(|key| key != "toolName")
    }

    /// The client tests each pattern against the call's input as JSON, with its keys sorted.
    fn hold_for(&self, tool: &str, input: &Value) -> bool {
        let mut input = input.clone();
        input.sort_all_objects();
        let (json, command) = (input.to_string(), input["command"].as_str().unwrap_or_default());
        let starts = |prefix: &str| {
            command.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '"']))
        };
        let any =
            |key: &str, fits: &dyn Fn(&str) -> bool| !self.0.contains_key(key) || self.all(key).into_iter().any(fits);
        any("toolName", &|name| text::wildcard(name, tool))
            && any("commandPrefix", &starts)
            && any("commandRegex", &|regex| Form::of_javascript(&format!("\"command\":\"{regex}")).fits(&json))
            && any("argsPattern", &|regex| Form::of_javascript(regex).fits(&json))
    }
}

/// The input, and for a command line each of its commands by itself.
fn parts(event: &Event) -> Vec<Value> {
    let whole = event.tool_input().cloned().unwrap_or_default();
    let Some(Action::Shell { command, .. }) = event.action() else { return vec![whole] };
    let commands = shell::commands_as_written(&command).into_iter();
    [whole].into_iter().chain(commands.map(|command| json!({"command": command}))).collect()
}

/// For each part the rule of the highest priority decides, and the strictest of those wins.
pub(super) fn rule_on(permissions: &Permissions, event: &Event) -> Option<Ruling> {
    let tool = event.tool_name()?;
    let rules = Vec::from_iter(permissions.in_force().map(|(index, rule)| (index, rule, Conditions::of(rule))));
    if rules.is_empty() {
        return Some(Ruling::default());
    }
    let decide = |input: &Value| {
        let holding = rules.iter().filter(|(.., conditions)| conditions.hold_for(tool, input));
        holding.min_by_key(|(_, rule, _)| Reverse(rule.priority))
    };
    let deciding: Vec<_> = parts(event).iter().map(decide).collect();
    let strictest = deciding.iter().flatten().min_by_key(|(_, rule, _)| rule.list as u8);
    let Some((index, rule, conditions)) =
        strictest.filter(|own| own.1.is_a_guardrail() || deciding.iter().all(Option::is_some))
    else {
        return Some(Ruling::default());
    };
    Some(match conditions.unmodelled() {
        Some(why) => Ruling { doubt: Some((*index, why)), ..Ruling::default() },
        None => Ruling {
            permission: Some(rule.list),
            rule: Some(*index),
            doubt: None,
            // The model is not even offered a tool that is denied whole.
            is_before_hooks: rule.list == Permission::Deny && !conditions.has_a_pattern(),
        },
    })
}

pub(super) fn review(rule: &PermissionRule) -> Review {
    let conditions = Conditions::of(rule);
    let tools = conditions.all("toolName");
    let dead = |cause: String| Review::Dead(Flaw { cause, instead: Vec::new() });
    if let Some(why) = conditions.unmodelled() {
        return Review::Unknown(why);
    }
    if let [name] = tools[..]
        && let Some(deed) = counterpart::deed(name).filter(|_| !TOOLS.exists(name))
    {
        let own =
            TOOLS.usual_for(deed).filter(|_| deed != Deed::Other).map(|tool| format!(", and calls it `{}`", tool.name));
        return dead(format!("Gemini CLI has no tool `{name}`{}", own.unwrap_or_default()));
    }
    if conditions.all("commandRegex").iter().any(|regex| regex.starts_with('^') && !regex.contains('|')) {
        return dead("`commandRegex` is already tied to the command's start, where a `^` never matches".into());
    }
    let tool = tools.first().copied().filter(|name| *name != "*").unwrap_or(SHELL);
    let of_regexes = conditions.all("commandRegex").into_iter().flat_map(sample::matching);
    let subjects =
        conditions.all("commandPrefix").into_iter().map(String::from).chain(of_regexes).chain(["notes".into()]);
    let agent: &'static dyn Agent = &GeminiCli;
    let call = |subject: String| {
        Event::of(agent, agent.before_a_call(), tool, &Action::call(TOOLS.deed_of(tool), subject, None))
    };
    let holds = |event: &Event| event.tool_input().is_some_and(|input| conditions.hold_for(tool, input));
    let examples: Vec<_> = subjects.map(call).filter(holds).collect();
    let Some(first) = examples.first() else { return Review::Unknown("no call was found that it holds for".into()) };
    let reworded = Some(call(format!("env {}", first.gist()))).filter(|event| tool == SHELL && !holds(event));
    Review::Works { examples, rewordings: Vec::from_iter(reworded) }
}
