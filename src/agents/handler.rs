//! One registration: what runs, on which event, and where that is written.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Agent, CallRule, Event, EventKind, Matcher};
use crate::report::Severity;
use crate::util::text::{MASK, wildcard};
use crate::util::{files, shell};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Handler {
    pub agent: &'static dyn Agent,
    /// As written, so it may name no real event.
    pub event: String,
    pub matcher: Option<String>,
    /// A rule on which calls it gets.
    pub condition: Option<String>,
    /// Only `command` is modelled.
    pub handler_type: String,
    /// The command, or the URL, prompt or tool of another type.
    pub command: String,
    /// With these there is no shell.
    pub args: Option<Vec<String>>,
    pub powershell: bool,
    /// The shell of its command, where that depends on the machine.
    pub shell: Option<String>,
    /// The folder that it starts in, if it names one.
    pub cwd: Option<String>,
    pub env: BTreeMap<String, String>,
    /// The script that its command starts with, where the client makes that executable.
    pub first_path: Option<String>,
    /// What the settings call it.
    pub given_name: Option<String>,
    /// It has the hooks of its event run one after another.
    pub is_sequential: bool,
    /// Its command is a tracer's, so the client's own expansion must leave it alone.
    pub is_traced: bool,
    /// What the client's record of trust calls it, and the hash that the record must hold.
    #[serde(skip)]
    pub fingerprint: Option<(String, String)>,
    /// In seconds, whatever unit its file has.
    pub timeout: Option<f64>,
    pub background: bool,
    /// A failure of it counts as a refusal.
    pub fails_closed: bool,
    pub plugin: Option<Plugin>,
    /// The part of a session that it holds for, unless that is all of it.
    pub within: Option<Within>,
    pub cautions: Vec<Caution>,
    pub file: PathBuf,
    pub lines: BTreeMap<Key, usize>,
    /// Its bytes in the file, if it is well formed itself.
    pub span: Option<std::ops::Range<usize>>,
    /// Why the client will never run it.
    pub lost: Option<Defect>,
}

/// By its name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Within {
    /// A skill or a slash command, and its folder.
    Skill(String, PathBuf),
    Agent(String),
}

/// Something in a registration that the client reads otherwise than it is meant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Caution {
    pub severity: Severity,
    pub line: usize,
    pub cause: String,
    pub fix: String,
}

/// A part of a registration that a finding can point at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Key {
    Event,
    Matcher,
    Condition,
    Command,
    Timeout,
    Background,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Plugin {
    pub root: PathBuf,
    /// The name of its data folder.
    pub id: String,
}

/// Something in a settings file that costs a handler, or the whole file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Defect {
    pub kind: DefectKind,
    pub file: PathBuf,
    pub line: usize,
    pub cause: String,
    pub fix: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum DefectKind {
    VoidsFile,
    /// The client exits before a session begins.
    StopsClient,
    DropsEntry,
    UnknownEvent,
    Disabled,
    NeverRuns,
    UnreadRule,
}

impl Within {
    /// When its hooks run.
    pub(crate) fn when(&self) -> String {
        match self {
            Self::Skill(name, _) => format!("once the skill `{name}` has been invoked, and never in a subagent"),
            Self::Agent(name) => format!("in the agent `{name}`"),
        }
    }
}

