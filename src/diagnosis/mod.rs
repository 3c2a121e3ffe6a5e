//! Names the cause of a failed control from its trace. It states only what the run showed.

mod absent;
mod cause;
mod crash;
mod decision;
mod exception;
mod input;
mod origin;
mod packages;
mod pattern;
mod suspects;
mod unheard;
mod words;

pub(crate) use cause::{Cause, not_found, path_of};
pub(crate) use input::Input;
pub(crate) use packages::not_installed;
pub(crate) use suspects::Suspects;

use crate::config::project::Project;
use crate::report::Effect;
use crate::run::RunResult;
use crate::scan::Symptom;
use crate::trace::{Flip, Trace};

/// Runs the control again with some tests flipped: its trace, and whether the verdict is then right.
pub(crate) type Flipping<'a> = &'a dyn Fn(&[Flip]) -> Option<(Trace, bool)>;

/// A control that failed, and failed in the same way when it was traced.
pub(crate) struct Failed<'a> {
    pub symptom: Symptom,
    /// The effect of a firing.
    pub wanted: Effect,
    /// The exit codes by which it fires.
    pub refusals: &'a [i32],
    /// It is a hook, and no command, so where its text goes matters.
    pub is_for_an_agent: bool,
    /// It printed an answer in a form that the client passes over.
    pub answer_was_dropped: bool,
    pub project: &'a Project,
    pub result: &'a RunResult,
    pub input: &'a Input<'a>,
    pub trace: &'a Trace,
    pub flipping: Flipping<'a>,
}

impl Failed<'_> {
    pub(crate) fn cause(&self) -> Option<Cause> {
        let cause = match self.symptom {
            Symptom::Crash => self.dropped_answer().or_else(|| self.crash()),
            Symptom::Loud => self.why_it_fired(),
            Symptom::Silent => self.why_it_was_silent(),
        }?;
        // A command that only starts a program knows nothing of why that failed.
        let only_starts =
            |step: &usize| self.trace.script(*step).inline_at.is_some() && self.trace.point(*step).test().is_none();
        let is_news = cause.code != crash::CRASHES || !cause.steps.iter().all(only_starts);
        self.missing_program(&cause).or(is_news.then_some(cause))
    }

    /// For a firing without the text that the case names: a rule that should have spoken, or else the one that did.
    pub(crate) fn cause_of_its_text(&self) -> Option<Cause> {
        let decision =
            self.turned_away().filter(|decision| decision.nearness > 0 && !self.trace.matched(decision.step));
        decision.map(|decision| self.followed_back(decision.step)).or_else(|| self.other_text())
    }

    fn why_it_was_silent(&self) -> Option<Cause> {
        if let Some(cause) = self.lost_exit().or_else(|| self.dropped_answer()) {
            return Some(cause);
        }
        let decision = self.turned_away();
        self.other_answer(decision.as_ref())
            .or_else(|| self.unheard_text(decision.as_ref()))
            .or_else(|| self.swallowed_exception(decision.as_ref()))
            .or_else(|| self.empty_loop(decision.as_ref()))
            .or_else(|| decision.map(|decision| self.followed_back(decision.step)))
    }

    fn why_it_fired(&self) -> Option<Cause> {
        let answer = self.last_answer();
        let in_a_handler = answer.and_then(|answer| self.exception_behind(&[answer]));
        match (in_a_handler, self.turned_towards(answer)) {
            (Some(catch), _) => Some(self.exception(catch)),
            (None, Some(step)) => Some(self.followed_back(step)),
            (None, None) => answer.map(|answer| self.unwanted_answer(answer)),
        }
    }

    /// Scripts look for optional programs all the time, so one counts only where `cause` rests on the step.
    fn missing_program(&self, cause: &Cause) -> Option<Cause> {
        let (step, name) = cause.steps.iter().rev().find_map(|step| Some((*step, self.program_missed_by(*step)?)))?;
        let fix = format!("Install {name}, or have the hook refuse when it is absent.");
        let missing = Cause::new("program-not-found", format!("`{name}` is not installed"), fix);
        let last = cause.notes.iter().filter(|note| note.place != self.trace.place(step)).cloned();
        let mut missing = missing.note(self.trace.place(step), format!("`{name}` was not found"));
        missing.notes.extend(last);
        Some(Cause { steps: cause.steps.clone(), ..missing })
    }

    /// A program that it names, as against one that some wrapper on the way looked for.
    fn program_missed_by(&self, step: usize) -> Option<&str> {
        let trace = self.trace;
        let sources = trace.ancestry([step]).into_iter().chain(trace.callers(step));
        let texts: Vec<_> = sources.map(|source| trace.text(source)).collect();
        let first_lines = trace.tracer.scripts.iter().filter_map(|script| script.source.lines().next());
        let texts = || texts.iter().copied().chain(first_lines.clone().filter(|line| line.starts_with("#!")));
        let is_in_a_name = |c: char| c.is_alphanumeric() || "_-.[".contains(c);
        let is_named = |name: &&String| texts().any(|text| text.split(|c| !is_in_a_name(c)).any(|word| word == *name));
        trace.steps[step].missing_programs.iter().find(is_named).map(String::as_str)
    }
}
