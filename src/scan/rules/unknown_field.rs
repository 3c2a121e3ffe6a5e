//! A payload field that the client never sends.

use serde_json::{Value, json};

use super::{Find, Rule, Symptom, every_agent};
use crate::agents::{Event, Part, Succession};
use crate::report::Finding;
use crate::scan::hook::{Hook, severity};
use crate::scan::probe::{Probe, Purpose, Unreal};
use crate::script::{Script, Spot};
use crate::util::suggest;

pub(super) static RULE: Rule = Rule {
    code: "unknown-field",
    meaning: "The value is always empty. Tests that the author wrote pass, because they supply the field themselves.",
    applies_to: every_agent,
    explains: &[Symptom::Silent, Symptom::Crash, Symptom::Loud],
    find: Find::InHook(find),
};

/// Each read of such a field, with the part of its path that is wrong and the name that was probably meant.
fn reads<'h>(hook: &'h Hook) -> Vec<(&'h Script, &'h Spot, &'h str, Option<String>)> {
    let (agent, tools) = (hook.agent(), hook.tools());
    let serves_many = hook.mentions(&[Event::NAME]);
    let wrong = |(script, spot): (&'h Script, &'h Spot)| {
        let is_shared = serves_many || !hook.own_scripts().any(|own| own.path == script.path);
        let events = agent.events().iter().filter(|kind| is_shared || hook.is_on(|own| own.name == kind.name));
        let fields_in = |part: Part| {
            // A patch that is all of a call's input has no fields.
            let is_text = |name: &str| tools.named(name).is_some_and(|tool| tool.subject.is_empty());
            let reached = tools.names().filter(|name| hook.gets_tool(name) && !is_text(name));
            let known = reached.map(|name| tools.shapes.fields(name, part)).collect::<Option<Vec<_>>>()?;
            let merged = tools.former.iter().filter(|former| former.succession == Succession::Merged);
            let with_other_fields: Vec<_> =
                merged.map(|former| former.name).chain([tools.mcp.prefix]).filter(|name| !name.is_empty()).collect();
            (!is_shared && !hook.mentions(&with_other_fields)).then(|| known.concat())
        };
        let mut parts = spot.text.split('.');
        let (first, second) = (parts.next()?, parts.next());
        let top: Vec<_> = events.flat_map(|kind| kind.fields.clone()).collect();
        let (name, known) = match hook.call_kind().call {
            _ if !top.iter().any(|field| field == first) => (first, top),
            Some(call) if first == call.input => (second?, fields_in(Part::Input)?),
            Some(call) if first == call.response => (second?, fields_in(Part::Response)?),
            _ => return None,
        };
        if known.is_empty() || known.iter().any(|field| field == name) {
            return None;
        }
        let usual = [
            ("tool_response", "result output response"),
            ("tool_input", "param input arg"),
            ("tool_name", "tool"),
            ("toolArgs", "param input arg"),
            ("toolResult", "result output response"),
            ("tool_result", "result output response"),
            ("path", "path"),
            ("file_text", "content"),
            ("new_str", "new"),
            ("old_str", "old"),
            ("prompt_response", "message"),
            ("prompt", "prompt message"),
            ("last_assistant_message", "message reason text response"),
        ];
        let exact = known.iter().find(|field| field.replace('_', "").eq_ignore_ascii_case(name)).map(String::as_str);
        let by_sense = usual.into_iter().find(|(field, words)| {
            known.iter().any(|other| other == field) && words.split(' ').any(|word| name.to_lowercase().contains(word))
        });
        let meant = exact
            .or(by_sense.map(|(field, _)| field))
            .or(suggest::nearest(name, known.iter().map(String::as_str)))
            // The tool has not run yet, so no other field has its answer.
            .filter(|_| hook.call_kind().call.is_none_or(|call| call.response != name))
            .map(String::from);
        Some((script, spot, name, meant))
    };
    let mut reads: Vec<_> = hook.spots(|script| &script.fields).filter_map(wrong).collect();
    reads.dedup_by_key(|(script, spot, name, _)| (&script.path, spot.line, *name));
    reads
}

fn find(hook: &Hook) -> Vec<Finding> {
    let wrong = reads(hook);
    let finding = |(script, spot, name, meant): (&Script, &Spot, &str, Option<String>)| {
        let shown = hook.works_only_with(&Unreal::Field(name.into()));
        // A script that reads the real field too only has a harmless fallback.
        let has_the_real_one = meant.as_ref().is_some_and(|meant| {
            hook.spots(|script| &script.fields).any(|(_, other)| other.text.split('.').any(|part| part == meant))
        });
        let fix = meant
            .as_ref()
            .map_or("Read a field that the payload has; `mustfire try` shows what a hook gets.".into(), |meant| {
                format!("Read `{meant}`.")
            });
        let fix = match hook.tools().described.iter().find(|tool| tool.takes_a_patch && hook.gets_tool(tool.name)) {
            Some(tool) if meant.is_none() && !tool.subject.is_empty() => {
                format!(
                    "Take the paths from the `*** Add File:` and `*** Update File:` lines of the patch in `{}`.",
                    tool.subject
                )
            }
            _ => fix,
        };
        let finding = Finding::new(
            severity(shown.is_some()),
            RULE.code,
            format!("{} never sends `{name}` here, so this is always empty", hook.client()),
            fix,
        )
        .at(&script.path, spot.line)
        .about(name);
        let finding =
            shown.into_iter().fold(finding, |finding, probed| finding.with_input(probed.probe.in_real_use().input()));
        let is_an_alternative = script.fields.iter().any(|other| {
            other.line == spot.line
                && script.inline_at.is_none()
                && !spot.text.starts_with(&other.text)
                && !wrong.iter().any(|(_, read, ..)| std::ptr::eq(*read, other))
        });
        // A script that works here may read that field for another agent.
        let is_anothers = hook.has_fired() && hook.agent() != crate::agents::DEFAULT;
        (shown.is_some() || !has_the_real_one && !is_an_alternative && !is_anothers)
            .then(|| finding.correcting(name, meant.as_deref()))
    };
    wrong.iter().cloned().filter_map(finding).collect()
}

/// The same event, with each wrong name holding what was probably meant.
pub(super) fn what_ifs(hook: &Hook, probe: &Probe) -> Vec<Probe> {
    let supply = |(_, spot, name, meant): (_, &Spot, &str, Option<String>)| {
        let mut event = probe.event.to_value();
        let holder = spot
            .text
            .split('.')
            .take_while(|part| *part != name)
            .try_fold(&mut event, |part, key| Some(part.as_object_mut()?.entry(key).or_insert(Value::Null)))?;
        let value = meant.and_then(|meant| holder.get(meant).cloned());
        // What it reads below that field needs a text too.
        let below = spot.text.split('.').skip_while(|part| *part != name).nth(1);
        let value = value.filter(|own| {
            below
                .is_none_or(|key| own.is_object() && (own.get(key).is_some() || hook.agent() == crate::agents::DEFAULT))
        });
        let text = Value::from(probe.event.gist());
        holder
            .as_object_mut()?
            .insert(name.into(), value.unwrap_or_else(|| below.map_or(text.clone(), |key| json!({key: text}))));
        Some(Probe {
            event: Event::from_value(hook.agent(), event)?,
            purpose: Purpose::WhatIf(Unreal::Field(name.into())),
            ..probe.clone()
        })
    };
    reads(hook).into_iter().filter_map(supply).take(3).collect()
}
