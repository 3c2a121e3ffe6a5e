//! What is tried once the traces suggest nothing more.

use std::collections::HashMap;
use std::io;

use super::Search;
use crate::scan::probe::Probed;
use crate::scan::stand_in::{self};
use crate::scan::{Depth, inputs, rules};

const MOST_TRIES_PER_TOOL: usize = 12;

/// How many of the runs that got furthest are given what real use never provides.
const MOST_WHAT_IF_BASES: usize = 2;

impl Search<'_, '_> {
    /// For code that no trace shows: what its source suggests, and what gates commonly refuse.
    pub(super) fn send_guesses(&mut self) -> io::Result<()> {
        let handler = &self.hook.source.stack.handlers[self.handler];
        let is_in_sight = self.hook.is_in_sight();
        let cannot_start = self.own_probes().all(|probed| probed.crashed() && !self.hook.has_unread_code);
        // A shell hands its decisions to `sed`, `awk` and `jq`.
        let has_a_shell = self.hook.traces().any(|(_, trace)| {
            trace.own().any(|step| {
                trace.point(step).words.is_some()
                    && trace.steps[step].started.iter().any(|own| stand_in::is_a_filter(own))
            })
        });
        let may_fail_on_purpose =
            self.hook.spots(|script| &script.exits).any(|(_, exit)| exit.code != 0 && !exit.handles_an_error);
        let has_no_answer = self.answers.is_empty() && !may_fail_on_purpose && !self.hook.may_hide_a_refusal();
        if cannot_start || is_in_sight && (has_no_answer || !has_a_shell && !self.hook.is_a_gate()) {
            return Ok(());
        }
        let guesses = inputs::violations(self.hook, self.handler, handler).into_iter();
        for probe in guesses.filter(|probe| !is_in_sight || has_a_shell || probe.origin.is_none()) {
            if self.own_probes().any(Probed::fired) || self.progress.is_spent(&self.aim()) {
                break;
            }
            if self.visit(probe, None)? {
                self.progress.resume();
                self.work_off_the_queue()?;
            }
        }
        Ok(())
    }

    /// What fired through one of the matcher's tools is sent through the others, so that each has a control.
    pub(super) fn through_other_tools(&mut self) -> io::Result<()> {
        let acted = self.own_probes().filter(|probed| probed.acted() && self.depth == Depth::Thorough);
        let acted: Vec<_> = acted.map(|probed| probed.probe.clone()).collect();
        let mut tried = HashMap::<String, usize>::new();
        for probe in acted.iter().flat_map(|probe| inputs::through_other_tools(self.hook, probe)).collect::<Vec<_>>() {
            let tool = probe.event.tool_name().unwrap_or_default().to_owned();
            let has_acted =
                self.own_probes().any(|probed| probed.acted() && probed.probe.event.tool_name() == Some(&tool));
            let attempts = tried.entry(tool).or_default();
            *attempts += 1;
            if !has_acted && *attempts <= MOST_TRIES_PER_TOOL {
                let probed = self.prober.try_once(self.hook, probe)?;
                self.hook.probes.extend(probed.filter(Probed::acted));
            }
        }
        Ok(())
    }

    /// Supplies what the hook reads and never gets, to see whether that is what keeps it silent.
    pub(super) fn ask_what_if(&mut self) -> io::Result<()> {
        let mut bases: Vec<_> =
            self.hook.milestones.iter().filter(|probed| probed.probe.handler == self.handler).collect();
        bases.sort_by_key(|probed| std::cmp::Reverse(probed.trace.as_ref().map_or(0, |trace| trace.passed().len())));
        let mut bases: Vec<_> = bases.iter().take(MOST_WHAT_IF_BASES).map(|probed| probed.probe.clone()).collect();
        bases.extend(self.own_probes().take(1).map(|probed| probed.probe.clone()));
        let supplied = bases.iter().flat_map(|probe| rules::what_ifs(self.hook, probe, &self.stage.outline));
        let supplied: Vec<_> = supplied.collect();
        let own = self.progress.branch_off();
        let real = std::mem::replace(&mut self.progress, own);
        let first = self.hook.probes.len();
        for probe in supplied {
            if !self.hook.probes[first..].iter().any(Probed::fired) {
                self.visit(probe, None)?;
            }
        }
        if !self.hook.probes[first..].iter().any(Probed::fired) {
            self.progress.resume();
            self.work_off_the_queue()?;
        }
        // The search may have come upon an input that does as well without what was supplied.
        let best = self.hook.probes[first..]
            .iter()
            .filter(|probed| probed.fired() || probed.did_something() || probed.spoke());
        let mut best: Vec<_> = best.map(|probed| (!probed.fired(), probed.probe.in_real_use())).collect();
        best.sort_by_key(|(is_silent, _)| *is_silent);
        self.progress = real;
        for (_, probe) in best.into_iter().take(3) {
            self.visit(probe, None)?;
        }
        Ok(())
    }
}
