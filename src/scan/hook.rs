//! One hook as the rules see it: its registrations, its source, and what probes showed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::answers::{AnswerKind, Answers};
use super::probe::Probed;
use crate::agents::{Agent, Answer, Event, EventKind, Handler, HowTo, Tools};
use crate::config::project::Project;
use crate::confine::process::{End, Finished};
use crate::report::{Finding, Severity};
use crate::run::{HookCode, Source};
use crate::script::{self, Language, Script, Spot};
use crate::trace::{Comparison, Tracer};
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
    /// The traced runs that took the search further. They explain, and decide nothing.
    pub(super) milestones: Vec<Probed>,
    pub(super) traced_runs: usize,
    /// What traced its probes.
    pub(super) tracer: Option<Arc<Tracer>>,
    /// By the tracer's points.
    pub(super) answers: Answers,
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
            milestones: Vec::new(),
            traced_runs: 0,
            tracer: None,
            answers: Answers::new(),
            trunk: None,
        }
    }

    pub(crate) fn agent(&self) -> &'static dyn Agent {
        self.source.stack.agent
    }

    /// Its agent's tools, by the names that they have in its events.
    pub(super) fn tools(&self) -> &'static Tools {
        self.call_kind().tools
    }

    /// The event in whose terms it gets a call.
    pub(super) fn call_kind(&self) -> &'static EventKind {
        self.live().map(|(_, kind)| kind).find(|kind| kind.is_about_a_tool()).unwrap_or(self.agent().before_a_call())
    }

    /// What a finding calls its agent's client.
    pub(super) fn client(&self) -> &'static str {
        if self.agent() == crate::agents::DEFAULT { "the client" } else { self.agent().name() }
    }

    pub(super) fn how_to(&self, probed: &Probed) -> HowTo {
        self.agent().how_to(probed.probe.event.kind())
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
        if self.answers.values().any(|kind| *kind == AnswerKind::Refusal) {
            return true;
        }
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
        match has_exit_2 || has_a_decision {
            // A search has listed its answers, and these are in a library's functions that it does not use.
            true => self.tracer.is_none() || !self.is_in_sight(),
            false => self.mentions(&script::DECISION_KEYS) && has_the_word(),
        }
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
        let passes_a_failure_on =
            !self.is_in_sight() || self.real_probes().any(|probed| probed.run.end != End::Exit(0));
        // At a stop, a formatter or a build that it was seen to start is its job.
        let makes_something =
            self.real_probes().any(|probed| probed.calls.iter().any(|call| super::work::changes_something(self, call)));
        let is_before_an_action = |kind: &EventKind| kind.refusable && !(kind.is_stop() && makes_something);
        let may_be_2 =
            |script: &Script| script.computes_its_exit && passes_a_failure_on || ends_with_a_stranger(script);
        self.is_on(is_before_an_action) && (self.has_unread_code || self.own_scripts().any(may_be_2))
    }

    pub(super) fn is_a_gate(&self) -> bool {
        self.is_on(|kind| kind.refusable) && (self.can_refuse() || self.real_probes().any(Probed::refused))
    }

    pub(super) fn reads_its_event(&self) -> bool {
        self.spots(|script| &script.fields).next().is_some()
            || self.call_kind().call.is_some_and(|call| self.mentions(&[call.input]))
    }

    /// As against a file of the system.
    pub(super) fn is_near(&self, path: &Path) -> bool {
        [&self.source.project, &self.project.home, &std::env::temp_dir()].iter().any(|root| path.starts_with(root))
            || path.starts_with("/tmp")
    }

    pub(super) fn is_its_code(&self, path: &Path) -> bool {
        files::is_code(path)
            || self.entries.iter().any(|own| own == path)
            || self.scripts.iter().any(|own| own.path == path)
    }

    /// Where the first pattern of `comparison` is written, if that is in one place only.
    pub(super) fn place_of_pattern(&self, comparison: &Comparison) -> Option<(PathBuf, usize)> {
        let spellings = script::spellings(comparison.patterns.first()?);
        let patterns = self.spots(|script| &script.patterns);
        let mut found =
            patterns.filter(|(script, own)| spellings.iter().any(|text| *text == script.source[own.bytes.clone()]));
        found.next().filter(|_| found.next().is_none()).map(|(script, own)| (script.path.clone(), own.line))
    }

    /// What the client makes of a run of the registration at `handler` that ends so.
    fn answer_to(&self, handler: usize, end: End, stdout: &str) -> Option<Answer> {
        let handler = &self.source.stack.handlers[handler];
        let run = Finished {
            stdout: stdout.into(),
            stderr: if end == End::Exit(0) { "" } else { "Text." }.into(),
            ..Finished::never(end)
        };
        Some(self.agent().answer(handler, &Event::bare(self.agent(), handler.event_kind()?), &run))
    }

    /// Whether plain stdout reaches the model.
    pub(super) fn hears_text(&self, handler: usize) -> bool {
        self.answer_to(handler, End::Exit(0), "Text.").is_some_and(|answer| !answer.context.is_empty())
    }

    pub(super) fn hears_exit_2(&self, handler: usize) -> bool {
        self.answer_to(handler, End::Exit(2), "")
            .is_some_and(|answer| answer.decision.is_some() || !answer.context.is_empty())
    }

    /// The words by which a runner is told to start its own code: the names of its files and of its package scripts.
    pub(super) fn own_words(&self) -> Vec<String> {
        let files = self.scripts.iter().filter(|script| script.inline_at.is_none()).map(|script| &script.path);
        let names = files.chain(&self.entries).map(|path| files::name(path).into_owned());
        let inline =
            self.scripts.iter().filter(|script| script.inline_at.is_some()).flat_map(|script| &script.commands);
        let packaged = inline.filter_map(|(words, _)| script::package_script(words, &self.source.project));
        let mut words: Vec<_> = names.collect();
        let is_its_own = |(_, command): &(String, String)| words.iter().any(|name| command.contains(name));
        words.extend(packaged.filter(is_its_own).map(|(name, _)| name).collect::<Vec<_>>());
        words.sort();
        words.dedup();
        words
    }

    /// Code that a run was seen to load, and that its source does not name.
    pub(super) fn add_code(&mut self, more: &[Script]) {
        if self.entries.is_empty() {
            self.entries.extend(more.first().map(|script| script.path.clone()));
        }
        self.scripts.extend_from_slice(more);
    }

    pub(super) fn handler_of(&self, probed: &Probed) -> &'a Handler {
        &self.source.stack.handlers[probed.probe.handler]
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
