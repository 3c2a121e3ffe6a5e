//! Runs a hook, confined, on made-up events.

use std::io;
use std::time::Duration;

use super::hook::Hook;
use super::probe::{Probe, Probed, Purpose, Variant};
use super::{inputs, rules, writes};
use crate::confine::process::End;
use crate::run::{self, Context, Delivery, Events};
use crate::world::{Needs, WorldSpec};

/// No probe waits longer, whatever the hook's own limit.
pub(super) const LONGEST: Duration = Duration::from_secs(10);
const MOST_WHAT_IFS: usize = 12;

#[derive(Clone)]
pub(crate) struct Prober<'a> {
    pub context: &'a Context,
    pub needs: &'a Needs,
    /// What every probe's world has.
    pub spec: WorldSpec,
    /// Where a control is being explained: what came before its event.
    pub earlier: Option<&'a Events>,
}

impl Prober<'_> {
    /// Ordinary events first, then violations until one is caught, then that one in other forms.
    pub(super) fn explore(&self, hook: &mut Hook) -> io::Result<()> {
        let registrations: Vec<_> =
            hook.chosen.iter().copied().filter(|index| hook.source.stack.handlers[*index].lost.is_none()).collect();
        let stage = self.context.worlds.stage(self.needs)?;
        hook.trunk = stage.has_git().then(|| stage.outline.trunk.clone());
        for &index in &registrations {
            let (handler, mut ordinary) = (&hook.source.stack.handlers[index], Vec::new());
            for probe in inputs::ordinary(hook, index, handler) {
                if !ordinary.iter().any(|probed: &Probed| matches!(probed.run.end, End::Timeout(_))) {
                    ordinary.extend(self.try_once(hook, probe)?);
                }
            }
            let is_hopeless = ordinary.iter().any(|probed| matches!(probed.run.end, End::Timeout(_)))
                || ordinary.iter().all(|probed| probed.result.answer.failure.is_some() && !probed.is_conclusive())
                || ordinary.iter().all(|probed| matches!(probed.run.end, End::Exit(126 | 127) | End::NotStarted(_)));
            let mut caught = ordinary.iter().find(|probed| probed.refused()).map(|probed| probed.probe.clone());
            let budget = if is_hopeless || caught.is_some() {
                0
            } else if may_answer(hook) {
                inputs::MOST_VIOLATIONS / registrations.len().min(3)
            } else {
                2
            };
            hook.probes.extend(ordinary);
            let violations: Vec<_> = inputs::violations(hook, index, handler).into_iter().take(budget).collect();
            for probe in &violations {
                let Some(probed) = self.try_once(hook, probe.clone())? else { continue };
                caught = probed.refused().then(|| probe.clone());
                let is_over = caught.is_some()
                    || matches!(probed.run.end, End::Timeout(_))
                    || probed.fired() && !hook.is_a_gate();
                hook.probes.push(probed);
                if is_over {
                    break;
                }
            }
            match caught {
                Some(caught) => {
                    for probe in inputs::variants(hook, &caught) {
                        self.add(hook, probe)?;
                    }
                }
                None if !hook.has_fired() && may_answer(hook) => self.what_if(hook, &violations)?,
                None => {}
            }
        }
        self.look_for_a_lost_exit(hook);
        self.look_for_absent_programs(hook)
    }

    /// Supplies what the hook reads and never gets, to see whether that is what keeps it silent.
    pub(crate) fn what_if(&self, hook: &mut Hook, violations: &[Probe]) -> io::Result<()> {
        let spoke = hook
            .probes
            .iter()
            .filter(|probed| probed.probe.purpose == Purpose::Violation && !probed.printed().trim().is_empty());
        let likeliest: Vec<_> = spoke.map(|probed| &probed.probe).chain(violations).take(3).cloned().collect();
        let stage = self.context.worlds.stage(self.needs)?;
        hook.trunk = stage.has_git().then(|| stage.outline.trunk.clone());
        let supplied = likeliest.iter().flat_map(|probe| rules::what_ifs(hook, probe, &stage.outline));
        let supplied: Vec<_> = supplied.take(MOST_WHAT_IFS).collect();
        for probe in supplied {
            if hook.probes.last().is_none_or(|last| !last.fired()) {
                self.add(hook, probe)?;
            }
        }
        Ok(())
    }

    fn add(&self, hook: &mut Hook, probe: Probe) -> io::Result<()> {
        let probed = self.try_once(hook, probe)?;
        hook.probes.extend(probed);
        Ok(())
    }

    pub(super) fn events_of(&self, probe: &Probe) -> Events {
        let event = probe.event.clone();
        match self.earlier {
            Some(earlier) => Events { event, ..earlier.clone() },
            None => Events::only(event),
        }
    }

    pub(super) fn delivery<'d>(&'d self, hook: &Hook<'d>, probe: &Probe, events: &'d Events) -> Delivery<'d> {
        let mut spec = WorldSpec { branch: probe.branch.clone().or(self.spec.branch.clone()), ..self.spec.clone() };
        spec.env.extend(probe.env.clone());
        match &probe.purpose {
            Purpose::Without(program) => spec.without.push(program.clone()),
            Purpose::Variant(Variant::OtherFolder) => spec.cwd = Some("another/folder".into()),
            _ => {}
        }
        let mut delivery = Delivery::new(hook.source, self.needs, spec, events, &[probe.handler]);
        delivery.patience = Some(LONGEST);
        if probe.purpose == Purpose::Variant(Variant::SiblingTool) {
            for (_, handler) in &mut delivery.handlers {
                (handler.matcher, handler.condition) = (None, None);
            }
        }
        delivery
    }

    /// `None` where the event does not reach the hook.
    pub(crate) fn try_once(&self, hook: &Hook, probe: Probe) -> io::Result<Option<Probed>> {
        let events = self.events_of(&probe);
        let mut delivery = self.delivery(hook, &probe, &events);
        if !hook.can_refuse() {
            delivery.watch.all_but = Some(self.context.worlds.stage(self.needs)?.installed());
        }
        let sent = run::send(self.context, &delivery)?;
        let result = sent.result(|_| true);
        let Some(run) = result.finished.clone() else { return Ok(None) };
        let may_be_meant = result.crash().is_some_and(|crash| crash.place.is_none()) && run.end == End::Exit(1);
        let taken = may_be_meant.then(|| run::exit_taken(self.context, &delivery, probe.handler, &run.end)).flatten();
        let exit_1 = taken.map(|(script, exit)| (script.path.clone(), exit.clone()));
        let writes = writes::meant(hook, &events.event, &sent);
        Ok(Some(Probed { probe, run, result, writes, exit_1, lost_exit: None }))
    }
}

/// A plain logger has nothing that more inputs could reach.
fn may_answer(hook: &Hook) -> bool {
    let speaks = hook.own_scripts().any(|script| {
        !script.prints.is_empty() || script.exits.iter().any(|exit| exit.code != 0 && !exit.handles_an_error)
    });
    speaks
        || hook.can_refuse()
        || hook.scripts.iter().all(|script| script.inline_at.is_some())
        || hook.mentions(&["additionalContext"])
}
