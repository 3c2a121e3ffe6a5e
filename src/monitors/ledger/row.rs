//! Picks the configured fields out of a row, and builds nothing else of it.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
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

    #[inline]
    fn of_json(json: &'a str) -> Self {
        let text = match json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(inner) if inner.bytes().fold(false, |found, byte| found | (byte == b'\\')) => {
                serde_json::from_str(json).map_or(inner.into(), Cow::Owned)
            }
            inner => inner.unwrap_or(json).into(),
        };
        Self { text, is_list: json.starts_with('[') }
    }

    pub(super) fn items(list: &'a str) -> impl Iterator<Item = Self> {
        let items: Vec<&RawValue> = serde_json::from_str(list).unwrap_or_default();
        items.into_iter().map(|item| Self::of_json(item.get()))
    }
}

/// A key that is wanted in an object: as a cell, for what is inside it, or both.
#[derive(Debug, Default)]
pub(super) struct Wanted {
    name: String,
    /// Most other keys differ in this, which is quicker to compare.
    mark: u64,
    cell: Option<usize>,
    inside: Vec<Self>,
}

impl Wanted {
    /// A dot in a field's name may lead into an object, or be part of a key.
    pub(super) fn keys(fields: &[String]) -> Vec<Self> {
        fn entry<'k>(keys: &'k mut Vec<Wanted>, name: &str) -> &'k mut Wanted {
            let at = keys.iter().position(|key| key.name == name).unwrap_or(keys.len());
            keys.extend((at == keys.len()).then(|| Wanted {
                name: name.into(),
                mark: mark(name),
                ..Wanted::default()
            }));
            &mut keys[at]
        }
        fn add(keys: &mut Vec<Wanted>, name: &str, cell: usize) {
            entry(keys, name).cell = Some(cell);
            if let Some((outer, rest)) = name.split_once('.') {
                add(&mut entry(keys, outer).inside, rest, cell);
            }
        }
        let mut keys = Vec::new();
        for (cell, name) in fields.iter().enumerate() {
            add(&mut keys, name, cell);
        }
        keys
    }
}

fn mark(key: &str) -> u64 {
    (key.len() as u64) << 8 | u64::from(key.bytes().next().unwrap_or(0))
}

/// Fills `cells` from one JSON value. It gives a number that is the same for objects with the same keys.
pub(super) struct Picker<'p, 'a> {
    pub keys: &'p [Wanted],
    pub cells: &'p mut [Option<Cell<'a>>],
}

impl<'a> Picker<'_, 'a> {
    pub(super) fn pick(self, object: &'a str) -> serde_json::Result<u64> {
        let mut parser = serde_json::Deserializer::from_str(object);
        let shape = parser.deserialize_map(self)?;
        parser.end().map(|()| shape)
    }
}

impl<'a> DeserializeSeed<'a> for Picker<'_, 'a> {
    type Value = u64;

    fn deserialize<D: Deserializer<'a>>(self, parser: D) -> Result<u64, D::Error> {
        parser.deserialize_any(self)
    }
}

/// Finds a key among the wanted ones, without keeping it.
struct Lookup<'p>(&'p [Wanted]);

impl<'p> Visitor<'_> for Lookup<'p> {
    type Value = (u64, Option<&'p Wanted>);

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E>(self, key: &str) -> Result<Self::Value, E> {
        let mark = mark(key);
        Ok((mark, self.0.iter().find(|wanted| wanted.mark == mark && wanted.name == key)))
    }
}

impl<'a, 'p> DeserializeSeed<'a> for Lookup<'p> {
    type Value = (u64, Option<&'p Wanted>);

    fn deserialize<D: Deserializer<'a>>(self, parser: D) -> Result<Self::Value, D::Error> {
        parser.deserialize_str(self)
    }
}

/// Where a row has no object to look into, the fields inside are absent.
macro_rules! nothing_inside {
    ($($visit:ident($($value:ty)?))*) => { $(fn $visit<E>(self $(, _: $value)?) -> Result<u64, E> { Ok(0) })* };
}

impl<'a> Visitor<'a> for Picker<'_, 'a> {
    type Value = u64;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut members: M) -> Result<u64, M::Error> {
        let mut shape = 0u64;
        while let Some((mark, wanted)) = members.next_key_seed(Lookup(self.keys))? {
            shape = shape.rotate_left(9) ^ mark;
            match wanted {
                None => drop(members.next_value::<IgnoredAny>()?),
                Some(Wanted { cell: None, inside, .. }) => {
                    shape ^= members.next_value_seed(Picker { keys: inside, cells: self.cells })?
                }
                Some(Wanted { cell: Some(cell), inside, .. }) => {
                    let json = members.next_value::<&RawValue>()?.get();
                    self.cells[*cell] = Some(Cell::of_json(json));
                    if !inside.is_empty() {
                        shape ^= Picker { keys: inside, cells: self.cells }.pick(json).unwrap_or(0);
                    }
                }
            }
        }
        Ok(shape)
    }

    fn visit_seq<S: SeqAccess<'a>>(self, items: S) -> Result<u64, S::Error> {
        IgnoredAny.visit_seq(items).map(|_| 0)
    }

    nothing_inside!(visit_unit() visit_bool(bool) visit_u64(u64) visit_i64(i64) visit_f64(f64) visit_str(&str));
}

/// Adds the dotted name of every field in `row`.
pub(super) fn names(row: &serde_json::Value, inside: &str, found: &mut BTreeSet<String>) {
    for (key, value) in row.as_object().into_iter().flatten().take(256) {
        names(value, &format!("{inside}{key}."), found);
        found.insert(format!("{inside}{key}"));
    }
}
