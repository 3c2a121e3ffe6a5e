//! The dispatcher: sends events to handlers as the client does. It runs inside a world.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use uuid::Uuid;

use super::event::{Event, SUBAGENT_ID};
use super::events::Detail;
use super::handler::{Handler, PLUGIN_VARIABLE, PROJECT_VARIABLE};
use super::stack::{self, Anchors, Route};
use super::transcript::{self, Heading, Transcript, Turn};
use super::{folders, tool_call, tools};
use crate::confine::process::{Channel, End, Finished, Launch};
use crate::util::files;
use crate::util::site::Site;
use crate::{confine, script};

/// What became of one event.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Dispatch {
    /// One for each handler that was offered.
    pub routes: Vec<Route>,
    /// The handlers that were started, by index, in the order in which they finished.
    pub runs: Vec<(usize, Finished)>,
    /// Why the files could not be made to agree with the event.
    pub disagreement: Option<String>,
    /// Whether something tried to reach an address meanwhile. `None` where that cannot be seen.
    pub wanted_network: Option<bool>,
}

pub(crate) struct Session<'a> {
    site: &'a Site,
    denied: &'a [String],
    pub turns: Vec<Turn>,
    /// The conversation of the subagent, which has a file of its own.
    pub subagent_turns: Vec<Turn>,
    /// A real transcript, which hooks get in place of the turns.
    pub recorded: Option<String>,
    /// The files that were made to agree with events, and their text then.
    pub staged: Vec<(PathBuf, String)>,
}

impl<'a> Session<'a> {
    /// The `earlier` turns belong to whoever raises the `last` event: a subagent, or the session itself.
    pub(crate) fn new(site: &'a Site, denied: &'a [String], earlier: Vec<Turn>, last: &Event) -> Self {
        let mut session =
            Self { site, denied, turns: Vec::new(), subagent_turns: Vec::new(), recorded: None, staged: Vec::new() };
        *session.turns_of(last) = earlier;
        session
    }

    fn turns_of(&mut self, event: &Event) -> &mut Vec<Turn> {
        if event.subagent().is_some() { &mut self.subagent_turns } else { &mut self.turns }
    }

    /// Sends `event` to those of `handlers` that it reaches and that are in one of `waves`. A wave runs at once.
    pub(crate) fn send(&mut self, event: &Event, handlers: &[Handler], waves: &[Vec<usize>]) -> Dispatch {
        let site = self.site;
        let cwd = event.text("cwd").map_or_else(|| site.cwd.clone(), |cwd| site.project.join(cwd));
        let mut event = self.with_last_message(event).settled(&site.project, &cwd, &site.home);
        let relocated = |handler: &Handler| Handler {
            condition: handler.condition.as_deref().map(|rule| site.relocate(rule)),
            ..handler.clone()
        };
        let routes = stack::route(
            &handlers.iter().map(relocated).collect::<Vec<_>>(),
            &event,
            Anchors { project: &site.project, home: &site.home, denied: self.denied },
        );
        let staged = site.make_folder(&cwd).and_then(|()| match self.is_about_their_code(&event, handlers) {
            true => Ok(tool_call::Change::default()),
            false => tool_call::stage(&event, site),
        });
        let disagreement = staged.as_ref().err().map(ToString::to_string);
        let change = staged.unwrap_or_default();
        if event.0.contains_key("tool_response") {
            event.0["tool_response"] = tool_call::response(&event, &change);
        }
        self.staged.extend(event.input("file_path").map(|path| (path.into(), change.after)));
        let payload = self.payload(&event, &cwd);
        self.record(&event, &payload, &cwd);

        let start = |index: usize| {
            let mut payload = payload.clone();
            if routes[index] == Route::RunsAsBash {
                payload["tool_name"] = "Bash".into();
            }
            let finished = self.launch(&handlers[index], &event, &payload, &cwd);
            (Instant::now(), index, finished)
        };
        let (mut runs, attempts) = (Vec::new(), confine::network_attempts());
        for wave in waves {
            let due: Vec<_> =
                wave.iter().filter(|index| routes[**index].runs() && handlers[**index].is_modelled()).collect();
            std::thread::scope(|scope| {
                let others: Vec<_> = due.iter().skip(1).map(|index| scope.spawn(|| start(**index))).collect();
                runs.extend(due.first().map(|index| start(**index)));
                runs.extend(others.into_iter().filter_map(|thread| thread.join().ok()));
            });
        }
        runs.sort_by_key(|(finished_at, ..)| *finished_at);
        let runs = runs.into_iter().map(|(_, index, run)| (index, run)).collect();
        let wanted_network = attempts.map(|before| confine::network_attempts() > Some(before));
        Dispatch { routes, runs, disagreement, wanted_network }
    }

