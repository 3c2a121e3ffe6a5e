//! What each AI coding agent does with hooks. Each agent is one folder, and the files here are the terms that all share.

mod action;
mod answer;
mod check;
mod claude;
mod env_values;
mod event;
mod event_kind;
mod folders;
mod handler;
mod json;
#[cfg(feature = "cli")]
mod listed;
mod matcher;
#[cfg(feature = "cli")]
pub(crate) mod past;
mod permission;
pub(crate) mod real;
mod route;
#[cfg(test)]
mod seam;
mod session;
mod settings;
mod shapes;
mod tools;
mod turn;
#[cfg(feature = "cli")]
pub(crate) mod unmodelled;

use std::fmt;
use std::path::{Path, PathBuf};

pub(crate) use action::{Action, Deed, Slot};
pub(crate) use answer::{Answer, Decision, Outcome};
pub(crate) use check::InvalidEvent;
pub(crate) use event::Event;
pub(crate) use event_kind::{CallFields, EventKind, Moment};
pub(crate) use folders::{Folders, UserFolders, Variables};
pub(crate) use handler::{Caution, Defect, DefectKind, Handler, Key, Plugin, Within, command_names};
#[cfg(feature = "cli")]
pub(crate) use listed::Listed;
pub(crate) use matcher::{Form, Matcher};
pub(crate) use permission::{Flaw, PermissionRule, Permissions, Review, Ruling, Surroundings};
pub(crate) use route::{Anchors, CallRule, Route};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
pub(crate) use session::{Dispatch, Session};
pub(crate) use settings::{Choice, Scope, Settings, Stack};
pub(crate) use shapes::Part;
pub(crate) use tools::{FormerTool, McpNames, Succession, Tool, Tools};
pub(crate) use turn::Turn;

use crate::confine::process::Finished;

pub(crate) static ALL: [&dyn Agent; 1] = [DEFAULT];

/// The agent that is meant where none is named.
pub(crate) const DEFAULT: &dyn Agent = &claude::ClaudeCode;

/// One agent's client, as far as hooks go. What is data comes as tables. What the client works out stays code.
#[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "some methods serve only commands"))]
pub(crate) trait Agent: Sync {
    fn name(&self) -> &'static str;

    /// What reports and fixtures call it.
    fn key(&self) -> &'static str;

    /// The release whose behaviour is modelled.
    fn version(&self) -> &'static str;

    fn folders(&self) -> &'static Folders;

    fn variables(&self) -> &'static Variables;

    /// The most used come first.
    fn events(&self) -> &'static [EventKind];

    fn tools(&self) -> &'static Tools;

    // Loading

    /// Every settings file and plugin that it would load in `project`.
    fn load(&self, project: &Path, home: &Path, choice: &Choice) -> Stack;

    /// `None` where there is no such file.
    fn load_file(&self, path: &Path) -> Option<Settings>;

    /// What these files come to together.
    fn merge(&self, files: Vec<(Scope, Settings)>) -> Stack;

    fn is_plugin(&self, folder: &Path) -> bool;

    /// The hook files of the plugin in `root`.
    fn load_plugin(&self, root: &Path) -> Vec<Settings>;

    /// The folders of the plugins that `root` offers to others.
    fn offered_plugins(&self, _root: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The project's files that register hooks for a part of a session, such as its skills.
    fn load_parts(&self, _project: &Path) -> Vec<Settings> {
        Vec::new()
    }

    /// The settings that an organisation has put on this machine.
    fn load_managed(&self) -> Vec<Settings> {
        Vec::new()
    }

    /// Why the client would not run `handler` on this machine, for want of trust.
    fn distrust(&self, _handler: &Handler, _project: &Path, _home: &Path) -> Option<String> {
        None
    }

    // Events

    /// What the call in `event` does, if its tool is one whose input is known.
    fn read_call(&self, event: &Event) -> Option<Action>;

    /// Makes the call in `event` do `action`, and leaves the rest of it.
    fn write_call(&self, event: &mut Event, action: &Action);

    /// `event` with its own fields filled in, and its input as the client would present it.
    fn settle(&self, event: &Event, project: &Path, cwd: &Path, home: &Path) -> Event;

    /// `event` without the fields that only tell one session or call from another.
    fn without_session(&self, event: &Event) -> Event;

    /// The id of the subagent in whose conversation `event` happens.
    fn subagent<'e>(&self, event: &'e Event) -> Option<&'e str>;

