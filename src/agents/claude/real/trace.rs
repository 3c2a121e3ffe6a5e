//! What the real client did, read from its output stream, its transcript and what it asked the model.

use std::io;

use serde_json::Value;

use super::server::Requests;
use super::{WITHHELD, WITNESS};
use crate::agents::Event;
use crate::agents::real::Trace;
use crate::confine::process::{End, Finished};
use crate::report::{Effect, Permission};

pub(super) fn read(event: &Event, client: &Finished, transcript: &str, requests: &Requests) -> io::Result<Trace> {
    let kind = event.kind();
    let stream = rows(&client.stdout);
    let Some(result) =
        stream.iter().rfind(|row| row["type"] == "result" && (row["is_error"] != true || !requests.main.is_empty()))
    else {
        let printed = format!("{} {}", client.stderr.trim(), client.stdout.lines().last().unwrap_or_default());
        return Err(io::Error::other(format!("the client did not finish a session ({}): {printed}", client.end)));
    };
    // With `stop_hook_active`, the first stop only sets the scene.
    let round = usize::from(event.is_a_repeated_stop());
    let turns = if event.text("agent_type").is_some() && kind.is_stop() { &requests.subagent } else { &requests.main };
    let mut trace = Trace::default();
    read_runs(&mut trace, in_round(&stream, round, kind.is_stop()), kind.name);
    let recorded = rows(transcript);
    for row in in_round(&recorded, round, kind.is_stop()) {
        read_row(&mut trace, row, kind.name);
    }

    let refused = match kind.name {
        "PreToolUse" => trace.effects.contains(&Effect::Block) || result["terminal_reason"] == "tool_deferred",
        "UserPromptSubmit" => turns.is_empty(),
        "PostToolUse" | "PostToolUseFailure" => turns.len() < 2,
        _ => kind.is_stop() && turns.len() > round + 1,
    };
    if refused {
        trace.effects.retain(|effect| *effect != Effect::Notify && (*effect != Effect::Advise || kind.is_stop()));
        trace.effects.insert(Effect::Block);
    }
    let outcomes = stream.iter().filter_map(|row| row["prompt_submit_outcome"]["reason"].as_str());
    trace.user_sees.extend(outcomes.map(String::from));
    Ok(trace)
}

fn read_runs<'a>(trace: &mut Trace, stream: impl Iterator<Item = &'a Value>, event: &str) {
    let (started, answered): (Vec<_>, Vec<_>) = stream
        .filter(|row| row["hook_event"] == event && row["subtype"] != "hook_progress")
        .partition(|row| row["subtype"] == "hook_started");
    for start in started {
        // A hook in the background may not have answered when the session ends.
        let response = answered.iter().find(|row| row["hook_id"] == start["hook_id"]).unwrap_or(&start);
        let text = |field: &str| response[field].as_str().unwrap_or_default().to_owned();
        trace.raised |= text("stderr").starts_with(WITNESS);
        if ![WITNESS, WITHHELD].iter().any(|mark| text("stderr").starts_with(mark)) {
            let end = End::Exit(response["exit_code"].as_i64().unwrap_or(0) as i32);
            trace.runs.push(Finished { stdout: text("stdout"), stderr: text("stderr"), ..Finished::never(end) });
        }
    }
}

fn read_row(trace: &mut Trace, row: &Value, event: &str) {
    let (attachment, content) = (&row["attachment"], &row["message"]["content"]);
    let denial = &row["permissionDecision"];
    let is_by_a_rule = denial["reasonCode"].as_str().is_some_and(|code| code.contains("rule:"));
    let is_absent = content[0]["content"].as_str().is_some_and(|text| text.contains("No such tool available"));
    if row["toolDenialKind"] == "user-rejected" {
        trace.ruled = is_by_a_rule.then_some(Permission::Ask);
    } else if denial["decision"] == "reject" && denial["source"] != "hook" || is_absent {
        trace.ruled = Some(Permission::Deny);
    }
    if denial["source"] == "hook" && denial["decision"] == "reject" {
        trace.effects.insert(Effect::Block);
        let lead = denial["hookFraming"]["lead"].as_str().unwrap_or_default();
        trace.model_sees.extend(content[0]["content"].as_str().map(|text| reason(text.trim_start_matches(lead))));
    } else if let Some(feedback) =
        content.as_str().and_then(|text| text.split_once(" hook feedback:\n")).filter(|_| row["isMeta"] == true)
    {
        trace.model_sees.extend(Some(reason(feedback.1)).filter(|text| !text.starts_with(WITNESS)));
    } else if attachment["hookEvent"] == event {
        let said = |value: &Value| {
            value
                .as_str()
                .map(String::from)
                .unwrap_or_else(|| value.as_array().into_iter().flatten().filter_map(Value::as_str).collect())
        };
        let (effect, text) = match attachment["type"].as_str().unwrap_or_default() {
            // Plain stdout is recorded on every event, and only rendered for the model on some.
            "hook_success" if row["rendered"][0].is_null() => return,
            "hook_additional_context" | "hook_success" => (Effect::Advise, said(&attachment["content"])),
            "hook_blocking_error" if event.starts_with("Post") => {
                (Effect::Advise, said(&attachment["blockingError"]["blockingError"]))
            }
            "async_hook_response" => {
                (Effect::Advise, said(&attachment["response"]["hookSpecificOutput"]["additionalContext"]))
            }
            "hook_system_message" => (Effect::Notify, said(&attachment["content"])),
            "hook_stopped_continuation" => (Effect::Notify, said(&attachment["message"])),
            "hook_non_blocking_error" | "hook_error_during_execution" => (Effect::Error, "failed".into()),
            "hook_cancelled" if attachment["timedOut"] == true => (Effect::Timeout, "timed out".into()),
            _ => return,
        };
        trace.effects.extend((!text.is_empty()).then_some(effect));
        match effect {
            Effect::Advise => trace.model_sees.push(text),
            Effect::Notify => trace.user_sees.push(text),
            _ => {}
        }
    }
}

fn rows(text: &str) -> Vec<Value> {
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// A refused stop is followed by more stops. Each begins with an answer of the model's.
fn in_round(rows: &[Value], round: usize, is_stop: bool) -> impl Iterator<Item = &Value> {
    let mut answers = 0;
    let stops_a_subagent = rows.iter().any(|row| row["message"]["content"][0]["name"] == "Agent");
    // The stream does not show a subagent's answers, so there a round begins where its hooks start again.
    let (mut was_starting, mut starts) = (false, 0);
    rows.iter().filter(move |row| {
        answers += usize::from(
            row["type"] == "assistant"
                && row["message"]["content"][0]["type"] == "text"
                && (row["isSidechain"] == true) == stops_a_subagent,
        );
        if row["hook_event"].as_str().is_some_and(|event| event.ends_with("Stop")) {
            let is_starting = row["subtype"] == "hook_started";
            starts += usize::from(is_starting && !was_starting);
            was_starting = is_starting;
            return !is_stop || starts == round + 1;
        }
        !is_stop || answers == round + 1
    })
}

/// The client puts the command before the reason, and a stand-in where there is none.
fn reason(text: &str) -> String {
    let text = text.strip_prefix('[').and_then(|rest| rest.split_once("]: ")).map_or(text, |(_, reason)| reason);
    if ["No stderr output", "Blocked by hook"].contains(&text.trim()) { String::new() } else { text.into() }
}
