//! An agent's hook as an instrument.

mod coverage;
mod input;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Input, Inputs, Kind};
#[cfg(feature = "cli")]
use crate::agents::command_names;
use crate::agents::{Agent, Anchors, Event, EventKind, Handler, Route, Scope};
use crate::config::fixture::{Case, Expectation, InstrumentFile};
use crate::config::project::Project;
use crate::confine::Scratch;
use crate::report::{Card, Effect, Environment, Finding, secrets};
use crate::run::{self, Context, Delivery, Ending, Events, HookCode, Run, RunResult, Source, lost, registration};
use crate::scan::{self, Probe, Prober, Purpose, Suspect, Symptom};
use crate::script::Script;
use crate::suite::Patch;
use crate::suite::coverage::Coverage;
use crate::suite::observation::{Attempt, Observation, Obstacle};
use crate::util::error::Malformed;
use crate::util::{files, suggest};
use crate::world::{Needs, template};

#[derive(Clone)]
pub(crate) struct HookInstrument {
    /// The text that picks its registrations.
    pub name: String,
    pub source: Arc<Source>,
    /// Its registrations, as indexes into the source's handlers.
    pub chosen: Vec<usize>,
}

impl HookInstrument {
    pub(super) fn new(name: &str, file: &InstrumentFile, source: Arc<Source>) -> Result<Self, Malformed> {
        let (agent, tools) = (source.stack.agent, source.stack.agent.tools());
        let known = || tools.names().chain(agent.event_names());
        let is_known = |claim: &str| {
            tools.mcp.begins(claim)
                || tools.exists(claim)
                || tools.picked_by(claim) != claim
                || agent.events().iter().any(|kind| kind.tools.exists(claim))
                || known().any(|name| name == claim)
        };
        if let Some(claim) = file.keys.covers.iter().find(|claim| !is_known(claim)) {
            let successor = tools.former(claim).map(|former| format!("; it sends `{}` now", former.now));
            let hint = successor.unwrap_or_else(|| suggest::hint(claim, known()));
            return Err(file.yaml.mistake("covers", format!("the client has no tool or event `{claim}`{hint}")));
        }
        let handlers = &source.stack.handlers;
        let mut chosen: Vec<_> = source.registered().filter(|index| handlers[*index].is_named_by(name)).collect();
        // The same script in a skill is another guardrail.
        if chosen.iter().any(|index| handlers[*index].within.is_none()) {
            chosen.retain(|index| handlers[*index].within.is_none());
        }
        // So is a registration that the agent takes up from another's file.
        if chosen.iter().any(|index| !handlers[*index].is_borrowed()) {
            chosen.retain(|index| !handlers[*index].is_borrowed());
        }
        Ok(Self { name: name.into(), source, chosen })
    }

    /// Whether `command`, as the client recorded it, is this hook's.
    #[cfg(feature = "cli")]
    pub(crate) fn is_command(&self, command: &str) -> bool {
        command_names(command, &self.name)
    }

    /// Whether `handler`, which may have been loaded apart, is one of its own.
    pub(crate) fn covers(&self, handler: &Handler) -> bool {
        let is_apart = handler.within.is_some() || handler.is_borrowed();
        let may_be_its_own = handler.agent == self.source.stack.agent
            && (!is_apart || self.handlers().any(|own| own.file == handler.file));
        may_be_its_own && self.source.files.contains(&handler.file) && handler.is_named_by(&self.name)
    }

    pub(crate) fn handlers(&self) -> impl Iterator<Item = &Handler> {
        self.chosen.iter().map(|index| &self.source.stack.handlers[*index])
    }

