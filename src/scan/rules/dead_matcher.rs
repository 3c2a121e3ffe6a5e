//! A matcher that can never match.

use super::{Find, Rule};
use crate::agents::claude::events::Facts;
use crate::agents::claude::matcher::Matcher;
use crate::agents::claude::tools;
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
    let finding = |(handler, facts): (&crate::agents::claude::handler::Handler, &Facts)| {
        let text = handler.matcher.as_deref()?;
        let names: Vec<_> = if facts.is_about_a_tool() { tools::names().collect() } else { facts.values.to_vec() };
        let matcher = Matcher::parse(Some(text));
        let is_dead = match &matcher {
            Matcher::Invalid => facts.matched.is_some(),
            _ if names.is_empty() || names.iter().any(|name| matcher.matches(name)) => false,
            Matcher::Names(listed) => !listed.iter().any(|name| tools::exists(name)),
            _ => !facts.is_about_a_tool() || !text.contains("mcp") && !text.contains("__"),
        };
        let first = text
            .split(|c: char| !c.is_alphanumeric() && !"_-".contains(c))
            .find(|word| !word.is_empty())
            .unwrap_or_default();
        let gone = tools::GONE.iter().find(|(gone, _)| *gone == first).map(|(_, now)| (*now).to_owned());
        let meant = if first.starts_with("mcp__") {
            Some(format!("{}__.*", first.trim_end_matches('_')))
        } else {
            gone.or(suggest::nearest(first, names).map(String::from))
        };
        // A capitalised name that is near no known one may be a newer client's tool.
        let is_certain = meant.is_some()
            || !facts.is_about_a_tool()
            || !text.starts_with(char::is_uppercase)
            || !matches!(matcher, Matcher::Names(_));
        let fix = meant.as_ref().map_or("Write the names that it should match.".into(), |meant| {
            format!("Write `{meant}`. A rule about a tool's input goes in the handler's `if`.")
        });
        let finding = Finding::new(
            severity(is_certain),
            RULE.code,
            format!("the matcher `{text}` matches nothing that {} has", facts.name),
            fix,
        );
        let finding = finding.at(&handler.file, handler.line_of("matcher"));
        is_dead.then(|| {
            meant.into_iter().fold(finding, |finding, meant| {
                finding.replacing(&serde_json::json!(text).to_string(), &format!("\"{meant}\""))
            })
        })
    };
    hook.live().filter_map(finding).collect()
}
