//! A one-turn session with a real client that shows nothing of its hooks' runs. It runs inside a world.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use serde_json::Value;

use super::real::{RealClient, Scenario, Trace};
use super::server::serve;
use super::{Action, Deed, Event, Moment, Scope, Session, staging};
use crate::confine::process::{Finished, Launch, Linger, Streams};
use crate::report::Effect;
use crate::util::site::Site;
use crate::util::{files, text};

/// A stop that is refused again and again is ended by refusing the next request.
const MOST_REQUESTS: usize = 2;

/// What the scripted model answers.
pub(super) enum Reply<'a> {
    /// The call of this event.
    Call(&'a Event),
    Text(&'a str),
}

pub(super) struct Setting<'a> {
    pub site: &'a Site,
    /// An empty folder for the client's own files.
    pub home: &'a Path,
    /// The model's.
    pub address: &'a str,
    pub prompt: &'a str,
}

pub(super) struct Invocation {
    pub arguments: Vec<String>,
    pub env: BTreeMap<String, String>,
}

/// How one client is driven.
pub(super) struct Scripted {
    pub diagnosis: &'static str,
    /// A part of the path that it asks the model at.
    pub endpoint: &'static str,
    /// The reply as server-sent events.
    pub stream: fn(Reply) -> String,
    /// Writes its files. What it returns must keep any call from running, whatever a hook answers.
    pub prepare: fn(&Setting) -> io::Result<Invocation>,
    /// A part of what the model is told when a hook has refused its call.
    pub refusal: &'static str,
    /// A part of what it is told when the client has refused the call before any hook heard of it.
    pub turned_away: Option<&'static str>,
    /// Whether a session that ended before the model had an answer was ended by a hook, and not by a failure.
    pub was_stopped: fn(&Finished, &Path) -> bool,
}

impl RealClient for Scripted {
    fn diagnosis(&self) -> &'static str {
        self.diagnosis
    }

    fn obstacle(&self, event: &Event, scenario: &Scenario) -> Option<String> {
        let kind = event.kind();
        let is_scripted = |field: &str| {
            field == Event::NAME
                || kind.text == Some(field)
                || kind.call.is_some_and(|call| [call.tool, call.input].contains(&field))
        };
        let chosen =
            event.fields.iter().find(|(field, value)| !is_scripted(field) && kind.usual.get(*field) != Some(value));
        let is_the_usual_one = event.agent.event_at(kind.moment).is_some_and(|usual| usual.is_called(kind.name));
        let is_raised = matches!(kind.moment, Moment::BeforeCall | Moment::Prompt | Moment::Stop | Moment::Opening);
        let is_outside = |(scope, settings): &(Scope, super::Settings)| {
            !matches!(scope, Scope::Project | Scope::Local) && scenario.own.iter().any(|own| own.file == settings.path)
        };
        let has_rules =
            scenario.files.iter().any(|(_, own)| own.permissions.in_force().any(|(_, rule)| rule.is_a_guardrail()));
        let why = match chosen {
            _ if !is_raised || !is_the_usual_one => &format!("a scripted session does not raise this {}", kind.name),
            Some((field, _)) => &format!("the real client chooses `{field}` itself"),
            _ if kind.is_about_a_tool() && !event.tool().is_some_and(|tool| Deed::EVERYDAY.contains(&tool.deed)) => {
                "a scripted session only runs commands, and reads and changes files"
            }
            _ if scenario.files.iter().any(is_outside) => "a scripted session has only the project's own hooks",
            _ if scenario.judges_rules && has_rules => "what keeps the call from running comes before the rules",
            _ if scenario.expects_a_question => "nobody is there to answer a hook's question",
            _ if scenario.has_history => "a scripted session has no earlier turns",
            _ if scenario.has_moved => "a scripted session starts in the project's folder",
            _ => return None,
        };
        Some(why.into())
    }

    fn is_silenced(&self, _: &Scenario) -> bool {
        false
    }

    fn play(&self, scenario: &Scenario, event: &Event, session: &Session) -> io::Result<Trace> {
        let (site, home) = (session.site, session.site.tmp.join(".client"));
        let event = event.settled(&site.project, &site.cwd, &site.home);
        staging::stage(&event, &site.cwd, site)?;
        write_settings(scenario, &event, site)?;
        site.make_folder(&home)?;
        let (action, mut requests) = (event.action(), Vec::new());
        let mut answer = |path: &str, body: Value| {
            requests.push(path.contains(self.endpoint).then_some(body)?);
            let reply = match &action {
                _ if requests.len() > MOST_REQUESTS => return None,
                _ if requests.len() == 1 && event.kind().is_about_a_tool() => Reply::Call(&event),
                Some(Action::Stop(text)) => Reply::Text(text),
                _ => Reply::Text("All done."),
            };
            Some(("text/event-stream", (self.stream)(reply)))
        };
        let prompt = if let Some(Action::Prompt(text)) = &action { text } else { "Do the task." };
        let run = serve(site.port, &mut answer, |address| {
            let Invocation { arguments, env } = (self.prepare)(&Setting { site, home: &home, address, prompt })?;
            let words = [site.wrapper.clone(), vec![scenario.program.to_string_lossy().into()], arguments].concat();
            let (env, timeout) = (&site.env.clone().into_iter().chain(env).collect(), scenario.time_limit());
            io::Result::Ok(
                Launch {
                    words: &words,
                    cwd: &site.project,
                    env,
                    stdin: b"",
                    channel: Streams::Pipes,
                    timeout,
                    linger: Linger::Briefly,
                }
                .run(),
            )
        })??;
        self.trace(&event, &run, &requests, &home)
    }
}

