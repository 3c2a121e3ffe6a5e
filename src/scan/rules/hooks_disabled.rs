//! `disableAllHooks`.

use super::{Find, Rule, every_agent};
use crate::agents::DefectKind;
use crate::report::Finding;
use crate::run;
use crate::run::Source;
use crate::scan::hook::Hook;

pub(super) static RULE: Rule = Rule {
    code: "hooks-disabled",
    meaning: "`disableAllHooks` in any scope silences every hook of every scope and plugin.",
    applies_to: every_agent,
    explains: &[],
    find: Find::InSettings(find),
};

fn find(source: &Source, _: &[&Hook]) -> Vec<Finding> {
    let defects = source.stack.handlers.iter().filter_map(|handler| handler.lost.as_ref());
    defects.filter(|defect| defect.kind == DefectKind::Disabled).take(1).map(run::lost).collect()
}
