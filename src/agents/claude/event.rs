//! An event as a user writes it: the client's own field names, and only those that matter.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::events::{Detail, EVENTS, Facts};
use super::handler::PROJECT_VARIABLE;
use super::shapes;
use super::tools::{self, Tool};
use crate::util::{files, suggest};

const NAME: &str = "hook_event_name";
pub(super) const SUBAGENT_ID: &str = "a5f0c2d19e7b34a68";

/// Its `hook_event_name` is always a real one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Event(pub(super) Map<String, Value>);

/// Why the client would never send an event like this.
#[derive(Debug)]
pub(crate) struct InvalidEvent {
    /// The field to point at.
    pub field: String,
    pub cause: String,
}

fn invalid<T>(field: &str, cause: String) -> Result<T, InvalidEvent> {
    Err(InvalidEvent { field: field.into(), cause })
}

impl Event {
    /// Without a name of its own, it is the one of `registered` that its fields fit.
    pub(crate) fn new(mut fields: Map<String, Value>, registered: &[&'static Facts]) -> Result<Self, InvalidEvent> {
        match fields.get(NAME) {
            Some(name) if name.as_str().and_then(Facts::named).is_some() => {}
            Some(name) => {
                let hint = suggest::hint(name.as_str().unwrap_or_default(), EVENTS.iter().map(|facts| facts.name));
                return invalid(NAME, format!("the client has no event {name}{hint}"));
            }
            None => drop(fields.insert(NAME.into(), guess(&fields, registered)?.name.into())),
        }
        Ok(Self(fields))
    }

    pub(crate) fn facts(&self) -> &'static Facts {
        self.text(NAME).and_then(Facts::named).expect("an event is only made with a known name")
    }

    pub(crate) fn text(&self, field: &str) -> Option<&str> {
        self.0.get(field)?.as_str()
    }

    pub(crate) fn tool_name(&self) -> Option<&str> {
        self.text("tool_name")
    }

    pub(crate) fn input(&self, field: &str) -> Option<&str> {
        self.0.get("tool_input")?.get(field)?.as_str()
    }

    pub(crate) fn to_value(&self) -> Value {
        Value::Object(self.0.clone())
    }

    /// The same event with `change` applied to each of its strings.
    pub(crate) fn map_text(&self, change: &impl Fn(&str) -> String) -> Self {
        self.map_values(&|value| crate::util::text::map_strings(value, change))
    }

    /// The same event with `change` applied to each field but its name.
    pub(crate) fn map_values(&self, change: &impl Fn(&mut Value)) -> Self {
        let mut fields = self.0.clone();
        for (_, value) in fields.iter_mut().filter(|(field, _)| *field != NAME) {
            change(value);
        }
        Self(fields)
    }

    pub(crate) fn without(&self, field: &str) -> Self {
        Self(
            self.0
                .iter()
                .filter(|(other, _)| *other != field)
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect(),
        )
    }

    /// With `${project}` for the folder `root`.
    pub(crate) fn moved_from(&self, root: &str) -> Self {
        let (root, inside) = (root.trim_end_matches('/'), format!("{}/", root.trim_end_matches('/')));
        self.map_text(&|text| match text {
            _ if root.is_empty() => text.into(),
            _ if text == root => "${project}".into(),
            _ => text.replace(&inside, "${project}/"),
        })
    }

    /// Without the fields that this version of the client never sends.
    pub(crate) fn with_known_fields(&self) -> Self {
        let (mut event, known) = (self.clone(), fields_of(self.facts()));
        event.0.retain(|field, _| known.contains(field));
        for part in shapes::PARTS {
            if let Some((tool, given)) = self.tool_name().zip(event.0.get_mut(part)) {
                shapes::keep_known(tool, part, given);
            }
        }
        event
    }

    /// About how many bytes it takes.
    pub(crate) fn size(&self) -> usize {
        serde_json::to_vec(&self.0).map_or(0, |json| json.len())
    }

    /// Without the fields that only tell one session or call from another.
    pub(crate) fn without_session(&self) -> Self {
        let passing = "session_id prompt_id tool_use_id duration_ms effort model context_window mcp_server";
        let mut fields = self.0.clone();
        fields.retain(|field, value| {
            !passing.split(' ').any(|name| name == field)
                && *value != "${project}"
                && (field != "permission_mode" || *value != "default")
        });
        Self(fields)
    }

    /// The text that it is about: the command, the path, the prompt.
    pub(crate) fn gist(&self) -> &str {
        let subject = self.tool_name().and_then(Tool::named).and_then(|tool| self.input(tool.subject));
        let own = ["prompt", "last_assistant_message"]
            .into_iter()
            .chain(self.facts().matched)
            .find_map(|field| self.text(field));
        subject.or(own).unwrap_or(self.facts().name)
    }

    /// The id of the subagent in whose conversation it happens.
    pub(super) fn subagent(&self) -> Option<&str> {
        let facts = self.facts();
        let is_in_one = facts.name == "SubagentStop"
            || facts.detail == Detail::Model && (self.0.contains_key("agent_type") || self.0.contains_key("agent_id"));
        is_in_one.then(|| self.text("agent_id").unwrap_or(SUBAGENT_ID))
    }

    /// The same call, before it has run.
    pub(super) fn about_to_run(&self) -> Self {
        let mut fields = self.0.clone();
        fields[NAME] = "PreToolUse".into();
        Self(fields)
    }

