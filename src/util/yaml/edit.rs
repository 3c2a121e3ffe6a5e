//! Adds to a YAML file that a user keeps, and leaves the rest of it byte for byte.

use std::io;
use std::path::Path;

use serde_json::Value;

use super::places::{Place, Places};
use crate::util::files;

/// What is to be added under a top-level key.
pub(crate) enum Addition<'a> {
    /// To a list, with a comment where there is room for one.
    Item(&'a Value, Option<&'a str>),
    Pair(&'a str, &'a Value),
}

/// Whether it could. It cannot where the file is not UTF-8, or would then say anything else than was meant.
pub(crate) fn add(path: &Path, key: &str, additions: &[Addition]) -> io::Result<bool> {
    let bytes = if path.exists() { files::read(path).map_err(files::at(path))? } else { Vec::new() };
    let Ok(whole) = str::from_utf8(&bytes) else { return Ok(false) };
    let text = whole.trim_start_matches('\u{feff}');
    let Some(edited) = additions.iter().try_fold(text.to_owned(), |text, one| with(&text, key, one)) else {
        return Ok(false);
    };
    files::replace(path, [&whole[..whole.len() - text.len()], &edited].concat().as_bytes())?;
    Ok(true)
}

/// `value` in one line, as it can stand after `- `.
pub(crate) fn in_one_line(value: &Value) -> String {
    let usual = super::write(value);
    match value {
        Value::String(_) if usual.lines().count() == 1 => usual.trim_end().into(),
        _ => between_brackets(value),
    }
}

fn between_brackets(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(between_brackets)).join(", ")),
        Value::Object(fields) => {
            format!("{{{}}}", Vec::from_iter(fields.iter().map(|(key, value)| pair(key, value))).join(", "))
        }
        Value::String(text) if !text.contains(|c: char| c.is_control() || ",[]{}:?".contains(c)) => {
            super::write(value).trim_end().into()
        }
        _ => value.to_string(),
    }
}

fn pair(key: &str, value: &Value) -> String {
    format!("{}: {}", between_brackets(&key.into()), between_brackets(value))
}

impl Addition<'_> {
    fn as_a_line(&self) -> String {
        match self {
            Self::Item(value, None) => format!("- {}", in_one_line(value)),
            Self::Item(value, Some(comment)) => {
                format!("- {}  # {}", in_one_line(value), comment.replace(char::is_control, " "))
            }
            Self::Pair(key, value) => format!("{}: {}", between_brackets(&(*key).into()), in_one_line(value)),
        }
    }

    fn between_brackets(&self) -> String {
        match self {
            Self::Item(value, _) => between_brackets(value),
            Self::Pair(key, value) => pair(key, value),
        }
    }

    /// `holder`, which may be null, with it added.
    fn added_to(&self, holder: &Value) -> Value {
        match self {
            Self::Item(value, _) => holder.as_array().into_iter().flatten().chain([*value]).cloned().collect(),
            Self::Pair(key, value) => {
                let mut fields = holder.as_object().cloned().unwrap_or_default();
                fields.insert((*key).into(), (*value).clone());
                fields.into()
            }
        }
    }
}

fn with(text: &str, key: &str, addition: &Addition) -> Option<String> {
    let places = Places::of(text)?;
    let indent_at = |at: usize| {
        let line = &text[text[..at].rfind(['\r', '\n']).map_or(0, |end| end + 1)..];
        &line[..line.len() - line.trim_start_matches(' ').len()]
    };
    let on_a_new_line = |after: usize, lines: String| {
        let end = text[after..].find(['\r', '\n']).map_or(text.len(), |length| after + length);
        (end, format!("\n{lines}"))
    };
    let inside = |holder: Place, part: String| match holder.last() {
        Some(last) => (last.end(), format!(", {part}")),
        None => (holder.end() - 1, part),
    };
    let line = addition.as_a_line();
    let (at, new) = match (places.root(), places.entry(key)) {
        (_, Some((_, holder))) if holder.is_in_brackets() => inside(holder, addition.between_brackets()),
        (_, Some((_, holder))) if holder.last().is_some() => {
            on_a_new_line(holder.end(), format!("{}{line}", indent_at(holder.start())))
        }
        (_, Some((name, _))) => on_a_new_line(name.start(), format!("{}  {line}", indent_at(name.start()))),
        (Some(root), None) if root.is_in_brackets() => inside(root, pair(key, &addition.added_to(&Value::Null))),
        (root, None) => {
            let indent = root.map_or("", |root| indent_at(root.start()));
            let gap = if text.is_empty() || text.ends_with(['\r', '\n']) { "" } else { "\n" };
            (text.len(), format!("{gap}{indent}{key}:\n{indent}  {line}\n"))
        }
    };
    let new = new.replace('\n', ["\r\n", "\r"].into_iter().find(|end| text.contains(end)).unwrap_or("\n"));
    let edited = [&text[..at], &new, &text[at..]].concat();

    let mut meant: Value = serde_yaml::from_str(text).ok()?;
    meant[key] = addition.added_to(&meant[key]);
    (serde_yaml::from_str::<Value>(&edited).ok()? == meant).then_some(edited)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Addition, with};

    #[test]
    fn an_item_is_added_in_the_layout_that_the_file_has() {
        let cases = [
            ("a: 1", "a: 1\nrows:\n  - x\n"),
            ("# only this\n", "# only this\nrows:\n  - x\n"),
            ("rows: # none yet\na: 1\n", "rows: # none yet\n  - x\na: 1\n"),
            ("rows:\n- é # one\n\n# next\na: 1\n", "rows:\n- é # one\n- x\n\n# next\na: 1\n"),
            (
                "rows:\r\n    - b: 1\r\n      c: 2\r\na: 1\r\n",
                "rows:\r\n    - b: 1\r\n      c: 2\r\n    - x\r\na: 1\r\n",
            ),
            ("rows:\n  - |\n    two\n    lines\na: 1\n", "rows:\n  - |\n    two\n    lines\n  - x\na: 1\n"),
            ("rows: [a, b] # two\n", "rows: [a, b, x] # two\n"),
            ("rows: []\n", "rows: [x]\n"),
            ("{\"a\": 1}", "{\"a\": 1, rows: [x]}"),
        ];
        for (before, after) in cases {
            assert_eq!(with(before, "rows", &Addition::Item(&json!("x"), None)).as_deref(), Some(after));
        }
    }

    #[test]
    fn any_text_comes_back_as_it_was_written() {
        for text in ["a: b", "- x", "#", "true", "1.10", "", " a ", "a\nb", "[ -f x ]", "! x", "a, b", "'\"", "\u{1b}"]
        {
            for value in [json!(text), json!({"action": {"shell": text}})] {
                for before in ["rows:\n  - a\n", "rows: [a]\n"] {
                    assert!(with(before, "rows", &Addition::Item(&value, Some("why\n- not"))).is_some(), "{value}");
                }
            }
        }
    }

    #[test]
    fn a_list_that_another_key_shares_is_left_alone() {
        assert_eq!(with("a: &list [b]\nrows: *list\n", "rows", &Addition::Item(&json!("x"), None)), None);
    }
}
