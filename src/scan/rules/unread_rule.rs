//! A permission rule in a place where the client does not look.

use super::{Find, Rule};
use crate::agents::DefectKind;
use crate::report::Finding;
use crate::run;
use crate::scan::permissions::{Reviewed, RuleSet};

pub(super) static RULE: Rule = Rule {
    code: "unread-rule",
    meaning: "The client takes rules only from the `permissions` of its settings files. An ignore file, another key or \
        another file protects nothing.",
    applies_to: |agent| agent.conventions().has_rules,
    explains: &[],
    find: Find::AmongRules(find),
};

fn find(rules: &RuleSet) -> Vec<Finding> {
    let finding = |Reviewed { rule, .. }: &Reviewed| {
        let defect = rule.lost.as_ref().filter(|defect| defect.kind == DefectKind::UnreadRule)?;
        let message = format!("`{}` protects nothing: {}", rule.text, defect.cause);
        Some(Finding { message, ..run::lost(defect) }.about(rule.name()))
    };
    rules.all.iter().filter_map(finding).collect()
}
