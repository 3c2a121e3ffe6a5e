//! What each finding code means.

use crate::scan::rules::RULES;
use crate::util::error::Error;
use crate::util::suggest;

/// The codes of controls, readings and the scan's own limits. Each line is a code and its meaning.
const OTHERS: &str = include_str!("explain.txt");

fn all() -> impl Iterator<Item = (&'static str, &'static str)> {
    RULES.iter().map(|rule| (rule.code, rule.meaning)).chain(OTHERS.lines().filter_map(|line| line.split_once(' ')))
}

pub(crate) fn meaning(code: &str) -> Option<&'static str> {
    all().find(|(known, _)| *known == code).map(|(_, meaning)| meaning)
}

/// One code's meaning, the page on controls, or without a code the page of all codes.
pub(crate) fn explain(code: Option<&str>) -> Result<String, Error> {
    let Some(code) = code else {
        let table = |rows: Vec<(&str, &str)>| {
            rows.iter().fold("| Code | Meaning |\n|---|---|\n".to_owned(), |table, (code, meaning)| {
                format!("{table}| `{code}` | {} |\n", meaning.replace('|', "\\|"))
            })
        };
        let (of_rules, others) = (table(all().take(RULES.len()).collect()), table(all().skip(RULES.len()).collect()));
        return Ok(format!(
            "# Finding codes\n\n`mustfire explain` prints this page.\n\n## Faults in hooks\n\n{of_rules}\n## Controls and readings\n\n{others}"
        ));
    };
    if code == "controls" {
        return Ok(include_str!("../../docs/controls.md").into());
    }
    let unknown =
        || Error::Usage(format!("there is no finding `{code}`{}", suggest::hint(code, all().map(|(code, _)| code))));
    meaning(code).map(|meaning| format!("{code}: {meaning}\n")).ok_or_else(unknown)
}
