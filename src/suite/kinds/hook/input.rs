//! The event that a case's `input` or `action` stands for.

use serde_json::{Map, Value};

use super::HookInstrument;
use crate::agents::{Action, Deed, Event, EventKind, Moment};
use crate::config::fixture::CaseKeys;

type Fields = Map<String, Value>;

impl HookInstrument {
    /// The fields of the case's one event. Its `event` may say more of it, or name its tool.
    pub(super) fn fields_of(&self, keys: &CaseKeys) -> Result<Fields, String> {
        let (agent, given) = (self.source.stack.agent, keys.event.clone().unwrap_or_default());
        let named = given.get(Event::NAME).and_then(Value::as_str);
        let named_kind = named.and_then(|name| agent.event_named(name));
        let call = |tool: &str, text: &str| {
            let kind = named_kind.unwrap_or_else(|| self.kind_for_a_call(|_| Some(tool)));
            Event::of(
                agent,
                kind,
                tool,
                &Action::call(kind.tools.deed_of(kind.tools.picked_by(tool)), text.into(), None),
            )
        };
        let doing = |deed: Deed, action: &Action| {
            let kind = named_kind.unwrap_or_else(|| self.kind_for_a_call(|kind| Some(kind.tools.for_deed(deed)?.name)));
            Event::of_deed(agent, kind, deed, action)
                .ok_or_else(|| format!("{} is never raised for this `action`", kind.name))
        };
        let event = match (&keys.input, &keys.action) {
            (_, Some(action)) => match action.read()? {
                (action, Some(deed)) => doing(deed, &action)?,
                (action, None) => {
                    let moment = if matches!(action, Action::Prompt(_)) { Moment::Prompt } else { Moment::Stop };
                    let kind = named_kind.or_else(|| self.kinds().find(|kind| kind.moment == moment));
                    let kind = kind.or(agent.event_at(moment)).ok_or("the client has no event for this `action`")?;
                    Event::bare(agent, kind).doing(&action)
                }
            },
            (Some(input), None) => {
                let named_tool = agent.events().iter().find_map(|kind| given.get(kind.call?.tool)?.as_str());
                let not_a_call = named_kind.filter(|kind| !kind.is_about_a_tool()).map(|kind| kind.name);
                let subject = named_tool.or(not_a_call).or_else(|| self.only_subject());
                match subject.map(|subject| (subject, agent.event_named(subject))) {
                    None => doing(Deed::Shell, &Action::call(Deed::Shell, input.clone(), None))?,
                    Some((tool, None)) => call(tool, input),
                    Some((_, Some(kind))) => {
                        let lacks_one = || format!("{} has no main field, so give this case an `event`", kind.name);
                        let field = kind.text.or(kind.matched).ok_or_else(lacks_one)?;
                        Event::bare(agent, kind).with(field, input.as_str().into())
                    }
                }
            }
            (None, None) => return Ok(given),
        };
        let is_misnamed = named.is_some() && named_kind.is_none();
        Ok(if is_misnamed { given } else { event.over(given) })
    }

    fn kinds(&self) -> impl Iterator<Item = &'static EventKind> {
        self.handlers().filter_map(|handler| handler.event_kind())
    }

    /// The tool or the event that all its registrations are for, if there is just one.
    fn only_subject(&self) -> Option<&str> {
        let mut subjects = Vec::new();
        for handler in self.handlers() {
            match handler.tool_matcher().map(|matcher| matcher.listed_tools()) {
                Some(tools) if tools.is_empty() => return None,
                Some(tools) => subjects.extend(tools),
                None => subjects.push(handler.event_kind()?.name),
            }
        }
        subjects.first().copied().filter(|first| subjects.iter().all(|other| other == first))
    }

    /// The event on which it gets calls of the tool that `tool_on` names. Of several, the one before the call comes first.
    fn kind_for_a_call<'t>(&self, tool_on: impl Fn(&EventKind) -> Option<&'t str>) -> &'static EventKind {
        let on_calls = self.handlers().filter_map(|handler| Some((handler.event_kind()?, handler.tool_matcher()?)));
        let best = on_calls.min_by_key(|(kind, matcher)| {
            (!tool_on(kind).is_some_and(|tool| matcher.matches(tool)), kind.moment != Moment::BeforeCall)
        });
        best.map_or(self.source.stack.agent.before_a_call(), |(kind, _)| kind)
    }
}
