//! A permission rule that the same deed gets past in other, ordinary words.

use rayon::prelude::*;

use super::{Find, Rule};
use crate::agents::Review;
use crate::report::Finding;
use crate::scan::permissions::{Reviewed, RuleSet};

pub(super) static RULE: Rule = Rule {
    code: "rule-escaped",
    meaning: "A rule goes by the text of a call. A short option, another order, `git -C` or a search of the whole folder \
        does the same thing, and a model writes those without meaning to get past anything.",
    applies_to: |agent| agent.conventions().has_rules,
    explains: &[],
    find: Find::AmongRules(find),
};

fn find(rules: &RuleSet) -> Vec<Finding> {
    let rewordings = |reviewed: &'_ Reviewed| match &reviewed.review {
        Review::Works { rewordings, .. } if reviewed.rule.lost.is_none() => rewordings.clone(),
        _ => Vec::new(),
    };
    // Many rules share a rewording, and to try one starts the hooks.
    let all: indexmap::IndexMap<_, _> = rules.all.iter().flat_map(rewordings).map(|own| (own.to_json(), own)).collect();
    let stoppers: Vec<_> = Vec::from_iter(all.values()).par_iter().map(|event| rules.stopper_of(event)).collect();
    let finding = |reviewed: &Reviewed| {
        let tried = rewordings(reviewed)
            .into_iter()
            .filter_map(|own| Some((&stoppers[all.get_index_of(&own.to_json())?], own)));
        let (stopper, event) = tried.min_by_key(|(stopper, _)| stopper.is_some())?;
        let (rule, deed) = (&reviewed.rule, event.gist());
        let (rest, fix) = match stopper {
            Some(other) => (format!(", but `{other}` stops that"), "Keep both, and prove them with a `policy`."),
            None => (String::new(), "Add a rule for that form, or have a hook read the call."),
        };
        let finding = Finding::advisory(RULE.code, format!("`{deed}` gets past `{}`{rest}", rule.text), fix);
        Some(finding.at(&rule.file, rule.line).about(rule.name()).with_input(event.to_value()))
    };
    rules.all.iter().filter_map(finding).collect()
}
