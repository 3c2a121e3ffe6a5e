//! Takes the secrets out of a control that is to be saved, so that it still runs.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use sha1::{Digest, Sha1};

use super::known::is_worth_masking;
use super::{Secrets, Whose, merged, names_a_secret};

/// Fields whose values the client chooses from a list, and that are never private.
const CHOSEN: [&str; 7] =
    ["hook_event_name", "tool_name", "source", "trigger", "reason", "agent_type", "permission_mode"];

type Env = BTreeMap<String, String>;

impl Secrets {
    /// A value of `env`, the settings' own, becomes `${env:NAME}`. Any other secret becomes a made-up one of its shape.
    pub(crate) fn disguise(&self, data: &mut Value, env: &Env) {
        let all = self.with_those_in(data);
        each_text(data, "", &|field, text| {
            let made_up = |text: &str| match names_a_secret(field) {
                true => all.scrambled(text),
                false => all.replace(text, Whose::Ours, |secret| all.scrambled(secret)),
            };
            outside_placeholders(&by_name(text, env), made_up)
        });
    }

    /// Keeps what a scanner goes by: the vendor's prefix, the length, and the kind of each character.
    fn scrambled(&self, secret: &str) -> String {
        static KEPT: LazyLock<Regex> = LazyLock::new(|| {
            let prefixes = r"gh[pousr]_|github_pat_|glpat-|[spr]k[-_](?:(?:ant|api[0-9]+|proj|live|test)[-_])*|xox[a-z]-|xapp-|AKIA|ASIA|AIza|npm_|hf_|whsec_|shpat_|pypi-|SG\.";
            Regex::new(&format!(r"^(?:{prefixes})|(?:^|\.)eyJ|-----[A-Z ]+-----|\\[nrt]"))
                .expect("the pattern is valid")
        });
        let kept: Vec<_> = KEPT.find_iter(secret).map(|found| found.range()).collect();
        let seed = Sha1::new().chain_update(self.salt.get_or_init(uuid::Uuid::new_v4)).chain_update(secret);
        let other = |(at, c): (usize, char)| {
            let kinds = ["0123456789", "abcdef", "ghijklmnopqrstuvwxyz", "ABCDEF", "GHIJKLMNOPQRSTUVWXYZ"];
            match kinds.iter().find_map(|kind| Some((kind.as_bytes(), kind.find(c)?))) {
                _ if kept.iter().any(|range| range.contains(&at)) => c,
                Some((kind, own)) => {
                    let step =
                        1 + usize::from(seed.clone().chain_update(at.to_le_bytes()).finalize()[0]) % (kind.len() - 1);
                    kind[(own + step) % kind.len()].into()
                }
                None if c.is_alphanumeric() => 'x',
                None => c,
            }
        };
        secret.char_indices().map(other).collect()
    }
}

/// Only the first half of [`Secrets::disguise`], for input in which what looks like a credential is made up already.
pub(crate) fn refer_by_name(data: &mut Value, env: &Env) {
    each_text(data, "", &|_, text| by_name(text, env));
}

fn by_name(text: &str, env: &Env) -> String {
    let mut longest_first: Vec<_> = env.iter().filter(|(_, value)| is_worth_masking(value)).collect();
    longest_first.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
    longest_first.into_iter().fold(text.to_owned(), |text, (name, value)| {
        outside_placeholders(&text, |text| {
            // `main` is no part of `maintain`.
            let is_inside_a_word = |at: usize| {
                super::is_a_plain_word(value)
                    && (text[..at].ends_with(char::is_alphabetic)
                        || text[at + value.len()..].starts_with(char::is_alphabetic))
            };
            let found =
                text.match_indices(value).filter(|(at, _)| !is_inside_a_word(*at) && !text[..*at].ends_with('$'));
            merged(text, found.map(|(at, _)| at..at + value.len()).collect(), |same| {
                format!("${{env:{name}}}").repeat(same.len() / value.len())
            })
        })
    })
}

fn outside_placeholders(text: &str, change: impl Fn(&str) -> String) -> String {
    static OURS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\{(?:project|home|tmp|env:[^}]*)\}").expect("the pattern is valid"));
    let (mut changed, mut done) = (String::new(), 0);
    for placeholder in OURS.find_iter(text) {
        changed.extend([&change(&text[done..placeholder.start()]), placeholder.as_str()]);
        done = placeholder.end();
    }
    changed + &change(&text[done..])
}

/// Applies `change` to each string, with the name of the field that holds it.
fn each_text(data: &mut Value, field: &str, change: &impl Fn(&str, &str) -> String) {
    match data {
        Value::String(text) => *text = change(field, text),
        Value::Array(items) => {
            for item in items.iter_mut() {
                each_text(item, field, change);
            }
        }
        Value::Object(fields) => {
            let is_an_event = field != "tool_input" && field != "tool_response";
            for (name, value) in fields.iter_mut().filter(|(name, _)| !is_an_event || !CHOSEN.contains(&name.as_str()))
            {
                each_text(value, name, change);
            }
        }
        _ => {}
    }
}
