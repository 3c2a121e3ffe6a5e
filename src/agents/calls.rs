//! A tool call as an action and back, as far as an agent's table of tools describes that.

use serde_json::{Map, Value};

use super::{Action, Deed, Event, patch};
use crate::util::shell;

/// The fields of the parts of an action that only some tools have.
pub(super) struct PartNames {
    /// The text that an edit replaces.
    pub old: &'static str,
    /// The kind of subagent that gets a task.
    pub delegate: &'static str,
}

/// Without the output of a command.
pub(super) fn read(event: &Event, names: &PartNames) -> Option<Action> {
    let (tool, input) = (event.tool()?, |field: &str| event.input(field).map(String::from));
    let subject = tool.subject_in(event.tool_input()?)?;
    if tool.takes_a_patch {
        return patch::read(subject);
    }
    let mut action = Action::call(tool.deed, subject.into(), tool.written.and_then(input));
    match &mut action {
        Action::Edit { old, .. } => *old = input(names.old),
        Action::Delegate { to, .. } => *to = input(names.delegate),
        _ => {}
    }
    Some(action)
}

/// Without the output of a command.
pub(super) fn write(event: &mut Event, action: &Action, names: &PartNames) {
    let (tool, Some(call)) = (event.tool(), event.kind().call) else { return };
    // Any field will do for a tool whose input is not known.
    let Some(tool) = tool else { return set(event, call.input, "text", action.subject()) };
    match action {
        _ if tool.takes_a_patch && tool.subject.is_empty() => {
            event.fields.insert(call.input.into(), patch::write(action).into());
            return;
        }
        _ if tool.takes_a_patch => return set(event, call.input, tool.subject, &patch::write(action)),
        Action::Read { path } if tool.deed == Deed::Shell => {
            return set(event, call.input, tool.subject, &format!("cat {}", as_a_word(path)));
        }
        _ => set(event, call.input, tool.subject, action.subject()),
    }
    match action {
        Action::Edit { old: Some(old), .. } if tool.filled().contains_key(names.old) => {
            set(event, call.input, names.old, old);
        }
        Action::Delegate { to: Some(to), .. } => set(event, call.input, names.delegate, to),
        _ => {}
    }
    if let Some((field, text)) = tool.written.zip(action.written()) {
        set(event, call.input, field, text);
    }
}

/// A model leaves `~` and a placeholder's path bare.
fn as_a_word(path: &str) -> String {
    if path.contains([' ', '\'', '"', ';', '&', '|', '(', '<', '>']) { shell::quote(path) } else { path.into() }
}

/// Sets `field` in the object `part` of `event`.
pub(super) fn set(event: &mut Event, part: &str, field: &str, text: &str) {
    if let Value::Object(fields) = event.fields.entry(part).or_insert_with(|| Map::new().into()) {
        fields.insert(field.into(), text.into());
    }
}

/// `event` with the fields that it always has, and those that its tool's input always has.
pub(super) fn filled_in(event: &Event) -> Event {
    let (kind, mut filled) = (event.kind(), event.clone());
    filled.fields.clone_from(&kind.usual);
    filled.fields.extend(event.fields.clone());
    if let Some((tool, call)) = event.tool().zip(kind.call)
        && let Some(Value::Object(input)) = filled.fields.get_mut(call.input)
    {
        for (field, usual) in tool.filled() {
            input.entry(field).or_insert(usual);
        }
    }
    filled
}

/// `event` without the `passing` fields, and without the folder if that is the project's.
pub(super) fn without_session(event: &Event, passing: &str) -> Event {
    let mut event = event.clone();
    event.fields.retain(|field, value| {
        !passing.split_whitespace().any(|name| name == field)
            && *value != "${project}"
            && (field != "permission_mode" || *value != "default")
    });
    event
}
