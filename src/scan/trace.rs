//! Runs a probe once more with tracing, to find the line where it failed, or an exit that got lost.

use std::path::PathBuf;

use super::hook::Hook;
use super::probe::{Probe, Probed, Purpose};
use super::prober::Prober;
use crate::confine::process::End;
use crate::run::{self, Events};
use crate::trace::{Trace, Tracer, Tracing};

impl Prober<'_> {
    pub(super) fn last_line(&self, hook: &Hook, probe: &Probe) -> Option<(PathBuf, usize)> {
        let trace = self.trace(hook, probe)?;
        Some(trace.place(trace.last_running?))
    }

    /// A hook that speaks up and lets the call through may have refused, in a subshell or under a wrapper.
    pub(super) fn look_for_a_lost_exit(&self, hook: &mut Hook) {
        let is_suspect = |probed: &Probed| {
            probed.probe.purpose == Purpose::Violation
                && probed.probe.event.kind().refusable
                && probed.run.end == End::Exit(0)
                && probed.effects().is_empty()
                && hook.spoke_up(probed)
        };
        let Some(at) = hook.probes.iter().position(is_suspect).filter(|_| hook.can_refuse()) else { return };
        let trace = self.trace(hook, &hook.probes[at].probe);
        hook.probes[at].lost_exit = trace.and_then(|trace| Some(trace.place(trace.exit_with(&[2])?)));
    }

    fn trace(&self, hook: &Hook, probe: &Probe) -> Option<Trace> {
        let (stage, events): (_, Events) = (self.context.worlds.stage(self.needs).ok()?, self.events_of(probe));
        let tracer = Tracer::new(hook.scripts.clone(), &stage);
        let delivery = self.delivery(hook, probe, &events).traced(&Tracing::of(&tracer));
        let sent = run::send(self.context, &delivery).ok()?;
        Some(Trace::read(&tracer, sent.recording.as_ref()?, &sent.site))
    }
}
