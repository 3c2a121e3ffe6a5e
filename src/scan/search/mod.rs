//! Searches for the inputs on which a hook answers: trace a run, change what turned it away, and run that.
//!
//! A trace only guides. What it finds is run again without tracing, and only that run is kept as a probe. Every limit
//! is a count of runs, never a time, so the result is the same on every machine.

mod moves;
mod progress;
mod splice;
mod supply;
mod texts;

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::rc::Rc;
use std::sync::Arc;

use moves::{Goal, Move};
use progress::{Aim, Gain, Progress};

use super::answers::{self, Answers};
use super::hook::Hook;
use super::probe::{Probe, Probed, Purpose};
use super::prober::Prober;
use super::stand_in::{self, StandIn};
use super::{Depth, inputs, rules};
use crate::trace::{Trace, Tracer};
use crate::util::files;
use crate::world::{Difference, Stage};

/// How often the tracer is given more code, which a run was seen to load.
const MOST_WIDENINGS: usize = 3;
const MOST_TRIES_PER_TOOL: usize = 12;
/// How many of the runs that got furthest are given what real use never provides.
const MOST_WHAT_IF_BASES: usize = 2;

/// The search for one registration.
pub(super) struct Search<'s, 'h> {
    prober: &'s Prober<'s>,
    hook: &'s mut Hook<'h>,
    /// As an index into the source's handlers.
    handler: usize,
    stage: Arc<Stage>,
    depth: Depth,
    tracer: Arc<Tracer>,
    widenings: usize,
    answers: Answers,
    /// Those that every probe has.
    stand_ins: BTreeMap<String, StandIn>,
    progress: Progress,
}

impl<'s, 'h> Search<'s, 'h> {
    pub(super) fn new(prober: &'s Prober, hook: &'s mut Hook<'h>, handler: usize, depth: Depth) -> io::Result<Self> {
        let stage = prober.context.worlds.stage(prober.needs)?;
        let tracer = hook.tracer.clone().unwrap_or_else(|| Tracer::new(hook.scripts.clone(), &stage));
        let (stand_ins, answers) = (stand_in::from_the_start(hook), answers::listed(&tracer, hook.hears_text(handler)));
        Ok(Self {
            prober,
            hook,
            handler,
            stage,
            depth,
            tracer,
            widenings: 0,
            answers,
            stand_ins,
            progress: Progress::default(),
        })
    }

    pub(super) fn run(mut self) -> io::Result<()> {
        if self.send_ordinary_events()? {
            self.work_off_the_queue()?;
            self.send_guesses()?;
            self.through_other_tools()?;
            self.hook.answers.extend(&self.answers);
            if self.hook.firings().next().is_none() {
                self.ask_what_if()?;
            }
        }
        self.hook.tracer = Some(self.tracer.clone());
        self.hook.answers.extend(self.answers);
        Ok(())
    }

    fn own_probes(&self) -> impl Iterator<Item = &Probed> {
        self.hook.real_probes().filter(|probed| probed.probe.handler == self.handler)
    }

    /// Returns whether other inputs could lead any further.
    fn send_ordinary_events(&mut self) -> io::Result<bool> {
        let handler = &self.hook.source.stack.handlers[self.handler];
        let first = self.hook.probes.len();
        for probe in inputs::ordinary(self.hook, self.handler, handler) {
            self.visit(probe, None)?;
            if self.hook.probes[first..].iter().any(|probed| probed.timed_out()) {
                return Ok(false);
            }
        }
        Ok(self.hook.probes.len() > first)
    }

    /// Whether it was seen to do its job, and a gate also to let something through.
    fn is_seen(&self) -> bool {
        match self.answers.is_empty() {
            true => self.own_probes().any(Probed::did_something),
            false => self.own_probes().any(Probed::fired) && self.own_probes().any(|probed| !probed.refused()),
        }
    }

    fn aim(&self) -> Aim {
        Aim {
            tracer: self.tracer.clone(),
            answers: self.answers.keys().copied().collect(),
            registrations: self.hook.source.stack.handlers.len(),
            is_thorough: self.depth == Depth::Thorough,
            is_seen: self.is_seen(),
        }
    }

