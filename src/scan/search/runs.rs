//! Runs one probe of a search: with all of its code traced, with the stand-ins that it needs, and then without tracing.

use std::io;
use std::sync::Arc;

use super::{Search, supply};
use crate::scan::answers::{self};
use crate::scan::probe::{Probe, Probed};
use crate::scan::stand_in::{self, StandIn};
use crate::trace::Tracer;
use crate::util::files;
use crate::world::Difference;

/// How often the tracer is given more code, which a run was seen to load.
const MOST_WIDENINGS: usize = 3;

impl Search<'_, '_> {
    /// The run of `probe`, with all the code in the trace that it loads.
    pub(super) fn traced(&mut self, probe: &Probe) -> io::Result<Option<Probed>> {
        let Some(traced) = self.try_with(probe.clone(), self.tracer.clone())? else { return Ok(None) };
        let may_widen = self.widenings < MOST_WIDENINGS;
        let Some(wider) = traced.recorded.as_ref().filter(|_| may_widen).and_then(|own| own.widened(&self.stage))
        else {
            return Ok(Some(traced));
        };
        self.widenings += 1;
        let again = self.try_with(probe.clone(), wider.clone())?;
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
        self.objections = answers::objections(&self.tracer);
        self.stand_ins.extend(stand_in::from_the_start(self.hook));
        self.try_with(self.with_the_stand_ins(probe.clone()), self.tracer.clone())
    }

    fn try_with(&mut self, probe: Probe, tracer: Arc<Tracer>) -> io::Result<Option<Probed>> {
        self.hook.traced_runs += 1;
        self.prober.try_traced(self.hook, probe, &tracer)
    }

    pub(super) fn with_the_stand_ins(&self, mut probe: Probe) -> Probe {
        for (program, stand_in) in &self.stand_ins {
            probe.setup.stand_ins.entry(program.clone()).or_insert_with(|| stand_in.clone());
        }
        probe
    }

    /// Runs it without tracing, and without the stand-ins that it had no use for.
    pub(super) fn confirm(&mut self, traced: &Probed) -> io::Result<()> {
        let mut probe = traced.probe.clone();
        if let Some(trace) = &traced.trace {
            probe.setup.stand_ins.retain(|program, own| {
                traced.call_of(program).is_some() || !own.runs_the_hook() && trace.may_have_found(program)
            });
        }
        let Some(mut probed) = self.prober.try_once(self.hook, probe)? else { return Ok(()) };
        if (&probed.run.end, probed.effects()) == (&traced.run.end, traced.effects()) {
            (probed.trace, probed.recorded) = (traced.trace.clone(), traced.recorded.clone());
        }
        self.hook.probes.push(probed);
        Ok(())
    }

    /// A stand-in for want of which `traced` went as it did: for the network, or for a program that is slow or absent.
    pub(super) fn lacking_stand_in(&mut self, traced: &Probed) -> io::Result<Option<String>> {
        let has_none = |program: &str| !traced.probe.setup.stand_ins.contains_key(program);
        let went_out = traced.result.doubt().is_some_and(|doubt| doubt.why == Difference::network().why);
        if went_out && stand_in::fetches(self.hook) && has_none(stand_in::FETCH) {
            return Ok(Some(stand_in::FETCH.into()));
        }
        let Some(trace) = &traced.recorded else { return Ok(None) };
        if let Some(step) = trace.last_running.filter(|_| traced.timed_out() && !traced.is_conclusive()) {
            let mut started = trace.steps[step].started.iter().map(|path| files::name(path).into_owned());
            return Ok(started.find(|program| stand_in::may_replace(self.hook, program) && has_none(program)));
        }
        for program in supply::missing_programs(self.hook, trace).into_iter().filter(|program| has_none(program)) {
            let complains = traced.run.stderr.lines().any(|line| line.contains(program) && line.contains("not found"));
            let may_be_why = (traced.fired() || traced.crashed()) && self.tried_without.insert(program.into());
            if complains || may_be_why && self.goes_otherwise_with(program, traced)? {
                return Ok(Some(program.into()));
            }
        }
        Ok(None)
    }

    fn goes_otherwise_with(&self, program: &str, traced: &Probed) -> io::Result<bool> {
        let mut probe = traced.probe.clone();
        probe.setup.stand_ins.insert(program.into(), StandIn::for_program(self.hook, program));
        let again = self.prober.try_once(self.hook, probe)?;
        Ok(again.is_some_and(|again| (again.effects(), again.crashed()) != (traced.effects(), traced.crashed())))
    }
}
