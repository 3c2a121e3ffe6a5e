//! Masks settings values and likely credentials in everything that is reported.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::text;

const MASK: &str = "***";
/// Shorter values, such as `1`, hide nothing, and masking them would shred a report.
const SHORTEST: usize = 4;
/// How much of a program's output a report keeps.
const OUTPUT_KEPT: usize = 4_000;

/// Fields that hold our own names, which scripts rely on.
const OURS: &str = "name code severity verdict expected observed control file reproduce check confinement summary event id cause topic tool date day validator";
/// Fields that hold nothing but the user's text.
const THEIRS: &str = "stdout stderr input source command model_sees user_sees rewrite diff";

/// How the names of fields that hold credentials end.
const SECRET_NAMES: &str =
    "password passwd passphrase secret token apikey accesskey secretkey privatekey authorization cookie";

#[derive(Clone, Debug, Default)]
pub(crate) struct Secrets {
    /// Longest first, so that no part of a longer value is left.
    values: Vec<String>,
}

impl Secrets {
    pub(crate) fn add(&mut self, values: impl IntoIterator<Item = String>) {
        for value in values.into_iter().filter(|value| !matches!(value.as_str(), "true" | "false")) {
            let escaped = Value::from(value.as_str()).to_string();
            let forms = [&value, &escaped[1..escaped.len() - 1]].into_iter().chain(value.lines().map(str::trim));
            self.values.extend(forms.filter(|form| form.len() >= SHORTEST).map(String::from));
        }
        self.values.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        self.values.dedup();
    }

    /// Goes through the JSON form, so that a new field is masked unless it is listed as ours.
    pub(crate) fn mask<T: Serialize + DeserializeOwned>(&self, report: &T) -> T {
        let mut value = serde_json::json!(report);
        self.mask_value(&mut value);
        serde_json::from_value(value).expect("masking changes no field's type")
    }

    fn mask_value(&self, value: &mut Value) {
        let is_among = |names: &str, key: &str| names.split(' ').any(|name| name == key);
        match value {
            Value::String(text) => *text = self.mask_text(text, false),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_value(item)),
            Value::Object(fields) => {
                for (key, field) in fields.iter_mut().filter(|(key, _)| !is_among(OURS, key)) {
                    let limit = if key.starts_with("std") { OUTPUT_KEPT } else { usize::MAX };
                    match is_among(THEIRS, key) {
                        true => {
                            self.mask_data(field);
                            text::map_strings(field, &|text| text::shorten(text, limit));
                        }
                        false => self.mask_value(field),
                    }
                }
            }
            _ => {}
        }
    }

    /// Masks the user's own data. There a field's name can be all that shows a credential.
    pub(crate) fn mask_data(&self, data: &mut Value) {
        match data {
            Value::String(text) => *text = self.mask_text(text, true),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_data(item)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    match field.is_string() && names_a_secret(name) {
                        true => *field = MASK.into(),
                        false => self.mask_data(field),
                    }
                }
            }
            _ => {}
        }
    }

    /// For input that was made up, where what looks like a credential is the point.
    pub(crate) fn mask_settings(&self, data: &mut Value) {
        text::map_strings(data, &|text| self.without_values(text, false));
    }

    fn without_values(&self, text: &str, plain_words_too: bool) -> String {
        let is_plain_word = |value: &str| value.len() < 8 && value.chars().all(|c| c.is_ascii_lowercase());
        let values = self.values.iter().filter(|value| plain_words_too || !is_plain_word(value));
        values.fold(text.to_owned(), |text, value| text.replace(value, MASK))
    }

    /// A setting such as `MODE=block` is masked in the user's text, and leaves our own sentences alone.
    pub(crate) fn mask_text(&self, text: &str, plain_words_too: bool) -> String {
        super::credentials::masked(self.without_values(text, plain_words_too), MASK)
    }
}

pub(crate) fn names_a_secret(field: &str) -> bool {
    let name = field.to_lowercase().replace(['_', '-'], "");
    SECRET_NAMES.split(' ').any(|ending| name.ends_with(ending))
}
