//! One hook as the rules see it: its registrations, its source, and what probes showed.

use std::path::{Path, PathBuf};

use super::probe::{Probed, Purpose};
use crate::agents::{Agent, EventKind, Handler};
use crate::config::project::Project;
use crate::report::{Finding, Severity};
use crate::run::{HookCode, Source};
use crate::script::{self, Language, Script, Spot};
use crate::util::files;

/// What loggers and notifiers end with.
const NEVER_REFUSE: &str = ": afplay aplay basename cat curl date dirname echo exec exit jq logger mkdir mv notify-send osascript \
    paplay printf pwd rm say tee touch true";

pub(crate) struct Hook<'a> {
    pub source: &'a Source,
    pub project: &'a Project,
    /// Its registrations, as indexes into the source's handlers.
    pub chosen: Vec<usize>,
    /// The files that its commands name as programs or scripts. They need not exist.
    pub entries: Vec<PathBuf>,
    /// Those files, what they load, and the commands themselves.
    pub scripts: Vec<Script>,
    pub has_unread_code: bool,
    pub probes: Vec<Probed>,
    /// Programs that are not installed, and the probe that fired for that reason alone.
    pub(super) absent_programs: Option<(Vec<String>, usize)>,
    /// The branch that its probes start on, once there are any and where the project has a repository.
    pub trunk: Option<String>,
}

impl<'a> Hook<'a> {
    pub(crate) fn new(source: &'a Source, project: &'a Project, chosen: Vec<usize>) -> Self {
        let HookCode { entries, scripts, has_unread_code } = HookCode::of(source, &chosen, &project.home);
        Self {
            source,
            project,
            chosen,
            entries,
            scripts,
            has_unread_code,
            probes: Vec::new(),
            absent_programs: None,
            trunk: None,
        }
    }

