//! What each finding code means.

use crate::agents;
use crate::scan::rules::RULES;
use crate::util::error::Error;
use crate::util::suggest;

/// The codes of controls, readings and the scan's own limits. Each line is a code and its meaning.
const OTHERS: &str = include_str!("explain.txt");

const ALL_AGENTS: &str = "all agents";

fn all() -> impl Iterator<Item = (&'static str, &'static str)> {
    RULES.iter().map(|rule| (rule.code, rule.meaning)).chain(OTHERS.lines().filter_map(|line| line.split_once(' ')))
}

pub(crate) fn meaning(code: &str) -> Option<&'static str> {
    all().find(|(known, _)| *known == code).map(|(_, meaning)| meaning)
}

/// Those that the scan rule of this code applies to.
fn agents_of(code: &str) -> Option<String> {
    let rule = RULES.iter().find(|rule| rule.code == code)?;
    let names =
        Vec::from_iter(agents::ALL.into_iter().filter(|agent| (rule.applies_to)(*agent)).map(|agent| agent.name()));
    Some(if names.len() == agents::ALL.len() { ALL_AGENTS.into() } else { names.join(", ") })
}

/// One code's meaning, the page on controls, or without a code the page of all codes.
pub(crate) fn explain(code: Option<&str>) -> Result<String, Error> {
    let Some(code) = code else {
        let table = |rows: Vec<(&str, &str)>| {
            rows.iter().fold("| Code | Meaning |\n|---|---|\n".to_owned(), |table, (code, meaning)| {
                let only = agents_of(code).filter(|own| own != ALL_AGENTS).map(|own| format!(" Only for {own}."));
                format!("{table}| `{code}` | {}{} |\n", meaning.replace('|', "\\|"), only.unwrap_or_default())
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
    let agents = agents_of(code).map(|agents| format!("It applies to: {agents}.\n")).unwrap_or_default();
    meaning(code).map(|meaning| format!("{code}: {meaning}\n{agents}")).ok_or_else(unknown)
}
