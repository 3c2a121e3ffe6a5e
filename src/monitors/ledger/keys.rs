//! One entry under `ledgers` in `mustfire.yaml`.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::row::Cell;

/// Fields, and the values that each must have. A dotted name reaches a nested field.
pub(crate) type Filter = IndexMap<String, Choices>;

/// A log that a hook writes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct LedgerKeys {
    /// The file, or a glob for rotated and gzipped ones. It is from the project, or from `~`.
    pub path: String,
    /// For text lines: a regular expression whose named groups are the fields.
    pub pattern: Option<String>,
    /// The hook that writes it, named as an instrument names it.
    pub hook: Option<String>,
    /// The field that holds a row's time.
    pub time: Option<String>,
    /// This instrument's rows in a shared log.
    #[serde(rename = "where")]
    pub own: Option<Filter>,
    /// The rows that it claims to watch.
    pub window: Option<Filter>,
    /// The rows in which it had something to judge.
    pub evidence: Option<Filter>,
    /// The rows in which it fired. The default is all of them.
    pub fired: Option<Filter>,
    /// The rows that show that someone acted on a firing.
    pub acted: Option<Filter>,
    /// A field that is meant to measure how things went.
    pub outcome: Option<OutcomeKeys>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct OutcomeKeys {
    /// The field that holds the outcome.
    pub field: String,
    /// The outcomes that should all be possible.
    pub values: Option<Choices>,
    /// The field that records what was done.
    pub action: Option<String>,
}

/// A value, or a list that means any of them. `"*"` is any value but an empty one, 0, `false` or `null`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(try_from = "Value")]
pub(crate) struct Choices(pub(super) Vec<Value>);

impl TryFrom<Value> for Choices {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let choices = if let Value::Array(choices) = value { choices } else { vec![value] };
        if choices.is_empty() || choices.iter().any(|choice| choice.is_object() || choice.is_array()) {
            return Err("give a value or a list of values; a nested field has a dotted name, such as details.score");
        }
        Ok(Self(choices))
    }
}

impl Choices {
    pub(super) fn admit(&self, cell: Option<&Cell>) -> bool {
        self.0.iter().any(|choice| is_met(choice, cell))
    }
}

/// Types do not count, because a shell script writes `"2"` and `"true"` as readily as `2` and `true`.
pub(super) fn is_met(choice: &Value, cell: Option<&Cell>) -> bool {
    let Some(Cell { text, is_list }) = cell else { return choice.is_null() };
    match choice {
        Value::String(any) if any == "*" => {
            !matches!(text.trim(), "" | "[]" | "{}" | "0" | "false" | "False" | "null" | "None")
        }
        _ if *is_list => Cell::items(text).any(|item| is_met(choice, Some(&item))),
        Value::String(wanted) => text == wanted,
        Value::Number(wanted) => text.parse().ok() == wanted.as_f64(),
        Value::Bool(wanted) => text.eq_ignore_ascii_case(if *wanted { "true" } else { "false" }),
        _ => text == "null",
    }
}
