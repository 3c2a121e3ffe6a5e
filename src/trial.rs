//! `mustfire try`: one event through every hook that the client would load.

use std::path::Path;

use serde_json::{Map, Value};

use crate::claude::answer::Answer;
use crate::claude::event::Event;
use crate::claude::events::{EVENTS, Facts};
use crate::claude::outcome::Outcome;
use crate::claude::stack::Route;
use crate::claude::tools::{self, Tool};
use crate::engine::{Engine, Source, explain_route};
use crate::error::Error;
use crate::job::{Job, Sending, Watch, Work};
use crate::report::{Effect, Environment, Trial, TriedHook};
use crate::world::Wishes;
use crate::{files, suggest};

/// The event that the words of a command line stand for, such as `Bash 'git push'` or `Stop 'All done.'`.
pub(crate) fn event_from_words(
    what: &str,
    values: &[String],
    event: Option<&str>,
) -> Result<Map<String, Value>, Error> {
    let mut fields = Map::new();
    let (slots, target) = if let Some(facts) = Facts::named(what) {
        fields.insert("hook_event_name".into(), what.into());
        let own = crate::claude::event::fields_of(facts);
        let mut known = ["prompt", "last_assistant_message"].into_iter().chain(facts.matched);
        (
            known.find(|field| own.iter().any(|own| own == field)).into_iter().map(String::from).collect::<Vec<_>>(),
            &mut fields,
        )
    } else if tools::exists(what) || tools::GONE.iter().any(|(gone, _)| *gone == what) {
        fields.extend([
            ("hook_event_name".into(), event.unwrap_or("PreToolUse").into()),
            ("tool_name".into(), what.into()),
        ]);
        let slots = Tool::named(what).map(|tool| {
            [tool.subject.to_owned()].into_iter().chain(tool.filled().into_iter().map(|(field, _)| field)).collect()
        });
        let Value::Object(input) = fields.entry("tool_input").or_insert(Map::new().into()) else {
            unreachable!("it was just made an object")
        };
        (slots.unwrap_or_default(), input)
    } else {
        let hint = suggest::hint(what, tools::names().chain(EVENTS.iter().map(|facts| facts.name)));
        return Err(Error::Usage(format!("the client has no tool or event `{what}`{hint}")));
    };
    match values {
        [only] if let Ok(object) = serde_json::from_str::<Map<String, Value>>(only) => target.extend(object),
        _ if values.len() > slots.len() => {
            return Err(Error::Usage(format!(
                "{what} takes one JSON object or at most {} values; put quotes around a value with spaces",
                slots.len()
            )));
        }
        _ => target.extend(slots.into_iter().zip(values.iter().map(|value| value.as_str().into()))),
    }
    Ok(fields)
}

/// Makes a captured payload, or an event with this project's paths in it, fit any world.
pub(crate) fn portable(mut fields: Map<String, Value>, project: &Path) -> Result<Event, Error> {
    let captured_in = fields
        .get("cwd")
        .and_then(Value::as_str)
        .filter(|cwd| Path::new(cwd).is_absolute() && !Path::new(cwd).starts_with(project));
    let root = captured_in.map_or_else(|| files::slashed(project), String::from);
    fields.retain(|field, _| !field.ends_with("transcript_path"));
    let event = Event::new(fields, &[])
        .and_then(|event| event.check_fields().map(|()| event))
        .map_err(|unreal| Error::Usage(unreal.cause))?;
    if event.facts().is_about_a_tool() && event.tool_name().is_none() {
        return Err(Error::Usage(format!("{} needs a `tool_name`", event.facts().name)));
    }
    Ok(event.moved_from(&root))
}

pub(crate) fn run(engine: &Engine, source: &Source, event: &Event) -> Result<Trial, Error> {
    let (project, handlers) = (&engine.project, &source.stack.handlers);
    let stage = engine.worlds.stage(&source.needs(project))?;
    let wishes = Wishes { live_env: source.stack.env.clone(), ..Wishes::default() };
    let visit = stage.visit(&wishes, |template| {
        let sending =
            Sending::to_all(handlers.clone(), source.stack.denied.clone(), event.map_text(&|text| template.fill(text)));
        Job { work: Work::Hooks(Box::new(sending)), watch: Watch::default() }
    })?;
    let dispatch = visit.output.map_err(std::io::Error::other)?.dispatch;
    let answers: Vec<_> =
        dispatch.runs.iter().map(|(index, run)| Answer::read(&handlers[*index], event, run)).collect();
    let tried = |(index, route): (usize, &Route)| {
        let handler = &handlers[index];
        let mut hook = TriedHook::of(handler.text(), project.show(&handler.file), handler.line(), index);
        if let Some(at) = dispatch.runs.iter().position(|(ran, _)| *ran == index) {
            let (run, answer) = (&dispatch.runs[at].1, &answers[at]);
            hook.observed = Outcome::of(event.facts(), &[answer]).effects.first().copied().unwrap_or(Effect::Quiet);
            (hook.ran, hook.end, hook.milliseconds) = (true, Some(run.end.to_string()), run.took.as_millis() as u64);
            (hook.stdout, hook.stderr) = (visit.site.unlocate(&run.stdout), visit.site.unlocate(&run.stderr));
            let excuse = answer.failure.as_ref().and_then(|_| stage.blame(visit.wanted_network, &hook.stderr, ""));
            if let Some(why) = answer.unknown.clone().or(excuse) {
                (hook.observed, hook.why) = (Effect::CannotTell, Some(why));
            }
            hook.why = hook.why.or_else(|| {
                answer.failure.clone().filter(|why| Some(why) != hook.end.as_ref()).or(answer.unheeded.clone())
            });
        } else if route.runs() {
            (hook.observed, hook.why) = (Effect::CannotTell, Some(handler.why_not_modelled()));
        } else {
            hook.why = Some(explain_route(handler, route, event, project).message);
        }
        hook
    };
    let hooks: Vec<_> =
        dispatch.routes.iter().enumerate().filter(|(_, route)| **route != Route::OtherEvent).map(tried).collect();
    let outcome = Outcome::of(event.facts(), &answers.iter().collect::<Vec<_>>());
    let is_unsure = !source.missing_plugins.is_empty() || hooks.iter().any(|hook| hook.observed == Effect::CannotTell);
    let unlocated = |texts: &[String]| texts.iter().map(|text| visit.site.unlocate(text)).collect();
    Ok(Trial {
        input: event.to_value(),
        environment: Environment::confined(engine.worlds.sandbox.reached(), Some(crate::claude::simulated())),
        // One refusal is enough, whatever the others would say.
        proceeds: Some(outcome.proceeds()).filter(|proceeds| !is_unsure || !proceeds),
        model_sees: unlocated(&outcome.model_sees),
        user_sees: unlocated(&outcome.user_sees),
        effects: outcome.effects.into_iter().collect(),
        rewrite: outcome.rewrite,
        hooks,
    })
}
