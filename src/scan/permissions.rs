//! The deny and ask rules of a scan, each tried on a call that it is meant for.

use crate::agents::{Event, PermissionRule, Review, Surroundings};
use crate::config::project::Project;
use crate::run::{self, Context, Decider, Delivery, Events, Source};
use crate::world::WorldSpec;

pub(crate) struct Reviewed {
    pub rule: PermissionRule,
    pub review: Review,
}

pub(crate) struct RuleSet<'a> {
    pub(super) source: &'a Source,
    project: &'a Project,
    /// Without it no hook is started.
    context: Option<&'a Context>,
    pub all: Vec<Reviewed>,
}

impl<'a> RuleSet<'a> {
    pub(super) fn of(source: &'a Source, project: &'a Project, context: Option<&'a Context>) -> Self {
        let mut set = Self { source, project, context, all: Vec::new() };
        let reviewed = |rule: PermissionRule| Reviewed { review: source.stack.agent.review(&rule, set.around()), rule };
        set.all = source.guarding_rules(&project.home).into_iter().map(reviewed).collect();
        set
    }

    pub(super) fn around(&self) -> Surroundings<'a> {
        Surroundings::of(&self.source.project, &self.project.home)
    }

    /// The name of a guardrail that stops `event`.
    pub(super) fn stopper_of(&self, event: &Event) -> Option<String> {
        let (source, events) = (self.source, Events::only(event.clone()));
        let (stack, needs) = (&source.stack, source.needs(self.project));
        let may_run = |index: &usize| self.context.is_some() && stack.handlers[*index].is_in_force_for(event);
        let hooks: Vec<_> = (0..stack.handlers.len()).filter(may_run).collect();
        let delivery = Delivery::new(source, &needs, WorldSpec::default(), &events, &hooks);
        let delivery = Delivery { patience: Some(super::prober::LONGEST), ..delivery };
        let by_a_hook = || run::fate(self.context?, &delivery).ok()?.deciders.first().copied();
        let by_a_rule = delivery.rules_that_decide(&stack.permissions, event).first().copied().map(Decider::Rule);
        Some(match by_a_rule.or_else(by_a_hook)? {
            Decider::Rule(index) => stack.permissions.rules[index].name(),
            Decider::Hook(index) => run::hook_as_a_decider(&stack.handlers[index], source, self.project).name,
        })
    }
}
