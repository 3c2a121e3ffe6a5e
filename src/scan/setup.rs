//! What a probe has beside its event. All of it is written in the keys of a case, so any probe can be saved as a control.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::stand_in::{FETCH, StandIn};
use crate::agents::{Event, Turn};
use crate::config::fixture::CaseKeys;
use crate::git::history::Files;
use crate::util::text;
use crate::world::WorldSpec;

pub(super) const TOPIC_BRANCH: &str = "feature/notes";
/// The root of the worktree that a probe can be in.
pub(super) const WORKTREE: &str = "${worktree:topic}";

const FETCH_MODULE: &str = "${tmp}/fetch.cjs";

#[derive(Clone, Debug, Default)]
pub(crate) struct Setup {
    /// Each text is planted with a line end, since `while read` skips a last line without one.
    pub files: Files,
    pub links: BTreeMap<String, String>,
    pub change: Option<Change>,
    pub branch: Option<String>,
    /// Full names of refs, and the revision that each points at.
    pub refs: BTreeMap<String, String>,
    pub is_in_a_worktree: bool,
    /// By the program's name, or by its path.
    pub stand_ins: BTreeMap<String, StandIn>,
    pub before: Vec<Event>,
    pub transcript: Vec<Turn>,
    pub env: BTreeMap<String, String>,
}

/// Work in progress, as git sees it.
#[derive(Clone, Debug)]
pub(crate) struct Change {
    pub path: String,
    pub text: String,
    pub state: ChangeState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ChangeState {
    Modified,
    Staged,
    Untracked,
    Committed,
}

impl Setup {
    /// Only those that have a value.
    pub(crate) fn keys(&self) -> Map<String, Value> {
        let line = |text: &String| format!("{text}\n");
        let mut files: Files = self.files.iter().map(|(path, text)| (path.clone(), text.as_ref().map(line))).collect();
        let (mut bin, mut git, mut env) = (BTreeMap::new(), json!({}), self.env.clone());
        for (program, stand_in) in &self.stand_ins {
            match program.contains('/') {
                false if program == FETCH => {
                    files.insert(FETCH_MODULE.into(), Some(stand_in.module()));
                    env.extend(
                        ["NODE_OPTIONS", "BUN_OPTIONS"].map(|name| (name.into(), format!("--require {FETCH_MODULE}"))),
                    );
                }
                true => _ = files.insert(program.clone(), Some(stand_in.script(program))),
                false => _ = bin.insert(program, stand_in.script(program)),
            }
        }
        if let Some(Change { path, text, state }) = &self.change {
            files.insert(path.clone(), Some(line(text)));
            match state {
                ChangeState::Modified => git["commits"] = json!([{"files": {path: "An earlier line.\n"}}]),
                ChangeState::Staged => git["staged"] = json!([path]),
                ChangeState::Untracked => {}
                ChangeState::Committed => git["commits"] = json!([{"add": [path]}]),
            }
        }
        if !self.refs.is_empty() {
            git["refs"] = json!(self.refs);
        }
        if self.is_in_a_worktree {
            git["worktrees"] = json!({"topic": {"nested": true}});
        }
        let keys = [
            ("before", self.before.iter().map(Event::to_value).collect()),
            ("transcript", json!(self.transcript)),
            ("files", json!(files)),
            ("links", json!(self.links)),
            ("bin", json!(bin)),
            ("branch", json!(self.branch)),
            ("git", git),
            ("cwd", json!(self.is_in_a_worktree.then_some(WORKTREE))),
            ("env", json!(env)),
        ];
        let is_given = |(_, value): &(_, Value)| ![Value::Null, json!([]), json!({})].contains(value);
        keys.into_iter().filter(is_given).map(|(key, value)| (key.into(), value)).collect()
    }

    pub(super) fn laid_over(&self, base: &WorldSpec) -> WorldSpec {
        let keys: CaseKeys = serde_json::from_value(self.keys().into()).expect("a setup has the keys of a case");
        let (own, mut spec) = (keys.into_spec(), base.clone());
        spec.scene.files.extend(own.scene.files);
        spec.scene.history = own.scene.history.or(spec.scene.history);
        spec.env.extend(own.env);
        WorldSpec { branch: own.branch.or(spec.branch), cwd: own.cwd.or(spec.cwd), ..spec }
    }

