//! Asks the real client too, whose word beats the model's.

use std::io;

use super::fate::Fate;
use super::{Crash, Decider, Delivery, DoubtKind, Ending, Failure, HookRun, RunResult};
use crate::agents::real::{Scenario, Trace};
use crate::agents::{Decision, Event, Handler, Outcome};
use crate::report::{Effect, Finding, Permission};
use crate::run::Context;
use crate::world::WorldSpec;

/// A refusal that the model does not predict must come so many more times. A hook can win a race with the client by luck.
const CONFIRMATIONS: usize = 4;

/// The rest of a text may differ from run to run.
const START_OF_A_TEXT: usize = 24;

pub(super) enum Asked {
    /// What it did, and whether the watched text appeared.
    Answered(Trace, bool),
    /// Why it cannot be asked this.
    Unable(String),
}

/// `modelled` is what the model of the client did with the same delivery.
pub(super) fn ask(context: &Context, delivery: &Delivery, modelled: &[HookRun]) -> Result<Option<Asked>, Failure> {
    let Some((client, executes)) = delivery.real_client else { return Ok(None) };
    let (event, source) = (&delivery.events.event, delivery.source);
    let Some(driver) = event.agent.real_client() else {
        return Ok(Some(Asked::Unable(format!("mustfire cannot drive the real {}", event.agent.name()))));
    };
    // Its registrations for other events would fire during the session too.
    let is_for_this_event = |handler: &&Handler| handler.event_kind().is_none() || handler.is_for(event.kind());
    let scenario = Scenario {
        program: client.program.clone(),
        executes,
        judges_rules: delivery.judges_rules,
        has_moved: delivery.spec.cwd.is_some(),
        has_history: !delivery.events.transcript.is_empty() || delivery.events.recorded.is_some(),
        expects_a_question: modelled.iter().any(|hook| hook.answer.decision == Some(Decision::Ask)),
        files: source.stack.files.clone(),
        own: modelled.iter().map(|hook| hook.handler).filter(is_for_this_event).cloned().collect(),
    };
    if let Some(why) = driver.obstacle(event, &scenario) {
        return Ok(Some(Asked::Unable(why)));
    }
    if modelled.iter().any(|hook| !hook.handler.is_modelled()) {
        return Ok(Some(Asked::Unable("its handler needs a real model or a network".into())));
    }
    let spec = WorldSpec { needs_a_port: true, live_env: Default::default(), ..delivery.spec.clone() };
    let stage = context.worlds.stage(delivery.needs)?;
    let run_once = || -> Result<(Trace, bool), Failure> {
        let visit = context.retry_alone(
            || stage.visit(&spec, |template| delivery.job_for(Some(scenario.clone()), template)),
            |visit| {
                visit
                    .output
                    .iter()
                    .flat_map(|done| done.trace.iter().flatten())
                    .any(|trace| trace.effects.contains(&Effect::Timeout))
            },
        )?;
        let done = visit.output.map_err(Failure::Unplantable)?;
        let trace = done.trace.unwrap_or_else(|| Err("it was not started".into())).map_err(io::Error::other)?;
        Ok((trace, done.recorded))
    };
    let (mut trace, mut recorded) = run_once()?;
    let model_refuses = modelled.iter().any(|hook| hook.answer.decision >= Some(Decision::Ask));
    for _ in 0..CONFIRMATIONS {
        if !delivery.must_fire || model_refuses || !trace.effects.contains(&Effect::Block) {
            break;
        }
        (trace, recorded) = run_once()?;
    }
    let is_expected = driver.is_silenced(&scenario) || delivery.denial_of(event).is_some();
    Ok(Some(match trace.raised || is_expected {
        true => Asked::Answered(trace, recorded),
        false => Asked::Unable("the real client did not raise this event".into()),
    }))
}

impl Asked {
    pub(super) fn overrule(&self, model: RunResult, handler: &Handler, event: &Event) -> RunResult {
        let (trace, recorded) = match self {
            Self::Unable(why) => return RunResult { simulated_because: Some(why.clone()), ..model },
            // The real client was in the same kind of world.
            _ if model.doubt().is_some_and(|doubt| doubt.kind != DoubtKind::NotModelled) => return model,
            Self::Answered(trace, recorded) => (trace, *recorded),
        };
        if let Some(sent) = &trace.sent {
            return by_what_was_sent(trace, sent, recorded, model, event);
        }
        let answers: Vec<_> = trace.runs.iter().map(|run| event.agent.answer(handler, event, run)).collect();
        let mut outcome = outcome_of(trace, event.agent.outcome(event, &answers.iter().collect::<Vec<_>>()));
        outcome.effects.extend(recorded.then_some(Effect::Record));
        let finished = trace.runs.first().cloned();
        let agrees = (&outcome.effects, finished.is_some()) == (&model.outcome.effects, model.finished.is_some());
        if agrees && model.doubt().is_none() {
            let finished = finished.filter(|_| model.crash().is_none()).or(model.finished);
            return RunResult { outcome, finished, ..model };
        }
        let timed_out = outcome.effects.contains(&Effect::Timeout);
        let blocked_by_failing = answers.iter().any(|answer| answer.failed_closed) && !model.decided(&[Effect::Block]);
        let ending = match &model.ending {
            Ending::NotReached(_) if finished.is_none() => model.ending.clone(),
            _ if finished.is_none() => Ending::NotReached(Some(Box::new(Finding::blocking(
                "not-reached",
                "the real client does not run the hook",
                format!(
                    "Check the settings with `{}`.",
                    event.agent.real_client().map_or("", |client| client.diagnosis())
                ),
            )))),
            _ if timed_out || blocked_by_failing || outcome.effects.contains(&Effect::Error) => {
                Ending::Crashed(Crash { cause: "so says the real client".into(), timed_out, place: None })
            }
            _ => Ending::Decided,
        };
        let place = Some((handler.file.clone(), handler.line()));
        let real = RunResult { ending, outcome, finished, place, ..RunResult::default() };
        RunResult { disagreement: (!agrees).then(|| disagreement(&real, &model, event)), ..real }
    }

