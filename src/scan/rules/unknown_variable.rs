//! A variable that the client never sets.

use serde_json::Value;

use super::{Find, Rule, Symptom};
use crate::report::Finding;
use crate::scan::hook::{Hook, severity};
use crate::scan::probe::{Probe, Purpose};
use crate::script::{Script, Spot};

pub(super) static RULE: Rule = Rule {
    code: "unknown-variable",
    meaning: "The event arrives on stdin only. Variables such as TOOL_INPUT, with or without the agent's name before them, appear in \
        tutorials and are always empty.",
    explains: &[Symptom::Silent, Symptom::Crash, Symptom::Loud],
    find: Find::InHook(find),
};

pub(super) fn reads<'h>(hook: &'h Hook) -> impl Iterator<Item = (&'h Script, &'h Spot)> {
    let is_never_set = |name: &str| {
        hook.agent().variables().never_set.iter().any(|start| name.starts_with(start))
            && !hook.source.stack.env.contains_key(name)
    };
    hook.spots(|script| &script.variables).filter(move |(_, spot)| is_never_set(&spot.text))
}

fn find(hook: &Hook) -> Vec<Finding> {
    let finding = |(script, spot): (&Script, &Spot)| {
        let fix = if spot.text.contains("SESSION") {
            "Read `session_id` from the JSON on stdin."
        } else {
            "Read the JSON on stdin."
        };
        let message = format!("the client never sets {}, so this is always empty", spot.text);
        Finding::new(severity(hook.fired_only_with(&spot.text).is_some()), RULE.code, message, fix)
            .at(&script.path, spot.line)
            .about(&spot.text)
    };
    reads(hook).map(finding).collect()
}

pub(super) fn what_ifs(hook: &Hook, probe: &Probe) -> Vec<Probe> {
    let supply = |(script, spot): (&Script, &Spot)| {
        let is_parsed = ["jq", "json", "JSON"].iter().any(|sign| script.text_at(spot.line).contains(sign));
        let value = if is_parsed {
            probe.event.tool_input().unwrap_or(&Value::Null).to_string()
        } else {
            probe.event.gist().into()
        };
        Probe { env: [(spot.text.clone(), value)].into(), purpose: Purpose::WhatIf(spot.text.clone()), ..probe.clone() }
    };
    reads(hook).filter(|(_, spot)| !spot.text.contains("SESSION")).take(2).map(supply).collect()
}
