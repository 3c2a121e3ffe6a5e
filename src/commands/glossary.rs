//! Tells the report formats what they cannot know themselves.

use super::explain;
use crate::agents::{self, Agent, Form};
use crate::report::formats::{Glossary, MatchedTools};

pub(crate) struct BuiltIn;

fn named(key: Option<&str>) -> &'static dyn Agent {
    key.and_then(|key| agents::named(key).ok()).unwrap_or(agents::DEFAULT)
}

impl Glossary for BuiltIn {
    fn meaning(&self, code: &str) -> Option<&'static str> {
        explain::meaning(code)
    }

    fn rank(&self, event: &str) -> usize {
        let names = agents::ALL.into_iter().flat_map(|agent| agent.event_names());
        names.take_while(|name| *name != event).count()
    }

    fn tools(&self, agent: Option<&str>, event: &str, matcher: &str) -> MatchedTools {
        let agent = named(agent);
        let Some(kind) = agent.event_named(event).filter(|kind| kind.is_about_a_tool()) else {
            return MatchedTools::None;
        };
        let parsed = agent.matcher(kind, matcher);
        match (&parsed.form, parsed.listed_tools()) {
            (Form::Everything, _) => MatchedTools::Any,
            (_, names) if names.is_empty() => MatchedTools::Listed(vec![matcher.into()]),
            (_, names) => MatchedTools::Listed(names.into_iter().map(String::from).collect()),
        }
    }

    fn matches(&self, agent: Option<&str>, matcher: &str, tool: &str) -> bool {
        named(agent).matcher(named(agent).before_a_call(), matcher).matches(tool)
    }
}
