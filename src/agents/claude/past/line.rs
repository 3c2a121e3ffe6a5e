//! One line of a transcript. Its parts stay unparsed until they are needed, and may have any type.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::agents::json;
use crate::agents::past::PastRun;
use crate::report::Effect;

type Raw<'a> = Option<&'a RawValue>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Line<'a> {
    #[serde(rename = "type", borrow)]
    pub kind: Cow<'a, str>,
    pub subtype: Raw<'a>,
    pub timestamp: Raw<'a>,
    pub cwd: Raw<'a>,
    pub git_branch: Raw<'a>,
    pub permission_mode: Raw<'a>,
    pub message: Raw<'a>,
    pub tool_use_result: Raw<'a>,
    pub permission_decision: Raw<'a>,
    pub attachment: Raw<'a>,
    pub content: Raw<'a>,
    pub compact_metadata: Raw<'a>,
    pub hook_infos: Raw<'a>,
    pub hook_errors: Raw<'a>,
    pub failed_hook_error_indexes: Raw<'a>,
    pub is_sidechain: Raw<'a>,
    pub is_meta: Raw<'a>,
    pub is_compact_summary: Raw<'a>,
    pub is_api_error_message: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Message<'a> {
    pub content: Raw<'a>,
    pub stop_reason: Raw<'a>,
}

/// One part of a message.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Block<'a> {
    #[serde(rename = "type", borrow)]
    pub kind: Cow<'a, str>,
    pub text: Raw<'a>,
    pub id: Raw<'a>,
    pub name: Raw<'a>,
    pub input: Raw<'a>,
    pub tool_use_id: Raw<'a>,
    pub content: Raw<'a>,
    pub is_error: Raw<'a>,
}

pub(super) fn value(part: Raw) -> Value {
    part.map(json::lenient).unwrap_or_default()
}

pub(super) fn text(part: Raw) -> Option<String> {
    if let Value::String(text) = value(part.filter(|raw| raw.get().starts_with('"'))) { Some(text) } else { None }
}

pub(super) fn is_set(part: Raw) -> bool {
    part.is_some_and(|raw| raw.get() == "true")
}

/// Content is either a list of blocks or plain text.
pub(super) fn blocks(content: Raw<'_>) -> serde_json::Result<Vec<Block<'_>>> {
    match content {
        Some(raw) if raw.get().starts_with('"') => {
            Ok(vec![Block { kind: "text".into(), text: content, ..Block::default() }])
        }
        _ => serde_json::from_str(content.map_or("null", RawValue::get)),
    }
}

pub(super) fn joined_text(blocks: &[Block]) -> String {
    blocks.iter().filter_map(|block| text(block.text)).collect::<Vec<_>>().join("\n")
}

/// The client puts the command in brackets before the reason of an exit 2.
pub(super) fn refused_run(event: &str, said: &str) -> Option<PastRun> {
    let command = said.trim_start().strip_prefix('[')?.split_once("]: ")?.0.into();
    Some(PastRun { event: event.into(), command, ended: Effect::Block, milliseconds: None })
}

pub(super) fn attached_run(attachment: &Value) -> Option<PastRun> {
    let ended = match attachment["type"].as_str()? {
        "hook_success" => Effect::Quiet,
        "hook_blocking_error" => Effect::Block,
        "hook_non_blocking_error" | "hook_error_during_execution" => Effect::Error,
        "hook_cancelled" if attachment["timedOut"] == true => Effect::Timeout,
        _ => return None,
    };
    let command = attachment["command"].as_str().or(attachment["blockingError"]["command"].as_str())?.into();
    let event = attachment["hookEvent"].as_str()?;
    // The summary of a stop has every run, with its time.
    let is_in_the_summary = event == "Stop" && ended == Effect::Quiet;
    let milliseconds = attachment["durationMs"].as_u64().filter(|_| event != "Stop");
    (!is_in_the_summary).then(|| PastRun { event: event.into(), command, ended, milliseconds })
}

/// A failure, and a block by JSON, have attachments of their own.
pub(super) fn stop_runs(line: &Line) -> Vec<PastRun> {
    let (infos, errors, failed) =
        (value(line.hook_infos), value(line.hook_errors), value(line.failed_hook_error_indexes));
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let refusals = list(&errors).into_iter().enumerate().filter(|(index, _)| !list(&failed).contains(&(*index).into()));
    let timed = |info: Value| {
        let (command, milliseconds) = (info["command"].as_str()?.into(), info["durationMs"].as_u64());
        Some(PastRun { event: "Stop".into(), command, ended: Effect::Quiet, milliseconds })
    };
    let refusals = refusals.filter_map(|(_, said)| refused_run("Stop", said.as_str()?));
    refusals.chain(list(&infos).into_iter().filter_map(timed)).collect()
}
