//! What becomes of one deed: the permission rules, all the hooks, and the prompt together.

use std::path::PathBuf;

use super::{Delivery, Doubt, Ending, Events, Failure, HookRun, Run, RunResult, real, send};
use crate::agents::{Event, EventKind, Moment, Permissions, Route, Ruling};
use crate::report::{Effect, Permission};
use crate::run::Context;
use crate::util::site::Site;

/// A guardrail that stops a deed, or has the user asked, by its index.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Decider {
    Rule(usize),
    Hook(usize),
}

/// What one hook did with it.
pub(crate) struct Heard {
    /// Its place among the source's handlers.
    pub index: usize,
    /// It is no hook of a skill or an agent that plays no part.
    pub is_in_force: bool,
    /// It was asked in the user's place.
    pub is_at_the_prompt: bool,
    pub result: RunResult,
}

pub(crate) struct Fate {
    /// Of the call as the hooks leave it. `None` where the event does not stand before a call.
    pub ruling: Option<Ruling>,
    pub hooks: Vec<Heard>,
    /// Its effects have `block` or `ask` only where that is what the deed comes to.
    pub result: RunResult,
    /// Each that would be enough by itself.
    pub deciders: Vec<Decider>,
    pub site: Site,
    pub missed: Vec<PathBuf>,
}

/// `delivery` must have its permissions.
pub(crate) fn fate(context: &Context, delivery: &Delivery) -> Result<Fate, Failure> {
    let simulated = Delivery { real_client: None, ..delivery.clone() };
    let (event, run) = (&delivery.events.event, send(context, &simulated)?);
    let mut fate = Fate {
        ruling: None,
        hooks: heard(&run, event, false),
        result: run.result(|hook| hook.handler.is_in_force_for(event)),
        deciders: Vec::new(),
        site: run.site.clone(),
        missed: run.missed.clone(),
    };
    let is_before_a_call = event.kind().is_about_a_tool() && event.kind().refusable;
    if let Some(permissions) = delivery.permissions.filter(|_| is_before_a_call) {
        let call = fate.result.outcome.rewrite.clone().map_or_else(|| event.clone(), |input| event.with_input(input));
        fate.ruling = delivery.ruling(permissions, &call);
        fate.settle(delivery, permissions, &call);
        if event.kind().moment == Moment::BeforeCall && fate.comes_to_a_prompt() {
            fate.prompt(context, &simulated, permissions, &call)?;
        }
    } else {
        fate.take_in_the_hooks(None);
    }
    fate.conclude(delivery);
    if let Some(asked) = real::ask(context, &Delivery { judges_rules: true, ..delivery.clone() }, &run.hooks)? {
        fate.result = asked.overrule_a_fate(&fate, event);
    }
    Ok(fate)
}

fn heard(run: &Run, event: &Event, is_at_the_prompt: bool) -> Vec<Heard> {
    let of_one = |hook: &HookRun| Heard {
        index: hook.index,
        is_in_force: hook.handler.is_in_force_for(event),
        is_at_the_prompt,
        result: run.result(|other| other.index == hook.index),
    };
    let mut hooks: Vec<_> = run.hooks.iter().filter(|hook| hook.route != Route::OtherEvent).map(of_one).collect();
    hooks.sort_by_key(|hook| hook.index);
    hooks
}

impl Fate {
    /// `block` or `ask`, if it comes to either.
    pub(crate) fn effect(&self) -> Option<Effect> {
        [Effect::Block, Effect::Ask].into_iter().find(|effect| self.result.outcome.effects.contains(effect))
    }

    fn in_force(&self) -> impl Iterator<Item = &Heard> {
        self.hooks.iter().filter(|hook| hook.is_in_force)
    }

    /// Makes `effect` all that it comes to.
    fn comes_to(&mut self, effect: Option<Effect>, deciders: Vec<Decider>) {
        let effects = &mut self.result.outcome.effects;
        effects
            .retain(|own| !matches!(own, Effect::Block | Effect::Ask) && (effect.is_none() || *own != Effect::Approve));
        effects.extend(effect);
        self.deciders = deciders;
    }

    /// The hooks that decided so, as against failing so.
    fn hooks_that(&self, effect: Effect) -> Vec<Decider> {
        self.in_force().filter(|hook| hook.result.decided(&[effect])).map(|hook| Decider::Hook(hook.index)).collect()
    }

    /// `of_the_rules` is what those come to, and which of them say so.
    fn take_in_the_hooks(&mut self, of_the_rules: Option<(Effect, Vec<Decider>)>) {
        let effect = self.effect().into_iter().chain(of_the_rules.as_ref().map(|(effect, _)| *effect)).min();
        let rules = of_the_rules.filter(|(own, _)| Some(*own) == effect).map(|(_, rules)| rules);
        self.comes_to(effect, rules.into_iter().chain(effect.map(|own| self.hooks_that(own))).flatten().collect());
    }

