//! The fields of each tool's input and response.
//!
//! A shape is `text`, `number`, `flag`, `any`, a list of one shape, or an object of shapes.

use std::sync::OnceLock;

use serde_json::{Map, Value};

use super::{InvalidEvent, json};
use crate::util::suggest;

#[derive(Clone, Copy)]
pub(crate) enum Part {
    Input,
    Response,
}

impl Part {
    /// Its key in a table of shapes, and in a case's turns.
    fn key(self) -> &'static str {
        match self {
            Self::Input => "tool_input",
            Self::Response => "tool_response",
        }
    }
}

pub(crate) struct Shapes {
    /// The shape of each part of each tool, as JSON.
    table: &'static str,
    parsed: OnceLock<Map<String, Value>>,
}

impl Shapes {
    pub(super) const fn new(table: &'static str) -> Self {
        Self { table, parsed: OnceLock::new() }
    }

    fn of(&self, tool: &str, part: Part) -> Option<&Value> {
        self.parsed.get_or_init(|| json::constant(self.table)).get(tool)?.get(part.key())
    }

    /// The fields at the top of `part`, where they are known.
    pub(crate) fn fields(&self, tool: &str, part: Part) -> Option<Vec<String>> {
        Some(self.of(tool, part)?.as_object()?.keys().cloned().collect())
    }

    /// A value for each field at the top of `part`. Each text is made of its field's name.
    pub(crate) fn example(&self, tool: &str, part: Part) -> Map<String, Value> {
        match self.of(tool, part).map(|shape| example("", shape)) {
            Some(Value::Object(fields)) => fields,
            _ => Map::new(),
        }
    }

    /// Refuses a field that `part` never has, or a value of another type.
    pub(super) fn check(&self, tool: &str, part: Part, given: Option<&Value>) -> Result<(), InvalidEvent> {
        self.of(tool, part).zip(given).map_or(Ok(()), |(shape, given)| check_value(shape, given, part.key(), tool))
    }

    /// Removes the fields that [`Self::check`] would refuse as unknown.
    pub(super) fn keep_known(&self, tool: &str, part: Part, given: Option<&mut Value>) {
        if let Some((shape, given)) = self.of(tool, part).zip(given) {
            prune(shape, given);
        }
    }
}

fn example(name: &str, shape: &Value) -> Value {
    match shape {
        Value::Object(fields) => fields.iter().map(|(field, shape)| (field.clone(), example(field, shape))).collect(),
        Value::Array(items) => items.iter().map(|item| example(name, item)).collect(),
        _ if shape == "number" => 1.into(),
        _ if shape == "flag" => true.into(),
        _ => format!("some-{name}").into(),
    }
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
