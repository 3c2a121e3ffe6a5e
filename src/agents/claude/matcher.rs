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
        pattern => Form::of_javascript(pattern),
    };
    Matcher { text, form, tools: &TOOLS }
}
