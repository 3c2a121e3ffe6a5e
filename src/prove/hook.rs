//! A Claude Code hook as an instrument.

use std::path::PathBuf;
use std::sync::Arc;

use super::observation::{Observation, Obstacle, Outing};
use crate::claude::answer::Answer;
use crate::claude::event::Event;
use crate::claude::events::{EVENTS, Facts};
use crate::claude::handler::Handler;
use crate::claude::outcome::Outcome;
use crate::claude::session::Dispatch;
use crate::claude::settings::Settings;
use crate::claude::stack::{self, Anchors, Route};
use crate::claude::{folders, tools};
use crate::confine::process::End;
use crate::engine::Source;
use crate::engine::{could_not_start, explain_route, lost};
use crate::error::Malformed;
use crate::fixture::{Case, InstrumentFile};
use crate::job::{Sending, Work};
use crate::project::Project;
use crate::report::Finding;
use crate::world::Wishes;
use crate::world::template::Template;
use crate::{files, suggest};

pub(crate) struct Hook {
    /// The text that picks its registrations.
    pub name: String,
    pub source: Arc<Source>,
    /// Its registrations, as indexes into the source's handlers.
    pub chosen: Vec<usize>,
}

/// What one control sends.
#[derive(Clone)]
pub(super) struct Events {
    pub before: Vec<Event>,
    pub event: Event,
    /// A real transcript.
    pub recorded: Option<String>,
}

impl Events {
    /// These, for the handlers of `source` at `sent`.
    pub(super) fn sending(&self, source: &Source, sent: &[usize], case: &Case, template: &Template) -> Sending {
        let fill = |text: &str| template.fill(text);
        let handlers = sent.iter().map(|index| source.stack.handlers[*index].clone()).collect();
        Sending {
            transcript: case.keys.transcript.iter().flatten().map(|turn| turn.map_text(&fill)).collect(),
            recorded: self.recorded.clone(),
            before: self.before.iter().map(|event| event.map_text(&fill)).collect(),
            ..Sending::to_all(handlers, source.stack.denied.clone(), self.event.map_text(&fill))
        }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Event> {
        self.before.iter().chain([&self.event])
    }
}

impl Hook {
    pub(super) fn new(name: &str, file: &InstrumentFile, source: Arc<Source>) -> Result<Self, Malformed> {
        let known = || tools::names().chain(EVENTS.iter().map(|facts| facts.name));
        if let Some(claim) =
            file.keys.covers.iter().find(|claim| !claim.starts_with("mcp__") && !known().any(|name| name == *claim))
        {
            let successor =
                tools::GONE.iter().find(|(gone, _)| gone == claim).map(|(_, now)| format!("; it sends `{now}` now"));
            let hint = successor.unwrap_or_else(|| suggest::hint(claim, known()));
            return Err(file.yaml.mistake("covers", format!("the client has no tool or event `{claim}`{hint}")));
        }
        let chosen = source.registered().filter(|index| source.stack.handlers[*index].is_named_by(name)).collect();
        Ok(Self { name: name.into(), source, chosen })
    }

    /// Whether `command`, as the client recorded it, is this hook's.
    pub(crate) fn is_command(&self, command: &str) -> bool {
        Handler { command: command.into(), ..Handler::default() }.is_named_by(&self.name)
    }

    pub(crate) fn handlers(&self) -> impl Iterator<Item = &Handler> {
        self.chosen.iter().map(|index| &self.source.stack.handlers[*index])
    }

    pub(super) fn scripts(&self) -> Vec<PathBuf> {
        let paths = self.chosen.iter().flat_map(|index| &self.source.paths[*index]);
        paths.filter(|path| files::is_code(path) || path.ends_with(&self.name)).cloned().collect()
    }

