//! Gemini CLI.

mod answer;
mod events;
mod expansion;
mod folders;
mod launch;
mod outcome;
#[cfg(feature = "cli")]
mod past;
mod policy;
mod real;
mod scopes;
mod settings;
mod tools;
mod transcript;
mod trust;

use std::path::{Path, PathBuf};

use super::{
    Action, Agent, Anchors, Answer, Choice, Conventions, Dispatch, Distrust, Event, EventKind, Folders, Handler, HowTo,
    Matcher, Outcome, Permissions, Route, Ruling, Scope, Session, Settings, Stack, Surroundings, Tools, Variables,
    calls,
};
use crate::confine::process::{Finished, Streams};

const VERSION: &str = "0.72.0";

static CONVENTIONS: Conventions = Conventions {
    runs_commands_with_sh: false,
    expands_commands: true,
    streams: Streams::Sockets,
    ends_its_event_with_a_newline: false,
    starts_hooks_below_the_project: false,
    sends_absolute_paths: false,
    counts_timeouts_in_milliseconds: true,
    runs_hooks_at_once: true,
    has_background_hooks: false,
    has_conditions: false,
    has_rules: true,
    nests_answers: false,
    needs_trust: true,
};

pub(super) struct GeminiCli;

impl Agent for GeminiCli {
    fn name(&self) -> &'static str {
        "Gemini CLI"
    }

    fn key(&self) -> &'static str {
        "gemini"
    }

    fn version(&self) -> &'static str {
        VERSION
    }

    fn folders(&self) -> &'static Folders {
        &folders::FOLDERS
    }

    fn variables(&self) -> &'static Variables {
        &folders::VARIABLES
    }

    fn events(&self) -> &'static [EventKind] {
        &events::KINDS
    }

    fn tools(&self) -> &'static Tools {
        &tools::TOOLS
    }

    fn conventions(&self) -> &'static Conventions {
        &CONVENTIONS
    }

    fn how_to(&self, kind: &EventKind) -> HowTo {
        answer::how_to(kind)
    }

    fn settings_files(&self, project: &Path, home: &Path) -> Vec<(Scope, PathBuf)> {
        scopes::files(project, home)
    }

    fn load(&self, project: &Path, home: &Path, choice: &Choice) -> Stack {
        scopes::load(project, home, choice)
    }

    fn load_file(&self, path: &Path) -> Option<Settings> {
        settings::load(path, None)
    }

    fn merge(&self, files: Vec<(Scope, Settings)>) -> Stack {
        scopes::merge(files)
    }

    fn load_plugin(&self, root: &Path) -> Vec<Settings> {
        scopes::load_plugin(root)
    }

    fn distrust(&self, handler: &Handler, project: &Path, home: &Path) -> Option<Distrust> {
        trust::distrust(handler, project, home)
    }

    fn read_call(&self, event: &Event) -> Option<Action> {
        tools::read_call(event)
    }

    fn write_call(&self, event: &mut Event, action: &Action) {
        tools::write_call(event, action);
    }

    fn is_plugin(&self, folder: &Path) -> bool {
        folder.join(folders::EXTENSION_MANIFEST).is_file()
    }

    fn settle(&self, event: &Event, _: &Path, _: &Path, _: &Path) -> Event {
        calls::filled_in(event)
    }

    fn without_session(&self, event: &Event) -> Event {
        calls::without_session(event, "session_id timestamp mcp_context")
    }

    fn matcher<'t>(&self, kind: &EventKind, text: &'t str) -> Matcher<'t> {
        settings::matcher(kind, text)
    }

    fn route(&self, handlers: &[Handler], event: &Event, _: Anchors) -> Vec<Route> {
        launch::routes(handlers, event)
    }

    fn rule_on(&self, permissions: &Permissions, event: &Event, _: Surroundings) -> Option<Ruling> {
        policy::rule_on(permissions, event)
    }

    fn review(&self, rule: &super::PermissionRule, _: Surroundings) -> super::Review {
        policy::review(rule)
    }

    fn send(&self, session: &mut Session, event: &Event, handlers: &[Handler], waves: &[Vec<usize>]) -> Dispatch {
        launch::send(session, event, handlers, waves)
    }

    fn answer(&self, handler: &Handler, event: &Event, run: &Finished) -> Answer {
        answer::read(handler, event, run)
    }

    fn outcome(&self, event: &Event, answers: &[&Answer]) -> Outcome {
        outcome::of(event, answers)
    }

    #[cfg(feature = "cli")]
    fn transcripts(&self) -> Option<&'static dyn super::past::Transcripts> {
        Some(&past::LOG)
    }

    fn real_client(&self) -> Option<&'static dyn super::real::RealClient> {
        Some(&real::CLIENT)
    }
}
