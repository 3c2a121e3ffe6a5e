//! `mustfire try`: one event through every rule and hook that the client would load.

use std::path::Path;

use serde_json::{Map, Value};

use crate::agents::{self, Agent, Deed, Event, Ruling, Tool, Within, counterpart};
use crate::config::project::Project;
use crate::report::{Effect, Environment, Trial, TriedHook};
use crate::run::{self, Context, Delivery, Ending, Events, Fate, Heard, Source};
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
    let is_plain = !values.first().is_some_and(|value| value.starts_with('{'));
    let deed = agents::DEFAULT.tools().named(what).map(|tool| tool.deed).filter(|deed| Deed::EVERYDAY.contains(deed));
    if let Some(deed) = deed.filter(|_| agent != agents::DEFAULT && (is_plain || !tools.exists(what))) {
        return as_an_action(agent, deed, event_from_words(agents::DEFAULT, what, values, None)?, event);
    }
    if let Some(kind) = agent.event_named(what).or_else(|| counterpart::event(agent, what)) {
        fields.insert(Event::NAME.into(), kind.name.into());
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

/// The fields with which `agent` does what the default agent does with `fields`.
fn as_an_action(
    agent: &'static dyn Agent,
    deed: Deed,
    fields: Map<String, Value>,
    event: Option<&str>,
) -> Result<Map<String, Value>, Error> {
    let named = |name: &str| agent.event_named(name).or_else(|| counterpart::event(agent, name));
    let kind = event.map_or(Some(agent.before_a_call()), named).filter(|kind| kind.is_about_a_tool());
    let action = Event::from_value(agents::DEFAULT, fields.into()).and_then(|theirs| theirs.action());
    let own = kind.zip(action).and_then(|(kind, action)| Event::of_deed(agent, kind, deed, &action));
    match own.map(|own| own.to_value()) {
        Some(Value::Object(fields)) => Ok(fields),
        _ => Err(Error::Usage(format!(
            "{} has no such call; give its command or its path, and an event about a call",
            agent.name()
        ))),
    }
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
    fields.retain(|field, _| !field.ends_with("transcript_path") && field != "transcriptPath");
    let event = Event::new(agent, fields, &[])
        .and_then(|event| event.check_fields().map(|()| event))
        .map_err(|invalid| Error::Usage(invalid.cause))?;
    Ok(event.moved_from(&root))
}

pub(crate) fn run(context: &Context, source: &Source, event: &Event) -> Result<Trial, Error> {
    let (project, everyone) = (&context.project, Vec::from_iter(0..source.stack.handlers.len()));
    let (needs, events) = (source.needs(project), Events::only(event.clone()));
    let delivery = Delivery::new(source, &needs, WorldSpec::default(), &events, &everyone);
    let fate = run::fate(context, &delivery).map_err(std::io::Error::from)?;
    let hooks = fate.hooks.iter().map(|heard| tried(heard, source, project)).collect();
    let missing = source.stack.missing_plugins.first().map(|id| format!("plugin {id} is not installed here"));
    let doubt = fate.result.doubt().map(|doubt| doubt.why.clone()).or(missing).filter(|_| !is_surely_stopped(&fate));
    let rule = fate.ruling.as_ref().and_then(|ruling| Some(&source.stack.permissions.rules[ruling.rule?]));
    let is_halted = fate.result.outcome.fails_the_call || source.stack.fatal_defect().is_some();
    let (proceeds, outcome) = (fate.effect().is_none() && !is_halted, fate.result.outcome);
    Ok(Trial {
        input: event.to_value(),
        environment: Environment::confined(context.worlds.sandbox.reached(), Some(event.agent.simulated())),
        permission: fate.ruling.and_then(|ruling| ruling.permission),
        rule: rule.map(|rule| run::rule_as_a_decider(event.agent, rule, project)),
        proceeds: doubt.is_none().then_some(proceeds),
        doubt,
        model_sees: outcome.model_sees,
        user_sees: outcome.user_sees,
        effects: outcome.effects.into_iter().collect(),
        rewrite: outcome.rewrite,
        hooks,
    })
}

/// One refusal or question is enough, whatever the others would say.
fn is_surely_stopped(fate: &Fate) -> bool {
    let stops = |hook: &Heard| hook.result.doubt().is_none() && !hook.result.outcome.proceeds();
    fate.effect().is_some()
        && (fate.ruling.as_ref().is_some_and(Ruling::stops)
            || fate.hooks.iter().any(|hook| hook.is_in_force && !hook.is_at_the_prompt && stops(hook)))
}

fn tried(heard: &Heard, source: &Source, project: &Project) -> TriedHook {
    let (handler, result) = (&source.stack.handlers[heard.index], &heard.result);
    let run = result.finished.as_ref();
    let end = run.map(|run| run.end.to_string());
    let within = handler.within.as_ref().filter(|_| !heard.is_in_force).map(Within::when);
    TriedHook {
        command: handler.text(),
        file: project.show(&handler.file),
        line: handler.line(),
        ran: run.is_some(),
        observed: result.observed(Effect::Quiet),
        why: match &result.ending {
            Ending::NotReached(why) => why.as_ref().map(|finding| finding.message.clone()),
            Ending::Decided => result.answer.ignored_output.clone(),
            Ending::Crashed(crash) => Some(crash.cause.clone()).filter(|cause| Some(cause) != end.as_ref()),
            Ending::Inconclusive(doubt) => Some(doubt.why.clone()),
        },
        only: within.or_else(|| heard.is_at_the_prompt.then(|| "when the user would be asked".into())),
        end,
        milliseconds: run.map_or(0, |run| run.took.as_millis() as u64),
        stdout: run.map(|run| run.stdout.clone()).unwrap_or_default(),
        stderr: run.map(|run| run.stderr.clone()).unwrap_or_default(),
        index: heard.index,
        is_at_the_prompt: heard.is_at_the_prompt,
    }
}
