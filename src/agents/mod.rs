//! What each AI coding agent does with hooks. Each agent is one folder, and the files here are the terms that all share.

mod action;
mod answer;
mod calls;
mod check;
mod claude;
mod codex;
mod conventions;
mod copilot;
pub(crate) mod counterpart;
pub(crate) mod cursor;
mod env_values;
mod event;
mod event_kind;
mod folders;
mod gemini;
mod handler;
mod json;
#[cfg(feature = "cli")]
mod listed;
mod matcher;
#[cfg(feature = "cli")]
pub(crate) mod past;
mod patch;
mod permission;
mod reader;
pub(crate) mod real;
mod route;
mod scripted;
#[cfg(test)]
mod seam;
mod server;
mod session;
#[cfg(feature = "cli")]
mod session_log;
mod settings;
mod shapes;
mod staging;
mod tools;
mod tree;
mod turn;

use std::fmt;
use std::path::{Path, PathBuf};

pub(crate) use action::{Action, Deed, Slot};
pub(crate) use answer::{Answer, Decision, Outcome};
pub(crate) use check::InvalidEvent;
pub(crate) use conventions::{Conventions, HowTo};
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

pub(crate) static ALL: [&dyn Agent; 4] = [DEFAULT, &codex::CodexCli, &gemini::GeminiCli, &copilot::CopilotCli];

/// The agent that is meant where none is named.
pub(crate) const DEFAULT: &dyn Agent = &claude::ClaudeCode;

/// Where a case's nested worktree goes, from the top of the repository.
pub(crate) fn nested_worktrees() -> PathBuf {
    ALL.iter().find_map(|agent| agent.folders().worktrees).unwrap_or_default().into()
}

/// The agent that fixtures and the command line call `key`.
pub(crate) fn named(key: &str) -> Result<&'static dyn Agent, String> {
    let keys = ALL.map(Agent::key);
    let unknown = || format!("`{key}` is not among the agents that are modelled: {}", keys.join(", "));
    ALL.into_iter().find(|agent| agent.key() == key).ok_or_else(unknown)
}

/// The agent in whose folder the settings `file` is.
pub(crate) fn owning(file: &Path) -> Option<&'static dyn Agent> {
    let owner = |folder: &Path| {
        let is_its = |own: &Folders| {
            let usual = Path::new(own.project_settings).parent().unwrap_or(folder);
            folder.ends_with(own.own)
                || folder.ends_with(usual)
                || folder.ends_with(Path::new(own.in_project).join(&own.own[1..]))
        };
        ALL.into_iter().find(|agent| is_its(agent.folders()))
    };
    file.ancestors().skip(1).take(3).find_map(owner)
}

/// Whether `file` can be one of `agent`'s: it is in no other agent's folder, or `agent` looks there too.
pub(crate) fn reads(agent: &'static dyn Agent, file: &Path) -> bool {
    let looks_there = |project: &Path| agent.settings_files(project, project).iter().any(|(_, own)| own == file);
    owning(file).is_none_or(|owner| owner == agent) || file.ancestors().nth(2).is_some_and(looks_there)
}

/// The agent that is meant by naming the settings `file`.
pub(crate) fn for_settings(file: &Path) -> &'static dyn Agent {
    owning(file).unwrap_or(DEFAULT)
}

/// The agent that is meant by naming the plugin in `root`.
pub(crate) fn for_plugin(root: &Path) -> &'static dyn Agent {
    ALL.into_iter().find(|agent| agent.is_plugin(root)).unwrap_or(DEFAULT)
}

/// Why a client would not run a hook on this machine, and what ends that.
pub(crate) struct Distrust {
    pub why: String,
    pub fix: String,
}

impl Distrust {
    fn of_the_folder(why: impl Into<String>) -> Self {
        Self { why: why.into(), fix: "Start the client in this folder, and say that you trust it.".into() }
    }
}

/// One agent's client, as far as hooks go. What is data comes as tables. What the client works out stays code.
#[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "some methods serve only commands"))]
pub(crate) trait Agent: Send + Sync {
    fn name(&self) -> &'static str;

    /// What reports and fixtures call it, which is its program's name too.
    fn key(&self) -> &'static str;

