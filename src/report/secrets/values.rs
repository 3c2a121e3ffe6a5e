//! Puts the values of the settings back into a saved control, which only has their names.

use std::collections::BTreeMap;

/// `$${env:NAME}`, and a name that `env` lacks, stay as they are.
pub(crate) fn with_values(text: &str, env: &BTreeMap<String, String>, escape: impl Fn(&str) -> String) -> String {
    let mut pieces = text.split("${env:");
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}').and_then(|(name, rest)| Some((env.get(name)?, rest))) {
            Some(_) if filled.ends_with('$') => filled.extend(["{env:", piece]),
            Some((value, rest)) => filled.extend([&escape(value), rest]),
            None => filled.extend(["${env:", piece]),
        }
    }
    filled
}
