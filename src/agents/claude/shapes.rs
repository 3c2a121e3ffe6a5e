//! The fields of each tool's input and response.
//!
//! `shapes.json` has them as the type definitions in the client's package give them, with the few more that captured
//! payloads show. A shape is `text`, `number`, `flag`, `any`, a list of one shape, or an object of shapes.

use std::sync::LazyLock;

use serde_json::{Map, Value};

use super::event::InvalidEvent;
use crate::util::suggest;

pub(super) const PARTS: [&str; 2] = ["tool_input", "tool_response"];

/// `part` is one of [`PARTS`].
fn of(tool: &str, part: &str) -> Option<&'static Value> {
    static SHAPES: LazyLock<Map<String, Value>> = LazyLock::new(|| super::json::constant(include_str!("shapes.json")));
    SHAPES.get(tool)?.get(part)
}

/// The fields at the top of `part`, where they are known.
pub(crate) fn fields(tool: &str, part: &str) -> Option<Vec<String>> {
    Some(of(tool, part)?.as_object()?.keys().cloned().collect())
}

/// Refuses a field that `part` never has, or a value of another type.
pub(super) fn check(tool: &str, part: &str, given: &Value) -> Result<(), InvalidEvent> {
    of(tool, part).map_or(Ok(()), |shape| check_value(shape, given, part, tool))
}

fn check_value(shape: &Value, given: &Value, path: &str, tool: &str) -> Result<(), InvalidEvent> {
    let wanted = match (shape, given) {
        (_, Value::Null) => return Ok(()),
        (Value::Object(known), Value::Object(fields)) => {
            return fields.iter().try_for_each(|(field, value)| match known.get(field) {
                Some(shape) => check_value(shape, value, &format!("{path}.{field}"), tool),
                None => {
                    let hint = suggest::hint(field, known.keys().map(String::as_str));
                    let cause = format!("the client never sends `{field}` in the `{path}` of {tool}{hint}");
                    Err(InvalidEvent { field: field.clone(), cause })
                }
            });
        }
        (Value::Array(shape), Value::Array(items)) => {
            return items.iter().try_for_each(|item| check_value(&shape[0], item, path, tool));
        }
        (Value::Object(known), _) => {
            format!("an object with {}", known.keys().take(6).cloned().collect::<Vec<_>>().join(", "))
        }
        (Value::Array(_), _) => "a list".into(),
        _ => match shape.as_str() {
            Some("text") if !given.is_string() => "text".into(),
            Some("number") if !given.is_number() => "a number".into(),
            Some("flag") if !given.is_boolean() => "true or false".into(),
            _ => return Ok(()),
        },
    };
    let field = path.rsplit('.').next().unwrap_or(path).into();
    Err(InvalidEvent { field, cause: format!("the client sends the `{path}` of {tool} as {wanted}") })
}

/// Removes the fields that [`check`] would refuse as unknown.
pub(super) fn keep_known(tool: &str, part: &str, given: &mut Value) {
    fn prune(shape: &Value, given: &mut Value) {
        match (shape, given) {
            (Value::Object(known), Value::Object(fields)) => {
                fields.retain(|field, _| known.contains_key(field));
                for (field, value) in fields.iter_mut() {
                    prune(&known[field], value);
                }
            }
            (Value::Array(shape), Value::Array(items)) => {
                for item in items.iter_mut() {
                    prune(&shape[0], item);
                }
            }
            _ => {}
        }
    }
    if let Some(shape) = of(tool, part) {
        prune(shape, given);
    }
}
