//! An allow rule that a deny or an ask rule overrides whole.

use super::{Find, Rule};
use crate::agents::PermissionRule;
use crate::report::Finding;
use crate::scan::permissions::RuleSet;

pub(super) static RULE: Rule = Rule {
    code: "useless-allow",
    meaning: "Deny beats ask, and ask beats allow, whatever the scope and however exact the allow rule is. So an allow \
        rule makes no exception.",
    applies_to: |agent| agent.conventions().has_rules,
    explains: &[],
    find: Find::AmongRules(find),
};

fn find(rules: &RuleSet) -> Vec<Finding> {
    let (agent, permissions) = (rules.source.stack.agent, &rules.source.stack.permissions);
    let finding = |(index, rule): (usize, &PermissionRule)| {
        let other = &permissions.rules[agent.overriding(permissions, index, rules.around())?];
        let message = format!("`{}` allows nothing, since `{}` comes first", rule.text, other.name());
        let finding = Finding::advisory(RULE.code, message, "Narrow the other rule, or remove this one.");
        Some(finding.at(&rule.file, rule.line).about(rule.name()).also_at(&other.file, other.line, "this one wins"))
    };
    let allowing = permissions.rules.iter().enumerate().filter(|(_, own)| !own.is_a_guardrail() && own.lost.is_none());
    allowing.filter(|_| !rules.all.is_empty()).filter_map(finding).collect()
}
