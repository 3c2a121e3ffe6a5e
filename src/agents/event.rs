//! An event as a user writes it: the client's own field names, and only those that matter.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Action, Agent, Deed, EventKind, InvalidEvent, Moment, Part, Tool, patch};
use crate::util::{suggest, text};

/// Every agent has this field on a stop that follows a refused one.
const REPEATED_STOP: &str = "stop_hook_active";

/// Its name is always that of one of its agent's events.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Event {
    pub agent: &'static dyn Agent,
    pub(super) fields: Map<String, Value>,
    /// Its path is sent as it is written, which the client never does.
    pub is_verbatim: bool,
}

impl Event {
    /// The field in which a user names the event, whatever the agent.
    pub(crate) const NAME: &str = "hook_event_name";

    /// Without a name of its own, it is the one of `registered` that its fields fit.
    pub(crate) fn new(
        agent: &'static dyn Agent,
        mut fields: Map<String, Value>,
        registered: &[&'static EventKind],
    ) -> Result<Self, InvalidEvent> {
        match fields.get(Self::NAME) {
            Some(name) if name.as_str().is_some_and(|name| agent.event_named(name).is_some()) => {}
            Some(name) => {
                let hint = suggest::hint(name.as_str().unwrap_or_default(), agent.event_names());
                return Err(InvalidEvent::at(Self::NAME, format!("the client has no event {name}{hint}")));
            }
            None => {
                let kind = guess(agent, &fields, registered)?;
                fields.insert(Self::NAME.into(), kind.name.into());
            }
        }
        let event = Self { agent, fields, is_verbatim: false };
        Ok(agent.respell(&event, event.kind()).unwrap_or(event))
    }

    /// An event of `kind` with nothing in it yet.
    pub(crate) fn bare(agent: &'static dyn Agent, kind: &EventKind) -> Self {
        Self { agent, fields: Map::from_iter([(Self::NAME.into(), kind.name.into())]), is_verbatim: false }
    }

    /// The event of `kind` that `action` raises. `matched` is what a matcher sees of it, such as the tool's name.
    pub(crate) fn of(agent: &'static dyn Agent, kind: &EventKind, matched: &str, action: &Action) -> Self {
        let mut event = Self::bare(agent, kind);
        if let Some(field) = kind.matched {
            event.fields.insert(field.into(), matched.into());
        }
        event.doing(action)
    }

    /// The event of `kind` that the model raises by doing `deed`, through whichever tool it has for that.
    pub(crate) fn of_deed(agent: &'static dyn Agent, kind: &EventKind, deed: Deed, action: &Action) -> Option<Self> {
        Some(Self::of(agent, kind, kind.tools.for_deed(deed)?.name, action))
    }

    /// The same call, as an event of another `kind`.
    pub(crate) fn raised_as(&self, kind: &EventKind) -> Self {
        self.agent.respell(self, kind).unwrap_or_else(|| self.with(Self::NAME, kind.name.into()))
    }

    pub(crate) fn kind(&self) -> &'static EventKind {
        let kind = self.text(Self::NAME).and_then(|name| self.agent.event_named(name));
        kind.expect("an event is only made with a known name")
    }

    pub(crate) fn text(&self, field: &str) -> Option<&str> {
        self.fields.get(field)?.as_str()
    }

    /// What a matcher is tested against.
    pub(crate) fn matched(&self) -> Option<&str> {
        self.text(self.kind().matched?)
    }

    pub(crate) fn tool_name(&self) -> Option<&str> {
        self.text(self.kind().call?.tool)
    }

