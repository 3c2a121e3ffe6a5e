//! `mustfire try`: one event through every hook that the client would load.

use std::path::Path;

use serde_json::{Map, Value};

use crate::agents::{Agent, Anchors, Event, Route, Tool};
use crate::report::{Effect, Environment, Trial, TriedHook};
use crate::run::{self, Context, Delivery, Ending, Events, HookRun, RunResult, Source};
use crate::util::error::Error;
use crate::util::{files, suggest};
use crate::world::WorldSpec;

/// The event that the words of a command line stand for, such as `Bash 'git push'` or `Stop 'All done.'`.
pub(crate) fn event_from_words(
    agent: &'static dyn Agent,
    what: &str,
    values: &[String],
    event: Option<&str>,
) -> Result<Map<String, Value>, Error> {
    let tools = agent.tools();
    let mut fields = Map::new();
    if let Some(kind) = agent.event_named(what) {
        fields.insert(Event::NAME.into(), what.into());
        let slots = kind.text.or(kind.matched).map(String::from);
        fields.extend(fields_from_values(what, Vec::from_iter(slots), values)?);
    } else if let Some(call) = agent.before_a_call().call.filter(|_| tools.exists(what) || tools.former(what).is_some())
    {
        let slots_of = |tool: &Tool| [tool.subject.into()].into_iter().chain(tool.filled().keys().cloned()).collect();
        let input = fields_from_values(what, tools.named(what).map(slots_of).unwrap_or_default(), values)?;
        fields.insert(Event::NAME.into(), event.unwrap_or(agent.before_a_call().name).into());
        fields.insert(call.tool.into(), what.into());
        fields.insert(call.input.into(), input.into());
    } else {
        let hint = suggest::hint(what, tools.names().chain(agent.event_names()));
        return Err(Error::Usage(format!("the client has no tool or event `{what}`{hint}")));
    }
    Ok(fields)
}

/// One JSON object, or a value for each of the first few `slots`.
fn fields_from_values(what: &str, slots: Vec<String>, values: &[String]) -> Result<Map<String, Value>, Error> {
    match values {
        [only] if let Ok(object) = serde_json::from_str(only) => Ok(object),
        _ if values.len() > slots.len() => Err(Error::Usage(format!(
            "{what} takes one JSON object or at most {} values; put quotes around a value with spaces",
            slots.len()
        ))),
        _ => Ok(slots.into_iter().zip(values.iter().map(|value| value.as_str().into())).collect()),
    }
}

/// Makes a captured payload, or an event with this project's paths in it, fit any world.
pub(crate) fn portable(
    agent: &'static dyn Agent,
    mut fields: Map<String, Value>,
    project: &Path,
) -> Result<Event, Error> {
    let captured_in = fields
        .get("cwd")
        .and_then(Value::as_str)
        .filter(|cwd| Path::new(cwd).is_absolute() && !Path::new(cwd).starts_with(project));
    let root = captured_in.map_or_else(|| files::slashed(project), String::from);
    fields.retain(|field, _| !field.ends_with("transcript_path"));
    let event = Event::new(agent, fields, &[])
        .and_then(|event| event.check_fields().map(|()| event))
        .map_err(|invalid| Error::Usage(invalid.cause))?;
    Ok(event.moved_from(&root))
}

pub(crate) fn run(context: &Context, source: &Source, event: &Event) -> Result<Trial, Error> {
    let (project, everyone) = (&context.project, Vec::from_iter(0..source.stack.handlers.len()));
    let (needs, events) = (source.needs(project), Events::only(event.clone()));
    let delivery = Delivery::new(source, &needs, WorldSpec::default(), &events, &everyone);
    let run = run::send(context, &delivery).map_err(std::io::Error::from)?;
    let tried = |hook: &HookRun| {
        let handler = hook.handler;
        let tried = TriedHook::of(handler.text(), project.show(&handler.file), handler.line(), hook.index);
        with_result(tried, run.result(|other| other.index == hook.index))
    };
    let mut hooks: Vec<_> = run.hooks.iter().filter(|hook| hook.route != Route::OtherEvent).map(tried).collect();
    hooks.sort_by_key(|hook| hook.index);
    let root = &source.project;
    let call =
        event.map_text(&|text| text.replace("${project}", &files::slashed(root))).settled(root, root, &project.home);
    let is_denied =
        event.agent.is_denied(&call, Anchors { project: root, home: &project.home, denied: &source.stack.denied });
    // One refusal is enough, whatever the others would say.
    let is_stopped = is_denied == Some(true) || !run.result(|hook| hook.is_conclusive()).outcome.proceeds();
    let is_sure =
        is_denied.is_some() && source.stack.missing_plugins.is_empty() && run.hooks.iter().all(HookRun::is_conclusive);
    let outcome = run.result(|_| true).outcome;
    Ok(Trial {
        input: event.to_value(),
        environment: Environment::confined(context.worlds.sandbox.reached(), Some(event.agent.simulated())),
        proceeds: (is_stopped || is_sure).then_some(!is_stopped),
        model_sees: outcome.model_sees,
        user_sees: outcome.user_sees,
        effects: outcome.effects.into_iter().collect(),
        rewrite: outcome.rewrite,
        hooks,
    })
}

fn with_result(mut hook: TriedHook, result: RunResult) -> TriedHook {
    hook.observed = result.observed(Effect::Quiet);
    if let Some(run) = result.finished {
        (hook.ran, hook.end, hook.milliseconds) = (true, Some(run.end.to_string()), run.took.as_millis() as u64);
        (hook.stdout, hook.stderr) = (run.stdout, run.stderr);
    }
    hook.why = match result.ending {
        Ending::NotReached(why) => why.map(|finding| finding.message),
        Ending::Decided => result.answer.ignored_output,
        Ending::Crashed(crash) => Some(crash.cause).filter(|cause| Some(cause) != hook.end.as_ref()),
        Ending::Inconclusive(doubt) => Some(doubt.why),
    };
    hook
}
