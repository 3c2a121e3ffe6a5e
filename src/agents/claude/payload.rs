//! What the client adds to an event, and changes in it, before a hook sees it.

use std::path::Path;

use serde_json::{Map, Value, json};
use uuid::Uuid;

use super::events::{self, Detail, Facts};
use super::folders::{self, FOLDERS, VARIABLES};
use super::tools::TOOLS;
use super::transcript;
use crate::agents::{Event, Session, calls, json};
use crate::util::{files, shell};

pub(super) const SUBAGENT_ID: &str = "a5f0c2d19e7b34a68";

pub(super) fn settle(event: &Event, project: &Path, cwd: &Path, home: &Path) -> Event {
    let mut settled = calls::filled_in(event);
    if let Some(tool) = event.tool()
        && let Some(Value::Object(input)) = settled.fields.get_mut("tool_input")
        && let Some(subject) = event.input(tool.subject)
    {
        if tool.deed.is_about_a_file() && !event.is_verbatim {
            let roots = [(VARIABLES.project, project)];
            let path = shell::expand_root(subject, &roots, home).unwrap_or_else(|| cwd.join(subject));
            input[tool.subject] = files::normalize(&path).to_string_lossy().into();
        } else if tool.name == "Bash" {
            let here = format!("cd {} && ", cwd.display());
            input[tool.subject] = subject.strip_prefix(&here).unwrap_or(subject).into();
        }
    }
    settled
}

pub(super) fn without_session(event: &Event) -> Event {
    let passing = "session_id prompt_id tool_use_id duration_ms effort model context_window mcp_server";
    calls::without_session(event, passing)
}

pub(super) fn subagent(event: &Event) -> Option<&str> {
    let (facts, has) = (Facts::of(event), |field| event.fields.contains_key(field));
    let is_in_one =
        facts.name == "SubagentStop" || facts.detail == Detail::Model && (has("agent_type") || has("agent_id"));
    is_in_one.then(|| event.text("agent_id").unwrap_or(SUBAGENT_ID))
}

/// All that a hook gets for the settled `event`.
pub(super) fn whole(session: &Session, event: &Event, cwd: &Path) -> Map<String, Value> {
    let facts = Facts::of(event);
    let id = event.text("session_id").unwrap_or(&session.site.session);
    let transcripts = folders::transcripts(&FOLDERS.of_user_in(session.site), &session.site.project);
    let shared = [
        (Detail::Session, "session_id", json!(id)),
        (Detail::Session, "transcript_path", json!(transcripts.join(format!("{id}.jsonl")))),
        (Detail::Session, "cwd", Value::Null),
        (Detail::Prompt, "prompt_id", json!(Uuid::new_v4().to_string())),
        (Detail::Mode, "permission_mode", json!("default")),
        (Detail::Model, "effort", json!({"level": "medium"})),
        (Detail::Model, "model", json!(super::MODEL)),
        (Detail::Model, "context_window", json!({"context_window_size": 1_000_000})),
        (Detail::Session, "hook_event_name", Value::Null),
    ];
    let sent = shared.into_iter().filter(|(detail, ..)| *detail <= facts.detail);
    let mut payload: Map<_, _> = sent.map(|(_, field, value)| (field.to_owned(), value)).collect();
    let occasional = events::occasional_fields(facts.name, event.matched());
    payload.extend(json::constant(occasional).into_iter().chain(event.fields.clone()));
    payload["cwd"] = json!(cwd);
    if payload.contains_key("agent_type") {
        payload.entry("agent_id").or_insert(SUBAGENT_ID.into());
    }
    if event.text("tool_use_id") == Some("") {
        payload["tool_use_id"] = transcript::tool_use_id(session.turns.len()).into();
    }
    if event.text("agent_transcript_path") == Some("") {
        let agent = subagent(event).unwrap_or_default();
        payload["agent_transcript_path"] = json!(folders::subagent_transcript(&transcripts, id, agent));
    }
    if let Some(server) = event.tool_name().and_then(|name| TOOLS.mcp.server_of(name)) {
        payload.entry("mcp_server").or_insert(json!({"name": server, "source": "dynamic"}));
    }
    payload
}
