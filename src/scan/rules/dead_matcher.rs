//! A matcher that can never match.

use super::{Find, Rule};
use crate::agents::{EventKind, Form, Handler, Key};
use crate::report::Finding;
use crate::scan::hook::{Hook, severity};
use crate::util::suggest;

pub(super) static RULE: Rule = Rule {
    code: "dead-matcher",
    meaning: "A matcher sees only a name, such as the tool's. A plain list is compared exactly, and anything else is a \
        JavaScript regex. It is not a permission rule.",
    explains: &[],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let (tools, mcp) = (hook.agent().tools(), &hook.agent().tools().mcp);
    let finding = |(handler, kind): (&Handler, &EventKind)| {
        let text = handler.matcher.as_deref()?;
        let names: Vec<_> = if kind.is_about_a_tool() { tools.names().collect() } else { kind.values.to_vec() };
        let matcher = handler.matcher_on(kind);
        let is_dead = match &matcher.form {
            Form::Invalid => kind.matched.is_some(),
            _ if names.is_empty() || names.iter().any(|name| matcher.matches(name)) => false,
            Form::Names(listed) => !listed.iter().any(|name| tools.exists(name)),
            _ => !kind.is_about_a_tool() || !text.contains("mcp") && !text.contains(mcp.separator),
        };
        let first = text
            .split(|c: char| !c.is_alphanumeric() && !"_-".contains(c))
            .find(|word| !word.is_empty())
            .unwrap_or_default();
        let gone = tools.former(first).map(|former| former.now.to_owned());
        let meant = if first.starts_with(mcp.prefix) {
            Some(format!("{}{}.*", first.trim_end_matches('_'), mcp.separator))
        } else {
            gone.or(suggest::nearest(first, names).map(String::from))
        };
        // A capitalised name that is near no known one may be a newer client's tool.
        let is_certain = meant.is_some()
            || !kind.is_about_a_tool()
            || !text.starts_with(char::is_uppercase)
            || !matches!(matcher.form, Form::Names(_));
        let fix = meant.as_ref().map_or("Write the names that it should match.".into(), |meant| {
            format!("Write `{meant}`. A rule about a tool's input goes in the handler's `if`.")
        });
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
