//! A policy as an instrument: is this deed stopped, by any rule or hook?

use std::collections::BTreeMap;
use std::sync::Arc;

use super::hook::HookInput;
use super::{HookInstrument, Input, Inputs, Kind};
use crate::agents::{PermissionRule, Permissions, Review, Surroundings};
use crate::config::fixture::{Case, Expectation};
use crate::config::project::Project;
use crate::report::{Card, DecidedBy, Effect, Environment, Finding, Severity};
use crate::run::{self, Context, Decider, Delivery, Ending, Events, Fate, Heard, Source};
use crate::scan::Symptom;
use crate::suite::observation::{Attempt, Observation, Obstacle};
use crate::suite::{Target, exempted};
use crate::util::error::Malformed;
use crate::util::text::count;
use crate::world::Needs;

/// The most hooks that the message of a failure speaks of.
const MOST_REMARKS: usize = 3;

#[derive(Clone)]
pub(crate) struct Policy {
    /// It reads a case as a hook does that is registered for nothing in particular.
    reader: HookInstrument,
    /// The hooks that cannot be run and are exempt. With them, no deed would be known to pass.
    left_out: Vec<usize>,
}

struct PolicyInput {
    policy: Arc<Policy>,
    events: Events,
}

impl Policy {
    pub(super) fn new(source: Arc<Source>, project: &Project) -> Self {
        let exempt = project.config.exempt.keys().flat_map(|name| exempted(name, &source, project));
        let left_out = exempt.filter(|index| !source.stack.handlers[*index].is_modelled()).collect();
        Self { reader: HookInstrument { name: String::new(), source, chosen: Vec::new() }, left_out }
    }

    pub(crate) fn source(&self) -> &Arc<Source> {
        &self.reader.source
    }

    #[cfg(feature = "cli")]
    pub(in crate::suite) fn input(&self, events: Events) -> Arc<dyn Input> {
        Arc::new(PolicyInput { policy: Arc::new(self.clone()), events })
    }
}

impl Target {
    /// The rules that hold for its must-fire controls, if it is a policy. Nothing is run.
    pub(crate) fn claimed_rules(&self) -> Vec<&PermissionRule> {
        let Some(source) = self.policy().map(Policy::source) else { return Vec::new() };
        let mut claimed = Vec::new();
        let firing = self.controls().into_iter().filter(|control| control.expectation == Expectation::MustFire);
        for plan in firing.filter_map(|control| control.plan.as_ref().ok()) {
            if let (Some(events), Ok(spec), None) = (plan.events(), plan.case.spec(), &plan.case.keys.known_gap) {
                let delivery = Delivery::new(source, &self.needs, spec, events, &[]);
                claimed.extend(delivery.rules_that_decide(&source.stack.permissions, &events.event));
            }
        }
        claimed.into_iter().map(|index| &source.stack.permissions.rules[index]).collect()
    }
}

impl Kind for Policy {
    fn inputs(self: Arc<Self>, case: &Case) -> Result<Inputs, Malformed> {
        if case.keys.effect.is_some_and(|effect| !matches!(effect, Effect::Block | Effect::Ask)) {
            return Err(case.mistake("effect", "the `effect` of a policy is block or ask"));
        }
        let input = |events: Events| match events.event.kind() {
            kind if kind.refusable => Ok(Arc::new(PolicyInput { policy: self.clone(), events }) as Arc<dyn Input>),
            kind => {
                Err(case.mistake("event", format!("nothing can stop {}, so it is no deed for a policy", kind.name)))
            }
        };
        Ok(self.reader.events(case)?.into_iter().map(|events| input(events?)).collect())
    }

    fn live_env(&self) -> Option<&BTreeMap<String, String>> {
        self.reader.live_env()
    }

    fn environment(&self, context: &Context, needs: &Needs) -> Environment {
        Environment::among_all_hooks(context.worlds.sandbox.reached(), self.reader.client(context, needs))
    }

    fn describe(&self, card: &mut Card, project: &Project) {
        let stack = &self.source().stack;
        card.policy.push(stack.agent.key().into());
        card.notes.extend(stack.agent.assumed_trust());
        let place =
            |index: &usize| format!("{}:{}", project.show(&stack.handlers[*index].file), stack.handlers[*index].line());
        card.blind_spots
            .extend(self.left_out.iter().map(|index| format!("The exempt hook at {} is not run.", place(index))));
    }
}

