//! A header that claims more than the registration.

use super::{Find, Rule};
use crate::agents::claude::events::EVENTS;
use crate::report::Finding;
use crate::scan::hook::Hook;

pub(super) static RULE: Rule = Rule {
    code: "header-mismatch",
    meaning: "The comment at the top of the script names an event or a tool that never reaches it.",
    explains: &[],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let finding = |script: &crate::script::Script| {
        let has_word = |line: &str, word: &str| line.split(|c: char| !c.is_alphanumeric()).any(|other| other == word);
        let events = || {
            EVENTS
                .iter()
                .map(|facts| facts.name)
                .filter(|name| name.chars().filter(char::is_ascii_uppercase).count() > 1)
        };
        let (text, line) = script.header().find(|(text, _)| events().any(|name| has_word(text, name)))?;
        let is_registered =
            |name: &str| {
                hook.source.stack.handlers.iter().any(|handler| {
                    handler.event == name && handler.is_named_by(&crate::util::files::name(&script.path))
                })
            };
        let event = events().find(|name| {
            has_word(text, name)
                && !is_registered(name)
                && !hook.handlers().any(|handler| has_word(text, &handler.event))
        });
        let tools = ["Bash", "Write", "Edit", "Read", "NotebookEdit", "WebFetch"]
            .into_iter()
            .filter(|_| hook.is_on(|facts| facts.is_about_a_tool()));
        let claim = event.or(tools.into_iter().find(|tool| has_word(text, tool) && !hook.gets_tool(tool)))?;
        let (handler, _) = hook.live().next()?;
        let finding = Finding::advisory(
            RULE.code,
            format!("the script's header names {claim}, which never reaches it"),
            format!("Register it for {claim}, or correct the header."),
        );
        Some(finding.at(&handler.file, handler.line_of(if event.is_some() { "event" } else { "matcher" })).also_at(
            &script.path,
            line,
            "the claim",
        ))
    };
    hook.own_scripts().filter_map(finding).collect()
}