    /// One entry for each test of the case.
    pub(super) fn events(&self, case: &Case) -> Result<Vec<Result<Events, Malformed>>, Malformed> {
        let mut registered: Vec<_> = self.handlers().filter_map(Handler::facts).collect();
        registered.dedup_by_key(|facts| facts.name);
        let read = |fields: &serde_json::Map<_, _>, among: &[&'static Facts]| {
            let event = Event::new(fields.clone(), among).and_then(|event| event.check().map(|()| event));
            event.map_err(|unreal| case.mistake(&unreal.field, unreal.cause))
        };
        let all: Vec<_> = self.source.stack.handlers.iter().filter_map(Handler::facts).collect();
        let all: Vec<_> = EVENTS.iter().filter(|facts| all.iter().any(|used| used.name == facts.name)).collect();
        let before =
            case.keys.before.iter().flatten().map(|fields| read(fields, &all)).collect::<Result<Vec<_>, _>>()?;
        if case.keys.stdin.is_some() {
            return Err(case.mistake("stdin", "`stdin` is for a `command`; a hook gets its `event`"));
        }
        let written = case.keys.events.clone().unwrap_or_else(|| vec![case.keys.event.clone().unwrap_or_default()]);
        Ok(written
            .iter()
            .map(|fields| Ok(Events { before: before.clone(), event: read(fields, &registered)?, recorded: None }))
            .collect())
    }

    /// The registrations that `events` reach, without running anything.
    pub(crate) fn reached_by<'e>(&self, events: impl IntoIterator<Item = &'e Event>, home: &Project) -> Vec<usize> {
        let (project, home) = (self.source.project.as_path(), home.home.as_path());
        let handlers: Vec<_> = self.handlers().cloned().collect();
        let fill =
            |text: &str| text.replace("${project}", &files::slashed(project)).replace("${home}", &files::slashed(home));
        let routes = |event: &Event| {
            stack::route(
                &handlers,
                &event.map_text(&fill).settled(project, project, home),
                Anchors { project, home, denied: &[] },
            )
        };
        let routes = events.into_iter().flat_map(|event| routes(event).into_iter().zip(&self.chosen));
        routes
            .filter(|(route, _)| route.runs() || matches!(route, Route::Duplicate(_)))
            .map(|(_, index)| *index)
            .collect()
    }

    pub(super) fn observe(&self, outing: &Outing, wishes: &Wishes, events: &Events) -> Result<Observation, Obstacle> {
        let all = &self.source.stack.handlers;
        // Neighbours only travel along when there are earlier events for them to get.
        let is_sent = |index: &usize| self.chosen.contains(index) || !events.before.is_empty();
        let sent: Vec<_> = self.source.registered().filter(is_sent).collect();
        let handlers: Vec<_> = sent.iter().map(|index| outing.tweak.handler(*index, &all[*index])).collect();
        let chosen: Vec<_> = (0..sent.len()).filter(|place| self.chosen.contains(&sent[*place])).collect();
        let (done, mut seen) = outing.run(wishes, |template| {
            Work::Hooks(Box::new(Sending {
                handlers: handlers.clone(),
                waves: vec![chosen.clone()],
                ..events.sending(&self.source, &sent, outing.case, template)
            }))
        })?;
        let Dispatch { routes, runs, .. } = done.dispatch;
        let event = &events.event;
        let routed: Vec<_> = chosen.iter().map(|place| (&handlers[*place], &routes[*place])).collect();
        seen.unknown = unmodelled(&routed, event);
        if runs.is_empty() {
            seen.unreached = Some(self.why_not_run(&routed, event, &outing.engine.project));
            return Ok(seen);
        }
        let answers: Vec<_> = runs.iter().map(|(place, run)| Answer::read(&handlers[*place], event, run)).collect();
        let outcome = Outcome::of(event.facts(), &answers.iter().collect::<Vec<_>>());
        // The run to show is one that failed, or else one that decided.
        let telling = (0..runs.len())
            .max_by_key(|at| (answers[*at].failure.is_some(), answers[*at].decision))
            .unwrap_or_default();
        let (handler, run, answer) = (&handlers[runs[telling].0], &runs[telling].1, &answers[telling]);
        seen.unknown = seen.unknown.or_else(|| answers.iter().find_map(|answer| answer.unknown.clone()));
        seen.place = Some((
            handler.file.clone(),
            handler.line_of(if handler.background {
                "async"
            } else if answer.timed_out {
                "timeout"
            } else {
                "command"
            }),
        ));
        seen.unheeded.clone_from(&answer.unheeded);
        let on_purpose = answer.failed_closed
            && handler.fails_closed
            && !matches!(run.end, End::Exit(126 | 127) | End::NotStarted(_));
        seen.crash = could_not_start(run, outing.scripts).or(answer.failure.clone().filter(|_| !on_purpose));
        if on_purpose {
            let message = format!(
                "it blocks by failing ({}), through `onFailure: block`",
                answer.failure.as_deref().unwrap_or_default()
            );
            let finding = Finding::advisory(
                "blocks-by-failing",
                message,
                "Refuse with exit 2 and a reason, so that a real crash stands out.",
            );
            seen.advisories.push(finding.at(&handler.file, handler.line_of("onFailure")));
        }
        seen.told = outing.heard(event, &outcome);
        seen.effects.extend(outcome.effects);
        seen.run = Some(run.clone());
        Ok(seen)
    }

