//! Masks settings values and likely credentials in everything that is reported.
//!
//! Text is masked once, whole, before anything shortens it, escapes it or makes a name of it.

mod credentials;
#[cfg(feature = "cli")]
mod disguise;
mod known;
mod values;

use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

#[cfg(feature = "cli")]
pub(crate) use disguise::refer_by_name;
use known::Known;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
pub(crate) use values::with_values;

use crate::script;
use crate::util::text::{self, MASK};

/// How much a report keeps of a program's output, and of any other text.
const OUTPUT_KEPT: usize = 4_000;
const TEXT_KEPT: usize = 16_000;

/// Fields with one of a few values of ours, which scripts rely on.
const FIXED: &str = "code severity verdict expected observed confinement event id cause topic date day validator \
    kind state agent permission policy commit before after";
/// Fields that name something, and are of no use unless they still do.
const NAMES: &str =
    "name control file reproduce check summary tool folder instruments readings proven_by guardrail project";
/// Fields that hold nothing but the user's text.
const THEIRS: &str = "stdout stderr input about source command model_sees user_sees rewrite";

/// How the names of fields that hold credentials end.
const SECRET_NAMES: &str =
    "password passwd passphrase secret token apikey accesskey secretkey privatekey authorization cookie";

/// Whose words a text is, which decides the settings values that are masked in it. Secrets always are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Whose {
    /// All of them.
    Theirs,
    /// Not a plain word: `MODE=block` leaves our own sentences alone.
    Ours,
    /// None: `HOOKS=.claude/hooks` leaves a finding's file alone.
    Name,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Secrets {
    settings: Known,
    /// Credentials that were recognised somewhere, and so are masked everywhere.
    recognised: Known,
    /// What looks like a credential, and is our own invention.
    made_up: HashSet<String>,
    /// Code whose output may be reported, and the credentials in it once it has been read.
    scripts: Vec<PathBuf>,
    in_scripts: Arc<OnceLock<Vec<String>>>,
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    salt: Arc<OnceLock<uuid::Uuid>>,
}

impl Secrets {
    /// Takes the names and values of `env` blocks.
    pub(crate) fn add(&mut self, variables: impl IntoIterator<Item = (String, String)>) {
        for (name, value) in variables {
            self.settings.add(&value);
            let name = name.to_lowercase();
            let is_named =
                ["key", "token", "secret", "pass", "pwd", "credential"].iter().any(|word| name.contains(word));
            if is_named && value.contains(|c: char| c.is_ascii_digit()) && !value.contains(['/', ' ']) {
                self.recognise(&value);
            }
            for run in
                value.split(|c: char| !c.is_ascii_alphanumeric()).filter(|run| run.len() >= 12 && looks_random(run))
            {
                self.recognise(run);
            }
            self.recognise_those_in(&value);
        }
    }

    /// In a settings file, random text is a secret whatever stands around it.
    pub(crate) fn add_random_runs(&mut self, settings: &str) {
        for run in credentials::random_runs(settings) {
            self.recognise(run);
        }
    }

    pub(crate) fn add_scripts(&mut self, scripts: impl IntoIterator<Item = PathBuf>) {
        self.scripts.extend(scripts);
        self.in_scripts = Arc::default();
    }

    /// What looks like a credential in `text` is no secret, unless one of the `sources` that it was made from has it.
    #[cfg(feature = "cli")]
    pub(crate) fn add_made_up(&mut self, text: &str, sources: &[&str]) {
        let found = credentials::find(text).into_iter().map(|range| &text[range]);
        self.made_up.extend(found.filter(|key| sources.iter().all(|source| !source.contains(key))).map(String::from));
    }

