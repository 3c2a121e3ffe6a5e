//! Sends an event to handlers as the client does. It runs inside a world.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::folders::{self, FOLDERS, VARIABLES};
use super::transcript::{Heading, Transcript};
use super::{payload, route, tool_call};
use crate::agents::session::{Raised, due, start_in_waves};
use crate::agents::{Anchors, Dispatch, Event, Handler, Moment, Route, Session, Turn, Within};
use crate::confine::process::{End, Finished, Launch, Linger, Streams};
use crate::util::site::Site;

pub(super) fn send(session: &mut Session, event: &Event, handlers: &[Handler], waves: &[Vec<usize>]) -> Dispatch {
    let site = session.site;
    let Raised { mut event, cwd, change, disagreement } = session.raise(event, handlers);
    let relocated = |handler: &Handler| Handler {
        condition: handler.condition.as_deref().map(|rule| site.relocate(rule)),
        ..handler.clone()
    };
    let anchors = Anchors { project: &site.project, home: &site.home };
    let routes = route::all(&handlers.iter().map(relocated).collect::<Vec<_>>(), &event, anchors);
    if event.fields.contains_key("tool_response") {
        event.fields["tool_response"] = tool_call::response(&event, &change);
    }
    let payload = payload::whole(session, &event, &cwd);
    record(session, &event, &payload, &cwd);

    let runs = start_in_waves(&due(waves, &routes, handlers), |index| {
        let mut payload = payload.clone();
        if let Route::RunsAs(tool) = &routes[index] {
            payload["tool_name"] = tool.as_str().into();
        }
        if let Some(Within::Agent(name)) = handlers[index].within.as_ref().filter(|_| event.kind().is_about_a_tool()) {
            payload.entry("agent_type").or_insert(name.as_str().into());
            payload.entry("agent_id").or_insert(payload::SUBAGENT_ID.into());
        }
        launch(site, &handlers[index], &event, &payload, &cwd)
    });
    Dispatch { routes, runs, disagreement, ..Dispatch::default() }
}

/// Writes the transcript as far as the client has by now: it lacks a prompt or a call that is only about to happen.
fn record(session: &mut Session, event: &Event, payload: &Map<String, Value>, cwd: &Path) {
    let (kind, agent) = (event.kind(), payload::subagent(event));
    let (turns, mut turn) = (session.turns_of(event), Turn::of(event));
    // Every subagent begins with its task.
    if kind.is_stop() && turns.is_empty() || agent.is_some() && turns.first().is_none_or(|first| first.user.is_none()) {
        turns.insert(0, Turn::prompt("Do the task."));
    }
    turns.extend(turn.take_if(|turn| turn.user.is_none()));
    if agent.is_some() && session.turns.is_empty() {
        session.turns.push(Turn::prompt("Do the task."));
    }
    let (site, session_id) = (session.site, payload["session_id"].as_str().unwrap_or_default());
    let heading = Heading { session: session_id, cwd, branch: site.branch_as_recorded(), agent: None };
    let too_early = session.turns.is_empty()
        && session.recorded.as_ref().is_none_or(String::is_empty)
        && matches!(kind.moment, Moment::Opening | Moment::Prompt);
    // A path that the case gives is a file that the case plants.
    let is_ours = |field: &str| event.text(field).is_none_or(str::is_empty) && !too_early;
    if let Some(path) = payload["transcript_path"].as_str().filter(|_| is_ours("transcript_path")) {
        let running = agent.map(|_| event.text("agent_type").unwrap_or("general-purpose"));
        let recorded = session.recorded.clone().filter(|_| agent.is_none());
        let text = recorded.unwrap_or_else(|| Transcript::whole(&session.turns, &heading, running));
        let _ = site.write(Path::new(path), text.as_bytes());
    }
    if let Some(id) = agent.filter(|_| is_ours("agent_transcript_path")) {
        let path = folders::subagent_transcript(
            &folders::transcripts(&FOLDERS.of_user_in(site), &site.project),
            session_id,
            id,
        );
        let own = || Transcript::whole(&session.subagent_turns, &Heading { agent, ..heading }, None);
        let _ = site.write(&path, session.recorded.clone().unwrap_or_else(own).as_bytes());
    }
    session.turns.extend(turn);
}

fn launch(site: &Site, handler: &Handler, event: &Event, payload: &Map<String, Value>, cwd: &Path) -> Finished {
    let env = environment(site, handler, event, payload);
    let plugin_root = format!("${{{}}}", VARIABLES.plugin);
    if handler.own_root().is_none() && handler.text().contains(&plugin_root) {
        return Finished::never(End::NotStarted(format!("{plugin_root} only works in a plugin")));
    }
    let substitute = |word: &String, names: &[&str]| {
        let known = names.iter().filter_map(|name| Some((name, env.get(*name)?)));
        known.fold(site.relocate(word), |word, (name, value)| word.replace(&format!("${{{name}}}"), value))
    };
    let mut words = site.wrapper.clone();
    match &handler.args {
        Some(args) => {
            let names = [VARIABLES.project, VARIABLES.plugin, "CLAUDE_PLUGIN_DATA"];
            words.extend(std::iter::once(&handler.command).chain(args).map(|word| substitute(word, &names)));
        }
        None => words.extend(["/bin/sh".into(), "-c".into(), substitute(&handler.command, &[])]),
    }
    let stdin = format!("{}\n", json!(payload));
    let timeout = handler.time_limit(event.kind());
    Launch {
        words: &words,
        cwd,
        env: &env,
        stdin: stdin.as_bytes(),
        channel: Streams::Sockets,
        timeout,
        linger: Linger::Briefly,
    }
    .run()
}

fn environment(
    site: &Site,
    handler: &Handler,
    event: &Event,
    payload: &Map<String, Value>,
) -> BTreeMap<String, String> {
    let user_folder = FOLDERS.of_user_in(site);
    let session = payload["session_id"].as_str().unwrap_or_default();
    let mut env = site.env.clone();
    let mut set = |name: &str, value: &str| drop(env.insert(name.into(), value.into()));
    set(VARIABLES.project, &site.project.to_string_lossy());
    set("CLAUDECODE", "1");
    set("CLAUDE_CODE_SESSION_ID", session);
    set("CLAUDE_CODE_ENTRYPOINT", "cli");
    set("CLAUDE_PID", &std::process::id().to_string());
    set("AI_AGENT", &format!("claude-code_{}_harness", super::VERSION.replace('.', "-")));
    if let Some(level) = payload.get("effort").and_then(|effort| effort["level"].as_str()) {
        set("CLAUDE_EFFORT", level);
    }
    let folder = |path: PathBuf| site.make_folder(&path).map_or(PathBuf::new(), |()| path);
    if event.kind().moment == Moment::Opening {
        let folder = folder(user_folder.join("session-env").join(session));
        set("CLAUDE_ENV_FILE", &folder.join("sessionstart-hook-0.sh").to_string_lossy());
    }
    if let Some(root) = handler.own_root() {
        set(VARIABLES.plugin, &site.place_of(root).to_string_lossy());
    }
    if let Some(plugin) = &handler.plugin {
        set("CLAUDE_PLUGIN_DATA", &folder(user_folder.join("plugins/data").join(&plugin.id)).to_string_lossy());
    }
    env
}
