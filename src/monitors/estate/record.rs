//! A small JSON object, of which only some fields matter and whose field names ignore case.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::util::time;

pub(super) struct Record<'a>(Vec<(Cow<'a, str>, &'a RawValue)>);

#[derive(serde::Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Record<'a> {
    pub(super) fn parse(text: &'a str) -> serde_json::Result<Self> {
        let mut parser = serde_json::Deserializer::from_str(text);
        let record = parser.deserialize_map(Self(Vec::with_capacity(8)))?;
        parser.end().map(|()| record)
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(key, _)| key.eq_ignore_ascii_case(name))
    }

    /// The first of `names` that holds a string or a number and is not empty.
    pub(super) fn text(&self, names: &[&str]) -> Option<Cow<'a, str>> {
        let fields = names.iter().flat_map(|name| self.0.iter().filter(|(key, _)| key.eq_ignore_ascii_case(name)));
        let as_text = |raw: &'a RawValue| match raw.get().as_bytes()[0] {
            b'"' => serde_json::from_str(raw.get()).ok().map(|Text(text)| text),
            b'-' | b'0'..=b'9' => Some(raw.get().into()),
            _ => None,
        };
        fields.filter_map(|(_, raw)| as_text(raw)).find(|text| !text.trim().is_empty())
    }

    pub(super) fn time(&self, names: &[&str]) -> Option<Timestamp> {
        time::parse(&self.text(names)?)
    }
}

impl<'a> Visitor<'a> for Record<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some((Text(key), value)) = map.next_entry()? {
            self.0.push((key, value));
        }
        Ok(self)
    }
}
