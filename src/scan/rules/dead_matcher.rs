//! A matcher that can never match.

use super::{Find, Rule, every_agent};
use crate::agents::{ALL, Deed, EventKind, Form, Handler, Key, Tools, counterpart};
use crate::report::Finding;
use crate::scan::hook::{Hook, severity};
use crate::util::suggest;

pub(super) static RULE: Rule = Rule {
    code: "dead-matcher",
    meaning: "A matcher sees only a name, such as the tool's. A plain list is compared exactly, and anything else is a \
        JavaScript regex. It is not a permission rule.",
    applies_to: every_agent,
    explains: &[],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let finding = |(handler, kind): (&Handler, &EventKind)| {
        let (text, tools) = (handler.matcher.as_deref()?, kind.tools);
        let names: Vec<_> = if kind.is_about_a_tool() { tools.names().collect() } else { kind.values.to_vec() };
        let matcher = handler.matcher_on(kind);
        let choices = || text.trim_matches(['^', '$', '(', ')']).split('|');
        let respelt = choices().map(|choice| respelt_mcp_name(choice, tools)).collect::<Option<Vec<_>>>();
        let could_be_mcp = |choice: &str| {
            respelt_mcp_name(choice, tools).is_none()
                && (choice.contains("mcp") && !tools.mcp.prefix.is_empty() || choice.contains(tools.mcp.separator))
        };
        let is_dead = match &matcher.form {
            Form::Invalid => kind.matched.is_some(),
            _ if names.is_empty() || names.iter().any(|name| matcher.matches(name)) => false,
            Form::Names(listed) => {
                !listed.iter().any(|name| tools.exists(name) && respelt_mcp_name(name, tools).is_none())
            }
            _ => !kind.is_about_a_tool() || !choices().any(could_be_mcp),
        };
        let words = Vec::from_iter(
            text.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).filter(|word| !word.is_empty()),
        );
        let first = words.first().copied().unwrap_or_default();
        let is_foreign = kind.is_about_a_tool() && words.iter().any(|word| counterpart::deed(word).is_some());
        let meant = if let Some(respelt) = respelt.filter(|_| kind.is_about_a_tool()) {
            Some(respelt.join("|"))
        } else if tools.mcp.begins(first) {
            Some(format!("{}{}.*", first.trim_end_matches('_'), tools.mcp.separator))
        } else if text.trim() == "*" {
            Some(".*".into())
        } else {
            let gone = tools.former(first).map(|former| former.now.to_owned());
            let translated =
                || translated(&words, tools).filter(|_| is_foreign && handler.agent != crate::agents::DEFAULT);
            gone.or_else(translated).or(suggest::nearest(first, names).map(String::from))
        };
        // A name that is near no known one may be a newer client's tool.
        let may_be_a_name = match handler.agent == crate::agents::DEFAULT {
            true => text.starts_with(char::is_uppercase) && matches!(matcher.form, Form::Names(_)),
            false => !is_foreign && !matches!(matcher.form, Form::Invalid),
        };
        let is_certain = meant.is_some() || !kind.is_about_a_tool() || !may_be_a_name;
        let on_input = if handler.agent.conventions().has_conditions {
            " A rule about a tool's input goes in the handler's `if`."
        } else {
            ""
        };
        let fix = match &meant {
            Some(meant) => format!("Write `{meant}`.{on_input}"),
            None if kind.values.is_empty() => "Write the names that it should match.".into(),
            None => {
                format!("Give each of these a group of its own, or leave the matcher out: {}.", kind.values.join(", "))
            }
        };
        let finding = Finding::new(
            severity(is_certain),
            RULE.code,
            format!("the matcher `{text}` matches nothing that {} has", kind.name),
            fix,
        );
        let finding = finding.at(&handler.file, handler.line_of(Key::Matcher));
        let meant = meant.map(|meant| format!("\"{meant}\""));
        is_dead.then(|| finding.correcting(&serde_json::json!(text).to_string(), meant.as_deref()))
    };
    hook.live().filter_map(finding).collect()
}

/// The tools that do here what another agent's of these names do.
fn translated(words: &[&str], tools: &Tools) -> Option<String> {
    let deeds = words.iter().filter_map(|word| counterpart::deed(word)).filter(|deed| *deed != Deed::Other);
    let names = indexmap::IndexSet::<_>::from_iter(deeds.filter_map(|deed| Some(tools.for_deed(deed)?.name)));
    (!names.is_empty()).then(|| Vec::from_iter(names).join("|"))
}

/// How this client spells the MCP tools that `choice` names in another client's way.
fn respelt_mcp_name(choice: &str, tools: &Tools) -> Option<String> {
    let theirs = &ALL[0].tools().mcp;
    let rest = choice.strip_prefix(theirs.prefix).filter(|rest| !rest.contains('['))?;
    let own = match rest.split_once(theirs.separator) {
        Some((server, tool)) => tools.mcp.name(server, tool),
        None if tools.mcp.prefix.is_empty() => tools.mcp.name(rest, ".*"),
        None => format!("{}{rest}", tools.mcp.prefix),
    };
    (own != choice).then_some(own)
}
