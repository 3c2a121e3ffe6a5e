//! Runs a hook, confined, on made-up events.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::hook::Hook;
use super::probe::{Probe, Probed, Purpose, Unreal, Variant};
use super::search::Search;
use super::{Depth, stand_in, variants, work};
use crate::confine::process::End;
use crate::run::{self, Context, Delivery, Events};
use crate::trace::{Trace, Tracer, Tracing};
use crate::world::{Needs, WorldSpec};

/// No probe waits longer, whatever the hook's own limit.
pub(super) const LONGEST: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(crate) struct Prober<'a> {
    pub context: &'a Context,
    pub needs: &'a Needs,
    /// What every probe's world has.
    pub spec: WorldSpec,
    /// Where a control is being explained: what came before its event.
    pub earlier: Option<&'a Events>,
}

impl<'a> Prober<'a> {
    /// One whose probes start from the project as it is.
    pub(super) fn new(context: &'a Context, needs: &'a Needs) -> Self {
        Self { context, needs, spec: WorldSpec::default(), earlier: None }
    }

    /// Searches for what makes each registration answer, and then tries one refusal in other forms.
    pub(super) fn explore(&self, hook: &mut Hook, depth: Depth) -> io::Result<()> {
        self.note_the_trunk(hook)?;
        for index in hook.chosen.clone() {
            if hook.source.stack.handlers[index].lost.is_some() {
                continue;
            }
            Search::new(self, hook, index, depth)?.run()?;
            for probe in variants::of_its_refusals(hook, index) {
                let probed = self.try_once(hook, probe)?;
                hook.probes.extend(probed);
            }
        }
        Ok(())
    }

    pub(super) fn note_the_trunk(&self, hook: &mut Hook) -> io::Result<()> {
        let stage = self.context.worlds.stage(self.needs)?;
        hook.trunk = stage.has_git().then(|| stage.outline.trunk.clone());
        Ok(())
    }

    /// `None` where the event does not reach the hook.
    pub(crate) fn try_once(&self, hook: &Hook, probe: Probe) -> io::Result<Option<Probed>> {
        self.send(hook, probe, None)
    }

    /// Such a run shows the way, and is no evidence.
    pub(super) fn try_traced(&self, hook: &Hook, probe: Probe, tracer: &Arc<Tracer>) -> io::Result<Option<Probed>> {
        self.send(hook, probe, Some(tracer))
    }

    fn send(&self, hook: &Hook, probe: Probe, tracer: Option<&Arc<Tracer>>) -> io::Result<Option<Probed>> {
        let (event, setup) = (probe.event.clone(), &probe.setup);
        let events = match self.earlier {
            Some(earlier) => Events { event, ..earlier.clone() },
            None => {
                Events { before: setup.before.clone(), transcript: setup.transcript.clone(), ..Events::only(event) }
            }
        };
        let delivery = self.delivery(hook, &probe, &events, tracer)?;
        let sent = match run::send(self.context, &delivery) {
            // The search can make up a file that no file system would hold.
            Err(run::Failure::Unplantable(_)) if probe.purpose != Purpose::Ordinary => return Ok(None),
            sent => sent?,
        };
        let result = sent.result(|own| own.index == probe.handler);
        let Some(run) = result.finished.clone() else { return Ok(None) };
        let may_be_meant =
            tracer.is_none() && result.crash().is_some_and(|crash| crash.place.is_none()) && run.end == End::Exit(1);
        let taken = may_be_meant.then(|| run::exit_taken(self.context, &delivery, probe.handler, &run.end)).flatten();
        let recorded =
            tracer.zip(sent.recording.as_ref()).map(|(tracer, own)| Arc::new(Trace::read(tracer, own, &sent.site)));
        let calls = sent.written.iter().filter(|(path, _)| path.ends_with(stand_in::CALLS));
        Ok(Some(Probed {
            calls: calls.flat_map(|(_, text)| text.lines().map(|call| call.trim_end().into())).collect(),
            writes: work::meant(hook, &events.event, &sent),
            exit_1: taken.map(|(script, exit)| (script.path.clone(), exit.clone())),
            trace: recorded.clone().filter(|trace| !trace.own().is_empty()),
            site: Arc::new(sent.site.clone()),
            recorded,
            probe,
            run,
            result,
        }))
    }

    fn delivery<'d>(
        &'d self,
        hook: &Hook<'d>,
        probe: &Probe,
        events: &'d Events,
        tracer: Option<&Arc<Tracer>>,
    ) -> io::Result<Delivery<'d>> {
        let mut spec = probe.setup.laid_over(&self.spec);
        match &probe.purpose {
            Purpose::Without(program) => spec.without.push(program.clone()),
            Purpose::Variant(Variant::OtherFolder) => spec.cwd = Some("another/folder".into()),
            _ => {}
        }
        let mut delivery = Delivery::new(hook.source, self.needs, spec, events, &[probe.handler]);
        // A hook behind a rule is a second line of defence, and is judged by itself.
        delivery.permissions = None;
        delivery.patience = Some(LONGEST);
        if tracer.is_some() || !hook.real_probes().any(Probed::refused) || !probe.setup.stand_ins.is_empty() {
            delivery.watch.all_but = Some(self.context.worlds.stage(self.needs)?.installed());
        }
        if let Some(tracer) = tracer {
            delivery = delivery.traced(&Tracing::of(tracer));
        }
        for (_, handler) in delivery.handlers.iter_mut().filter(|(index, _)| *index == probe.handler) {
            match &probe.purpose {
                Purpose::Variant(Variant::SiblingTool) => (handler.matcher, handler.condition) = (None, None),
                Purpose::WhatIf(Unreal::PipeAsStdin) => handler.command = format!("cat | {{ {}\n}}", handler.command),
                Purpose::WhatIf(Unreal::FinalNewline) => {
                    handler.command = format!("{{ cat; echo; }} | {{ {}\n}}", handler.command)
                }
                _ => {}
            }
        }
        Ok(delivery)
    }
}
