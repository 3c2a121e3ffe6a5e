//! Tells the report formats what they cannot know themselves.

use super::explain;
use crate::agents::claude::events::{EVENTS, Facts};
use crate::agents::claude::matcher::{self, Matcher};
use crate::report::formats::{Glossary, Tools};

pub(crate) struct BuiltIn;

impl Glossary for BuiltIn {
    fn meaning(&self, code: &str) -> Option<&'static str> {
        explain::meaning(code)
    }

    fn rank(&self, event: &str) -> usize {
        EVENTS.iter().position(|facts| facts.name == event).unwrap_or(EVENTS.len())
    }

    fn tools(&self, event: &str, matcher: &str) -> Tools {
        if !Facts::named(event).is_some_and(Facts::is_about_a_tool) {
            return Tools::None;
        }
        match (Matcher::parse(Some(matcher)), matcher::listed_tools(matcher)) {
            (Matcher::Everything, _) => Tools::Any,
            (_, names) if names.is_empty() => Tools::Listed(vec![matcher.into()]),
            (_, names) => Tools::Listed(names.into_iter().map(String::from).collect()),
        }
    }

    fn matches(&self, matcher: &str, tool: &str) -> bool {
        Matcher::parse(Some(matcher)).matches(tool)
    }
}
