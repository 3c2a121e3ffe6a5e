//! A permission rule that can never match what it names.

use super::{Find, Rule};
use crate::agents::{PermissionRule, Review};
use crate::report::Finding;
use crate::run;
use crate::scan::permissions::{Reviewed, RuleSet};

pub(super) static RULE: Rule = Rule {
    code: "dead-rule",
    meaning: "A deny or ask rule is written in a way that the client reads otherwise, so it holds for no call that it \
        is meant for. The client says nothing of that in most cases.",
    applies_to: |agent| agent.conventions().has_rules,
    explains: &[],
    find: Find::AmongRules(find),
};

fn find(rules: &RuleSet) -> Vec<Finding> {
    let finding = |Reviewed { rule, review }: &Reviewed| {
        let (Review::Dead(flaw), None) = (review, &rule.lost) else { return None };
        let is_there = |text: &String| rules.all.iter().any(|other| is_its_twin(&other.rule, rule, text));
        let mut finding = run::dead_rule(rule, flaw);
        if !flaw.instead.is_empty() && flaw.instead.iter().all(is_there) {
            finding.fix = format!("Remove it: `{}` is there already, and does its work.", flaw.instead[0]);
            finding.edit = None;
        }
        Some(finding)
    };
    rules.all.iter().filter_map(finding).collect()
}

fn is_its_twin(other: &PermissionRule, rule: &PermissionRule, text: &str) -> bool {
    (other.list, &other.file, other.text.as_str()) == (rule.list, &rule.file, text) && other.lost.is_none()
}
