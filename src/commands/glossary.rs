//! Tells the report formats what they cannot know themselves.

use super::explain;
use crate::agents::{self, Form};
use crate::report::formats::{Glossary, MatchedTools};

pub(crate) struct BuiltIn;

impl Glossary for BuiltIn {
    fn meaning(&self, code: &str) -> Option<&'static str> {
        explain::meaning(code)
    }

    fn rank(&self, event: &str) -> usize {
        let names = agents::ALL.into_iter().flat_map(|agent| agent.event_names());
        names.take_while(|name| *name != event).count()
    }

    fn tools(&self, event: &str, matcher: &str) -> MatchedTools {
        let Some(kind) = agents::DEFAULT.event_named(event).filter(|kind| kind.is_about_a_tool()) else {
            return MatchedTools::None;
        };
        let parsed = agents::DEFAULT.matcher(kind, matcher);
        match (&parsed.form, parsed.listed_tools()) {
            (Form::Everything, _) => MatchedTools::Any,
            (_, names) if names.is_empty() => MatchedTools::Listed(vec![matcher.into()]),
            (_, names) => MatchedTools::Listed(names.into_iter().map(String::from).collect()),
        }
    }

    fn matches(&self, matcher: &str, tool: &str) -> bool {
        agents::DEFAULT.matcher(agents::DEFAULT.before_a_call(), matcher).matches(tool)
    }
}