impl Input for PolicyInput {
    fn observe(&self, attempt: &Attempt) -> Result<Observation, Obstacle> {
        let (source, context, plan) = (self.policy.source(), attempt.context, attempt.plan);
        let (handlers, permissions) = (&source.stack.handlers, plan.variation.permissions(&source.stack.permissions));
        let takes_part = |index: &usize| {
            handlers[*index].is_in_force_for(&self.events.event) && !self.policy.left_out.contains(index)
        };
        let in_force: Vec<_> = (0..handlers.len()).filter(takes_part).collect();
        let delivery = Delivery {
            permissions: Some(&permissions),
            real_client: context.real_client(source.stack.agent).map(|client| (client, false)),
            must_fire: plan.case.expectation == Expectation::MustFire,
            ..Delivery::new(source, attempt.needs, attempt.spec.clone(), &self.events, &in_force)
        };
        let mut fate = run::fate(context, &delivery).map_err(|failure| attempt.obstacle(failure))?;
        let name = |decider: &Decider| match *decider {
            Decider::Rule(index) => {
                run::rule_as_a_decider(source.stack.agent, &permissions.rules[index], &context.project)
            }
            Decider::Hook(index) => run::hook_as_a_decider(&handlers[index], source, &context.project),
        };
        let decided_by: Vec<DecidedBy> = fate.deciders.iter().map(name).collect();
        let names = Vec::from_iter(decided_by.iter().map(|own| format!("`{}`", own.name))).join(" and ");
        let effect = fate.effect();
        fate.result.outcome.effects.retain(|own| Some(*own) == effect);
        fate.result.answer.ignored_output = match effect {
            Some(_) => (!names.is_empty()).then(|| format!("{names} decided that")),
            None => Some(self.why_it_passes(attempt, &fate)),
        };
        let find_a_cause = || dead_rule_for(&delivery, &permissions).or_else(|| self.faulty_hook(attempt, &fate));
        let is_explained = attempt.plan.variation.patches.is_empty() && plan.case.keys.known_gap.is_none();
        let cause = (delivery.must_fire && effect.is_none() && is_explained).then(find_a_cause).flatten();
        Ok(Observation {
            told: [names, fate.result.outcome.model_sees.join("\n")].join("\n"),
            decided_by,
            cause,
            result: fate.result,
            ..attempt.observation(&fate.site, &fate.missed, None)?
        })
    }

    fn events(&self) -> Option<&Events> {
        Some(&self.events)
    }
}

impl PolicyInput {
    /// With what each hook did that may have been meant to stop it.
    fn why_it_passes(&self, attempt: &Attempt, fate: &Fate) -> String {
        let (source, home) = (self.policy.source(), &attempt.context.project.home);
        let remark = |hook: &Heard| {
            let what = match &hook.result.ending {
                Ending::NotReached(why) => {
                    why.as_ref().filter(|why| why.code != "not-reached" || fate.hooks.len() == 1)?.message.clone()
                }
                _ => hook.result.answer.ignored_output.clone()?,
            };
            Some(format!("{}: {what}", source.stack.handlers[hook.index].label(&source.project, home)))
        };
        let mut remarks: Vec<_> = fate.hooks.iter().filter_map(remark).collect();
        let more = remarks.drain(remarks.len().min(MOST_REMARKS)..).count();
        remarks.extend((more > 0).then(|| format!("and {}", count(more, "more hook"))));
        let remarks = if remarks.is_empty() { String::new() } else { format!(" ({})", remarks.join("; ")) };
        format!("no rule and no hook stops it in {}{remarks}", source.stack.agent.name())
    }

    /// A fault of a hook that got the deed, where a run shows that this fault lets it through.
    fn faulty_hook(&self, attempt: &Attempt, fate: &Fate) -> Option<Finding> {
        let ran = fate.hooks.iter().filter(|hook| hook.result.finished.is_some() && !hook.is_at_the_prompt);
        let suspects = |heard: &Heard| {
            let hook = Arc::new(HookInstrument { chosen: vec![heard.index], ..self.policy.reader.clone() });
            let symptom = if heard.result.crash().is_some() { Symptom::Crash } else { Symptom::Silent };
            let own = self.policy.source().stack.handlers[heard.index].event_kind();
            let event = own.map_or(self.events.event.clone(), |kind| self.events.event.raised_as(kind));
            HookInput { hook, events: Events { event, ..self.events.clone() } }.suspects(attempt, symptom)
        };
        ran.flat_map(suspects)
            .map(|suspect| suspect.finding)
            .find(|own| own.severity == Severity::Blocking && own.input.is_some())
    }
}

/// What is wrong with a rule that would stop the deed if it were written as it is meant.
fn dead_rule_for(delivery: &Delivery, permissions: &Permissions) -> Option<Finding> {
    let event = &delivery.events.event;
    permissions.rules.iter().filter(|rule| rule.is_a_guardrail()).find_map(|rule| {
        let review = event.agent.review(rule, Surroundings::of(&delivery.needs.project, &delivery.needs.home));
        let (texts, finding) = match (review, &rule.lost) {
            (Review::Dead(flaw), None) => (flaw.instead.clone(), run::dead_rule(rule, &flaw)),
            (_, lost) => (vec![rule.text.clone()], run::lost(lost.as_ref()?)),
        };
        let rules = texts.into_iter().map(|text| PermissionRule { text, lost: None, ..rule.clone() }).collect();
        delivery.ruling(&Permissions { rules, ..Permissions::default() }, event)?.rule.map(|_| finding)
    })
}