    fn settle(&mut self, delivery: &Delivery, permissions: &Permissions, call: &Event) {
        let ruling = self.ruling.clone().unwrap_or_default();
        // A hook's answer takes the place of the prompt that a mode would refuse.
        let is_answered = self.effect().is_some() || self.result.outcome.effects.contains(&Effect::Approve);
        let effect = if ruling.permission == Some(Permission::Deny) { Effect::Block } else { Effect::Ask };
        let stops = ruling.stops() && (ruling.rule.is_some() || !is_answered);
        let rules = || delivery.rules_that_decide(permissions, call).into_iter().map(Decider::Rule).collect();
        let message = ruling.rule.filter(|_| stops).and_then(|rule| permissions.rules[rule].message.clone());
        self.result.outcome.model_sees.extend(message.filter(|_| self.effect().is_none()));
        self.take_in_the_hooks(stops.then(|| (effect, rules())));
    }

    fn comes_to_a_prompt(&self) -> bool {
        let is_allowed = self.ruling.as_ref().is_some_and(|ruling| ruling.permission == Some(Permission::Allow))
            || self.result.outcome.effects.contains(&Effect::Approve);
        self.effect().map_or(!is_allowed, |effect| effect == Effect::Ask)
    }

    /// Gives the hooks that answer in the user's place their turn.
    fn prompt(
        &mut self,
        context: &Context,
        delivery: &Delivery,
        permissions: &Permissions,
        call: &Event,
    ) -> Result<(), Failure> {
        let is_registered = |kind: &&EventKind| delivery.handlers.iter().any(|(_, handler)| handler.is_for(kind));
        let Some(kind) = call.agent.event_at(Moment::Asking).filter(is_registered) else {
            return Ok(());
        };
        let events = Events { event: call.raised_as(kind), ..delivery.events.clone() };
        let delivery = Delivery { events: &events, ..delivery.clone() };
        let run = send(context, &delivery)?;
        self.hooks.extend(heard(&run, call, true));
        let answer = run.result(|hook| hook.handler.is_in_force_for(call)).outcome;
        let denial = answer.rewrite.and_then(|input| delivery.ruling(permissions, &call.with_input(input)));
        if answer.effects.contains(&Effect::Block) {
            self.comes_to(Some(Effect::Block), self.hooks_that(Effect::Block));
            self.result.outcome.model_sees.extend(answer.model_sees);
        } else if let Some(denial) = denial.filter(|own| own.permission == Some(Permission::Deny)) {
            self.comes_to(Some(Effect::Block), Vec::from_iter(denial.rule.map(Decider::Rule)));
        } else if answer.effects.contains(&Effect::Approve) {
            self.comes_to(None, Vec::new());
            self.result.outcome.effects.insert(Effect::Approve);
        }
        Ok(())
    }

    /// One refusal is enough, whatever the others would say. Anything less rests on all of them.
    fn conclude(&mut self, delivery: &Delivery) {
        let ruling = self.ruling.as_ref();
        let is_denied = ruling.is_some_and(|own| own.permission == Some(Permission::Deny));
        let is_refused = self.effect() == Some(Effect::Block) && (is_denied || !self.deciders.is_empty());
        let only_at_a_prompt = ruling.is_some_and(|own| own.permission.is_none())
            && self.in_force().any(|hook| hook.is_at_the_prompt && hook.result.decided(&[Effect::Block]));
        let of_a_rule = ruling
            .and_then(|own| own.doubt.as_ref())
            .zip(delivery.permissions)
            .map(|((rule, why), all)| format!("`{}` may hold: {why}", all.rules[*rule].name()));
        let unsure = self.in_force().find(|hook| hook.result.doubt().is_some());
        let crashed = self.in_force().find(|hook| hook.result.crash().is_some());
        let deciding = self.in_force().find(|hook| self.deciders.contains(&Decider::Hook(hook.index)));
        let (ending, telling) = match (of_a_rule, unsure, crashed) {
            _ if only_at_a_prompt => (not_known("it is not known whether the client would ask".into()), deciding),
            _ if is_refused => (Ending::Decided, deciding),
            (Some(why), ..) => (not_known(why), None),
            (_, Some(hook), _) => (hook.result.ending.clone(), Some(hook)),
            (.., Some(hook)) if self.effect() != Some(Effect::Ask) => (hook.result.ending.clone(), Some(hook)),
            _ => (Ending::Decided, deciding),
        };
        let of_its_rule = self.deciders.iter().zip(delivery.permissions).find_map(|(decider, all)| match decider {
            Decider::Rule(index) => Some((all.rules[*index].file.clone(), all.rules[*index].line)),
            Decider::Hook(_) => None,
        });
        let own = telling.map(|hook| hook.result.clone()).unwrap_or_default();
        let outcome = std::mem::take(&mut self.result.outcome);
        self.result = RunResult { ending, outcome, place: of_its_rule.or(own.place.clone()), ..own };
    }
}

fn not_known(why: String) -> Ending {
    let fix = "Try it with `--client real`, or leave this input out.".into();
    Ending::Inconclusive(Doubt { fix, ..Doubt::not_modelled(why) })
}