    pub(crate) fn agent(&self) -> &'static dyn Agent {
        self.source.stack.agent
    }

    pub(crate) fn handlers(&self) -> impl Iterator<Item = &'a Handler> + use<'a, '_> {
        self.chosen.iter().map(|index| &self.source.stack.handlers[*index])
    }

    /// The registrations that the client keeps, with their events.
    pub(crate) fn live(&self) -> impl Iterator<Item = (&'a Handler, &'static EventKind)> + use<'a, '_> {
        self.handlers()
            .filter(|handler| handler.lost.is_none())
            .filter_map(|handler| Some((handler, handler.event_kind()?)))
    }

    pub(super) fn is_on(&self, wanted: impl Fn(&EventKind) -> bool) -> bool {
        self.live().any(|(_, kind)| wanted(kind))
    }

    pub(super) fn gets_tool(&self, tool: &str) -> bool {
        self.live().any(|(handler, kind)| kind.is_about_a_tool() && handler.matcher_on(kind).matches(tool))
    }

    /// Its own code, without the libraries that it may share with other hooks.
    pub(super) fn own_scripts(&self) -> impl Iterator<Item = &Script> {
        self.scripts.iter().filter(|script| script.inline_at.is_some() || self.entries.contains(&script.path))
    }

    /// Each of the facts that `of` picks, with its script.
    pub(super) fn spots<'s, T: 's>(
        &'s self,
        of: impl Fn(&'s Script) -> &'s Vec<T>,
    ) -> impl Iterator<Item = (&'s Script, &'s T)> {
        self.scripts.iter().flat_map(move |script| of(script).iter().map(move |spot| (script, spot)))
    }

    /// The first place in its code that holds `text`.
    pub(super) fn find(&self, text: &str) -> Option<(&Path, usize)> {
        self.scripts.iter().find_map(|script| Some((script.path.as_path(), script.line_of(text)?)))
    }

    pub(crate) fn mentions(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.find(text).is_some())
    }

    /// Whether its code has a way to refuse.
    pub(crate) fn can_refuse(&self) -> bool {
        let has_exit_2 = self.spots(|script| &script.exits).any(|(_, exit)| exit.code == 2)
            || self.spots(|script| &script.exit_codes).any(|(_, number)| number.code == 2);
        let has_a_decision = self.scripts.iter().any(|script| {
            script.decisions.iter().any(|word| !script.comments.iter().any(|comment| comment.contains(&word.start)))
        });
        // The key and the word can be in different files, or in a program for jq.
        let has_the_word = || {
            let texts = self.spots(|script| &script.strings).map(|(_, string)| string.text.as_str());
            texts.flat_map(|text| text.split('"')).any(script::is_a_refusal)
        };
        has_exit_2 || has_a_decision || self.mentions(&script::DECISION_KEYS) && has_the_word()
    }

    /// Whether its exit code may be 2 without its source saying so: it is computed, or is that of another program.
    pub(super) fn may_hide_a_refusal(&self) -> bool {
        let ends_with_a_stranger = |script: &Script| {
            let last = script
                .commands
                .iter()
                .rfind(|(words, _)| words.first().is_some_and(|name| name == "exec") && words.len() > 1);
            last.or(script.commands.last()).is_some_and(|(words, _)| {
                let name = words
                    .iter()
                    .find(|word| *word != "exec")
                    .map_or("", |name| name.rsplit('/').next().unwrap_or_default());
                let is_read = |word: &String| {
                    self.scripts
                        .iter()
                        .any(|read| read.inline_at.is_none() && word.ends_with(&*files::name(&read.path)))
                };
                let is_its_own = words.iter().any(is_read)
                    || script.line_of(&format!("{name}()")).is_some()
                    || Language::of_interpreter(name).is_some();
                !is_its_own && !NEVER_REFUSE.split_whitespace().any(|plain| plain == name)
            })
        };
        self.has_unread_code
            || self.own_scripts().any(|script| script.computes_its_exit || ends_with_a_stranger(script))
    }

    pub(super) fn is_a_gate(&self) -> bool {
        self.is_on(|kind| kind.refusable) && (self.can_refuse() || self.real_probes().any(Probed::refused))
    }

    pub(super) fn reads_its_event(&self) -> bool {
        self.spots(|script| &script.fields).next().is_some() || self.mentions(&["tool_input"])
    }

    /// Whether its answer may depend on more than the event.
    pub(super) fn reads_state(&self) -> bool {
        let signs = [
            "-f ",
            "-e ",
            "-d ",
            "-s ",
            "exists",
            "isfile",
            "is_file",
            "open(",
            "read_text",
            "transcript",
            "subprocess",
            "child_process",
        ];
        let starts_a_program = |words: &Vec<String>| {
            words.first().is_some_and(|name| {
                !"cat echo printf jq grep exit set sed bash sh node python3".split(' ').any(|plain| plain == name)
                    && !self.entries.iter().any(|entry| name.ends_with(&*files::name(entry)))
            })
        };
        self.mentions(&signs)
            || self.scripts.iter().flat_map(|script| &script.commands).any(|(words, _)| starts_a_program(words))
    }

    /// The probes that sent only what the client can send, and that its world did not spoil.
    pub(crate) fn real_probes(&self) -> impl Iterator<Item = &Probed> {
        self.probes.iter().filter(|probed| {
            !matches!(probed.probe.purpose, Purpose::WhatIf(_) | Purpose::Without(_)) && probed.is_conclusive()
        })
    }

    pub(super) fn tried(&self, purpose: &Purpose) -> impl Iterator<Item = &Probed> {
        self.probes.iter().filter(move |probed| probed.probe.purpose == *purpose && probed.is_conclusive())
    }

    pub(crate) fn has_fired(&self) -> bool {
        self.real_probes().any(Probed::fired)
    }

    /// The probe in which it fired only because `name`, which the client never provides, was supplied.
    pub(super) fn fired_only_with(&self, name: &str) -> Option<&Probed> {
        self.probes.iter().find(|probed| {
            matches!(&probed.probe.purpose, Purpose::WhatIf(supplied) if supplied == name) && probed.fired()
        })
    }

    pub(super) fn handler_of(&self, probed: &Probed) -> &'a Handler {
        &self.source.stack.handlers[probed.probe.handler]
    }

    /// Whether `probed` printed something that no ordinary event made it print.
    pub(super) fn spoke_up(&self, probed: &Probed) -> bool {
        let printed = probed.printed();
        !printed.trim().is_empty() && self.tried(&Purpose::Ordinary).all(|other| other.printed() != printed)
    }

    /// The statement that printed `line`, as far as its literal text shows.
    pub(super) fn printer_of(&self, line: &str) -> Option<(&Script, &Spot)> {
        let shared = |text: &str| line.split_whitespace().filter(|word| word.len() > 2 && text.contains(word)).count();
        let literal = self
            .spots(|script| &script.strings)
            .max_by_key(|(_, spot)| shared(&spot.text))
            .filter(|(_, spot)| shared(&spot.text) > 0);
        let follows = |(script, spot): &(&Script, &Spot)| {
            literal.is_none_or(|(file, found)| {
                file.path == script.path && spot.line + spot.text.matches('\n').count() >= found.line
            })
        };
        self.spots(|script| &script.prints).find(follows)
    }

    /// `finding` at `place`, or else at the registration.
    pub(super) fn placed(&self, finding: Finding, place: Option<(&Path, usize)>) -> Finding {
        let registration = self.handlers().next().map(|handler| (handler.file.as_path(), handler.line()));
        finding.at_some(place.or(registration))
    }
}

/// Blocking where a run or a certainty shows the fault, and advice where it is only a reading of the text.
pub(super) fn severity(is_shown: bool) -> Severity {
    if is_shown { Severity::Blocking } else { Severity::Advisory }
}
