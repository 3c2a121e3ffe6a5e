//! Runs an instrument on what is not one of its controls as written: another input, or changed code.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::Variation;
use super::judge::shortfall;
use super::kinds::{CommandInstrument, HookInput, HookInstrument};
use super::observation::{Attempt, Observation};
use super::target::{Control, Plan, Target};
use crate::config::fixture::{Case, CaseKeys, Draft, Expectation};
use crate::report::{Finding, secrets};
use crate::run::{Context, Events, RunResult};
use crate::trace::{Trace, Tracing};

/// How a control went with a variation.
pub(crate) struct Retried {
    pub failure: Option<Finding>,
    pub took: Duration,
}

impl Target {
    /// What its `hook` does with events about which nothing is expected.
    pub(crate) fn send(
        &self,
        context: &Context,
        hook: &HookInstrument,
        keys: CaseKeys,
        events: Events,
        variation: Variation,
    ) -> Result<RunResult, Box<Finding>> {
        let keys = CaseKeys { offline: self.file.defaults.offline, ..keys };
        let case = Case::made_up(keys, Expectation::MustStayQuiet, &self.file);
        let input = Arc::new(HookInput { hook: Arc::new(hook.clone()), events });
        Ok(self.seen(context, &Plan { case: Arc::new(case), input, variation })?.result)
    }

    /// Runs `control` again. The error is a failure of mustfire's own.
    pub(crate) fn retry(
        &self,
        context: &Context,
        control: &Control,
        variation: Variation,
    ) -> Result<Retried, Box<Finding>> {
        let plan = control.plan.as_ref().map_err(|mistake| Box::new(mistake.clone().into()))?;
        let plan = Plan { case: plan.case.clone(), input: plan.input.clone(), variation };
        let seen = self.seen(context, &plan)?;
        Ok(Retried {
            failure: shortfall(&plan, &seen),
            took: seen.result.finished.map(|run| run.took).unwrap_or_default(),
        })
    }

    /// The trace of `control`, if it passes with tracing too.
    pub(crate) fn trace(&self, context: &Context, control: &Control, time_limit: Duration) -> Option<Trace> {
        let (plan, tracing) = (control.plan.as_ref().ok()?, Some(Tracing::of(&self.tracer(context)?)));
        let variation = Variation { tracing, time_limit: Some(time_limit), ..Variation::default() };
        let plan = Plan { case: plan.case.clone(), input: plan.input.clone(), variation };
        self.seen(context, &plan).ok().filter(|seen| shortfall(&plan, seen).is_none())?.trace
    }

    /// `draft` as a control of this kind, with what the instrument's other controls of that kind have to say.
    pub(crate) fn expecting(&self, expectation: Expectation, mut draft: Draft) -> Draft {
        let model =
            self.controls().into_iter().find(|control| control.expectation == expectation).and_then(Control::as_draft);
        let keys = model.map(|model| model.keys).unwrap_or_default();
        // The text that a firing says is its own, unless that is the only way to know one.
        let needs_says = keys["says"].is_object() || self.command().is_some_and(CommandInstrument::needs_says);
        for key in ["effect", "tolerates", "says"] {
            let given =
                if draft.expectation == expectation && !draft.keys[key].is_null() { &draft.keys } else { &keys };
            draft.keys[key] = if key != "says" || needs_says { given[key].clone() } else { Value::Null };
        }
        if let Some(event) = draft.keys.get_mut("event") {
            secrets::refer_by_name(event, self.live_env());
        }
        Draft { expectation, ..draft }
    }

    fn seen(&self, context: &Context, plan: &Plan) -> Result<Observation, Box<Finding>> {
        let spec = self.spec(plan).map_err(|mistake| Box::new(mistake.into()))?;
        let attempt = Attempt { context, target: self, plan, needs: &self.needs, spec: &spec };
        attempt.observe().map_err(|obstacle| Box::new(obstacle.into()))
    }
}

impl Control {
    /// Its case as it is written, with only this control's event.
    pub(crate) fn as_draft(&self) -> Option<Draft> {
        let plan = self.plan.as_ref().ok()?;
        let mut keys = plan.case.own_keys();
        keys.shift_remove("events");
        keys.extend(plan.events().map(|events| ("event".into(), events.event.to_value())));
        Some(Draft {
            expectation: self.expectation,
            name: self.name.clone(),
            keys: keys.into(),
            layers: Some(plan.case.folder.clone()),
        })
    }
}
