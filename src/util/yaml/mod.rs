//! The one YAML loader. It refuses unknown and repeated keys, and knows the line of each mistake.

#[cfg(feature = "cli")]
pub(crate) mod edit;
pub(crate) mod places;
mod size;

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::util::error::Malformed;
use crate::util::{files, suggest};

pub(crate) const EXTENSIONS: &str = "yaml yml";

#[derive(Clone, Debug, Default)]
pub(crate) struct Yaml {
    pub path: PathBuf,
    text: String,
}

impl Yaml {
    /// `stem.yaml` or `stem.yml` in `folder`, if there is one.
    pub(crate) fn find(folder: &Path, stem: &str) -> Result<Option<Self>, Malformed> {
        match &Self::candidates(folder, stem)[..] {
            [] => Ok(None),
            [path] => Self::load(path).map(Some),
            [_, second, ..] => {
                Err(Malformed::new(second, 1, format!("there is also a {stem}.yaml; keep one of the two")))
            }
        }
    }

    pub(crate) fn candidates(folder: &Path, stem: &str) -> Vec<PathBuf> {
        let paths = EXTENSIONS.split(' ').map(|extension| folder.join(format!("{stem}.{extension}")));
        paths.filter(|path| path.symlink_metadata().is_ok()).collect()
    }

    pub(crate) fn load(path: &Path) -> Result<Self, Malformed> {
        let text = files::read_text(path).map_err(|cause| Malformed::new(path, 1, cause))?;
        let yaml = Self { path: path.to_owned(), text };
        match yaml.text.lines().position(|line| line.contains(['\u{fffd}', '\0'])) {
            Some(index) => Err(Malformed::new(path, index + 1, "this line is not UTF-8; save the file as UTF-8")),
            None => yaml.check_size().map(|()| yaml),
        }
    }

    pub(crate) fn embedded(path: PathBuf, text: &str) -> Self {
        Self { path, text: text.into() }
    }

    /// Fails on a repeated key at any depth, and on a top-level key that is not among `known`.
    pub(crate) fn check_keys(&self, known: &[String]) -> Result<(), Malformed> {
        let mapping = match serde_yaml::from_str(&self.text).map_err(|error| self.explain(&error))? {
            serde_yaml::Value::Mapping(mapping) => mapping,
            serde_yaml::Value::Null => return Ok(()),
            _ => return Err(Malformed::new(&self.path, 1, "the file must be `key: value` lines")),
        };
        let mut keys = mapping.keys().map(|key| key.as_str().unwrap_or("?"));
        keys.find(|key| !known.iter().any(|known| known == key)).map_or(Ok(()), |key| {
            Err(self
                .mistake(key, format!("unknown key `{key}`{}", suggest::hint(key, known.iter().map(String::as_str)))))
        })
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn parse<T: DeserializeOwned + Default>(&self) -> Result<T, Malformed> {
        serde_yaml::from_str::<Option<T>>(&self.text)
            .map(Option::unwrap_or_default)
            .map_err(|error| self.explain(&error))
    }

    /// A mistake on the first line where `word` is a key, or else where it stands at all.
    pub(crate) fn mistake(&self, word: &str, cause: impl ToString) -> Malformed {
        Malformed::new(&self.path, self.line_of(word, 0).unwrap_or(1), cause)
    }

    /// The parser keeps no positions for valid values, so the text is searched, below line `after`.
    pub(crate) fn line_of(&self, word: &str, after: usize) -> Option<usize> {
        let is_key = |line: &str| {
            line.match_indices(word).any(|(at, _)| {
                !line[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_')
                    && line[at + word.len()..].trim_start_matches(['"', '\'', ' ']).starts_with(':')
            })
        };
        let lines =
            || self.text.lines().enumerate().skip(after).filter(|(_, line)| !line.trim_start().starts_with('#'));
        lines()
            .find(|(_, line)| is_key(line))
            .or_else(|| lines().find(|(_, line)| line.contains(word)))
            .map(|(index, _)| index + 1)
    }

    /// The first value of `key`, read from a file that may not parse.
    pub(crate) fn glimpse(&self, key: &str) -> Option<String> {
        let line = self.text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
        serde_yaml::from_str(line).ok()
    }

    fn explain(&self, error: &serde_yaml::Error) -> Malformed {
        let place = error.location();
        let message = error.to_string();
        let at = place
            .as_ref()
            .map_or(String::new(), |place| format!(" at line {} column {}", place.line(), place.column()));
        let mut cause = message.replacen(&at, "", 1);
        let mut line = place.map_or(1, |place| place.line());
        let quoted: Vec<_> = message.split('`').skip(1).step_by(2).collect();
        if let ([word, choices @ ..], true) =
            (&quoted[..], message.contains("unknown field") || message.contains("unknown variant"))
        {
            let hint = suggest::hint(word, choices.iter().copied());
            cause = format!(
                "{}{hint}",
                cause
                    .split(", expected")
                    .next()
                    .unwrap_or_default()
                    .replace("field", "key")
                    .replace("variant", "value")
            );
        } else if let Some(key) =
            message.split_once("duplicate entry with key \"").and_then(|(_, rest)| rest.split('"').next())
        {
            // The parser points at the start of the mapping, not at the repeat.
            line = self.line_of(key, line - 1).and_then(|first| self.line_of(key, first)).unwrap_or(line);
        } else if let Some(word) = quoted.first().filter(|_| !message.contains("invalid type")) {
            // So does an error from one of our own types.
            line = self.line_of(word, line - 1).unwrap_or(line);
        } else if let Some(index) =
            self.text.lines().position(|line| line.contains(":\u{a0}") || line.starts_with('\u{a0}'))
        {
            (line, cause) = (index + 1, "this line has a no-break space where a plain one belongs".into());
        } else if message.contains("mapping values are not allowed") {
            cause += "; put quotes around a value that holds `: `";
        } else if message.contains("repetition limit") {
            cause = "its aliases repeat one another past the parser's limit".into();
        } else if message.contains("cannot start any token") {
            cause += "; indent with spaces, and put quotes around a value that starts with `, @ or %";
        }
        Malformed::new(&self.path, line, cause)
    }
}

/// The keys of a struct.
pub(crate) fn keys_of<T: Serialize + Default>() -> Vec<String> {
    serde_json::json!(T::default()).as_object().map(|fields| fields.keys().cloned().collect()).unwrap_or_default()
}

#[cfg(feature = "cli")]
pub(crate) fn write(value: &serde_json::Value) -> String {
    serde_yaml::to_string(value).unwrap_or_default()
}