    fn work_off_the_queue(&mut self) -> io::Result<()> {
        loop {
            let Some(mut next) = self.progress.next(&self.aim()) else { return Ok(()) };
            let Some(probe) = next.next_probe(self.hook) else { continue };
            let purpose = if probe.purpose == Purpose::Ordinary { Purpose::Violation } else { probe.purpose.clone() };
            if !self.visit(Probe { purpose, ..probe }, Some(&next))? {
                self.progress.put_back(next);
            }
        }
    }

    /// For code that no trace shows: what its source suggests, and what gates commonly refuse.
    fn send_guesses(&mut self) -> io::Result<()> {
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
    fn through_other_tools(&mut self) -> io::Result<()> {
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
    fn ask_what_if(&mut self) -> io::Result<()> {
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

    /// Runs `probe`, keeps it if it shows something, and queues what could follow. Returns whether it led on.
    fn visit(&mut self, probe: Probe, taken: Option<&Move>) -> io::Result<bool> {
        let probe = self.with_the_stand_ins(probe);
        if !self.progress.begin(format!("{:?}{}", probe.purpose.supplied(), probe.input()), taken) {
            return Ok(false);
        }
        let Some(traced) = self.traced(&probe)? else { return Ok(false) };
        if self.needs_a_stand_in(&traced)? {
            return self.visit(probe, taken);
        }
        let Gain { is_news, has_led_on } = self.progress.take_note(&traced, taken, &self.aim());
        crate::scan::debug(
            self.hook,
            self.handler,
            taken.map(|own| format!("{:?}", (&own.goal, own.cost))),
            &traced,
            is_news,
            has_led_on,
        );
        let differs = taken.is_none_or(|taken| taken.from.outcome() != traced.outcome());
        let is_ordinary = probe.purpose == Purpose::Ordinary;
        let is_a_start = is_ordinary || taken.is_none() && probe.purpose.supplied().is_some();
        let is_wanted = self.depth == Depth::Thorough || differs || traced.fired() || traced.has_a_faulty_test();
        if is_a_start || is_news && is_wanted || taken.is_none() && traced.fired() || traced.trace.is_none() {
            self.confirm(&traced)?;
        }
        // What was supplied may have been filtered out by a pattern that the next move can meet.
        let has_more_text =
            taken.is_some_and(|own| matches!(own.goal, Goal::Supply(_)) && texts::has_more(&probe, &own.from.probe));
        if let Some(trace) = traced.trace.clone().filter(|_| is_news || is_a_start || has_more_text) {
            // Beside an answer, or on a path that is known, another change is less likely to show something.
            let has_answered = taken.is_some()
                && differs
                && (traced.fired() || self.answers.is_empty() && traced.spoke() && !traced.crashed());
            let extra = 2 * usize::from(!is_news) + 3 * usize::from(has_answered);
            self.queue_what_follows(Rc::new(traced), &trace, extra, is_news);
        }
        Ok(has_led_on)
    }

    /// The run of `probe`, with all the code in the trace that it loads.
    fn traced(&mut self, probe: &Probe) -> io::Result<Option<Probed>> {
        let Some(traced) = self.prober.try_traced(self.hook, probe.clone(), &self.tracer)? else { return Ok(None) };
        let may_widen = self.widenings < MOST_WIDENINGS;
        let Some(wider) = traced.recorded.as_ref().filter(|_| may_widen).and_then(|own| own.widened(&self.stage))
        else {
            return Ok(Some(traced));
        };
        self.widenings += 1;
        let again = self.prober.try_traced(self.hook, probe.clone(), &wider)?;
        // A file that it only read as data has no steps.
        let ran = again.and_then(|again| again.recorded).map(|trace| trace.scripts_passed()).unwrap_or_default();
        let more = ran.into_iter().filter(|index| *index >= self.tracer.scripts.len());
        let more: Vec<_> = more.map(|index| wider.scripts[index].clone()).collect();
        if more.is_empty() {
            return Ok(Some(traced));
        }
        self.hook.add_code(&more);
        self.tracer = Tracer::new([self.tracer.scripts.clone(), more].concat(), &self.stage);
        self.answers = answers::listed(&self.tracer, self.hook.hears_text(self.handler));
        self.stand_ins.extend(stand_in::from_the_start(self.hook));
        self.prober.try_traced(self.hook, self.with_the_stand_ins(probe.clone()), &self.tracer)
    }

    fn with_the_stand_ins(&self, mut probe: Probe) -> Probe {
        for (program, stand_in) in &self.stand_ins {
            probe.setup.stand_ins.entry(program.clone()).or_insert_with(|| stand_in.clone());
        }
        probe
    }

    /// Whether `traced` only went as it did for want of a program, the network or time. Every probe then gets a stand-in.
    fn needs_a_stand_in(&mut self, traced: &Probed) -> io::Result<bool> {
        let went_out = traced.result.doubt().is_some_and(|doubt| doubt.why == Difference::network().why);
        if went_out && stand_in::fetches(self.hook) && !traced.probe.setup.stand_ins.contains_key(stand_in::FETCH) {
            self.stand_ins.insert(stand_in::FETCH.into(), StandIn::default());
            return Ok(true);
        }
        let Some(trace) = &traced.recorded else { return Ok(false) };
        let mut started =
            trace.last_running.iter().flat_map(|step| &trace.steps[*step].started).map(|path| files::name(path));
        let is_slow = |program: &str| {
            stand_in::may_replace(self.hook, program) && !traced.probe.setup.stand_ins.contains_key(program)
        };
        if let Some(program) = started.find(|own| traced.timed_out() && !traced.is_conclusive() && is_slow(own)) {
            self.stand_ins.insert(program.to_string(), StandIn::for_program(self.hook, &program));
            return Ok(true);
        }
        for program in supply::missing_programs(self.hook, trace) {
            let stand_in = StandIn::for_program(self.hook, program);
            let complains = traced.run.stderr.lines().any(|line| line.contains(program) && line.contains("not found"));
            let with_it = |stand_in: &StandIn| {
                let mut probe = traced.probe.clone();
                probe.setup.stand_ins.insert(program.into(), stand_in.clone());
                io::Result::Ok(
                    self.prober
                        .try_once(self.hook, probe)?
                        .is_some_and(|own| own.effects() == traced.effects() && own.crashed() == traced.crashed()),
                )
            };
            let is_the_cause = complains || (traced.fired() || traced.crashed()) && !with_it(&stand_in)?;
            if is_the_cause && !traced.probe.setup.stand_ins.contains_key(program) {
                self.stand_ins.insert(program.into(), stand_in);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Runs it without tracing, and without the stand-ins that it had no use for.
    fn confirm(&mut self, traced: &Probed) -> io::Result<()> {
        let mut probe = traced.probe.clone();
        if let Some(trace) = &traced.trace {
            probe.setup.stand_ins.retain(|program, own| {
                let was_called =
                    traced.calls.iter().any(|call| program.ends_with(call.split(' ').next().unwrap_or_default()));
                was_called || !own.runs_the_hook() && trace.may_have_found(program)
            });
        }
        let Some(mut probed) = self.prober.try_once(self.hook, probe)? else { return Ok(()) };
        if (&probed.run.end, probed.effects()) == (&traced.run.end, traced.effects()) {
            (probed.trace, probed.recorded) = (traced.trace.clone(), traced.recorded.clone());
        }
        self.hook.probes.push(probed);
        Ok(())
    }

    fn queue_what_follows(&mut self, from: Rc<Probed>, trace: &Trace, extra: usize, is_news: bool) {
        let mut moves = moves::at_decisions(self.hook, &from, trace);
        moves.extend(moves::extracting_everything(self.hook, &from, trace));
        for supply in if is_news { supply::of(self.hook, &from, trace) } else { Vec::new() } {
            moves.push(Move::supplying(&from, supply.step, supply.name, supply.cost, supply.probes));
        }
        // Of equals the last is taken first, and that is to be the latest decision.
        self.progress.add(moves.into_iter().rev().map(|own| Move { cost: own.cost + extra, ..own }));
        if is_news && from.probe.purpose.supplied().is_none() && from.is_conclusive() {
            self.hook.milestones.push((*from).clone());
        }
    }
}
