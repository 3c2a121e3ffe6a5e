//! Audits the log that a hook writes: did it ever meet its input, does it still, and does anyone listen?

mod audit;
mod keys;
pub(crate) mod producer;
#[cfg(feature = "cli")]
pub(crate) mod propose;
mod read;
mod row;
mod silence;
mod tally;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
pub(crate) use keys::LedgerKeys;
use keys::{Choices, Filter};
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::monitors::instrument::{Instrument, Subject};
use crate::report::Receipt;
use crate::util::error::Malformed;
use crate::util::suggest;
use crate::util::yaml::Yaml;

pub(crate) const QUESTION: &str = "Does the instrument meet its input, does it still, and does anyone listen?";
pub(crate) const BROKEN_WHEN: &str =
    "Its evidence never arrives, nobody acts on its findings, or its outcome cannot show a failure.";
pub(crate) const BLIND_SPOTS: &[&str] = &["A run that failed before it logged leaves no row."];

/// A filter, with each field as an index into [`Ledger::fields`].
type Test = Vec<(usize, Choices)>;

/// One entry of `ledgers`, checked and ready to read with.
#[derive(Debug)]
pub(crate) struct Ledger {
    pub name: String,
    pub keys: LedgerKeys,
    config: Yaml,
    /// Every field that the entry names.
    fields: Vec<String>,
    wanted: Vec<row::Wanted>,
    pattern: Option<Regex>,
    /// With a pattern: the group of each field.
    groups: Vec<usize>,
    time: Option<usize>,
    outcome: Option<usize>,
    action: Option<usize>,
    own: Option<Test>,
    window: Option<Test>,
    evidence: Option<Test>,
    fired: Option<Test>,
    acted: Option<Test>,
}

/// The entries under `ledgers` in a `mustfire.yaml`.
pub(crate) fn listed_in(file: &Yaml) -> Result<Vec<Arc<Ledger>>, Malformed> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Listed {
        ledgers: IndexMap<String, LedgerKeys>,
    }
    let listed: Listed = file.parse()?;
    listed.ledgers.iter().map(|(name, keys)| Ledger::new(name, keys, file).map(Arc::new)).collect()
}

impl Ledger {
    pub(crate) fn new(name: &str, keys: &LedgerKeys, config: &Yaml) -> Result<Self, Malformed> {
        let mut fields: Vec<String> = Vec::new();
        let mut index = |name: &String| {
            fields.iter().position(|field| field == name).unwrap_or_else(|| {
                fields.push(name.clone());
                fields.len() - 1
            })
        };
        let filters = [&keys.own, &keys.window, &keys.evidence, &keys.fired, &keys.acted];
        let [own, window, evidence, fired, acted] = filters.map(|filter| {
            filter
                .as_ref()
                .map(|filter| filter.iter().map(|(field, choices)| (index(field), choices.clone())).collect())
        });
        let outcome = keys.outcome.as_ref();
        let [time, outcome, action] =
            [keys.time.as_ref(), outcome.map(|keys| &keys.field), outcome.and_then(|keys| keys.action.as_ref())]
                .map(|field| field.map(&mut index));
        let (name, keys, config, pattern, groups) = (name.into(), keys.clone(), config.clone(), None, Vec::new());
        Self {
            name,
            keys,
            config,
            wanted: row::Wanted::keys(&fields),
            fields,
            pattern,
            groups,
            time,
            outcome,
            action,
            own,
            window,
            evidence,
            fired,
            acted,
        }
        .checked()
    }

    fn checked(mut self) -> Result<Self, Malformed> {
        let mistake = |key: &str, cause: String| {
            let (file, line) = self.place(key);
            Malformed::new(file, line, cause)
        };
        let keys = &self.keys;
        let filters = [
            ("where", &keys.own),
            ("window", &keys.window),
            ("evidence", &keys.evidence),
            ("fired", &keys.fired),
            ("acted", &keys.acted),
        ];
        if let Some((key, _)) = filters.iter().find(|(_, filter)| filter.as_ref().is_some_and(Filter::is_empty)) {
            return Err(mistake(key, format!("`{key}` is empty, so it would hold on every row")));
        }
        if keys.outcome.as_ref().is_some_and(|outcome| outcome.values.is_none() && outcome.action.is_none()) {
            return Err(mistake("outcome", "`outcome` needs `values` or `action`, or nothing is checked".into()));
        }
        if let Err(error) = glob::Pattern::new(&keys.path) {
            return Err(mistake("path", format!("`path` is not a valid glob: {}", error.msg)));
        }
        if let Some(text) = &keys.pattern {
            let pattern = Regex::new(text)
                .map_err(|error| mistake("pattern", format!("`pattern` is not a regular expression: {error}")))?;
            let group = |field: &String| {
                pattern.capture_names().position(|name| name == Some(field)).ok_or_else(|| {
                    let hint = suggest::hint(field, pattern.capture_names().flatten());
                    mistake("pattern", format!("`pattern` has no group named `{field}`{hint}"))
                })
            };
            self.groups = self.fields.iter().map(group).collect::<Result<_, _>>()?;
            self.pattern = Some(pattern);
        }
        Ok(self)
    }

    /// Where `word` stands in its entry.
    fn place(&self, word: &str) -> (PathBuf, usize) {
        let section = self.config.line_of("ledgers", 0).unwrap_or(1);
        let entry = self.config.line_of(&self.name, section - 1).unwrap_or(section);
        (self.config.path.clone(), self.config.line_of(word, entry - 1).unwrap_or(entry))
    }

    fn outcomes(&self) -> &[Value] {
        self.keys.outcome.as_ref().and_then(|outcome| outcome.values.as_ref()).map_or(&[], |values| &values.0)
    }

    /// Whether a control's project and HOME can hold its files. Otherwise a control would read the real ones.
    pub(crate) fn can_be_planted(&self) -> bool {
        Path::new(&self.keys.path).is_relative() && !self.keys.path.contains("..")
    }
}

impl Instrument for Ledger {
    fn name(&self) -> &str {
        &self.name
    }

    fn read(&self, subject: &Subject) -> std::io::Result<Receipt> {
        let rows = read::rows(self, subject);
        Ok(audit::Audit { ledger: self, subject, rows: &rows, tally: &rows.tally }.receipt())
    }

    fn project_files(&self) -> Option<Vec<PathBuf>> {
        Some(Vec::new())
    }

    fn question(&self) -> &str {
        QUESTION
    }

    fn broken_when(&self) -> &str {
        BROKEN_WHEN
    }

    fn blind_spots(&self) -> Vec<String> {
        BLIND_SPOTS.iter().map(ToString::to_string).collect()
    }
}
