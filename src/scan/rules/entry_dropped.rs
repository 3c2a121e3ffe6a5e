//! A malformed registration.

use super::{Find, Rule, every_agent};
use crate::agents::DefectKind;
use crate::report::Finding;
use crate::run::Source;
use crate::scan::hook::Hook;

pub(super) static RULE: Rule = Rule {
    code: "entry-dropped",
    meaning: "The client drops a malformed group or handler without a word, and keeps the rest of the file.",
    applies_to: every_agent,
    explains: &[],
    find: Find::InSettings(find),
};

fn find(source: &Source, _: &[&Hook]) -> Vec<Finding> {
    super::defects(source, DefectKind::DropsEntry)
}
