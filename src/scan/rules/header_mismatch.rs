//! A header that claims more than the registration.

use super::{Find, Rule, every_agent};
use crate::agents::{Deed, EventKind, Key, Tool};
use crate::report::Finding;
use crate::scan::hook::Hook;
use crate::script::Script;
use crate::util::files;

pub(super) static RULE: Rule = Rule {
    code: "header-mismatch",
    meaning: "The comment at the top of the script names an event or a tool that never reaches it.",
    applies_to: every_agent,
    explains: &[],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let finding = |script: &Script| {
        let has_word = |line: &str, word: &str| line.split(|c: char| !c.is_alphanumeric()).any(|other| other == word);
        // A name of one word is also plain English.
        let events =
            || hook.agent().event_names().filter(|name| name.chars().filter(char::is_ascii_uppercase).count() > 1);
        let (text, line) = script.header().find(|(text, _)| events().any(|name| has_word(text, name)))?;
        let is_registered = |name: &str| {
            hook.source.stack.handlers.iter().any(|handler| {
                (handler.event == name || handler.event_kind().is_some_and(|kind| kind.is_called(name)))
                    && handler.is_named_by(&files::name(&script.path))
            })
        };
        let event = events().find(|name| {
            has_word(text, name)
                && !is_registered(name)
                && !hook.handlers().any(|handler| has_word(text, &handler.event))
        });
        let is_often_guarded =
            |tool: &&Tool| !matches!(tool.deed, Deed::Delegate | Deed::Other) && tool.also_sent_as.is_none();
        let tools = hook
            .tools()
            .described
            .iter()
            .filter(is_often_guarded)
            .map(|tool| tool.name)
            .filter(|name| name.contains(|c: char| !c.is_lowercase()));
        let mut tools = tools.filter(|_| hook.is_on(EventKind::is_about_a_tool));
        let claim = event.or(tools.find(|tool| has_word(text, tool) && !hook.gets_tool(tool)))?;
        let (handler, _) = hook.live().next()?;
        let finding = Finding::advisory(
            RULE.code,
            format!("the script's header names {claim}, which never reaches it"),
            format!("Register it for {claim}, or correct the header."),
        );
        Some(
            finding
                .at(&handler.file, handler.line_of(if event.is_some() { Key::Event } else { Key::Matcher }))
                .also_at(&script.path, line, "the claim"),
        )
    };
    hook.own_scripts().filter_map(finding).collect()
}