    fn why_not_run(&self, routed: &[(&Handler, &Route)], event: &Event, project: &Project) -> Finding {
        let nearness = |route: &Route| {
            [Route::OtherEvent, Route::MatcherMisses, Route::ConditionMisses, Route::Denied, Route::Lost]
                .iter()
                .position(|other| other == route)
        };
        let Some((handler, route)) = routed.iter().max_by_key(|(_, route)| nearness(route)) else {
            return self.unregistered(project);
        };
        explain_route(handler, route, event, project)
    }

    /// Why no registration names the hook.
    pub(super) fn unregistered(&self, project: &Project) -> Finding {
        let source = &self.source;
        let counted = source.stack.files.iter().filter(|(_, settings)| source.files.contains(&settings.path));
        if let Some(defect) =
            counted.filter(|(_, settings)| settings.handlers.is_empty()).find_map(|(_, settings)| settings.voided_by())
        {
            return lost(defect);
        }
        let name = &self.name;
        let holder =
            |path: PathBuf| Settings::load(&path)?.handlers.into_iter().find(|handler| handler.is_named_by(name));
        if let Some(handler) = folders::NEVER_READ.iter().find_map(|unread| holder(source.project.join(unread))) {
            let message = format!("`{name}` is registered in a file that the client does not load");
            let fix = format!("Move the registration into {}.", folders::PROJECT_SETTINGS);
            return Finding::blocking("not-registered", message, fix).at(&handler.file, handler.line_of("event"));
        }
        let scopes =
            [("local", source.project.join(folders::LOCAL_SETTINGS)), ("user", folders::user_settings(&project.home))];
        let labels: Vec<_> = source
            .registered()
            .map(|index| source.stack.handlers[index].label(&source.project, &project.home))
            .collect();
        let fix = match scopes.into_iter().find(|(_, path)| holder(path.clone()).is_some()) {
            Some((scope, _)) => format!("It is in the {scope} settings: add `settings: {scope}` to instrument.yaml."),
            None => match suggest::nearest(name, labels.iter().map(String::as_str)) {
                Some(near) => format!("Register it, or correct the name: `{near}` is registered."),
                None => "Register it, or correct `hook` in instrument.yaml.".into(),
            },
        };
        let file = source.files.iter().find(|file| file.exists()).unwrap_or(&source.files[0]);
        Finding::blocking("not-registered", format!("no registration in {} names `{name}`", project.show(file)), fix)
            .at(file, 1)
    }
}

fn unmodelled(routed: &[(&Handler, &Route)], event: &Event) -> Option<String> {
    let handler = routed.iter().find(|(handler, route)| route.runs() && !handler.is_modelled());

    let tool = event.tool_name().filter(|name| !tools::exists(name));
    let tool = tool.map(|name| format!("client {} is not known to have a tool `{name}`", crate::claude::VERSION));
    handler.map(|(handler, _)| handler.why_not_modelled()).or(tool)
}