    pub(super) fn fits_its_tool(&self) -> bool {
        let input = self.0.get("tool_input").and_then(Value::as_object);
        self.tool_name().and_then(Tool::named).is_none_or(|tool| input.is_some_and(|input| tool.accepts(input)))
    }

    /// Refuses what the client never sends: a hook that passes on such an event proves nothing.
    pub(crate) fn check(&self) -> Result<(), InvalidEvent> {
        self.check_fields()?;
        if self.facts().is_about_a_tool() { self.check_call() } else { Ok(()) }
    }

    /// All of [`Self::check`] but the tool call.
    pub(crate) fn check_fields(&self) -> Result<(), InvalidEvent> {
        let facts = self.facts();
        let usual = super::json::constant(facts.fields);
        only_known(&self.0, &fields_of(facts), facts.name)?;
        for (field, given) in &self.0 {
            let same_type = |usual: &Value| std::mem::discriminant(usual) == std::mem::discriminant(given);
            if field != "tool_response" && !usual.get(field).is_none_or(|usual| usual.is_null() || same_type(usual)) {
                return invalid(field, format!("the client sends `{field}` as a value like {}", usual[field]));
            }
        }
        if let Some((field, value)) = facts.matched.and_then(|field| Some((field, self.text(field)?)))
            && !facts.values.is_empty()
            && !facts.values.contains(&value)
        {
            return invalid(field, format!("`{field}` is one of {}, never `{value}`", facts.values.join(", ")));
        }
        Ok(())
    }

    fn check_call(&self) -> Result<(), InvalidEvent> {
        let Some(name) = self.tool_name() else {
            return invalid("event", format!("{} needs a `tool_name`", self.facts().name));
        };
        if let Some((_, now)) = tools::GONE.iter().find(|(gone, _)| *gone == name) {
            return invalid("tool_name", format!("the client no longer has a tool `{name}`; it sends `{now}`"));
        }
        if !tools::exists(name)
            && let Some(near) = suggest::nearest(name, tools::names())
        {
            return invalid("tool_name", format!("the client has no tool `{name}`; did you mean `{near}`?"));
        }
        for part in shapes::PARTS {
            shapes::check(name, part, self.0.get(part).unwrap_or(&Value::Null))?;
        }
        let Some(tool) = Tool::named(name) else { return Ok(()) };
        let mut input = tool.filled();
        input.extend(self.0.get("tool_input").and_then(Value::as_object).cloned().unwrap_or_default());
        if !tool.accepts(&input) {
            return invalid("tool_input", format!("{name} needs `tool_input.{}`", tool.subject));
        }
        Ok(())
    }

    /// With the event's own fields filled in, and its input as the client would present it.
    pub(crate) fn settled(&self, project: &Path, cwd: &Path, home: &Path) -> Self {
        let mut fields = super::json::constant(self.facts().fields);
        fields.extend(self.0.clone());
        if let Some(tool) = self.tool_name().and_then(Tool::named)
            && let Some(Value::Object(input)) = fields.get_mut("tool_input")
            && let Some(subject) = self.input(tool.subject)
        {
            if tool.is_about_a_file() {
                let roots = [(PROJECT_VARIABLE, project)];
                let path = crate::util::shell::expand_root(subject, &roots, home).unwrap_or_else(|| cwd.join(subject));
                input[tool.subject] = files::normalize(&path).to_string_lossy().into();
            } else if tool.name == "Bash" {
                let here = format!("cd {} && ", cwd.display());
                input[tool.subject] = subject.strip_prefix(&here).unwrap_or(subject).into();
            }
            for (field, usual) in tool.filled() {
                input.entry(field).or_insert(usual);
            }
        }
        Self(fields)
    }
}

/// Every top-level field that a payload of this event can have.
pub(crate) fn fields_of(facts: &Facts) -> Vec<String> {
    let shared = [
        (Detail::Session, "session_id transcript_path cwd hook_event_name agent_id agent_type"),
        (Detail::Prompt, "prompt_id"),
        (Detail::Mode, "permission_mode"),
        (Detail::Model, "effort model context_window"),
    ];
    let shared =
        shared.into_iter().filter(|(detail, _)| *detail <= facts.detail).flat_map(|(_, names)| names.split(' '));
    let own = super::json::constant(facts.fields).into_iter().map(|(field, _)| field);
    own.chain(shared.chain(facts.sometimes.iter().copied()).map(String::from)).collect()
}

fn only_known(given: &Map<String, Value>, known: &[String], owner: &str) -> Result<(), InvalidEvent> {
    let Some(field) = given.keys().find(|field| !known.contains(field)) else { return Ok(()) };
    let hint = suggest::hint(field, known.iter().map(String::as_str));
    invalid(field, format!("the client never sends `{field}` in {owner}{hint}"))
}

fn guess(fields: &Map<String, Value>, registered: &[&'static Facts]) -> Result<&'static Facts, InvalidEvent> {
    let fits = |facts: &&Facts| {
        let known = fields_of(facts);
        fields.keys().all(|field| known.contains(field))
    };
    let fitting: Vec<_> = registered.iter().copied().filter(fits).collect();
    match (registered, &fitting[..]) {
        ([only], _) | (_, [only]) => Ok(only),
        // A hook without a working registration fails whichever event this is.
        ([], _) => Ok(EVENTS.iter().find(fits).unwrap_or(&EVENTS[0])),
        _ => {
            let names: Vec<_> = registered.iter().map(|facts| facts.name).collect();
            invalid("event", format!("the hook is registered for {}, so say which in `{NAME}`", names.join(" and ")))
        }
    }
}
