//! A matcher is read by the spelling of its event.

use super::events::is_in_pascal_case;
use super::tools::{NAMES, PATCH};
use crate::agents::{EventKind, Form, Matcher};

/// In camel case it is an anchored regex on the tool's own name. In Pascal case it is a list of either name, or else an
/// anchored regex on the name that Claude Code has.
pub(super) fn parse<'t>(kind: &EventKind, text: &'t str) -> Matcher<'t> {
    let is_pascal = is_in_pascal_case(kind);
    let is_a_list = text.chars().all(|c| c.is_ascii_alphanumeric() || "_-|".contains(c));
    let form = match Form::of_javascript(text) {
        _ if text.is_empty() || is_pascal && matches!(text.trim(), "" | "*" | "**") => Form::Everything,
        _ if is_pascal && is_a_list => Form::Names(text.split('|').collect()),
        Form::Invalid => Form::Invalid,
        _ => {
            let anchored: Form<'static> = Form::of_javascript(&format!("^(?:{text})$"));
            let is_of_the_other_spelling = move |value: &str| match is_pascal {
                true => value == PATCH || NAMES.iter().any(|(own, _)| *own == value),
                false => NAMES.iter().any(|(_, other)| *other == value),
            };
            Form::Pattern(Box::new(move |value| !is_of_the_other_spelling(value) && anchored.fits(value)))
        }
    };
    Matcher { text, form, tools: kind.tools }
}