    /// Making a hook's own code agree with a Write or an Edit would have the event's text executed.
    fn is_about_their_code(&self, event: &Event, handlers: &[Handler]) -> bool {
        let site = self.site;
        let real = |path: &Path| PathBuf::from(site.unlocate(&files::resolved(path).to_string_lossy()));
        let target =
            event.input("file_path").map(Path::new).filter(|path| event.tool_name() != Some("Read") && path.is_file());
        target.map(real).is_some_and(|target| {
            let started: Vec<_> =
                handlers.iter().flat_map(|handler| handler.started(&site.project, &site.home)).collect();
            let plugins = handlers.iter().filter_map(|handler| Some(handler.plugin.as_ref()?.root.as_path()));
            let loaded =
                script::with_imports(&started, &plugins.chain([&*site.project, &site.home]).collect::<Vec<_>>());
            started.iter().chain(loaded.iter().map(|script| &script.path)).any(|path| real(path) == target)
        })
    }

    /// A stop that does not give the last message takes it from the transcript.
    fn with_last_message(&mut self, event: &Event) -> Event {
        let mut event = event.clone();
        let turns = self.turns_of(&event);
        let last = turns.last().filter(|turn| turn.tool_name.is_none()).and_then(|turn| turn.assistant.clone());
        if let Some(last) = last.filter(|_| event.facts().is_stop())
            && *event.0.entry("last_assistant_message").or_insert(last.as_str().into()) == last
            && let Some(turn) = turns.last_mut()
        {
            turn.assistant = None;
        }
        event
    }

