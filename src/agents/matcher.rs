//! A registration's matcher, as its agent has read it.

use super::Tools;

pub(crate) struct Matcher<'t> {
    pub text: &'t str,
    pub form: Form<'t>,
    pub(super) tools: &'static Tools,
}

pub(crate) enum Form<'t> {
    Everything,
    /// They are compared exactly.
    Names(Vec<&'t str>),
    Pattern(Box<dyn Fn(&str) -> bool>),
    /// It never matches.
    Invalid,
}

impl Form<'_> {
    /// An unanchored JavaScript regex.
    pub(super) fn of_javascript(pattern: &str) -> Self {
        match regress::Regex::new(pattern) {
            // This engine gives up in the end, as the client's does.
            Ok(_) if may_backtrack_without_end(pattern) => {
                let regex = fancy_regex::Regex::new(pattern).ok();
                let matches =
                    move |value: &str| regex.as_ref().is_some_and(|regex| regex.is_match(value).unwrap_or(false));
                Self::Pattern(Box::new(matches))
            }
            Ok(regex) => Self::Pattern(Box::new(move |value| regex.find(value).is_some())),
            Err(_) => Self::Invalid,
        }
    }

    pub(super) fn fits(&self, value: &str) -> bool {
        match self {
            Self::Everything => true,
            Self::Names(names) => names.contains(&value),
            Self::Pattern(matches) => matches(value),
            Self::Invalid => false,
        }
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

impl<'t> Matcher<'t> {
    pub(crate) fn matches(&self, value: &str) -> bool {
        let fits = |value: &str| self.form.fits(value);
        fits(value) || self.tools.named(value).is_some_and(|tool| tool.aliases.iter().any(|alias| fits(alias)))
    }

    /// The existing tools that it spells out, in a list or as words of a regex.
    pub(crate) fn listed_tools(&self) -> Vec<&'t str> {
        let words = self.text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c));
        let names = words.map(|word| self.tools.picked_by(word));
        names.filter(|name| self.tools.exists(name) && self.matches(name)).collect()
    }
}