    // Routing

    /// How it reads `text` as a matcher on events of `kind`.
    fn matcher<'t>(&self, kind: &EventKind, text: &'t str) -> Matcher<'t>;

    /// One route for each of `handlers`. `event` must be settled.
    fn route(&self, handlers: &[Handler], event: &Event, anchors: Anchors) -> Vec<Route>;

    /// How it reads a handler's condition, if it has such things.
    fn condition<'t>(&self, _text: &'t str) -> Option<CallRule<'t>> {
        None
    }

    // Permissions

    /// What the rules and the mode decide about the call of a settled `event`. `None` where it is no call.
    fn rule_on(&self, permissions: &Permissions, event: &Event, around: Surroundings) -> Option<Ruling>;

    /// What a deny or an ask rule is worth by itself.
    fn review(&self, rule: &PermissionRule, around: Surroundings) -> Review;

    /// The deny or ask rule that makes the allow rule at `index` useless.
    fn overriding(&self, permissions: &Permissions, index: usize, around: Surroundings) -> Option<usize>;

    /// The rules in files that it takes no rules from. With a `home`, those of the user too.
    fn unread_rules(&self, project: &Path, home: Option<&Path>) -> Vec<PermissionRule>;

    // Launching

    /// Raises `event` inside a world, and starts those of `handlers` that it reaches and that are in one of `waves`.
    fn send(&self, session: &mut Session, event: &Event, handlers: &[Handler], waves: &[Vec<usize>]) -> Dispatch;

    // Deciding

    /// What it makes of one hook's exit code and output.
    fn answer(&self, handler: &Handler, event: &Event, run: &Finished) -> Answer;

    /// What it does once all hooks have answered. `answers` are in the order in which they finished.
    fn outcome(&self, event: &Event, answers: &[&Answer]) -> Outcome;

    // Optional parts

    #[cfg(feature = "cli")]
    fn transcripts(&self) -> Option<&'static dyn past::Transcripts> {
        None
    }

    fn real_client(&self) -> Option<&'static dyn real::RealClient> {
        None
    }
}

impl dyn Agent {
    pub(crate) fn event_named(&self, name: &str) -> Option<&'static EventKind> {
        self.events().iter().find(|kind| kind.name == name)
    }

    pub(crate) fn event_at(&self, moment: Moment) -> Option<&'static EventKind> {
        self.events().iter().find(|kind| kind.moment == moment)
    }

    pub(crate) fn event_names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.events().iter().map(|kind| kind.name)
    }

    /// The event that stands before a tool call. Every agent has one.
    pub(crate) fn before_a_call(&self) -> &'static EventKind {
        self.event_at(Moment::BeforeCall).expect("every agent has an event before a call")
    }

    /// What a card calls the model of the client.
    pub(crate) fn simulated(&self) -> String {
        format!("simulated {} {}", self.name(), self.version())
    }
}

impl Default for &'static dyn Agent {
    fn default() -> Self {
        DEFAULT
    }
}

impl PartialEq for dyn Agent {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl fmt::Debug for dyn Agent {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// An agent goes into a world by its name.
impl Serialize for dyn Agent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for &'static dyn Agent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        let agent = ALL.into_iter().find(|agent| agent.name() == name);
        agent.ok_or_else(|| serde::de::Error::custom(format!("there is no agent `{name}`")))
    }
}
