//! A variable that the client never sets.

use super::{Find, Rule, Symptom, every_agent};
use crate::report::Finding;
use crate::scan::hook::{Hook, severity};
use crate::scan::probe::{Probe, Purpose, Unreal};
use crate::script::{Script, Spot};

pub(super) static RULE: Rule = Rule {
    code: "unknown-variable",
    meaning: "The event arrives on stdin only. Variables such as TOOL_INPUT, with or without the agent's name before them, appear in \
        tutorials and are always empty.",
    applies_to: every_agent,
    explains: &[Symptom::Silent, Symptom::Crash, Symptom::Loud],
    find: Find::InHook(find),
};

fn is_known_never_to_be_set(hook: &Hook, name: &str) -> bool {
    hook.agent().variables().never_set.iter().any(|start| name.starts_with(start))
}

/// Whether each word of `name` is from the name of a payload's field, as in FILE_PATH.
fn is_named_after_the_event(hook: &Hook, name: &str) -> bool {
    let agent = hook.agent();
    let of_calls = agent.before_a_call().call.into_iter().flat_map(|call| [call.tool, call.input, call.response]);
    let fields = agent
        .tools()
        .described
        .iter()
        .map(|tool| tool.subject)
        .chain(of_calls)
        .collect::<Vec<_>>()
        .join("_")
        .to_uppercase();
    let is_of_a_field = |word: &str| fields.split('_').any(|own| own == word.trim_end_matches('S'));
    let words: Vec<_> = name.split('_').filter(|word| *word != agent.variables().prefix && *word != "HOOK").collect();
    name != "PATH" && !words.is_empty() && words.into_iter().all(is_of_a_field)
}

fn reads<'h>(hook: &'h Hook) -> impl Iterator<Item = (&'h Script, &'h Spot)> {
    let is_never_set = |name: &str| {
        (is_known_never_to_be_set(hook, name) || !hook.reads_its_event() && is_named_after_the_event(hook, name))
            && !hook.source.stack.env.contains_key(name)
    };
    hook.spots(|script| &script.variables).filter(move |(_, spot)| is_never_set(&spot.text))
}

fn find(hook: &Hook) -> Vec<Finding> {
    let shown = first_name(hook).and_then(|name| hook.works_only_with(&Unreal::Variable(name.into())));
    let finding = |(script, spot): (&Script, &Spot)| {
        let (name, is_of_the_session) = (&spot.text, spot.text.contains("SESSION"));
        let fix =
            if is_of_the_session { "Read `session_id` from the JSON on stdin." } else { "Read the JSON on stdin." };
        let (message, shown) =
            (format!("the client never sets {name}, so this is always empty"), shown.filter(|_| !is_of_the_session));
        let finding =
            Finding::new(severity(shown.is_some()), RULE.code, message, fix).at(&script.path, spot.line).about(name);
        match shown {
            Some(probed) => Some(finding.with_input(probed.probe.in_real_use().input())),
            None => is_known_never_to_be_set(hook, name).then_some(finding),
        }
    };
    reads(hook).filter_map(finding).collect()
}

fn first_name<'h>(hook: &'h Hook) -> Option<&'h str> {
    reads(hook).map(|(_, spot)| spot.text.as_str()).find(|name| !name.contains("SESSION"))
}

/// The same event, with each such variable holding the part of it that its name suggests.
pub(super) fn what_ifs(hook: &Hook, probe: &Probe) -> Vec<Probe> {
    let (event, Some(first)) = (&probe.event, first_name(hook)) else { return Vec::new() };
    let mut probe = Probe { purpose: Purpose::WhatIf(Unreal::Variable(first.into())), ..probe.clone() };
    for (script, spot) in reads(hook).filter(|(_, spot)| !spot.text.contains("SESSION")) {
        let is_parsed = ["jq", "json", "JSON"].iter().any(|sign| script.text_at(spot.line).contains(sign));
        let value = match event.tool_input() {
            _ if spot.text.ends_with("NAME") || spot.text.ends_with("TOOL") => {
                event.matched().unwrap_or_default().into()
            }
            Some(input)
                if spot.text.ends_with("INPUT")
                    && (is_parsed || hook.spots(|script| &script.fields).next().is_some()) =>
            {
                input.to_string()
            }
            _ => event.gist().into(),
        };
        probe.setup.env.insert(spot.text.clone(), value);
    }
    vec![probe]
}