    /// Whether it has made up a file or a program's output, which the hook could not have expected.
    pub(super) fn is_contrived(&self) -> bool {
        !self.files.is_empty() || self.stand_ins.values().any(|own| own.fails || !own.output.is_empty())
    }

    pub(super) fn has_a_failing_stand_in(&self) -> bool {
        self.stand_ins.values().any(|own| own.fails)
    }

    /// How many things it sets up.
    pub(crate) fn size(&self) -> usize {
        let single = [
            self.change.is_some(),
            self.branch.is_some(),
            self.is_in_a_worktree,
            !self.before.is_empty(),
            !self.transcript.is_empty(),
        ];
        self.files.len()
            + self.refs.len()
            + self.env.len()
            + self.stand_ins.len()
            + single.iter().filter(|own| **own).count()
    }

    /// Whether a file or a stand-in gives JSON, whose keys a hook may go on to ask for.
    pub(super) fn has_a_document(&self) -> bool {
        let outputs = self.stand_ins.values().map(|own| &own.output);
        self.files.values().flatten().chain(outputs).any(|text| text.starts_with('{'))
    }

    /// Each of its parts, as words that follow "with".
    pub(crate) fn in_words(&self) -> Vec<String> {
        let file = |(path, text): (&String, &Option<String>)| match text {
            Some(_) => format!("a file {path}"),
            None => format!("no {path}"),
        };
        let change = self
            .change
            .iter()
            .map(|Change { path, state, .. }| format!("{path} {}", format!("{state:?}").to_lowercase()));
        let stand_in = |(program, own): (&String, &StandIn)| {
            format!("a {} stand-in for {program}", if own.fails { "failing" } else { "passing" })
        };
        let mut words: Vec<_> = self.files.iter().map(file).chain(change).collect();
        words.extend(self.branch.iter().map(|branch| format!("the branch {branch}")));
        words.extend(self.refs.keys().cloned());
        words.extend(self.is_in_a_worktree.then(|| "a worktree".into()));
        words.extend((!self.before.is_empty()).then(|| text::count(self.before.len(), "earlier event")));
        words.extend((!self.transcript.is_empty()).then(|| text::count(self.transcript.len(), "earlier turn")));
        words.extend(self.env.iter().map(|(name, value)| format!("{name}={value}")));
        words.extend(self.stand_ins.iter().map(stand_in));
        words
    }

    /// A few words for the name of a control that has it.
    #[cfg(feature = "cli")]
    pub(crate) fn name(&self) -> String {
        let last_part = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
        let failing =
            self.stand_ins.iter().filter(|(_, own)| own.fails).map(|(own, _)| format!("{} fails", last_part(own)));
        let files = self
            .files
            .iter()
            .map(|(path, text)| format!("{} {}", if text.is_some() { "with" } else { "no" }, last_part(path)));
        let change = self.change.iter().map(|own| format!("{:?} {}", own.state, last_part(&own.path)));
        let place = self
            .is_in_a_worktree
            .then(|| "in a worktree".into())
            .or(self.branch.as_ref().map(|_| "on a branch".into()));
        failing.chain(files).chain(change).chain(place).next().unwrap_or_default()
    }

    pub(super) fn map_text(&self, change: &impl Fn(&str) -> String) -> Self {
        let mut setup = self.clone();
        let changed = setup.change.iter_mut().flat_map(|own| [&mut own.path, &mut own.text]);
        let outputs = setup.stand_ins.values_mut().map(|own| &mut own.output);
        for text in setup.files.values_mut().flatten().chain(changed).chain(outputs).chain(setup.env.values_mut()) {
            *text = change(text);
        }
        setup.before = self.before.iter().map(|event| event.map_text(change)).collect();
        setup.transcript = self.transcript.iter().map(|turn| turn.map_text(change)).collect();
        setup
    }
}