    pub(super) fn overrule_a_fate(&self, fate: &Fate, event: &Event) -> RunResult {
        let model = fate.result.clone();
        let simulated = |why: &str| RunResult { simulated_because: Some(why.into()), ..model.clone() };
        let trace = match self {
            Self::Unable(why) => return simulated(why),
            _ if fate.hooks.iter().any(|hook| hook.is_at_the_prompt && hook.result.finished.is_some()) => {
                return simulated("a hook could answer the prompt that keeps the call from running");
            }
            _ if fate.ruling.as_ref().is_some_and(|own| own.stops() && own.rule.is_none()) => {
                return simulated("a scripted session has a mode of its own");
            }
            _ if model.crash().is_some() || model.doubt().is_some_and(|own| own.kind != DoubtKind::NotModelled) => {
                return model;
            }
            Self::Answered(trace, _) => trace,
        };
        // A hook's question leaves no trace beside ours.
        let a_hook_asks =
            fate.effect() == Some(Effect::Ask) && fate.deciders.iter().any(|own| matches!(own, Decider::Hook(_)));
        let effect = match trace.ruled {
            _ if trace.effects.contains(&Effect::Block) && !a_hook_asks => Some(Effect::Block),
            Some(Permission::Deny) => Some(Effect::Block),
            ruled => (ruled.is_some() || a_hook_asks).then_some(Effect::Ask),
        };
        let mut real = RunResult { ending: Ending::Decided, ..model.clone() };
        real.outcome.effects.retain(|own| Some(*own) != fate.effect());
        real.outcome.effects.extend(effect);
        let differs = effect != fate.effect() && model.doubt().is_none();
        RunResult { disagreement: differs.then(|| disagreement(&real, &model, event)), ..real }
    }
}

/// For a client that shows only whether the action was refused, and what the model was sent. The rest is the model's word.
fn by_what_was_sent(trace: &Trace, sent: &str, recorded: bool, model: RunResult, event: &Event) -> RunResult {
    let arrived = |text: &String| {
        let start: String = text.trim().chars().take_while(|c| !"<>\n".contains(*c)).take(START_OF_A_TEXT).collect();
        sent.contains(&start)
    };
    let (mut effects, is_refused) = (model.outcome.effects.clone(), trace.effects.contains(&Effect::Block));
    let is_advised = effects.contains(&Effect::Advise) && model.outcome.model_sees.iter().all(arrived);
    effects.retain(|effect| !matches!(effect, Effect::Block | Effect::Advise | Effect::Record));
    effects.extend(recorded.then_some(Effect::Record));
    effects.extend(is_refused.then_some(Effect::Block).into_iter().chain(is_advised.then_some(Effect::Advise)));
    if effects == model.outcome.effects || model.doubt().is_some() {
        return model;
    }
    let mut real = RunResult { outcome: Outcome { effects, ..model.outcome.clone() }, ..model.clone() };
    real.outcome.model_sees.retain(arrived);
    // Nothing shows whether a refusal that the model does not expect was the hook's own choice.
    if is_refused && !model.outcome.effects.contains(&Effect::Block) {
        let cause = "the real client refuses, and does not show why".into();
        real.ending = Ending::Crashed(Crash { cause, timed_out: false, place: None });
    }
    RunResult { disagreement: Some(disagreement(&real, &model, event)), ..real }
}

/// What the client accepts and shows no trace of is taken from `untraced`, a reading of the output that it captured.
fn outcome_of(trace: &Trace, untraced: Outcome) -> Outcome {
    let mut effects = trace.effects.clone();
    effects.retain(|effect| *effect != Effect::Block || !untraced.effects.contains(&Effect::Ask));
    if !effects.iter().any(|effect| matches!(effect, Effect::Block | Effect::Error | Effect::Timeout)) {
        let leaves_no_trace = [Effect::Ask, Effect::Approve, Effect::Rewrite, Effect::Notify];
        effects.extend(leaves_no_trace.into_iter().filter(|effect| untraced.effects.contains(effect)));
    }
    let asked = untraced.model_sees.into_iter().filter(|_| effects.contains(&Effect::Ask));
    Outcome {
        model_sees: trace.model_sees.iter().cloned().chain(asked).collect(),
        user_sees: [trace.user_sees.clone(), untraced.user_sees].concat(),
        rewrite: untraced.rewrite,
        fails_the_call: false,
        effects,
    }
}

fn disagreement(real: &RunResult, model: &RunResult, event: &Event) -> Finding {
    let list = |result: &RunResult| match &result.outcome.effects {
        none if none.is_empty() => result.observed(Effect::Quiet).to_string(),
        effects => effects.iter().map(ToString::to_string).collect::<Vec<_>>().join(" and "),
    };
    let version = event.agent.version();
    let message =
        format!("the real client gives `{}` where mustfire's model of {version} gives `{}`", list(real), list(model));
    let fix = "The real client's result counts. Keep using `--client real` for this control, and tell mustfire's maintainers.";
    Finding::advisory("client-disagrees", message, fix).at_some(real.place.clone()).with_input(event.to_value())
}
