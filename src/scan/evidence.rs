//! What the probes of one hook show, taken together.

use std::collections::HashSet;
use std::path::PathBuf;

use super::hook::Hook;
use super::probe::{Probed, Purpose, Unreal};
use super::stand_in;
use crate::script::Script;
use crate::trace::{Role, Step, Trace};
use crate::util::files;

/// The utilities whose output depends on the state of the machine.
const LOOK_AROUND: [&str; 6] = ["date", "find", "git", "ls", "pgrep", "ps"];

impl Hook<'_> {
    /// The probes that sent only what the client can send, and that its world did not spoil.
    pub(crate) fn real_probes(&self) -> impl Iterator<Item = &Probed> {
        self.probes.iter().filter(|probed| {
            !matches!(probed.probe.purpose, Purpose::WhatIf(_) | Purpose::Without(_)) && probed.is_conclusive()
        })
    }

    /// The probes that ran to a proper end.
    pub(crate) fn sound_probes(&self) -> impl Iterator<Item = &Probed> {
        self.real_probes().filter(|probed| !probed.crashed())
    }

    pub(super) fn tried(&self, purpose: &Purpose) -> impl Iterator<Item = &Probed> {
        self.probes.iter().filter(move |probed| probed.probe.purpose == *purpose && probed.is_conclusive())
    }

    /// Every trace of what the client can send.
    pub(super) fn traces(&self) -> impl Iterator<Item = (&Probed, &Trace)> {
        self.real_probes().chain(&self.milestones).filter_map(|probed| Some((probed, probed.trace.as_deref()?)))
    }

    pub(crate) fn has_fired(&self) -> bool {
        self.real_probes().any(Probed::fired)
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
        probed.probe.setup.files.keys().any(is_real)
            || !probed.probe.setup.has_a_failing_stand_in() && probed.trace.as_deref().is_some_and(answers_in_a_handler)
    }

    /// Whether traces show what its code does. A script that does not parse, or that clears its environment, runs unseen.
    pub(super) fn is_in_sight(&self) -> bool {
        let was_traced = |script: &Script| {
            let is_its = |trace: &Trace| trace.own().any(|step| trace.script(step).path == script.path);
            script.unparsed.is_empty() && self.traces().any(|(_, trace)| is_its(trace))
        };
        !self.has_unread_code && self.traces().next().is_some() && self.own_scripts().all(was_traced)
    }

    /// Whether `probed` printed something that no ordinary event made it print.
    pub(super) fn spoke_up(&self, probed: &Probed) -> bool {
        let printed = probed.printed();
        !printed.trim().is_empty() && self.tried(&Purpose::Ordinary).all(|other| other.printed() != printed)
    }

    /// The last command line with which `probed` started a stand-in.
    pub(super) fn shown_call(&self, probed: &Probed) -> String {
        let project = format!("{}/", self.source.project.display());
        probed.calls.last().map(|call| call.replace(&project, "")).unwrap_or_default()
    }

    /// Whether its answer may depend on more than the event. Without a trace that cannot be ruled out.
    pub(super) fn reads_state(&self) -> bool {
        let looks_around = |trace: &Trace| {
            let mut own = trace.own().filter(|step| !trace.is_an_import(*step) && !trace.starts_a_script(*step));
            own.any(|step| self.looks_around(&trace.steps[step]))
        };
        !self.is_in_sight() || self.traces().any(|(_, trace)| trace.lookups.is_none() || looks_around(trace))
    }

    fn looks_around(&self, step: &Step) -> bool {
        let is_state = |path: &PathBuf| {
            let name = files::name(path);
            // A long name that is not in the source is made of a session's id.
            let is_meant = self.mentions(&[&name]) || name.len() > 30;
            is_meant && self.is_near(path) && !self.is_its_code(path) && !path.is_dir()
        };
        let asks = |program: &PathBuf| {
            let name = files::name(program);
            LOOK_AROUND.contains(&&*name) || stand_in::may_replace(self, &name)
        };
        step.found_files.iter().chain(&step.missing_files).any(is_state)
            || !step.missing_programs.is_empty()
            || step.started.iter().any(asks)
    }

    /// The probe in which it did its job only because `unreal` was supplied.
    pub(super) fn works_only_with(&self, unreal: &Unreal) -> Option<&Probed> {
        if self.firings().next().is_some() {
            return None;
        }
        let has_it = |probed: &&Probed| probed.probe.purpose.supplied() == Some(unreal) && probed.is_conclusive();
        let supplied = || self.probes.iter().filter(has_it);
        let real_points: HashSet<_> = self.traces().flat_map(|(_, trace)| trace.passed()).collect();
        let goes_further =
            |probed: &Probed| probed.trace.as_ref().is_some_and(|own| !own.passed().is_subset(&real_points));
        let fires_anew = |probed: &&Probed| {
            probed.fired() && (!self.has_fired() || goes_further(probed) && !self.met_a_failure(probed))
        };
        let says_more = |probed: &Probed| {
            probed.spoke() && goes_further(probed) && self.real_probes().all(|real| real.outcome() != probed.outcome())
        };
        let is_idle = !real_points.is_empty() && !self.real_probes().any(Probed::did_something);
        let does_more = |probed: &&Probed| match unreal {
            Unreal::Branch(_) => false,
            Unreal::Variable(_) | Unreal::PipeAsStdin if probed.hands_on_its_event() => {
                !self.real_probes().any(Probed::hands_on_its_event)
            }
            _ => is_idle && (probed.did_something() || says_more(probed)),
        };
        supplied().find(fires_anew).or_else(|| supplied().find(does_more))
    }
}
