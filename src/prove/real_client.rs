//! Runs a hook's control through the real client, whose word beats the model's.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use super::Engine;
use super::hook::{Events, Hook};
use super::observation::{Observation, Obstacle, Outing};
use crate::claude::answer::Answer;
use crate::claude::outcome::Outcome;
use crate::claude::real::{self, Scenario};
use crate::error::Error;
use crate::job::{Job, Watch, Work};
use crate::report::{Effect, Finding};
use crate::shell;
use crate::world::{Needs, Wishes};

pub(crate) struct RealClient {
    pub program: PathBuf,
    version: OnceLock<String>,
}

impl RealClient {
    /// `program` is a path, or a name on PATH.
    pub(crate) fn find(program: &Path) -> Result<Self, Error> {
        let found = which::which(program)
            .and_then(|path| dunce::canonicalize(path).map_err(|_| which::Error::CannotCanonicalize));
        let missing = |_| {
            Error::Usage(format!(
                "there is no client at `{}`; install Claude Code, or name it with --claude",
                program.display()
            ))
        };
        Ok(Self { program: found.map_err(missing)?, version: OnceLock::new() })
    }

    /// Even this question is asked inside a world.
    pub(super) fn version(&self, engine: &Engine, needs: &Needs) -> &str {
        self.version.get_or_init(|| {
            let command = format!("{} --version", shell::quote(&self.program.to_string_lossy()));
            let work =
                || Work::Command { command: command.clone(), stdin: String::new(), timeout: Duration::from_secs(60) };
            let visit = engine
                .worlds
                .stage(needs)
                .and_then(|stage| stage.visit(&Wishes::default(), |_| Job { work: work(), watch: Watch::default() }));
            let printed =
                visit.ok().and_then(|visit| visit.output.ok()).map(|mut done| done.dispatch.runs.remove(0).1.stdout);
            printed.unwrap_or_default().split_whitespace().next().unwrap_or("of unknown version").into()
        })
    }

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
            let mut sending = hook.source.sending(&everyone, outing.case, events, template);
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
