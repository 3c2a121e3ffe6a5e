//! A first `ledgers` entry for a file that a hook was seen to add rows to.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value, json};

use crate::util::time;

const TIMED_LINE: &str = r"^\[?(?<time>\d{4}-\d\d-\d\d[T ][\d:.]+(?:Z|[+-][\d:]+)?)\]?\s*(?<text>.*)";
const REFUSALS: [&str; 6] = ["deny", "denied", "block", "blocked", "reject", "rejected"];

/// `text` is the file after several runs. With fewer than two rows it is overwritten, and no log.
pub(crate) fn entry(path: &str, text: &str, hook: &str) -> Option<Value> {
    static CHANGING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|20\d\d-?[01]\d(?:[-_T:]?\d\d)*").expect("it is valid")
    });
    let mut entry = json!({"path": CHANGING.replace_all(path, "*"), "hook": hook});
    let values: Vec<Value> = serde_json::Deserializer::from_str(text).into_iter().map_while(Result::ok).collect();
    let rows = values.iter().flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    let rows: Vec<_> = rows.filter_map(Value::as_object).collect();
    let lines: Vec<_> = text.lines().collect();
    if rows.len() > 1 {
        describe(&rows, &mut entry);
    } else if !rows.is_empty() || lines.len() < 2 {
        return None;
    } else if Regex::new(TIMED_LINE).is_ok_and(|timed| lines.iter().all(|line| timed.is_match(line))) {
        (entry["pattern"], entry["time"]) = (TIMED_LINE.into(), "time".into());
    } else if path.contains("log") {
        entry["pattern"] = "(?<text>.*)".into();
    } else {
        return None;
    }
    Some(entry)
}

fn describe(rows: &[&Map<String, Value>], entry: &mut Value) {
    let is_a_time = |value: &Value| {
        time::parse(value.to_string().trim_matches('"'))
            .is_some_and(|time| jiff::Timestamp::now().duration_since(time).as_hours().abs() < 48)
    };
    if let Some(field) = rows[0].keys().find(|field| rows.iter().all(|row| row.get(*field).is_some_and(is_a_time))) {
        entry["time"] = field.as_str().into();
    }
    if let Some(name) = rows[0].get("hook").filter(|name| rows.iter().all(|row| row.get("hook") == Some(name))) {
        entry["where"] = json!({"hook": name});
    }
    let refuses = |value: &Value| value.as_str().is_some_and(|text| REFUSALS.contains(&&*text.to_lowercase()));
    if let Some((field, value)) = rows.iter().copied().flatten().find(|(_, value)| refuses(value)) {
        entry["fired"] = json!({field: value});
    }
}
