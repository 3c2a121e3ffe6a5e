//! One hook as the rules see it: its registrations, its source, and what probes showed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::answers::{AnswerKind, Answers, SPEAKING_KEYS};
use super::probe::{Probed, Purpose, Unreal};
use crate::agents::{Agent, Answer, Event, EventKind, Handler};
use crate::config::project::Project;
use crate::confine::process::{End, Finished};
use crate::report::{Effect, Finding, Severity};
use crate::run::{HookCode, Source};
use crate::script::{self, Language, Script, Spot};
use crate::trace::{Comparison, Point, Role, Trace, Tracer};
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
            tracer: None,
            answers: Answers::new(),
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
            true => !self.is_in_sight(),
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
        self.spots(|script| &script.fields).next().is_some() || self.mentions(&["tool_input"])
    }

    /// As against a file of the system.
    pub(super) fn is_near(&self, path: &Path) -> bool {
        [&self.source.project, &self.project.home, &std::env::temp_dir()].iter().any(|root| path.starts_with(root))
            || path.starts_with("/tmp")
    }

    /// Whether its answer may depend on more than the event. Without a trace that cannot be ruled out.
    pub(super) fn reads_state(&self) -> bool {
        let is_state = |path: &PathBuf| {
            let name = files::name(path);
            self.is_near(path)
                && !self.is_its_code(path)
                && !path.is_dir()
                && (self.mentions(&[&name]) || name.ends_with(".jsonl") || name.len() > 30)
        };
        let looks_around = |trace: &Trace| {
            trace
                .own()
                .filter(|step| !trace.is_an_import(*step) && !trace.starts_a_script(*step))
                .map(|step| &trace.steps[step])
                .any(|step| {
                    let mut programs = step.started.iter().map(|path| files::name(path));
                    step.found_files.iter().chain(&step.missing_files).any(is_state)
                        || !step.missing_programs.is_empty()
                        || programs.any(|name| {
                            ["git", "date", "find", "ls", "ps", "pgrep"].contains(&&*name)
                                || super::stand_in::may_replace(self, &name)
                        })
                })
        };
        !self.is_in_sight() || self.traces().any(|(_, trace)| trace.lookups.is_none() || looks_around(trace))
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

    /// Whether traces show what its code does. A script that does not parse, or that clears its environment, runs unseen.
    pub(super) fn is_in_sight(&self) -> bool {
        let was_traced = |script: &Script| {
            let is_its = |trace: &Trace| trace.own().any(|step| trace.script(step).path == script.path);
            script.unparsed.is_empty() && self.traces().any(|(_, trace)| is_its(trace))
        };
        !self.has_unread_code && self.traces().next().is_some() && self.own_scripts().all(was_traced)
    }

    pub(super) fn is_its_code(&self, path: &Path) -> bool {
        files::is_code(path)
            || self.entries.iter().any(|own| own == path)
            || self.scripts.iter().any(|own| own.path == path)
    }

    /// Every trace of what the client can send.
    pub(super) fn traces(&self) -> impl Iterator<Item = (&Probed, &Trace)> {
        self.real_probes().chain(&self.milestones).filter_map(|probed| Some((probed, probed.trace.as_deref()?)))
    }

    /// The probes that ran to a proper end.
    pub(crate) fn sound_probes(&self) -> impl Iterator<Item = &Probed> {
        self.real_probes().filter(|probed| !probed.crashed())
    }

    /// The probes that show it at work by firing. One that only met a failure of its own does not, while another answer
    /// is unreached: a dead gate still refuses when its rules are taken away.
    pub(crate) fn firings(&self) -> impl Iterator<Item = &Probed> {
        let has_reached_all = self.unreached_answers().next().is_none();
        self.real_probes().filter(move |probed| probed.fired() && (has_reached_all || !self.met_a_failure(probed)))
    }

    pub(super) fn met_a_failure(&self, probed: &Probed) -> bool {
        let is_real =
            |path: &String| self.source.project.join(path).exists() && Some(path) != probed.probe.event.path().as_ref();
        let answers_in_a_handler = |trace: &Trace| {
            let is_handled = |catch: usize, step: usize| match &trace.point(catch).role {
                Role::Catch { handler, .. } => trace.point(step).is_within(trace.point(catch), handler),
                _ => false,
            };
            let mut answers = trace.own().filter(|step| self.answers.contains_key(&trace.steps[*step].point));
            answers.any(|answer| (0..answer).any(|catch| is_handled(catch, answer)))
        };
        let a_checker_failed = probed.probe.setup.stand_ins.values().any(|own| own.fails);
        probed.probe.setup.files.keys().any(is_real)
            || !a_checker_failed && probed.trace.as_deref().is_some_and(answers_in_a_handler)
    }

    pub(super) fn unreached_answers(&self) -> impl Iterator<Item = (usize, AnswerKind)> {
        let heard = self.real_probes().filter(|probed| probed.fired() || probed.result.decided(&[Effect::Notify]));
        let steps = heard.filter_map(|probed| probed.trace.as_ref()).flat_map(|trace| &trace.steps);
        let passed: std::collections::HashSet<_> = steps.map(|step| step.point).collect();
        self.answers.iter().filter(move |(point, _)| !passed.contains(point)).map(|(point, kind)| (*point, *kind))
    }

    pub(super) fn steers_an_unreached_answer(&self, test: &Point) -> bool {
        let Some(tracer) = &self.tracer else { return false };
        self.unreached_answers().any(|(answer, _)| test.steers(&tracer.points[answer]))
    }

    /// Whether a match at `step` would lead to an answer, as far as the source shows.
    pub(super) fn is_a_rule(&self, trace: &Trace, step: usize) -> bool {
        let answers = || self.answers.keys().filter_map(|answer| trace.tracer.points.get(*answer));
        trace.callers(step).any(|frame| answers().any(|answer| trace.point(frame).steers(answer)))
    }

    pub(super) fn place_of_point(&self, point: usize) -> Option<(&Path, usize)> {
        let tracer = self.tracer.as_ref()?;
        let point = &tracer.points[point];
        Some((&tracer.scripts[point.script].path, point.line))
    }

    pub(super) fn says_it_in_json(&self, point: usize) -> bool {
        let is_plain_text = |tracer: &Arc<Tracer>| {
            let point = &tracer.points[point];
            matches!(point.role, Role::Print(_)) && SPEAKING_KEYS.iter().all(|key| !tracer.text(point).contains(key))
        };
        !self.tracer.as_ref().is_some_and(is_plain_text)
    }

    /// Where the first pattern of `comparison` is written, if that is in one place only.
    pub(super) fn place_of_pattern(&self, comparison: &Comparison) -> Option<(PathBuf, usize)> {
        let spellings = script::spellings(comparison.patterns.first()?);
        let patterns = self.spots(|script| &script.patterns);
        let mut found =
            patterns.filter(|(script, own)| spellings.iter().any(|text| *text == script.source[own.bytes.clone()]));
        found.next().filter(|_| found.next().is_none()).map(|(script, own)| (script.path.clone(), own.line))
    }

    /// The probe in which it did its job only because `unreal` was supplied.
    pub(super) fn works_only_with(&self, unreal: &Unreal) -> Option<&Probed> {
        let supplied = || {
            self.probes
                .iter()
                .filter(|probed| probed.probe.purpose.supplied() == Some(unreal) && probed.is_conclusive())
        };
        if self.firings().next().is_some() {
            return None;
        }
        let real_points: std::collections::HashSet<_> = self.traces().flat_map(|(_, trace)| trace.passed()).collect();
        let is_new = |trace: &Trace, step: usize| !real_points.contains(&trace.steps[step].point);
        let goes_further =
            |probed: &&Probed| probed.trace.as_deref().is_some_and(|trace| trace.own().any(|step| is_new(trace, step)));
        let says_more = |probed: &&Probed| {
            probed.spoke() && goes_further(probed) && self.real_probes().all(|real| real.outcome() != probed.outcome())
        };
        let passes_it_on = |probed: &Probed| probed.calls.iter().any(|call| call.contains(probed.probe.event.gist()));
        let is_idle = !self.real_probes().any(Probed::did_something);
        let has_failed = self.has_fired();
        supplied()
            .find(|probed| probed.fired() && (!has_failed || goes_further(probed) && !self.met_a_failure(probed)))
            .or_else(|| {
                supplied().find(|probed| match unreal {
                    Unreal::Branch(_) => false,
                    Unreal::Variable(_) | Unreal::PipeAsStdin if passes_it_on(probed) => {
                        !self.real_probes().any(passes_it_on)
                    }
                    _ => is_idle && !real_points.is_empty() && (probed.did_something() || says_more(probed)),
                })
            })
    }

    /// What the client makes of a run of the registration at `handler` that ends so.
    fn answer_to(&self, handler: usize, end: End, stdout: &str) -> Option<Answer> {
        let handler = &self.source.stack.handlers[handler];
        let run = Finished { stdout: stdout.into(), ..Finished::never(end) };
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

    /// The last command line with which `probed` started a stand-in.
    pub(super) fn shown_call(&self, probed: &Probed) -> String {
        let project = format!("{}/", self.source.project.display());
        probed.calls.last().map(|call| call.replace(&project, "")).unwrap_or_default()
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
