//! A group's `matcher`: everything, a list of exact names, or a JavaScript regex.

use super::tools;

pub(crate) enum Matcher<'a> {
    Everything,
    Names(Vec<&'a str>),
    Pattern(regress::Regex),
    /// One on which the JavaScript engine could backtrack without end. This engine gives up, as the client's does.
    Risky(Option<fancy_regex::Regex>),
    /// It never matches.
    Invalid,
}

impl<'a> Matcher<'a> {
    pub(crate) fn parse(text: Option<&'a str>) -> Self {
        let plain = |c: char| c.is_ascii_alphanumeric() || "_-,| ".contains(c);
        match text.unwrap_or_default() {
            "" | "*" => Self::Everything,
            list if list.chars().all(plain) => {
                Self::Names(list.split(['|', ',']).map(str::trim).filter(|name| !name.is_empty()).collect())
            }
            pattern => match regress::Regex::new(pattern) {
                Ok(_) if may_backtrack_without_end(pattern) => Self::Risky(fancy_regex::Regex::new(pattern).ok()),
                parsed => parsed.map_or(Self::Invalid, Self::Pattern),
            },
        }
    }

    pub(crate) fn matches(&self, value: &str) -> bool {
        let fits = |value: &str| match self {
            Self::Everything => true,
            Self::Names(names) => names.contains(&value),
            Self::Pattern(pattern) => pattern.find(value).is_some(),
            Self::Risky(pattern) => pattern.as_ref().is_some_and(|pattern| pattern.is_match(value).unwrap_or(false)),
            Self::Invalid => false,
        };
        fits(value) || value == "Agent" && fits("Task")
    }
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

pub(super) fn matches(matcher: Option<&str>, value: &str) -> bool {
    Matcher::parse(matcher).matches(value)
}

/// The existing tools that a matcher spells out, in a list or as words of a regex.
pub(crate) fn listed_tools(text: &str) -> Vec<&str> {
    let matcher = Matcher::parse(Some(text));
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c));
    let current = words.map(|word| if word == "Task" { "Agent" } else { word });
    current.filter(|word| tools::exists(word) && matcher.matches(word)).collect()
}
