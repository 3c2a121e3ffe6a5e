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

impl<'t> Matcher<'t> {
    pub(crate) fn matches(&self, value: &str) -> bool {
        let fits = |value: &str| match &self.form {
            Form::Everything => true,
            Form::Names(names) => names.contains(&value),
            Form::Pattern(matches) => matches(value),
            Form::Invalid => false,
        };
        fits(value) || self.tools.named(value).is_some_and(|tool| tool.aliases.iter().any(|alias| fits(alias)))
    }

    /// The existing tools that it spells out, in a list or as words of a regex.
    pub(crate) fn listed_tools(&self) -> Vec<&'t str> {
        let words = self.text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c));
        let names = words.map(|word| self.tools.picked_by(word));
        names.filter(|name| self.tools.exists(name) && self.matches(name)).collect()
    }
}