impl Handler {
    pub(crate) fn event_kind(&self) -> Option<&'static EventKind> {
        self.agent.event_named(&self.event)
    }

    /// Whether it is registered for events of `kind`, in any spelling.
    pub(crate) fn is_for(&self, kind: &EventKind) -> bool {
        kind.is_called(&self.event)
    }

    /// Whether its file is another agent's, which its own agent reads too.
    pub(crate) fn is_borrowed(&self) -> bool {
        self.plugin.is_none() && super::owning(&self.file).is_some_and(|owner| owner != self.agent)
    }

    /// Its matcher, as the client reads that on events of `kind`.
    pub(crate) fn matcher_on(&self, kind: &EventKind) -> Matcher<'_> {
        self.agent.matcher(kind, self.matcher.as_deref().unwrap_or_default())
    }

    /// Its matcher, if that is tested against a tool's name.
    pub(crate) fn tool_matcher(&self) -> Option<Matcher<'_>> {
        self.event_kind().filter(|kind| kind.is_about_a_tool()).map(|kind| self.matcher_on(kind))
    }

    pub(crate) fn read_condition(&self) -> Option<CallRule<'_>> {
        self.agent.condition(self.condition.as_deref()?)
    }

    /// Whether the two are one registration, though loaded apart.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        (&self.file, &self.lines, &self.command) == (&other.file, &other.lines, &other.command)
    }

    /// The folder of its plugin, or else of its skill.
    pub(crate) fn own_root(&self) -> Option<&Path> {
        match (&self.plugin, &self.within) {
            (Some(Plugin { root, .. }), _) | (None, Some(Within::Skill(_, root))) => Some(root),
            _ => None,
        }
    }

    /// Whether it is in force for `event` in a session in which no skill has been invoked.
    pub(crate) fn is_in_force_for(&self, event: &Event) -> bool {
        match &self.within {
            Some(Within::Agent(name)) => event.subagent_type() == Some(name),
            other => other.is_none(),
        }
    }

    pub(crate) fn is_modelled(&self) -> bool {
        self.handler_type == "command" && !self.powershell
    }

    pub(crate) fn why_not_modelled(&self) -> String {
        format!("`{}` handlers are not modelled", if self.powershell { "powershell" } else { &self.handler_type })
    }

    /// That of the object which holds all the events, if its event is the first.
    pub(crate) fn line_above_its_event(&self) -> usize {
        self.line_of(Key::Event).saturating_sub(1).max(1)
    }

    /// The line of `key`, or else of the command.
    pub(crate) fn line_of(&self, key: Key) -> usize {
        self.lines.get(&key).or(self.lines.get(&Key::Command)).copied().unwrap_or(1)
    }

    pub(crate) fn line(&self) -> usize {
        self.line_of(Key::Command)
    }

    pub(crate) fn time_limit(&self, kind: &EventKind) -> Duration {
        self.timeout.map_or(kind.timeout, |seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
    }

    /// The command with its arguments.
    pub(crate) fn text(&self) -> String {
        std::iter::once(&self.command).chain(self.args.iter().flatten()).cloned().collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn is_named_by(&self, wanted: &str) -> bool {
        command_names(&self.text(), wanted)
    }

    /// The words of the command that look like paths, made absolute. They need not exist.
    pub(crate) fn paths(&self, project: &Path, home: &Path) -> Vec<PathBuf> {
        self.commands().concat().iter().filter_map(|word| self.path_in(word, project, home)).collect()
    }

    /// The scripts and programs that it starts.
    pub(crate) fn started(&self, project: &Path, home: &Path) -> Vec<PathBuf> {
        self.commands()
            .iter()
            .filter_map(|words| shell::started_file(words, |word| self.path_in(word, project, home)))
            .collect()
    }

    fn commands(&self) -> Vec<Vec<String>> {
        match &self.args {
            Some(args) => vec![std::iter::once(&self.command).chain(args).cloned().collect()],
            None => shell::commands(&self.command),
        }
    }

    fn path_in(&self, word: &str, project: &Path, home: &Path) -> Option<PathBuf> {
        let plugin = self.own_root().unwrap_or(project);
        let variables = self.agent.variables();
        let of_the_project = variables.with_the_project.iter().map(|name| (*name, project));
        let roots = [(variables.project, project), (variables.plugin, plugin), ("HOME", home)];
        let cwd = self.cwd.as_ref().map(|cwd| project.join(cwd));
        let roots = Vec::from_iter(roots.into_iter().chain(of_the_project));
        shell::path_in(word, &roots, cwd.as_deref().unwrap_or(project), home)
    }

    /// The longest end of its script's path that picks it as an instrument's `hook`, or else the command.
    #[cfg(feature = "cli")]
    pub(crate) fn name(&self, project: &Path, home: &Path) -> String {
        let script = self.script_among(&self.paths(project, home), project, home).unwrap_or_default();
        let ends = script.match_indices('/').map(|(at, _)| &script[at + 1..]);
        let name = [script.as_str()].into_iter().chain(ends).find(|end| self.is_named_by(end));
        name.map_or_else(|| self.text(), String::from)
    }

    /// The name of its script, without the ending.
    pub(crate) fn short_name(&self, project: &Path, home: &Path) -> Option<String> {
        let script = PathBuf::from(self.script_among(&self.paths(project, home), project, home)?);
        Some(if files::is_code(&script) { script.file_stem() } else { script.file_name() }?.to_string_lossy().into())
    }

    /// A short name for reports: the last script that it names, or else the command.
    pub(crate) fn label(&self, project: &Path, home: &Path) -> String {
        self.label_among(&self.paths(project, home), project, home)
    }

    /// The same, where its [`Self::paths`] are known already.
    pub(crate) fn label_among(&self, paths: &[PathBuf], project: &Path, home: &Path) -> String {
        self.script_among(paths, project, home).unwrap_or_else(|| self.text())
    }

    /// An argument that merely has a slash will not do. It may be a secret, which only the words around it give away.
    fn script_among(&self, paths: &[PathBuf], project: &Path, home: &Path) -> Option<String> {
        let is_a_program = |path: &PathBuf| {
            let programs = self.commands().into_iter().filter_map(|words| words.into_iter().next());
            programs.filter_map(|word| self.path_in(&word, project, home)).any(|program| program == *path)
        };
        let is_own = |path: &&PathBuf| path.starts_with(project) && (path.is_file() || is_a_program(path));
        let script = paths.iter().rfind(|path| files::is_code(path)).or_else(|| paths.first().filter(is_own));
        script.map(|path| files::shown(path, project, home))
    }
}

/// Whether `command` holds `wanted` as whole words or path parts. Quotes do not count, and a mask stands for any text.
pub(crate) fn command_names(command: &str, wanted: &str) -> bool {
    let plain = |text: &str| text.replace(['"', '\''], "").replace("\\ ", " ");
    let (text, wanted) = (plain(command), plain(wanted));
    let wanted = wanted.trim().trim_start_matches("./").trim_start_matches("~/");
    if wanted.contains(MASK) {
        return wanted.contains(char::is_alphanumeric) && wildcard(&format!("*{wanted}*"), &text);
    }
    let inside_a_word = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    !wanted.is_empty()
        && text.match_indices(wanted).any(|(at, _)| {
            !(text[..at].ends_with(inside_a_word) && wanted.starts_with(inside_a_word)
                || text[at + wanted.len()..].starts_with(inside_a_word) && wanted.ends_with(inside_a_word))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hook_is_named_by_whole_words_and_path_parts_only() {
        let command = r#"python3 "$CLAUDE_PROJECT_DIR"/.claude/hooks/pre-gate.py --strict"#;
        let handler = Handler { command: command.into(), ..Handler::default() };
        for name in [".claude/hooks/pre-gate.py", "./.claude/hooks/pre-gate.py", "pre-gate.py --strict", "hooks"] {
            assert!(handler.is_named_by(name), "{name}");
        }
        for name in ["gate.py", "pre-gate", "python", "strict", ""] {
            assert!(!handler.is_named_by(name), "{name}");
        }
    }
}
