//! Runs an instrument on what is not one of its controls as written: another input, or changed code.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::Variation;
use super::judge::shortfall;
use super::kinds::{CommandInstrument, GitHookInstrument, HookInput, HookInstrument};
use super::observation::{Attempt, Observation};
use super::target::{Contents, Control, Plan, Target};
use crate::config::fixture::{Case, CaseKeys, Draft, Expectation, InstrumentFile, InstrumentKeys};
use crate::config::project::Project;
use crate::git_hooks::{GitHook, Install};
use crate::report::{Effect, Finding, secrets};
use crate::run::{Context, Events, RunResult, Source};
use crate::trace::{Trace, Tracing};
use crate::world::WorldSpec;
use crate::world::scene::Content;

/// How a control went with a variation.
pub(crate) struct Retried {
    pub failure: Option<Finding>,
    pub took: Duration,
}

impl Target {
    /// The handlers of `source` at `chosen`, as an instrument that has no controls.
    pub(crate) fn of_hook(name: &str, source: Arc<Source>, chosen: Vec<usize>, project: &Project) -> Self {
        let (file, needs) =
            (InstrumentFile { folder: project.fixtures.clone(), ..InstrumentFile::default() }, source.needs(project));
        let command = chosen.first().map(|index| source.stack.handlers[*index].text()).unwrap_or_default();
        let target = Self::new(Arc::new(file), Arc::new(HookInstrument { name: command, source, chosen }), needs);
        Self { name: name.into(), contents: Contents::default().into(), ..target }
    }

    /// `hook` alone, installed by `install`, as an instrument that has no controls.
    pub(crate) fn of_git_hook(
        hook: &GitHook,
        install: Option<Install>,
        timeout: Duration,
        source: &Source,
        project: &Project,
    ) -> Self {
        let keys = InstrumentKeys { git_hook: Some(hook.stage.into()), ..InstrumentKeys::default() };
        let file = InstrumentFile { folder: project.fixtures.clone(), keys, ..InstrumentFile::default() };
        let kind = Arc::new(GitHookInstrument::of(hook, install, timeout));
        let target = Self::new(Arc::new(file), kind, source.needs(project));
        Self { name: hook.stage.into(), contents: Contents::default().into(), ..target }
    }

    /// How `control` goes, whatever it expects.
    pub(crate) fn result_of(&self, context: &Context, control: &Control) -> Result<RunResult, Box<Finding>> {
        let plan = control.plan.as_ref().map_err(|mistake| Box::new(mistake.clone().into()))?;
        Ok(self.seen(context, plan)?.result)
    }

    /// The cause alone, where the must-fire `control` stays quiet and one is found.
    pub(crate) fn cause_of_failure(&self, context: &Context, control: &Control) -> Option<(Finding, RunResult)> {
        let plan = control.plan.as_ref().ok()?;
        let spec = self.spec(plan).ok()?;
        let attempt = Attempt { context, target: self, plan, needs: &self.needs, spec: &spec };
        let seen = attempt.observe().ok()?;
        let cause = seen.cause.clone().or_else(|| attempt.lost_exit(&seen))?;
        Some((cause, seen.result))
    }

    /// What it does on the input of `control`, which may be another instrument's.
    pub(crate) fn effect_on(&self, context: &Context, control: &Control) -> Effect {
        let observe = || {
            let plan = control.plan.as_ref().ok()?;
            let input = match (self.hook(), plan.events()) {
                (_, Some(events)) if let Some(policy) = self.policy() => policy.input(events.clone()),
                (Some(hook), Some(events)) => {
                    Arc::new(HookInput { hook: Arc::new(hook.clone()), events: events.clone() })
                }
                _ => self.kind.clone().inputs(&plan.case).ok()?.pop()?.ok()?,
            };
            self.seen(context, &Plan { case: plan.case.clone(), input, variation: Variation::default() }).ok()
        };
        observe().map_or(Effect::CannotTell, |seen| seen.result.observed(Effect::Quiet))
    }

    /// A control of no consequence that sends `events`, on `branch`.
    pub(crate) fn sending(&self, events: Events, branch: Option<String>) -> Option<Control> {
        let case = Case::made_up(CaseKeys { branch, ..CaseKeys::default() }, Expectation::MustStayQuiet, &self.file);
        let input = Arc::new(HookInput { hook: Arc::new(self.hook()?.clone()), events });
        let (name, gist, judged) = Default::default();
        let plan = Ok(Plan { case: Arc::new(case), input, variation: Variation::default() });
        Some(Control { name, gist, expectation: Expectation::MustStayQuiet, plan, judged })
    }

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
    /// It is the same for two controls that give an instrument the same, however they are written.
    pub(crate) fn identity(&self) -> Option<String> {
        let plan = self.plan.as_ref().ok()?;
        let sent = plan.events().map(|events| {
            let all = Vec::from_iter(events.all().map(|event| event.to_value()));
            json!([all, events.transcript, events.recorded])
        });
        let WorldSpec { scene, branch, cwd, without, env, .. } = plan.case.spec().ok()?;
        let mut planted = Vec::from_iter(scene.files.iter().filter(|file| !matches!(file.content, Content::Folder)));
        planted.sort_by_key(|file| &file.path);
        let world = json!([planted, scene.history, scene.ages, scene.sessions, branch, cwd, without, env]);
        let keys = &plan.case.keys;
        let mut whole = json!([sent, keys.stdin, keys.message, keys.unstaged, keys.push, world]);
        whole.sort_all_objects();
        Some(whole.to_string())
    }

    /// Its case as it is written, with only this control's event.
    pub(crate) fn as_draft(&self) -> Option<Draft> {
        let plan = self.plan.as_ref().ok()?;
        let mut keys = plan.case.own_keys();
        keys.retain(|key, _| !["input", "action", "events"].contains(&key.as_str()));
        let own = &plan.case.keys;
        for (key, text) in [("stdin", &own.stdin), ("message", &own.message), ("push", &own.push)] {
            keys.extend(text.as_deref().map(|text| (key.into(), text.into())));
        }
        keys.extend(plan.events().map(|events| ("event".into(), events.event.to_value())));
        Some(Draft {
            expectation: self.expectation,
            name: self.name.clone(),
            keys: keys.into(),
            layers: plan.case.place_of_its_row().is_none().then(|| plan.case.folder.clone()),
        })
    }
}
