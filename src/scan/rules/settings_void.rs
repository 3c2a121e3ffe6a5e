//! A settings file that the client ignores whole.

use super::{Find, Rule, every_agent};
use crate::agents::DefectKind;
use crate::report::Finding;
use crate::run::Source;
use crate::scan::hook::Hook;

pub(super) static RULE: Rule = Rule {
    code: "settings-void",
    meaning: "The client ignores a whole settings file, its permission rules included, for a JSON error, a wrong value in \
        a setting that it knows, or a malformed entry under an event that can refuse a call.",
    applies_to: every_agent,
    explains: &[],
    find: Find::InSettings(find),
};

fn find(source: &Source, _: &[&Hook]) -> Vec<Finding> {
    [DefectKind::VoidsFile, DefectKind::StopsClient].into_iter().flat_map(|kind| super::defects(source, kind)).collect()
}
