//! Refuses YAML that is small on disk and enormous once it is read.

use std::cell::Cell;

use serde::de::{self, DeserializeSeed};

use super::Yaml;
use crate::util::error::Malformed;

/// Brackets in text count too, so this is far above the 128 levels that the parser takes.
const DEEPEST_BRACKETS: usize = 10_000;
const ALIASES_MAY_ADD: usize = 16 << 20;
/// About what one value takes in memory, besides its text.
const NODE: usize = 64;

impl Yaml {
    /// The parser would expand aliases until memory ends, and takes the square of the depth of brackets in time.
    pub(crate) fn check_size(&self) -> Result<(), Malformed> {
        let mut depths = self.text.bytes().scan(0usize, |depth, byte| {
            *depth =
                if b"[{".contains(&byte) { *depth + 1 } else { depth.saturating_sub(b"]}".contains(&byte).into()) };
            Some(*depth)
        });
        if let Some(at) = depths.position(|depth| depth > DEEPEST_BRACKETS) {
            let line = self.text[..at].matches('\n').count() + 1;
            return Err(Malformed::new(
                &self.path,
                line,
                format!("brackets are nested past the limit of {DEEPEST_BRACKETS}"),
            ));
        }
        let room = Cell::new(Some(ALIASES_MAY_ADD + self.text.len() * NODE / 2));
        if self.text.contains('&') && self.text.contains('*') {
            // Any other fault is reported by the real parse.
            let _ = SizeCheck(&room).deserialize(serde_yaml::Deserializer::from_str(&self.text));
        }
        let too_large =
            || self.mistake("*", format!("its aliases expand past the limit of {} MB", ALIASES_MAY_ADD >> 20));
        room.get().map(drop).ok_or_else(too_large)
    }
}

/// Walks a document without keeping it, and stops when the room that it would take is used up.
#[derive(Clone, Copy)]
struct SizeCheck<'a>(&'a Cell<Option<usize>>);

impl SizeCheck<'_> {
    fn take<E: de::Error>(self, bytes: usize) -> Result<(), E> {
        self.0.set(self.0.get().and_then(|room| room.checked_sub(bytes)));
        self.0.get().map(drop).ok_or_else(|| E::custom("no room"))
    }
}

impl<'de> DeserializeSeed<'de> for SizeCheck<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        self.take(NODE).and_then(|()| parser.deserialize_any(self))
    }
}

macro_rules! weightless {
    ($($visit:ident($($value:ty)?))*) => { $(fn $visit<E>(self $(, _: $value)?) -> Result<(), E> { Ok(()) })* };
}

impl<'de> de::Visitor<'de> for SizeCheck<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("any value")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.take(text.len())
    }

    fn visit_seq<S: de::SeqAccess<'de>>(self, mut items: S) -> Result<(), S::Error> {
        while items.next_element_seed(self)?.is_some() {}
        Ok(())
    }

    fn visit_map<M: de::MapAccess<'de>>(self, mut members: M) -> Result<(), M::Error> {
        while members.next_entry_seed(self, self)?.is_some() {}
        Ok(())
    }

    fn visit_enum<T: de::EnumAccess<'de>>(self, tagged: T) -> Result<(), T::Error> {
        de::VariantAccess::newtype_variant_seed(tagged.variant_seed(self)?.1, self)
    }

    weightless!(visit_unit() visit_none() visit_bool(bool) visit_u64(u64) visit_i64(i64) visit_u128(u128) visit_i128(i128) visit_f64(f64));
}
