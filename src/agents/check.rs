//! Refuses an event that the client never sends: a hook that passes on one proves nothing.

use std::mem::discriminant;

use serde_json::Value;

use super::shapes::Part;
use super::{CallFields, Event, patch};
use crate::util::suggest;

/// Why the client would never send an event like this.
#[derive(Debug)]
pub(crate) struct InvalidEvent {
    /// The field to point at.
    pub field: String,
    pub cause: String,
}

impl InvalidEvent {
    pub(super) fn at(field: &str, cause: String) -> Self {
        Self { field: field.into(), cause }
    }
}

impl Event {
    pub(crate) fn check(&self) -> Result<(), InvalidEvent> {
        self.check_fields()?;
        self.kind().call.map_or(Ok(()), |call| self.check_call(call))
    }

    /// All of [`Self::check`] but the tool and its input.
    pub(crate) fn check_fields(&self) -> Result<(), InvalidEvent> {
        let kind = self.kind();
        if let Some(field) = self.fields.keys().find(|field| !kind.has_field(field)) {
            let hint = suggest::hint(field, kind.fields.iter().map(String::as_str));
            return Err(InvalidEvent::at(field, format!("the client never sends `{field}` in {}{hint}", kind.name)));
        }
        for (field, given) in &self.fields {
            let is_a_patch = self.tool().is_some_and(|tool| tool.takes_a_patch && tool.subject.is_empty());
            let varies = kind.call.is_some_and(|call| call.response == field || is_a_patch && call.input == field);
            let usual = kind.usual.get(field).filter(|usual| !usual.is_null() && !varies);
            if let Some(usual) = usual.filter(|usual| discriminant(*usual) != discriminant(given)) {
                return Err(InvalidEvent::at(field, format!("the client sends `{field}` as a value like {usual}")));
            }
        }
        if let Some((field, value)) = kind.matched.zip(self.matched())
            && !kind.values.is_empty()
            && !kind.values.contains(&value)
        {
            let cause = format!("`{field}` is one of {}, never `{value}`", kind.values.join(", "));
            return Err(InvalidEvent::at(field, cause));
        }
        match kind.call {
            Some(call) if self.tool_name().is_none() => {
                Err(InvalidEvent::at("event", format!("{} needs a `{}`", kind.name, call.tool)))
            }
            _ => Ok(()),
        }
    }

    fn check_call(&self, call: CallFields) -> Result<(), InvalidEvent> {
        let (tools, name) = (self.kind().tools, self.tool_name().unwrap_or_default());
        if let Some(former) = tools.former(name) {
            let cause = format!("the client no longer has a tool `{name}`; it sends `{}`", former.now);
            return Err(InvalidEvent::at(call.tool, cause));
        }
        if !tools.exists(name)
            && let Some(near) = suggest::nearest(name, tools.names())
        {
            let cause = format!("the client has no tool `{name}`; did you mean `{near}`?");
            return Err(InvalidEvent::at(call.tool, cause));
        }
        tools.shapes.check(name, Part::Input, self.tool_input())?;
        tools.shapes.check(name, Part::Response, self.tool_response())?;
        let Some(tool) = self.tool() else { return Ok(()) };
        if tool.takes_a_patch {
            let is_a_patch = self.tool_input().and_then(|input| patch::path(tool.subject_in(input)?)).is_some();
            let cause = format!("{name} needs a patch that starts with `*** Begin Patch`; an `action` makes one");
            return if is_a_patch { Ok(()) } else { Err(InvalidEvent::at(call.input, cause)) };
        }
        let mut input = tool.filled();
        input.extend(self.tool_input().and_then(Value::as_object).cloned().unwrap_or_default());
        if !tool.accepts(&input) {
            return Err(InvalidEvent::at(call.input, format!("{name} needs `{}.{}`", call.input, tool.subject)));
        }
        Ok(())
    }

    /// Without the fields that this version of the client never sends.
    pub(crate) fn with_known_fields(&self) -> Self {
        let (mut event, kind) = (self.clone(), self.kind());
        event.fields.retain(|field, _| kind.has_field(field));
        if let Some((call, tool)) = kind.call.zip(self.tool_name()) {
            let shapes = &kind.tools.shapes;
            shapes.keep_known(tool, Part::Input, event.fields.get_mut(call.input));
            shapes.keep_known(tool, Part::Response, event.fields.get_mut(call.response));
        }
        event
    }
}
