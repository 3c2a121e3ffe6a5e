//! Searches for the inputs on which a hook answers: trace a run, change what turned it away, and run that.
//!
//! A trace only guides. What it finds is run again without tracing, and only that run is kept as a probe. Every limit
//! is counted from what the runs do, never timed, so the result is the same on every machine.

mod forms;
mod last_tries;
mod moves;
mod progress;
mod runs;
mod splice;
mod supply;
mod texts;
mod unrecorded;

use std::collections::{BTreeMap, HashSet};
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
use super::{Depth, inputs};
use crate::trace::Tracer;
use crate::world::Stage;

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
    objections: Vec<usize>,
    /// Those that every probe has.
    stand_ins: BTreeMap<String, StandIn>,
    /// The absent programs that have been given a stand-in once, to see whether that matters.
    tried_without: HashSet<String>,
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
            objections: answers::objections(&tracer),
            tracer,
            widenings: 0,
            answers,
            stand_ins,
            tried_without: HashSet::new(),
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
            objections: self.objections.clone(),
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
            if !self.visit(Probe { purpose, is_near_a_firing: next.from.fired(), ..probe }, Some(&next))? {
                self.progress.put_back(next);
            }
        }
    }

    /// Runs `probe`, keeps it if it shows something, and queues what could follow. Returns whether it led on.
    fn visit(&mut self, probe: Probe, taken: Option<&Move>) -> io::Result<bool> {
        let probe = self.with_the_stand_ins(probe);
        if !self.progress.begin(format!("{:?}{}", probe.purpose.supplied(), probe.input()), taken) {
            return Ok(false);
        }
        let Some(traced) = self.traced(&probe)? else { return Ok(false) };
        if let Some(program) = self.lacking_stand_in(&traced)? {
            self.stand_ins.insert(program.clone(), StandIn::for_program(self.hook, &program));
            return self.visit(probe, taken);
        }
        let Gain { is_news, has_led_on } = self.progress.take_note(&traced, taken, &self.aim());
        let differs = taken.is_none_or(|taken| taken.from.outcome() != traced.outcome());
        let is_a_start = taken.is_none() && (probe.purpose != Purpose::Violation || traced.fired());
        let objects = traced.trace.iter().flat_map(|own| &own.steps).any(|step| self.objections.contains(&step.point));
        let is_wanted =
            self.depth == Depth::Thorough || differs || traced.fired() || objects || traced.has_a_faulty_test();
        if is_a_start || is_news && is_wanted || traced.trace.is_none() {
            self.confirm(&traced)?;
        }
        // What was supplied may have been filtered out by a pattern that the next move can meet.
        let has_more_text =
            taken.is_some_and(|own| matches!(own.goal, Goal::Supply(_)) && texts::has_more(&probe, &own.from.probe));
        if is_news || is_a_start || has_more_text {
            let has_spoken = self.answers.is_empty() && traced.spoke() && !traced.crashed();
            let has_answered = taken.is_some() && differs && (traced.fired() || has_spoken);
            let supplied_a_document = has_more_text && probe.setup.has_a_document();
            self.queue_what_follows(Rc::new(traced), is_news || supplied_a_document, has_answered);
        }
        Ok(has_led_on)
    }

    fn queue_what_follows(&mut self, from: Rc<Probed>, is_news: bool, has_answered: bool) {
        let Some(trace) = &from.trace else { return };
        let mut moves = moves::at_decisions(self.hook, &from, trace);
        moves.extend(moves::extracting_everything(self.hook, &from, trace));
        if is_news {
            moves.extend(moves::one_word_more(self.hook, &from, trace));
            let supplies = supply::of(self.hook, &from, trace).into_iter();
            moves.extend(supplies.map(|own| Move::supplying(&from, own.step, own.name, own.cost, own.probes)));
        }
        // On a path that is known, or beside an answer, another change is less likely to show something.
        let extra = 2 * usize::from(!is_news) + 3 * usize::from(has_answered);
        // Of equals the last is taken first, and that is to be the latest decision.
        self.progress.add(moves.into_iter().rev().map(|own| Move { cost: own.cost + extra, ..own }));
        if is_news && from.probe.purpose.supplied().is_none() && from.is_conclusive() {
            self.hook.milestones.push((*from).clone());
        }
    }
}
