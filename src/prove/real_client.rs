//! Runs a hook's control through the real client, whose word beats the model's.

use super::hook::{Events, Hook};
use super::observation::{Observation, Obstacle, Outing};
use crate::claude::answer::Answer;
use crate::claude::outcome::Outcome;
use crate::claude::real::{self, Scenario};
use crate::engine::RealClient;
use crate::job::Work;
use crate::report::{Effect, Finding};
use crate::world::Wishes;

impl RealClient {
    /// Takes what the model predicted, and returns it with a reason where the client cannot be asked.
    pub(super) fn observe(
        &self,
        hook: &Hook,
        outing: &Outing,
        wishes: &Wishes,
        events: &Events,
        model: Observation,
    ) -> Result<Observation, Obstacle> {
        let (event, executes) = (&events.event, outing.case.keys.execute == Some(true));
        let unmodelled = hook
            .handlers()
            .any(|handler| !handler.is_modelled())
            .then(|| "its handler needs a real model or a network".into());
        if let Some(why) = real::obstacle(event, wishes.cwd.is_some(), executes).or(unmodelled) {
            return Ok(Observation { simulated_because: Some(why), ..model });
        }
        // Its registrations for other events would fire during the session too.
        let is_own = |handler: &crate::claude::handler::Handler| {
            handler.is_named_by(&hook.name) && handler.facts().is_none_or(|facts| facts.name == event.facts().name)
        };
        let mut scenario = Scenario::new(self.program.clone(), &hook.source.stack, &hook.source.project, is_own);
        scenario.executes = executes;
        let wishes = Wishes { needs_a_port: true, live_env: Default::default(), ..wishes.clone() };
        let everyone: Vec<_> = hook.source.registered().collect();
        let (done, mut seen) = outing.run(&wishes, |template| {
            let mut sending = events.sending(&hook.source, &everyone, outing.case, template);
            sending.real = Some(scenario.clone());
            Work::Hooks(Box::new(sending))
        })?;
        let trace = done.trace.unwrap_or_else(|| Err("it was not started".into())).map_err(std::io::Error::other)?;
        let is_silenced =
            hook.source.stack.files.iter().any(|(_, settings)| settings.disable_all.is_some_and(|(is, _)| is));
        if !trace.raised
            && !is_silenced
            && (model.ran || model.unreached.as_ref().is_none_or(|why| why.code != "call-denied"))
        {
            return Ok(Observation {
                simulated_because: Some("the real client did not raise this event".into()),
                ..model
            });
        }

        // What the client accepts and shows no trace of is read from the output that it captured.
        let handler = hook.handlers().find(|handler| is_own(handler)).cloned().unwrap_or_default();
        let answers: Vec<_> = trace.runs.iter().map(|run| Answer::read(&handler, event, run)).collect();
        let untraced = Outcome::of(event.facts(), &answers.iter().collect::<Vec<_>>());
        seen.effects.extend(
            trace.effects.iter().filter(|effect| **effect != Effect::Block || !untraced.effects.contains(&Effect::Ask)),
        );
        if !seen.effects.iter().any(|effect| matches!(effect, Effect::Block | Effect::Error | Effect::Timeout)) {
            seen.effects.extend(
                untraced.effects.iter().filter(|effect| {
                    matches!(effect, Effect::Ask | Effect::Approve | Effect::Rewrite | Effect::Notify)
                }),
            );
        }
        let asked = untraced.model_sees.iter().filter(|_| seen.effects.contains(&Effect::Ask));
        let to_the_user = trace.user_sees.iter().chain(&untraced.user_sees).filter(|_| outing.tells_the_user(event));
        let rewrite = untraced.rewrite.as_ref().map(ToString::to_string);
        seen.told = trace
            .model_sees
            .iter()
            .chain(asked)
            .chain(to_the_user)
            .chain(&rewrite)
            .cloned()
            .collect::<Vec<_>>()
            .join("\n");
        (seen.ran, seen.run) = (!trace.runs.is_empty(), trace.runs.into_iter().next());

        if (&seen.effects, seen.ran) == (&model.effects, model.ran) {
            return Ok(Observation {
                told: seen.told,
                wanted_text: seen.wanted_text,
                run: seen.run.filter(|_| model.crash.is_none()).or(model.run),
                unknown: None,
                ..model
            });
        }
        let list = |observation: &Observation| match observation
            .effects
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(" and ")
        {
            none if none.is_empty() => if observation.ran { Effect::Quiet } else { Effect::NotRun }.to_string(),
            some => some,
        };
        let message = format!(
            "the real client gives `{}` where mustfire's model of {} gives `{}`",
            list(&seen),
            crate::claude::VERSION,
            list(&model)
        );
        let fix = "The real client's result counts. Keep using `--client real` for this hook, and tell mustfire's maintainers.";
        seen.disagreement = Some(
            Finding::advisory("client-disagrees", message, fix)
                .at(&handler.file, handler.line())
                .with_input(event.to_value()),
        );
        seen.crash = seen
            .effects
            .iter()
            .any(|effect| matches!(effect, Effect::Error | Effect::Timeout))
            .then(|| "so says the real client".into());
        seen.unreached = model.unreached.or_else(|| {
            Some(Finding::blocking(
                "not-reached",
                "the real client does not run the hook",
                "Check the settings with `claude doctor`.",
            ))
        });
        Ok(Observation { place: Some((handler.file.clone(), handler.line())), ..seen })
    }
}