    /// One entry for each test of the case.
    pub(super) fn events(&self, case: &Case) -> Result<Vec<Result<Events, Malformed>>, Malformed> {
        let agent = self.source.stack.agent;
        let mut registered: Vec<_> = self.handlers().filter_map(Handler::event_kind).collect();
        registered.dedup_by(|kind, earlier| earlier.is_called(kind.name));
        let fill = |text: &str| secrets::with_values(text, &self.source.stack.env, template::escape);
        let read = |fields: &serde_json::Map<_, _>, among: &[&'static EventKind]| {
            let event = Event::new(agent, fields.clone(), among).and_then(|event| event.check().map(|()| event));
            event.map(|event| event.map_text(&fill)).map_err(|invalid| case.mistake(&invalid.field, invalid.cause))
        };
        let all: Vec<_> = self.source.stack.handlers.iter().filter_map(Handler::event_kind).collect();
        let all: Vec<_> = agent.events().iter().filter(|kind| all.iter().any(|used| used.name == kind.name)).collect();
        let before =
            case.keys.before.iter().flatten().map(|fields| read(fields, &all)).collect::<Result<Vec<_>, _>>()?;
        if case.keys.stdin.is_some() {
            return Err(case.mistake("stdin", "`stdin` is for a `command`; a hook gets its `event`"));
        }
        let transcript = Vec::from_iter(case.keys.transcript.iter().flatten().map(|turn| turn.map_text(&fill)));
        for turn in &transcript {
            turn.check(agent).map_err(|invalid| case.mistake(&invalid.field, invalid.cause))?;
        }
        let earlier = |event| Events { transcript: transcript.clone(), before: before.clone(), ..Events::only(event) };
        let written = match &case.keys.events {
            Some(events) => events.clone(),
            None => {
                let key = if case.keys.action.is_some() { "action" } else { "input" };
                vec![self.fields_of(&case.keys).map_err(|cause| case.mistake(key, cause))?]
            }
        };
        Ok(written.iter().map(|fields| read(fields, &registered).map(earlier)).collect())
    }