    /// The release whose behaviour is modelled.
    fn version(&self) -> &'static str;

    fn folders(&self) -> &'static Folders;

    fn variables(&self) -> &'static Variables;

    /// The most used come first.
    fn events(&self) -> &'static [EventKind];

    fn tools(&self) -> &'static Tools;

    fn conventions(&self) -> &'static Conventions;

    fn how_to(&self, kind: &EventKind) -> HowTo;

    // Loading

    /// The files of the project and of the user that it looks for, whether or not they exist.
    fn settings_files(&self, project: &Path, home: &Path) -> Vec<(Scope, PathBuf)>;

    /// Whether `project` shows that it is used there, in case it would take up another agent's hooks.
    fn is_used_in(&self, _project: &Path) -> bool {
        true
    }

    /// Every settings file and plugin that it would load in `project`.
    fn load(&self, project: &Path, home: &Path, choice: &Choice) -> Stack;

    /// `None` where there is no such file.
    fn load_file(&self, path: &Path) -> Option<Settings>;

    /// What these files come to together.
    fn merge(&self, files: Vec<(Scope, Settings)>) -> Stack;

    fn is_plugin(&self, _folder: &Path) -> bool {
        false
    }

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
    fn distrust(&self, _handler: &Handler, _project: &Path, _home: &Path) -> Option<Distrust> {
        None
    }

    // Events

    /// What the call in `event` does, if its tool is one whose input is known.
    fn read_call(&self, event: &Event) -> Option<Action>;

    /// `event` in the names that events of `kind` use. `None` where all of the client's events use the same.
    fn respell(&self, _event: &Event, _kind: &EventKind) -> Option<Event> {
        None
    }

    /// Makes the call in `event` do `action`, and leaves the rest of it.
    fn write_call(&self, event: &mut Event, action: &Action);

    /// `event` with its own fields filled in, and its input as the client would present it.
    fn settle(&self, event: &Event, project: &Path, cwd: &Path, home: &Path) -> Event;

    /// `event` without the fields that only tell one session or call from another.
    fn without_session(&self, event: &Event) -> Event;

    /// The id of the subagent in whose conversation `event` happens.
    fn subagent<'e>(&self, _event: &'e Event) -> Option<&'e str> {
        None
    }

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
    fn review(&self, _rule: &PermissionRule, _around: Surroundings) -> Review {
        Review::Unknown(format!("{} reads no rules", self.name()))
    }

    /// The deny or ask rule that makes the allow rule at `index` useless.
    fn overriding(&self, _permissions: &Permissions, _index: usize, _around: Surroundings) -> Option<usize> {
        None
    }

    /// The rules in files that it takes no rules from. With a `home`, those of the user too.
    fn unread_rules(&self, _project: &Path, _home: Option<&Path>) -> Vec<PermissionRule> {
        Vec::new()
    }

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

    /// Those of its [`Agent::settings_files`] that exist and are in the `chosen` scopes.
    fn load_usual(&self, project: &Path, home: &Path, chosen: &Choice) -> Vec<(Scope, Settings)> {
        let mut paths = self.settings_files(project, home);
        paths.retain(|(scope, _)| chosen.has(*scope));
        paths.extend(chosen.settings.clone().map(|path| (Scope::Flag, path)));
        // The project may be HOME.
        let mut seen = std::collections::HashSet::new();
        paths.retain(|(_, path)| seen.insert(path.clone()));
        let files = paths.into_iter().filter_map(|(scope, path)| Some((scope, self.load_file(&path)?)));
        let plugins = chosen.plugin_dirs.iter().flat_map(|root| self.load_plugin(root));
        files.chain(plugins.map(|settings| (Scope::Plugin, settings))).collect()
    }

    /// What a report says of a run that takes the user's trust for granted.
    pub(crate) fn assumed_trust(&self) -> Option<String> {
        let note =
            format!("it is assumed that {} trusts the project and its hooks; `mustfire scan` checks that", self.name());
        self.conventions().needs_trust.then_some(note)
    }

    /// `name`, marked as this agent's unless that goes without saying.
    pub(crate) fn marked(&self, name: &str) -> String {
        if self.key() == DEFAULT.key() { name.into() } else { format!("{name} ({})", self.key()) }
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