    fn payload(&self, event: &Event, cwd: &Path) -> Map<String, Value> {
        let facts = event.facts();
        let session = event.text("session_id").unwrap_or(&self.site.session);
        let transcripts = folders::transcripts(&self.site.user_folder, &self.site.project);
        let shared = [
            (Detail::Session, "session_id", json!(session)),
            (Detail::Session, "transcript_path", json!(transcripts.join(format!("{session}.jsonl")))),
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
        let occasional =
            super::events::occasional_fields(facts.name, facts.matched.and_then(|field| event.text(field)));
        payload.extend(super::json::constant(occasional).into_iter().chain(event.0.clone()));
        payload["cwd"] = json!(cwd);
        if payload.contains_key("agent_type") {
            payload.entry("agent_id").or_insert(SUBAGENT_ID.into());
        }
        if event.text("tool_use_id") == Some("") {
            payload["tool_use_id"] = transcript::tool_use_id(self.turns.len()).into();
        }
        if event.text("agent_transcript_path") == Some("") {
            let agent = event.subagent().unwrap_or_default();
            payload["agent_transcript_path"] = json!(folders::subagent_transcript(&transcripts, session, agent));
        }
        if let Some(server) = event.tool_name().and_then(tools::mcp_server) {
            payload.entry("mcp_server").or_insert(json!({"name": server, "source": "dynamic"}));
        }
        payload
    }

    /// Writes the transcript as far as the client has by now: it lacks a prompt or a call that is only about to happen.
    fn record(&mut self, event: &Event, payload: &Map<String, Value>, cwd: &Path) {
        let (facts, agent) = (event.facts(), event.subagent());
        let (turns, mut turn) = (self.turns_of(event), Turn::of(event));
        // Every subagent begins with its task.
        if facts.is_stop() && turns.is_empty()
            || agent.is_some() && turns.first().is_none_or(|first| first.user.is_none())
        {
            turns.insert(0, Turn::prompt("Do the task."));
        }
        turns.extend(turn.take_if(|turn| turn.user.is_none()));
        if agent.is_some() && self.turns.is_empty() {
            self.turns.push(Turn::prompt("Do the task."));
        }
        let (site, session) = (self.site, payload["session_id"].as_str().unwrap_or_default());
        let heading = Heading { session, cwd, branch: site.branch_as_recorded(), agent: None };
        let too_early = self.turns.is_empty()
            && self.recorded.as_ref().is_none_or(String::is_empty)
            && matches!(facts.name, "SessionStart" | "UserPromptSubmit");
        // A path that the case gives is a file that the case plants.
        let is_ours = |field: &str| event.text(field).is_none_or(str::is_empty) && !too_early;
        if let Some(path) = payload["transcript_path"].as_str().filter(|_| is_ours("transcript_path")) {
            let running = agent.map(|_| event.text("agent_type").unwrap_or("general-purpose"));
            let recorded = self.recorded.clone().filter(|_| agent.is_none());
            let text = recorded.unwrap_or_else(|| Transcript::whole(&self.turns, &heading, running));
            let _ = site.write(Path::new(path), text.as_bytes());
        }
        if let Some(id) = agent.filter(|_| is_ours("agent_transcript_path")) {
            let path =
                folders::subagent_transcript(&folders::transcripts(&site.user_folder, &site.project), session, id);
            let own = || Transcript::whole(&self.subagent_turns, &Heading { agent, ..heading }, None);
            let _ = site.write(&path, self.recorded.clone().unwrap_or_else(own).as_bytes());
        }
        self.turns.extend(turn);
    }

    fn launch(&self, handler: &Handler, event: &Event, payload: &Map<String, Value>, cwd: &Path) -> Finished {
        let env = self.environment(handler, event, payload);
        if handler.plugin.is_none() && handler.text().contains(&format!("${{{PLUGIN_VARIABLE}}}")) {
            return Finished::never(End::NotStarted(format!("${{{PLUGIN_VARIABLE}}} only works in a plugin")));
        }
        let substitute = |word: &String, names: &[&str]| {
            let known = names.iter().filter_map(|name| Some((name, env.get(*name)?)));
            known.fold(self.site.relocate(word), |word, (name, value)| word.replace(&format!("${{{name}}}"), value))
        };
        let mut words = self.site.wrapper.clone();
        match &handler.args {
            Some(args) => {
                let names = [PROJECT_VARIABLE, PLUGIN_VARIABLE, "CLAUDE_PLUGIN_DATA"];
                words.extend(std::iter::once(&handler.command).chain(args).map(|word| substitute(word, &names)));
            }
            None => words.extend(["/bin/sh".into(), "-c".into(), substitute(&handler.command, &[])]),
        }
        let stdin = format!("{}\n", json!(payload));
        let timeout = handler.time_limit(event.facts());
        Launch { words: &words, cwd, env: &env, stdin: stdin.as_bytes(), channel: Channel::Sockets, timeout }.run()
    }

    fn environment(&self, handler: &Handler, event: &Event, payload: &Map<String, Value>) -> BTreeMap<String, String> {
        let site = self.site;
        let session = payload["session_id"].as_str().unwrap_or_default();
        let mut env = site.env.clone();
        let mut set = |name: &str, value: &str| drop(env.insert(name.into(), value.into()));
        set(PROJECT_VARIABLE, &site.project.to_string_lossy());
        set("CLAUDECODE", "1");
        set("CLAUDE_CODE_SESSION_ID", session);
        set("CLAUDE_CODE_ENTRYPOINT", "cli");
        set("CLAUDE_PID", &std::process::id().to_string());
        set("AI_AGENT", &format!("claude-code_{}_harness", super::VERSION.replace('.', "-")));
        if let Some(level) = payload.get("effort").and_then(|effort| effort["level"].as_str()) {
            set("CLAUDE_EFFORT", level);
        }
        let folder = |path: PathBuf| site.make_folder(&path).map_or(PathBuf::new(), |()| path);
        if event.facts().name == "SessionStart" {
            let folder = folder(site.user_folder.join("session-env").join(session));
            set("CLAUDE_ENV_FILE", &folder.join("sessionstart-hook-0.sh").to_string_lossy());
        }
        if let Some(plugin) = &handler.plugin {
            set(PLUGIN_VARIABLE, &site.place_of(&plugin.root).to_string_lossy());
            set(
                "CLAUDE_PLUGIN_DATA",
                &folder(site.user_folder.join("plugins/data").join(&plugin.id)).to_string_lossy(),
            );
        }
        env
    }
}
