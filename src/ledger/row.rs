//! Picks the configured fields out of a row, and builds nothing else of it.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

/// The value of one field. A string is without its quotes, and anything else is its JSON.
#[derive(Clone, Debug)]
pub(super) struct Cell<'a> {
    pub text: Cow<'a, str>,
    pub is_list: bool,
}

impl<'a> Cell<'a> {
    pub(super) fn of_text(text: &'a str) -> Self {
        Self { text: text.into(), is_list: false }
    }

    fn of_json(json: &'a str) -> Self {
        let text = match json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(inner) if inner.contains('\\') => serde_json::from_str(json).map_or(inner.into(), Cow::Owned),
            inner => inner.unwrap_or(json).into(),
        };
        Self { text, is_list: json.starts_with('[') }
    }

    pub(super) fn items(list: &'a str) -> impl Iterator<Item = Self> {
        let items: Vec<&RawValue> = serde_json::from_str(list).unwrap_or_default();
        items.into_iter().map(|item| Self::of_json(item.get()))
    }
}

/// Fills `cells`, one for each of `fields`, from one JSON object.
pub(super) struct Picker<'p, 'a> {
    pub fields: &'p [String],
    pub cells: &'p mut [Option<Cell<'a>>],
    /// The dotted name of the object that it is in, with its dot.
    pub inside: &'p str,
}

impl<'a> Picker<'_, 'a> {
    /// Returns a number that is the same for rows with the same keys.
    pub(super) fn pick(self, json: &'a str) -> serde_json::Result<u64> {
        let mut parser = serde_json::Deserializer::from_str(json);
        let shape = parser.deserialize_map(self)?;
        parser.end().map(|()| shape)
    }
}

struct Key;

impl<'a> DeserializeSeed<'a> for Key {
    type Value = Cow<'a, str>;

    fn deserialize<D: Deserializer<'a>>(self, parser: D) -> Result<Self::Value, D::Error> {
        #[derive(serde::Deserialize)]
        struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);
        Borrowed::deserialize(parser).map(|key| key.0)
    }
}

impl<'a> Visitor<'a> for Picker<'_, 'a> {
    type Value = u64;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut members: M) -> Result<u64, M::Error> {
        let mut shape = 0u64;
        while let Some(key) = members.next_key_seed(Key)? {
            shape = shape.rotate_left(9) ^ (key.len() as u64) << 8 ^ u64::from(key.bytes().next().unwrap_or(0));
            let (mut exact, mut holder) = (None, None);
            for (index, field) in self.fields.iter().enumerate() {
                let end = self.inside.len() + key.len();
                let is_it = || field.get(self.inside.len()..end) == Some(&*key) && field.starts_with(self.inside);
                match field.as_bytes().get(end) {
                    None if field.len() == end && is_it() => exact = Some(index),
                    Some(b'.') if is_it() => holder = Some(&field[..=end]),
                    _ => {}
                }
            }
            if exact.is_none() && holder.is_none() {
                members.next_value::<IgnoredAny>()?;
                continue;
            }
            let json = members.next_value::<&RawValue>()?.get();
            if let Some(index) = exact {
                self.cells[index] = Some(Cell::of_json(json));
            }
            if let Some(inside) = holder.filter(|_| json.starts_with('{')) {
                shape ^= Picker { fields: self.fields, cells: self.cells, inside }.pick(json).unwrap_or(0);
            }
        }
        Ok(shape)
    }
}

/// Adds the dotted name of every field in `row`.
pub(super) fn names(row: &serde_json::Value, inside: &str, found: &mut BTreeSet<String>) {
    for (key, value) in row.as_object().into_iter().flatten().take(256) {
        names(value, &format!("{inside}{key}."), found);
        found.insert(format!("{inside}{key}"));
    }
}
