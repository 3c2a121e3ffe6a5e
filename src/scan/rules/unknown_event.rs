//! A registration under an event that does not exist.

use super::{Find, Rule, every_agent};
use crate::agents::DefectKind;
use crate::report::Finding;
use crate::run::Source;
use crate::scan::hook::Hook;

pub(super) static RULE: Rule = Rule {
    code: "unknown-event",
    meaning: "Event names are exact and case counts. A hook under any other name never runs.",
    applies_to: every_agent,
    explains: &[],
    find: Find::InSettings(find),
};

fn find(source: &Source, _: &[&Hook]) -> Vec<Finding> {
    super::defects(source, DefectKind::UnknownEvent)
}
