//! What a rule is worth, by trying it on a call that it is meant for.

use super::example::{self, OPAQUE};
use super::syntax::Rule;
use super::{Judge, flaws, rule_on};
use crate::agents::claude::tools::TOOLS;
use crate::agents::{Event, PermissionRule, Permissions, Review, Surroundings};
use crate::report::Permission::Allow;

pub(in crate::agents::claude) fn review(written: &PermissionRule, around: Surroundings) -> Review {
    let alone = Permissions { rules: vec![PermissionRule { lost: None, ..written.clone() }], ..Permissions::default() };
    let (judge, rule) = (Judge::new(&alone, None, around), Rule::new(0, written));
    if let Some(flaw) = flaws::find(&judge, &rule) {
        return Review::Dead(flaw);
    }
    if rule.content.as_ref().is_some_and(|content| content.starts_with('!')) && rule.tool != "Bash" {
        return Review::Unknown("it only lifts an earlier rule".into());
    }
    let Some(example) = judge.example_of(&rule, "x") else {
        return Review::Unknown(match TOOLS.exists(rule.tool) {
            true => format!("what the client makes of a rule on a part of {} is not known", rule.tool),
            false => format!("the client is not known to have a tool `{}`", rule.tool),
        });
    };
    let holds = |event: &Event| deciding(&alone, event, around).is_some();
    if holds(&example) {
        let mut rewordings = judge.rewordings_of(&rule, &example);
        rewordings.retain(|event| !holds(event));
        let broadest = judge.example_of(&rule, OPAQUE).filter(holds);
        return Review::Works { examples: [example].into_iter().chain(broadest).collect(), rewordings };
    }
    if rule.tool == "Bash" {
        if let Some(flaw) = flaws::of_a_redirect(example.gist(), &rule) {
            return Review::Dead(flaw);
        }
        // All of a line is only tested where it has a pipe.
        let piped = example::call("Bash", &format!("{} | cat", example.gist()));
        if holds(&piped) {
            return Review::Works { examples: vec![piped], rewordings: vec![example] };
        }
    }
    Review::Unknown("no call was found that it holds for".into())
}

/// The deny or ask rule that holds for every call which the allow rule at `index` holds for.
pub(in crate::agents::claude) fn overriding(all: &Permissions, index: usize, around: Surroundings) -> Option<usize> {
    let (judge, rule) = (Judge::new(all, None, around), Rule::new(index, &all.rules[index]));
    let decides = |filler: &str| deciding(all, &judge.example_of(&rule, filler)?, around);
    let other = decides(OPAQUE).filter(|other| all.rules[*other].list != Allow && decides("x") == Some(*other))?;
    // One for a whole tool allows more than any example shows.
    (rule.content.is_some() || Rule::new(other, &all.rules[other]).content.is_none()).then_some(other)
}

fn deciding(permissions: &Permissions, event: &Event, around: Surroundings) -> Option<usize> {
    rule_on(permissions, &event.settled(around.project, around.cwd, around.home), around)?.rule
}