    /// Its tool, if that is one whose input is known.
    pub(crate) fn tool(&self) -> Option<&'static Tool> {
        self.kind().tools.named(self.tool_name()?)
    }

    pub(crate) fn tool_input(&self) -> Option<&Value> {
        self.fields.get(self.kind().call?.input)
    }

    pub(super) fn tool_response(&self) -> Option<&Value> {
        self.fields.get(self.kind().call?.response)
    }

    pub(super) fn input(&self, field: &str) -> Option<&str> {
        self.tool_input()?.get(field)?.as_str()
    }

    pub(crate) fn action(&self) -> Option<Action> {
        let kind = self.kind();
        let text = || Some(self.text(kind.text?)?.to_owned());
        match kind.moment {
            Moment::Prompt => text().map(Action::Prompt),
            Moment::Stop => text().map(Action::Stop),
            _ => self.agent.read_call(self),
        }
    }

    /// The same event, with `action` in place of its own. An event that carries no action stays as it is.
    pub(crate) fn doing(&self, action: &Action) -> Self {
        let (mut event, kind) = (self.clone(), self.kind());
        if kind.is_about_a_tool() {
            self.agent.write_call(&mut event, action);
        } else if let (Moment::Prompt | Moment::Stop, Some(field)) = (kind.moment, kind.text) {
            event.fields.insert(field.into(), action.subject().into());
        }
        event
    }

    /// The same event, with the call of `other` in place of its own.
    pub(crate) fn with_call_of(&self, other: &Self) -> Self {
        let mut event = self.clone();
        if let Some(call) = self.kind().call {
            event.fields.shift_remove(call.response);
        }
        event.fields.extend(other.fields.clone());
        event
    }

    /// Its fields, laid over `others`. Where those are of the same call, the rest of their input stays.
    pub(crate) fn over(self, mut others: Map<String, Value>) -> Map<String, Value> {
        let is_another_call = self
            .kind()
            .call
            .is_some_and(|call| others.get(call.tool).is_some_and(|tool| *tool != self.fields[call.tool]));
        for (field, own) in self.fields {
            match (others.get_mut(&field), own) {
                (Some(Value::Object(other)), Value::Object(own)) if !is_another_call => other.extend(own),
                (_, own) => _ = others.insert(field, own),
            }
        }
        others
    }

    /// The fields with text that the client adds to it, and that can have other values.
    pub(crate) fn added_texts(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let kind = self.kind();
        let added = kind.usual.iter().filter(|(field, _)| !self.fields.contains_key(*field) && !field.ends_with("_id"));
        added.filter_map(|(field, value)| Some((field.as_str(), value.as_str()?)))
    }

    /// For each field that it could have and has not: its name, and the event with it.
    pub(crate) fn with_each_optional_field(&self) -> Vec<(String, Self)> {
        let kind = self.kind();
        let lacking = kind.optional.iter().filter(|(field, _)| !self.fields.contains_key(*field));
        let mut events: Vec<_> =
            lacking.map(|(field, value)| (field.clone(), self.with(field, value.clone()))).collect();
        let Some((call, tool)) = kind.call.zip(self.tool_name()) else { return events };
        let parts = [(call.input, Part::Input), (call.response, Part::Response)];
        for (key, part) in parts.into_iter().filter(|(key, _)| kind.has_field(key)) {
            let given = self.fields.get(key).and_then(Value::as_object).cloned().unwrap_or_default();
            for (field, value) in kind.tools.shapes.example(tool, part) {
                if !given.contains_key(&field) {
                    let with_it = given.clone().into_iter().chain([(field.clone(), value)]).collect();
                    events.push((field, self.with(key, Value::Object(with_it))));
                }
            }
        }
        events
    }

    /// The file that its call is about.
    pub(crate) fn path(&self) -> Option<String> {
        let is_about_a_file = self.tool()?.deed.is_about_a_file();
        is_about_a_file.then(|| Some(self.action()?.subject().to_owned()))?
    }

    /// The text that it is about: the command, the path, the prompt.
    pub(crate) fn gist(&self) -> &str {
        let subject = self.tool().and_then(|tool| {
            let text = tool.subject_in(self.tool_input()?)?;
            if tool.takes_a_patch { patch::path(text) } else { Some(text) }
        });
        let text = || self.text(self.kind().text?);
        subject.or_else(text).or_else(|| self.matched()).unwrap_or(self.kind().name)
    }

    /// Whether its payload is known to have no field at a `path` such as `a.b`.
    pub(crate) fn lacks(&self, path: &str) -> bool {
        let (first, second) = path.split_once('.').map_or((path, None), |(first, second)| (first, Some(second)));
        let input = self.tool_input().filter(|_| self.kind().call.is_some_and(|call| call.input == first));
        match input.zip(second) {
            Some((input, field)) => input.get(field).is_none(),
            None => !self.fields.contains_key(first) && !self.kind().fields.iter().any(|field| field == first),
        }
    }

    /// The kind of subagent that raises it.
    pub(super) fn subagent_type(&self) -> Option<&str> {
        self.text("agent_type")
    }

    /// The same call with another input, as a hook can rewrite it.
    pub(crate) fn with_input(&self, input: Value) -> Self {
        self.kind().call.map_or_else(|| self.clone(), |call| self.with(call.input, input))
    }

    pub(crate) fn is_a_repeated_stop(&self) -> bool {
        self.fields.get(REPEATED_STOP) == Some(&Value::Bool(true))
    }

    /// The same stop, after a hook has refused it once.
    pub(crate) fn repeated(&self) -> Self {
        self.with(REPEATED_STOP, true.into())
    }

    pub(crate) fn with(&self, field: &str, value: Value) -> Self {
        let mut event = self.clone();
        event.fields.insert(field.into(), value);
        event
    }

    #[cfg(feature = "cli")]
    pub(crate) fn without(&self, field: &str) -> Self {
        let mut event = self.clone();
        event.fields.shift_remove(field);
        event
    }

    /// Without what its tool returned, which can be long.
    #[cfg(feature = "cli")]
    pub(crate) fn without_response(&self) -> Self {
        self.kind().call.map_or_else(|| self.clone(), |call| self.without(call.response))
    }

    #[cfg(feature = "cli")]
    pub(crate) fn without_session(&self) -> Self {
        self.agent.without_session(self)
    }

    pub(crate) fn settled(&self, project: &Path, cwd: &Path, home: &Path) -> Self {
        self.agent.settle(self, project, cwd, home)
    }

    pub(crate) fn to_value(&self) -> Value {
        Value::Object(self.fields.clone())
    }

    /// The reverse of [`Self::to_value`], for a value that has been changed since.
    pub(crate) fn from_value(agent: &'static dyn Agent, value: Value) -> Option<Self> {
        let Value::Object(fields) = value else { return None };
        Self::new(agent, fields, &[]).ok()
    }

    pub(crate) fn to_json(&self) -> String {
        serde_json::to_string(&self.fields).unwrap_or_default()
    }

    /// The same event with `change` applied to each of its strings.
    pub(crate) fn map_text(&self, change: &impl Fn(&str) -> String) -> Self {
        self.map_values(&|value| text::map_strings(value, change))
    }

    /// The same event with `new` wherever it has the text `old`, even as a piece of a patch.
    pub(crate) fn with_swapped(&self, old: &str, new: &str) -> Self {
        let event = self.map_text(&|text| if text == old { new } else { text }.into());
        let Some(mut action) = event.action().filter(|_| event.tool().is_some_and(|tool| tool.takes_a_patch)) else {
            return event;
        };
        let pieces = Vec::from_iter(action.slots().into_iter().map(|(_, piece)| piece).filter(|piece| *piece == old));
        if pieces.is_empty() {
            return event;
        }
        for piece in pieces {
            *piece = new.into();
        }
        event.doing(&action)
    }

    /// The same event with `change` applied to each field but its name.
    pub(crate) fn map_values(&self, change: &impl Fn(&mut Value)) -> Self {
        let mut event = self.clone();
        for (_, value) in event.fields.iter_mut().filter(|(field, _)| *field != Self::NAME) {
            change(value);
        }
        event
    }

    /// With `${project}` for the folder `root`.
    #[cfg(feature = "cli")]
    pub(crate) fn moved_from(&self, root: &str) -> Self {
        let (root, inside) = (root.trim_end_matches('/'), format!("{}/", root.trim_end_matches('/')));
        self.map_text(&|text| match text {
            _ if root.is_empty() => text.into(),
            _ if text == root => "${project}".into(),
            _ => text.replace(&inside, "${project}/"),
        })
    }
}

fn guess(
    agent: &dyn Agent,
    fields: &Map<String, Value>,
    registered: &[&'static EventKind],
) -> Result<&'static EventKind, InvalidEvent> {
    let fits = |kind: &&EventKind| fields.keys().all(|field| kind.has_field(field));
    let fitting: Vec<_> = registered.iter().copied().filter(fits).collect();
    match (registered, &fitting[..]) {
        ([only], _) | (_, [only]) => Ok(only),
        // A hook without a working registration fails whichever event this is.
        ([], _) => Ok(agent.events().iter().find(fits).unwrap_or(&agent.events()[0])),
        _ => {
            let names = registered.iter().map(|kind| kind.name).collect::<Vec<_>>().join(" and ");
            let cause = format!("the hook is registered for {names}, so say which in `{}`", Event::NAME);
            Err(InvalidEvent::at("event", cause))
        }
    }
}
