//! Small helpers for text.

use std::path::PathBuf;

use serde_json::Value;
use sha1::{Digest, Sha1};

/// What stands in the place of a secret.
pub(crate) const MASK: &str = "***";

/// Applies `change` to every string in `value`.
pub(crate) fn map_strings(value: &mut Value, change: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => {
            for item in items.iter_mut() {
                map_strings(item, change);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                map_strings(field, change);
            }
        }
        _ => {}
    }
}

/// Every string in `value`.
pub(crate) fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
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

/// As much of `text` as fits in one line of `limit` characters.
pub(crate) fn in_one_line(text: &str, limit: usize) -> String {
    let text = text.trim_end().replace('\n', " ");
    if text.chars().count() <= limit { text } else { text.chars().take(limit - 1).chain(['…']).collect() }
}

/// The start of a hash of `parts`, in this many hex digits.
pub(crate) fn digest(parts: &[&str], digits: usize) -> String {
    let hex: String = Sha1::digest(parts.join("\n")).iter().map(|byte| format!("{byte:02x}")).collect();
    hex[..digits].into()
}

/// `1 control`, `2 controls`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `name`, `name-2`, `name-3` and so on.
#[cfg(feature = "cli")]
pub(crate) fn numbered(name: &str) -> impl Iterator<Item = String> {
    (1..).map(move |number| if number == 1 { name.into() } else { format!("{name}-{number}") })
}

/// Where, in code or a command, an absolute path starts that is one of `folders` or lies below one. Quotes do not count.
pub(crate) fn paths_below<'a>(text: &'a str, folders: &'a [PathBuf]) -> impl Iterator<Item = usize> + 'a {
    const QUOTES: [char; 2] = ['"', '\''];
    let is_in_a_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    let starts_a_path = move |before: &str| {
        let bare = before.trim_end_matches(QUOTES).trim_end_matches('/');
        // As in Python's f"/tmp/{name}".
        let word = &bare[bare.trim_end_matches(|c| is_in_a_name(c) || c == '$').len()..];
        let is_a_prefix = before.ends_with(QUOTES) && ["r", "f", "b", "rf", "fr"].contains(&word);
        is_a_prefix || !bare.ends_with(|c| is_in_a_name(c) || "})~".contains(c))
    };
    let names_one = move |rest: &str| {
        folders.iter().any(|folder| {
            let mut written = rest.chars().filter(|c| !QUOTES.contains(c));
            folder.to_string_lossy().chars().all(|c| written.next() == Some(c))
                && !written.next().is_some_and(is_in_a_name)
        })
    };
    text.match_indices('/').map(|(at, _)| at).filter(move |at| names_one(&text[*at..]) && starts_a_path(&text[..*at]))
}

/// `*` stands for any text; nothing else is special.
pub(crate) fn wildcard(pattern: &str, text: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = tail.rsplit_once('*').unwrap_or(("", tail));
    let between = text.strip_prefix(head).and_then(|rest| rest.strip_suffix(last));
    between.and_then(|rest| middle.split('*').try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}
