//! Masks settings values and likely credentials in everything that is reported.

use std::sync::LazyLock;

use regex::{Captures, Regex};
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

/// In each alternative, the group is what gets masked.
static CREDENTIALS: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = [
        r"(-----BEGIN [A-Z ]*PRIVATE KEY-----(?su:.*?)(?:-----END [A-Z ]*PRIVATE KEY-----|\z))",
        r"\b((?:sk|pk|rk)[-_][\w-]{16,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,})",
        r"\b((?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|(?:npm|hf)_[A-Za-z0-9]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
        r"://[\w.%+-]*:((?u:[^ \t\n/@]+))@",
        r"(?i:bearer|authorization: (?:basic|token)) +([\w.~+/=-]{12,})",
        r#"(?i:password|passwd|secret|token|api[_-]?key|access[_-]?key|private[_-]?key)\w*(?:\\?["'])?(?:=| = |: ?)(?:\\?["'])?([\w.~+/=!@#%^*-]{8,})"#,
        r"(?i:password|passphrase) is +([\w.~+/=!@#%^*-]*[0-9!@#%^*][\w.~+/=!@#%^*-]*)",
        r#"(?:curl\b(?u:[^\n|;]*?) (?:-u|--user) *["']?[\w.@-]+:|mysql(?u:[^\n|;]*?) -p["']?|sshpass -p *["']?)([\w.~+/=!@#%^*-]{4,})"#,
        r"--(?:password|token|api-key|secret) +([\w.~+/=!@#%^*-]{6,})",
    ];
    Regex::new(&format!("(?-u:{})", shapes.join("|"))).expect("the patterns are valid")
});

#[derive(Clone, Debug, Default)]
pub(crate) struct Secrets {
    /// Longest first, so that no part of a longer value is left.
    values: Vec<String>,
}

impl Secrets {
    /// Compiling the patterns takes a millisecond, which can pass beside other work.
    pub(crate) fn prepare() {
        rayon::spawn(|| _ = LazyLock::force(&CREDENTIALS));
    }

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
                    let name = name.to_lowercase().replace(['_', '-'], "");
                    match field.is_string() && SECRET_NAMES.split(' ').any(|ending| name.ends_with(ending)) {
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
        let text = self.without_values(text, plain_words_too);
        let hide = |found: &Captures| {
            let whole = found.get_match();
            let secret = found.iter().skip(1).flatten().next().unwrap_or(whole);
            format!("{}{MASK}{}", &text[whole.start()..secret.start()], &text[secret.end()..whole.end()])
        };
        CREDENTIALS.replace_all(&text, hide).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn likely_credentials_are_masked_and_ordinary_text_is_not() {
        let filler = "x1".repeat(12);
        let cases = [
            (format!("key sk-ant-{filler} here"), "key *** here"),
            (format!("ghp_{filler}"), "***"),
            (format!("curl -H 'Authorization: Bearer {filler}'"), "curl -H 'Authorization: Bearer ***'"),
            ("postgres://app:pässword@db/main".into(), "postgres://app:***@db/main"),
            (format!(r#"{{"api_key": "{filler}"}}"#), r#"{"api_key": "***"}"#),
            (format!("DB_PASSWORD={filler} make"), "DB_PASSWORD=*** make"),
            ("curl -s -u me:hunter2 x; mysql -u me -phunter2".into(), "curl -s -u me:*** x; mysql -u me -p***"),
            ("my password is hunter2, and a password is needed".into(), "my password is ***, and a password is needed"),
            (
                "the token is missing; see task-list-for-the-whole-team".into(),
                "the token is missing; see task-list-for-the-whole-team",
            ),
        ];
        for (text, masked) in cases {
            assert_eq!(Secrets::default().mask_text(&text, true), masked);
        }
    }
}