    fn recognise(&mut self, secret: &str) {
        // A scanner has the first line of a private key as a pattern, and all that follows it is plain code.
        if secret.starts_with("-----BEGIN") && !secret.contains("-----END") {
            let runs = secret.split(|c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c));
            return runs.filter(|run| run.len() >= 24).for_each(|run| self.recognise(run));
        }
        self.recognised.add(secret);
        for line in secret.lines().filter(|line| !line.starts_with("-----")) {
            self.recognised.add_fragments(line);
        }
    }

    /// Learns the credentials in `text`, to mask them where they stand without the words that show what they are.
    pub(crate) fn recognise_those_in(&mut self, text: &str) {
        for secret in self.credentials_in(text).map(|range| &text[range]).collect::<Vec<_>>() {
            if looks_random(secret) {
                self.recognise(secret);
            }
        }
    }

    fn credentials_in(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        credentials::find(text).into_iter().filter(|range| !self.made_up.contains(&text[range.clone()]))
    }

    /// These, and the credentials anywhere in `data`: a hook may repeat one without the words that show what it is.
    pub(crate) fn with_those_in(&self, data: &Value) -> Self {
        let (mut all, mut pending, mut has_a_run) = (self.clone(), vec![("", data)], false);
        while let Some((field, value)) = pending.pop() {
            has_a_run |= matches!(field, "stdout" | "input" | "tool_input" | "prompt");
            match value {
                Value::String(text) if names_a_secret(field) && looks_random(text) => all.recognise(text),
                Value::String(text) => all.recognise_those_in(text),
                Value::Array(items) => pending.extend(items.iter().map(|item| (field, item))),
                Value::Object(fields) => pending.extend(fields.iter().map(|(name, value)| (name.as_str(), value))),
                _ => {}
            }
        }
        let read = |text: String| Vec::from_iter(self.credentials_in(&text).map(|range| text[range].to_owned()));
        let in_scripts = || self.scripts.iter().filter_map(|path| script::source_of(path)).flat_map(read).collect();
        for secret in has_a_run.then(|| self.in_scripts.get_or_init(in_scripts)).into_iter().flatten() {
            if looks_random(secret) {
                all.recognise(secret);
            }
        }
        all
    }

    /// Goes through the JSON form, so that a new field is masked unless it is listed as ours.
    pub(crate) fn mask<T: Serialize + DeserializeOwned>(&self, report: &T) -> T {
        let mut value = serde_json::json!(report);
        self.with_those_in(&value).mask_field("", &mut value);
        serde_json::from_value(value).expect("masking changes no field's type")
    }

    fn mask_field(&self, key: &str, value: &mut Value) {
        let is_among = |names: &str| names.split(' ').any(|name| name == key);
        match value {
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
            _ if is_among(FIXED) => {}
            _ if is_among(THEIRS) => {
                self.mask_known_data(value);
                let limit = if key.starts_with("std") { OUTPUT_KEPT } else { TEXT_KEPT };
                text::map_strings(value, &|text| text::shorten(text, limit));
            }
            // With a mask in it, a diff would not apply.
            Value::String(diff) if key == "diff" && self.mask_theirs(diff) != *diff => *value = Value::Null,
            Value::String(_) if key == "diff" => {}
            Value::String(text) if key == "reproduce" => *text = self.replace(text, Whose::Name, |_| MASK.into()),
            Value::String(text) if is_among(NAMES) => *text = self.mask_name(text),
            Value::String(text) => *text = text::shorten(&self.mask_ours(text), TEXT_KEPT),
            Value::Array(items) => {
                for item in items.iter_mut() {
                    self.mask_field(key, item);
                }
            }
            // A label quotes the values that a run had.
            Value::Object(fields) if key == "labels" => {
                for (key, field) in fields.iter_mut() {
                    self.mask_field(if key == "message" { "source" } else { key }, field);
                }
            }
            Value::Object(fields) => {
                for (key, field) in fields.iter_mut() {
                    self.mask_field(key, field);
                }
            }
        }
    }

    /// Masks the user's own data. There a field's name can be all that shows a credential.
    #[cfg(feature = "cli")]
    pub(crate) fn mask_data(&self, data: &mut Value) {
        self.with_those_in(data).mask_known_data(data);
    }

    fn mask_known_data(&self, data: &mut Value) {
        match data {
            Value::String(text) => *text = self.mask_theirs(text),
            Value::Array(items) => {
                for item in items.iter_mut() {
                    self.mask_known_data(item);
                }
            }
            Value::Object(fields) => {
                for (name, mut field) in std::mem::take(fields) {
                    match (field.is_string() || field.is_number()) && names_a_secret(&name) {
                        true => field = MASK.into(),
                        false => self.mask_known_data(&mut field),
                    }
                    fields.insert(self.replace(&name, Whose::Name, |_| MASK.into()), field);
                }
            }
            _ => {}
        }
    }

    /// For input that was made up, where what looks like a credential is the point.
    #[cfg(feature = "cli")]
    pub(crate) fn mask_settings(&self, data: &mut Value) {
        let counts = |value: &str| !is_a_plain_word(value);
        text::map_strings(data, &|text| merged(text, self.settings.values_in(text, counts), |_| MASK.into()));
    }

    /// For the user's text, or a program's.
    pub(crate) fn mask_theirs(&self, text: &str) -> String {
        self.replace(text, Whose::Theirs, |_| MASK.into())
    }

    /// For a sentence of ours, which may quote theirs.
    pub(crate) fn mask_ours(&self, text: &str) -> String {
        self.replace(text, Whose::Ours, |_| MASK.into())
    }

    /// For a path, or the name of a hook. One without a script is named by its whole command.
    pub(crate) fn mask_name(&self, name: &str) -> String {
        self.replace(name, if name.contains(char::is_whitespace) { Whose::Ours } else { Whose::Name }, |_| MASK.into())
    }

    fn replace(&self, text: &str, whose: Whose, with: impl Fn(&str) -> String) -> String {
        let counts = |value: &str| whose == Whose::Theirs || whose == Whose::Ours && !is_a_plain_word(value);
        let mut found = self.settings.values_in(text, counts);
        found.extend(self.recognised.values_in(text, |_| true));
        found.extend(self.recognised.fragments_in(text));
        found.extend(self.credentials_in(text));
        merged(text, found, with)
    }
}

/// `text` with each run of touching `ranges` replaced.
fn merged(text: &str, mut ranges: Vec<Range<usize>>, with: impl Fn(&str) -> String) -> String {
    ranges.sort_by_key(|range| range.start);
    let (mut changed, mut done) = (String::with_capacity(text.len()), 0);
    let mut ranges = ranges.into_iter().peekable();
    while let Some(Range { start, mut end }) = ranges.next() {
        while let Some(next) = ranges.next_if(|next| next.start <= end) {
            end = end.max(next.end);
        }
        changed.extend([&text[done..start], &with(&text[start..end])]);
        done = end;
    }
    changed + &text[done..]
}

fn is_a_plain_word(value: &str) -> bool {
    value.len() < 8 && value.chars().all(|c| c.is_ascii_lowercase())
}

/// As against a word or a path, which would be masked in places where it is no secret.
fn looks_random(value: &str) -> bool {
    let has = |kind: fn(&char) -> bool| value.chars().any(|c| kind(&c));
    let is_mixed = has(char::is_ascii_digit) && has(char::is_ascii_alphabetic);
    value.len() >= 6
        && !value.starts_with(['/', '.', '~'])
        && (is_mixed || value.len() >= 20 && !value.contains([' ', '.']))
}

pub(crate) fn names_a_secret(field: &str) -> bool {
    let name = field.to_lowercase().replace(['_', '-'], "");
    SECRET_NAMES.split(' ').any(|ending| name.ends_with(ending))
}
