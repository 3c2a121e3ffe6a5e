//! JSON that remembers the line of each value.

use indexmap::IndexMap;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

/// One value in a document. A key that is given twice keeps its last value, as in JavaScript.
#[derive(Clone, Copy)]
pub(super) struct JsonNode<'a> {
    raw: &'a RawValue,
    document: &'a JsonDocument<'a>,
}

pub(super) struct JsonDocument<'a> {
    text: &'a str,
    root: &'a RawValue,
    line_ends: Vec<usize>,
}

impl<'a> JsonDocument<'a> {
    pub(super) fn parse(text: &'a str) -> serde_json::Result<Self> {
        let line_ends = text.match_indices('\n').map(|(at, _)| at).collect();
        Ok(Self { text, root: serde_json::from_str(text)?, line_ends })
    }

    pub(super) fn root(&'a self) -> JsonNode<'a> {
        JsonNode { raw: self.root, document: self }
    }
}

impl<'a> JsonNode<'a> {
    pub(super) fn span(self) -> std::ops::Range<usize> {
        let start = self.raw.get().as_ptr().addr() - self.document.text.as_ptr().addr();
        start..start + self.raw.get().len()
    }

    pub(super) fn line(self) -> usize {
        self.document.line_ends.partition_point(|end| *end < self.span().start) + 1
    }

    pub(super) fn object(self) -> Option<IndexMap<String, Self>> {
        let members: IndexMap<String, &'a RawValue> = serde_json::from_str(self.raw.get()).ok()?;
        Some(members.into_iter().map(|(key, raw)| (key, Self { raw, ..self })).collect())
    }

    /// In their order, with a key that is given twice too. It has none unless it is an object.
    pub(super) fn members(self) -> Vec<(String, Self)> {
        let members = serde_json::Deserializer::from_str(self.raw.get()).deserialize_map(Members).unwrap_or_default();
        members.into_iter().map(|(key, raw)| (key, Self { raw, ..self })).collect()
    }

    pub(super) fn array(self) -> Option<Vec<Self>> {
        let items: Vec<&'a RawValue> = serde_json::from_str(self.raw.get()).ok()?;
        Some(items.into_iter().map(|raw| Self { raw, ..self }).collect())
    }

    pub(super) fn get<T: serde::de::DeserializeOwned>(self) -> Option<T> {
        serde_json::from_str(self.raw.get()).ok()
    }

    pub(super) fn value(self) -> Value {
        self.get().unwrap_or_default()
    }
}

struct Members;

impl<'a> Visitor<'a> for Members {
    type Value = Vec<(String, &'a RawValue)>;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

/// An object written in one of an agent's tables.
pub(super) fn constant(text: &'static str) -> Map<String, Value> {
    serde_json::from_str(text).expect("the tables hold valid JSON objects")
}

/// JavaScript also takes half a surrogate pair, as is left when an emoji is cut, and any size of number.
pub(super) fn lenient(raw: &RawValue) -> Value {
    let whole = || serde_json::from_str(&raw.get().replace("\\ud", "\\ue").replace("\\uD", "\\uE"));
    serde_json::from_str(raw.get()).or_else(|_| whole()).unwrap_or_default()
}
