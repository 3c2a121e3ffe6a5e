//! Claude Code.

mod answer;
mod condition;
mod events;
mod folders;
mod frontmatter;
mod launch;
mod matcher;
mod other_handlers;
mod outcome;
mod output;
#[cfg(feature = "cli")]
mod past;
mod payload;
mod permissions;
mod real;
mod route;
mod schema;
mod scopes;
mod settings;
mod tool_call;
mod tools;
mod transcript;

use std::path::{Path, PathBuf};

use super::real::RealClient;
use super::{
    Action, Agent, Anchors, Answer, CallRule, Choice, Conventions, Dispatch, Distrust, Event, EventKind, Folders,
    Handler, HowTo, Matcher, Outcome, PermissionRule, Permissions, Review, Route, Ruling, Scope, Session, Settings,
    Stack, Surroundings, Tools, Variables,
};
use crate::confine::process::{Finished, Streams};

const VERSION: &str = "2.1.358";
const MODEL: &str = "claude-opus-5-6";

static CONVENTIONS: Conventions = Conventions {
    runs_commands_with_sh: true,
    expands_commands: false,
    streams: Streams::Sockets,
    ends_its_event_with_a_newline: true,
    starts_hooks_below_the_project: true,
    sends_absolute_paths: true,
    counts_timeouts_in_milliseconds: false,
    runs_hooks_at_once: true,
    has_background_hooks: true,
    has_conditions: true,
    has_rules: true,
    nests_answers: true,
    needs_trust: false,
};

pub(super) struct ClaudeCode;

impl Agent for ClaudeCode {
    fn name(&self) -> &'static str {
        "Claude Code"
    }

    fn key(&self) -> &'static str {
        "claude"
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

    fn how_to(&self, _: &EventKind) -> HowTo {
        HowTo {
            refuse: "Exit 2, with the reason on stderr.",
            tell: "Send it as `additionalContext`, inside `hookSpecificOutput`.",
        }
    }

    fn settings_files(&self, project: &Path, home: &Path) -> Vec<(Scope, PathBuf)> {
        folders::settings(project, home).into()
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

    fn is_plugin(&self, folder: &Path) -> bool {
        folders::is_plugin(folder)
    }

    fn load_plugin(&self, root: &Path) -> Vec<Settings> {
        settings::load_plugin(root, "inline")
    }

    fn offered_plugins(&self, root: &Path) -> Vec<PathBuf> {
        scopes::marketplace_plugins(root).into_iter().map(|(_, folder)| folder).collect()
    }

    fn load_parts(&self, project: &Path) -> Vec<Settings> {
        frontmatter::load_all(&project.join(folders::FOLDERS.own), None)
    }

    fn load_managed(&self) -> Vec<Settings> {
        scopes::managed().iter().filter_map(|path| self.load_file(path)).collect()
    }

    fn distrust(&self, handler: &Handler, project: &Path, home: &Path) -> Option<Distrust> {
        scopes::distrust(handler, project, home)
    }

    fn read_call(&self, event: &Event) -> Option<Action> {
        tools::read_call(event)
    }

    fn write_call(&self, event: &mut Event, action: &Action) {
        tools::write_call(event, action);
    }

    fn settle(&self, event: &Event, project: &Path, cwd: &Path, home: &Path) -> Event {
        payload::settle(event, project, cwd, home)
    }

    fn without_session(&self, event: &Event) -> Event {
        payload::without_session(event)
    }

    fn subagent<'e>(&self, event: &'e Event) -> Option<&'e str> {
        payload::subagent(event)
    }

    fn matcher<'t>(&self, _: &EventKind, text: &'t str) -> Matcher<'t> {
        matcher::parse(text)
    }

    fn route(&self, handlers: &[Handler], event: &Event, anchors: Anchors) -> Vec<Route> {
        route::all(handlers, event, anchors)
    }

    fn condition<'t>(&self, text: &'t str) -> Option<CallRule<'t>> {
        Some(condition::read(text))
    }

    fn rule_on(&self, permissions: &Permissions, event: &Event, around: Surroundings) -> Option<Ruling> {
        permissions::rule_on(permissions, event, around)
    }

    fn review(&self, rule: &PermissionRule, around: Surroundings) -> Review {
        permissions::review(rule, around)
    }

    fn overriding(&self, permissions: &Permissions, index: usize, around: Surroundings) -> Option<usize> {
        permissions::overriding(permissions, index, around)
    }

    fn unread_rules(&self, project: &Path, home: Option<&Path>) -> Vec<PermissionRule> {
        permissions::read::unread(project, home)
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
        Some(&Self)
    }

    fn real_client(&self) -> Option<&'static dyn RealClient> {
        Some(&Self)
    }
}