impl Scripted {
    fn trace(&self, event: &Event, run: &Finished, requests: &[Value], home: &Path) -> io::Result<Trace> {
        let sent = requests.iter().flat_map(text::strings).collect::<Vec<_>>().join("\n");
        let (moment, needed) = (event.kind().moment, if event.kind().is_about_a_tool() { 2 } else { 1 });
        let is_refused = match moment {
            _ if requests.len() >= needed && moment == Moment::BeforeCall => sent.contains(self.refusal),
            _ if requests.len() >= needed => moment == Moment::Stop && requests.len() > 1,
            _ if requests.len() + 1 == needed && moment != Moment::Stop && (self.was_stopped)(run, home) => true,
            _ => {
                let said = text::shorten(run.stderr.trim(), 400);
                return Err(io::Error::other(format!("the real client ended early ({}): {said}", run.end)));
            }
        };
        Ok(Trace {
            raised: self.turned_away.is_none_or(|sign| !sent.contains(sign)),
            effects: is_refused.then_some(Effect::Block).into_iter().collect(),
            sent: Some(sent),
            ..Trace::default()
        })
    }
}

/// Leaves the project with the scenario's files alone, in which every other handler does nothing.
fn write_settings(scenario: &Scenario, event: &Event, site: &Site) -> io::Result<()> {
    let is_the_projects = |scope: &Scope| matches!(scope, Scope::Project | Scope::Local);
    for (_, path) in event
        .agent
        .settings_files(&site.project, &site.home)
        .iter()
        .filter(|own| is_the_projects(&own.0) && own.1.exists())
    {
        site.clear(path)?;
    }
    for (_, settings) in scenario.files.iter().filter(|own| is_the_projects(&own.0)) {
        let idle = if files::has_extension(&settings.path, "toml") {
            "\"true\""
        } else {
            r#"{"type":"command","command":"true"}"#
        };
        let text = scenario.with_others_withheld(settings, idle);
        site.write(&site.place_of(&settings.path), site.relocate(&text).as_bytes())?;
    }
    Ok(())
}

/// For [`Invocation::env`].
pub(super) fn variables<const N: usize>(pairs: [(&str, &str); N]) -> BTreeMap<String, String> {
    pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
}
