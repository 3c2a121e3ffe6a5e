//! A group's `matcher`: everything, a list of exact names, or a JavaScript regex.

use super::tools::TOOLS;
use crate::agents::{Form, Matcher};

/// The rules are the same on every event.
pub(super) fn parse(text: &str) -> Matcher<'_> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-,| ".contains(c);
    let form = match text {
        "" | "*" => Form::Everything,
        list if list.chars().all(plain) => {
            Form::Names(list.split(['|', ',']).map(str::trim).filter(|name| !name.is_empty()).collect())
        }
        pattern => match regress::Regex::new(pattern) {
            // This engine gives up in the end, as the client's does.
            Ok(_) if may_backtrack_without_end(pattern) => {
                let regex = fancy_regex::Regex::new(pattern).ok();
                let matches =
                    move |value: &str| regex.as_ref().is_some_and(|regex| regex.is_match(value).unwrap_or(false));
                Form::Pattern(Box::new(matches))
            }
            Ok(regex) => Form::Pattern(Box::new(move |value| regex.find(value).is_some())),
            Err(_) => Form::Invalid,
        },
    };
    Matcher { text, form, tools: &TOOLS }
}

/// That takes a repeated group, or many repetitions or choices in a row.
fn may_backtrack_without_end(pattern: &str) -> bool {
    let many_in_a_row = pattern
        .split('|')
        .any(|choice| choice.matches(['*', '+', '{']).count() > 4 || choice.matches('?').count() > 12);
    many_in_a_row
        || pattern.matches('(').count() > 12
        || [")*", ")+", "){"].iter().any(|repeated| pattern.contains(repeated))
}
