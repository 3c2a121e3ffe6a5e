//! How the client classifies what a hook printed.

use indexmap::IndexMap;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::events::{Facts, OnContext};
use super::schema::{self, Shape};
use crate::agents::json;

pub(super) enum Stdout {
    Text,
    /// It is taken for an answer, and all of it is dropped for this reason.
    Invalid(String),
    /// The hook has moved itself to the background.
    Background,
    Valid(Map<String, Value>),
}

/// As JavaScript's `trim`, which also takes a byte order mark.
pub(super) fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

pub(super) fn classify(stdout: &str) -> Stdout {
    let text = trim(stdout);
    let detaches = |fields: &Map<String, Value>| fields.get("async") == Some(&Value::Bool(true));
    if text.lines().next().and_then(|line| object(line).ok()).is_some_and(|fields| detaches(&fields)) {
        return Stdout::Background;
    }
    if !(text.starts_with('{') && text.ends_with('}')) {
        return Stdout::Text;
    }
    match object(text) {
        Ok(fields) if detaches(&fields) => Stdout::Background,
        Ok(fields) => complaint(&fields).map_or(Stdout::Valid(fields), Stdout::Invalid),
        Err(error) => {
            let is_log = |line: &str| {
                object(line).is_ok_and(|fields| schema::OUTPUT.iter().all(|(key, _)| !fields.contains_key(*key)))
            };
            match text.lines().filter(|line| !line.trim().is_empty()).all(is_log) {
                true => Stdout::Text,
                false => Stdout::Invalid(format!("stdout is not one JSON object: {error}")),
            }
        }
    }
}

fn object(text: &str) -> serde_json::Result<Map<String, Value>> {
    let members: IndexMap<String, &RawValue> = serde_json::from_str(text)?;
    Ok(members.into_iter().map(|(key, raw)| (key, json::lenient(raw))).collect())
}

fn complaint(fields: &Map<String, Value>) -> Option<String> {
    let first = |shapes: schema::Fields, fields: &Map<String, Value>| {
        shapes.iter().find_map(|(key, shape)| shape.complaint(key, fields.get(*key)?))
    };
    if let Some(complaint) = first(schema::OUTPUT, fields) {
        return Some(complaint);
    }
    let specific = fields.get("hookSpecificOutput")?.as_object()?;
    let Some(facts) = specific.get("hookEventName").and_then(Value::as_str).and_then(Facts::named) else {
        return Some("`hookSpecificOutput` needs a `hookEventName` that names the event".into());
    };
    if let Some(context) = specific.get("additionalContext") {
        if facts.rules.is_some_and(|rules| rules.context == OnContext::Invalid) && !specific.contains_key("decision") {
            return Some(format!("{} takes no `additionalContext`", facts.name));
        }
        if let Some(complaint) = Shape::Text.complaint("additionalContext", context) {
            return Some(complaint);
        }
    }
    if facts.name == "PermissionRequest" {
        let behavior = specific.get("decision").map_or(&Value::Null, |decision| &decision["behavior"]);
        return Shape::OneOf(&["allow", "deny"]).complaint("decision.behavior", behavior);
    }
    first(schema::specific_output(facts.name), specific)
}