    /// The registrations that `events` reach, without running anything.
    pub(crate) fn reached_by<'e>(&self, events: impl IntoIterator<Item = &'e Event>, home: &Project) -> Vec<usize> {
        let (project, home) = (self.source.project.as_path(), home.home.as_path());
        let handlers: Vec<_> = self.handlers().cloned().collect();
        let fill =
            |text: &str| text.replace("${project}", &files::slashed(project)).replace("${home}", &files::slashed(home));
        let routes = |event: &Event| {
            event.agent.route(
                &handlers,
                &event.map_text(&fill).settled(project, project, home),
                Anchors { project, home },
            )
        };
        let routes = events.into_iter().flat_map(|event| routes(event).into_iter().zip(&self.chosen));
        routes
            .filter(|(route, _)| route.runs() || matches!(route, Route::Duplicate(_)))
            .map(|(_, index)| *index)
            .collect()
    }

    /// What `attempt` sends to this hook, alone and as the control has it.
    fn delivery<'a>(&'a self, attempt: &Attempt<'a>, events: &'a Events) -> Result<Delivery<'a>, Malformed> {
        let (plan, spec) = (attempt.plan, attempt.spec_with_code()?);
        let mut delivery = Delivery::new(&self.source, attempt.needs, spec, events, &self.chosen);
        for (index, handler) in &mut delivery.handlers {
            *handler = plan.variation.handler(*index, handler);
        }
        Ok(Delivery { watch: attempt.target.watch(plan), patience: plan.variation.patience, ..delivery })
    }

    fn observe(&self, attempt: &Attempt, events: &Events) -> Result<Observation, Obstacle> {
        let (context, executes) = (attempt.context, attempt.plan.case.keys.execute == Some(true));
        let real_client = context.real_client(events.event.agent).map(|client| (client, executes));
        let must_fire = attempt.plan.case.expectation == Expectation::MustFire;
        let mut delivery = Delivery { real_client, must_fire, ..self.delivery(attempt, events)? };
        if let Some(tracing) = &attempt.plan.variation.tracing {
            delivery = delivery.traced(tracing);
        }
        let run = run::send(context, &delivery).map_err(|failure| attempt.obstacle(failure))?;
        let mut result = run.result(|_| true);
        if matches!(result.ending, Ending::NotReached(None)) {
            result.ending = Ending::NotReached(Some(Box::new(self.unregistered(&context.project))));
        }
        let earlier_crash = run.earlier_crash.as_ref().map(|(handler, crash)| {
            let name = handler.label(&self.source.project, &context.project.home);
            let message = format!("{name} failed on an earlier {} ({})", handler.event, crash.cause);
            let (file, line) = crash.place.clone().unwrap_or_else(|| (handler.file.clone(), handler.line()));
            Finding::advisory(
                "earlier-hook-crashed",
                message,
                "Mend that hook first: the state that it leaves may be missing.",
            )
            .at(file, line)
        });
        Ok(Observation { earlier_crash, ..observation(attempt, &run, result, &events.event)? })
    }

    /// Its registrations in the settings `file`, if that had this `text`.
    pub(in crate::suite) fn registered_as(&self, file: &Path, text: &str, scratch: &Scratch) -> Option<Vec<Patch>> {
        let copy = scratch.folder_in(&scratch.quick).ok()?.join(file.file_name()?);
        std::fs::write(&copy, text).ok()?;
        let edited = self.source.stack.agent.load_file(&copy)?.handlers;
        let in_the_file = self.source.stack.handlers.iter().enumerate().filter(|(_, own)| own.file == file);
        let patch = |((index, own), new): ((usize, &Handler), Handler)| {
            Patch::Handler(
                index,
                Box::new(Handler {
                    file: own.file.clone(),
                    plugin: own.plugin.clone(),
                    within: own.within.clone(),
                    ..new
                }),
            )
        };
        Some(in_the_file.zip(edited).map(patch).collect())
    }

    /// What a card calls the client that runs it.
    pub(super) fn client(&self, context: &Context, needs: &Needs) -> String {
        let agent = self.source.stack.agent;
        match context.real_client(agent) {
            Some(real) => {
                format!("real {} {} at {}", agent.name(), real.version(context, needs), real.program.display())
            }
            None => agent.simulated(),
        }
    }

    /// Why no registration names the hook.
    fn unregistered(&self, project: &Project) -> Finding {
        let source = &self.source;
        let counted = source.stack.files.iter().filter(|(_, settings)| source.files.contains(&settings.path));
        if let Some(defect) =
            counted.filter(|(_, settings)| settings.handlers.is_empty()).find_map(|(_, settings)| settings.voided_by())
        {
            return lost(defect);
        }
        let (name, agent, folders) = (&self.name, source.stack.agent, source.stack.agent.folders());
        let holder =
            |path: PathBuf| agent.load_file(&path)?.handlers.into_iter().find(|handler| handler.is_named_by(name));
        if let Some(handler) = folders.never_read.iter().find_map(|unread| holder(source.project.join(unread))) {
            let message = format!("`{name}` is registered in a file that the client does not load");
            let fix = format!("Move the registration into {}.", folders.project_settings);
            return Finding::blocking("not-registered", message, fix).at(&handler.file, handler.line_above_its_event());
        }
        let mut private = agent.settings_files(&source.project, &project.home);
        private.retain(|(scope, _)| *scope != Scope::Project);
        let has_it = |other: &&'static dyn Agent| {
            let files = other.settings_files(&source.project, &project.home).into_iter();
            let mut handlers = files.filter_map(|(_, path)| other.load_file(&path)).flat_map(|own| own.handlers);
            *other != agent && handlers.any(|handler| handler.is_named_by(name) && !handler.is_borrowed())
        };
        let elsewhere = crate::agents::ALL.into_iter().find(has_it);
        let labels: Vec<_> = source
            .registered()
            .map(|index| source.stack.handlers[index].label(&source.project, &project.home))
            .collect();
        let fix = match private.into_iter().find_map(|(scope, path)| holder(path).and(scope.name())) {
            Some(scope) => format!("It is in the {scope} settings: add `settings: {scope}` to instrument.yaml."),
            None if let Some(other) = elsewhere => {
                format!(
                    "Register it for {}. So far it is a hook of {}, which `agent: {}` chooses.",
                    agent.name(),
                    other.name(),
                    other.key()
                )
            }
            None => match suggest::nearest(name, labels.iter().map(String::as_str)) {
                Some(near) => format!("Register it, or correct the name: `{near}` is registered."),
                None => "Register it, or correct `hook` in instrument.yaml.".into(),
            },
        };
        let is_misspelt = |index: &usize| {
            let absent = source.paths[*index].iter().filter(|path| files::is_code(path) && !path.exists());
            absent
                .into_iter()
                .any(|path| suggest::nearest(&files::name(name.as_ref()), [&*files::name(path)]).is_some())
        };
        if let Some(handler) = source.registered().find(is_misspelt).map(|index| &source.stack.handlers[index]) {
            let message = format!("no registration names `{name}`, and this one names a script that does not exist");
            return Finding::blocking(
                "not-registered",
                message,
                format!("Correct its path, so that it starts {name}."),
            )
            .at(&handler.file, handler.line());
        }
        let file = source.files.iter().find(|file| file.exists()).unwrap_or(&source.files[0]);
        Finding::blocking("not-registered", format!("no registration in {} names `{name}`", project.show(file)), fix)
            .at(file, 1)
    }
}

