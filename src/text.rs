//! Small helpers for text.

use serde_json::Value;

/// Applies `change` to every string in `value`.
pub(crate) fn map_strings(value: &mut Value, change: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| map_strings(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| map_strings(field, change)),
        _ => {}
    }
}

/// At most `limit` characters, and a count of the rest. The end stays, since errors come last.
pub(crate) fn shorten(text: &str, limit: usize) -> String {
    let length = text.chars().count();
    if length <= limit {
        return text.into();
    }
    let (head, tail): (String, String) =
        (text.chars().take(limit / 2).collect(), text.chars().skip(length - limit / 2).collect());
    format!("{head} [showing {} of {length} characters] {tail}", limit / 2 * 2)
}

/// `1 control`, `2 controls`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `name`, `name-2`, `name-3` and so on.
pub(crate) fn numbered(name: &str) -> impl Iterator<Item = String> {
    (1..).map(move |number| if number == 1 { name.into() } else { format!("{name}-{number}") })
}