impl Kind for HookInstrument {
    fn inputs(self: Arc<Self>, case: &Case) -> Result<Inputs, Malformed> {
        let input = |events| Arc::new(HookInput { hook: self.clone(), events }) as Arc<dyn Input>;
        Ok(self.events(case)?.into_iter().map(|events| events.map(input)).collect())
    }

    fn own_scripts(&self, _: &Needs) -> Vec<PathBuf> {
        let paths = self.chosen.iter().flat_map(|index| &self.source.paths[*index]);
        paths.filter(|path| files::is_code(path) || path.ends_with(&self.name)).cloned().collect()
    }

    fn code(&self, _: &Needs, project: &Project) -> Option<(Vec<PathBuf>, Vec<Script>)> {
        let code = HookCode::of(&self.source, &self.chosen, &project.home);
        Some((code.entries, code.scripts.into_iter().filter(|script| script.inline_at.is_none()).collect()))
    }

    fn inline_code(&self) -> Vec<Script> {
        HookCode::inline(&self.source, &self.chosen)
    }

    fn is_a_program(&self) -> bool {
        true
    }

    fn live_env(&self) -> Option<&BTreeMap<String, String>> {
        Some(&self.source.stack.env)
    }

    fn environment(&self, context: &Context, needs: &Needs) -> Environment {
        Environment::confined(context.worlds.sandbox.reached(), Some(self.client(context, needs)))
    }

    fn gaps(&self, coverage: &Coverage) -> Vec<Finding> {
        [coverage.claims(), coverage.registrations(self)].concat()
    }

    fn describe(&self, card: &mut Card, project: &Project) {
        card.registrations.extend(self.handlers().map(|handler| registration(handler, project)));
        let within = self.handlers().find_map(|handler| handler.within.as_ref());
        card.notes.extend(within.map(|within| format!("it only runs {}", within.when())));
        card.notes.extend(self.source.stack.agent.assumed_trust());
    }
}

pub(in crate::suite) struct HookInput {
    pub hook: Arc<HookInstrument>,
    pub events: Events,
}

impl Input for HookInput {
    fn observe(&self, attempt: &Attempt) -> Result<Observation, Obstacle> {
        self.hook.observe(attempt, &self.events)
    }

    fn events(&self) -> Option<&Events> {
        Some(&self.events)
    }

    fn suspects(&self, attempt: &Attempt, symptom: Symptom) -> Vec<Suspect> {
        let Self { hook, events } = self;
        let Some(handler) = hook.reached_by([&events.event], &attempt.context.project).pop() else { return Vec::new() };
        let purpose = match (attempt.plan.case.expectation, attempt.spec.without.first()) {
            (Expectation::MustStayQuiet, _) => Purpose::Ordinary,
            (_, Some(program)) => Purpose::Without(program.clone()),
            _ => Purpose::Violation,
        };
        let prober = Prober {
            context: attempt.context,
            needs: attempt.needs,
            spec: attempt.spec.clone(),
            earlier: Some(events),
        };
        let hook = scan::Hook::new(&hook.source, &attempt.context.project, hook.chosen.clone());
        scan::suspects(&prober, hook, Probe::new(handler, events.event.clone(), purpose), symptom)
    }
}

pub(in crate::suite) fn observation(
    attempt: &Attempt,
    run: &Run,
    result: RunResult,
    event: &Event,
) -> std::io::Result<Observation> {
    // Where the model is never asked again, the user is the one who is told.
    let tells_the_user = !event.kind().tells_why || attempt.plan.case.keys.effect == Some(Effect::Notify);
    let outcome = &result.outcome;
    let heard = outcome.model_sees.iter().chain(outcome.user_sees.iter().filter(|_| tells_the_user)).cloned();
    let told = heard.chain(outcome.rewrite.iter().map(ToString::to_string)).collect::<Vec<_>>().join("\n");
    Ok(Observation { told, result, ..attempt.observation(&run.site, &run.missed, run.recording.as_ref())? })
}
