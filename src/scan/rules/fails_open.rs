//! A gate that goes quiet when a program is absent.

use super::{Find, Rule, Symptom, every_agent};
use crate::report::{Effect, Finding};
use crate::scan::hook::Hook;
use crate::scan::probe::{Probed, Purpose};

pub(super) static RULE: Rule = Rule {
    code: "fails-open",
    meaning: "Without jq, uv or node the input comes out empty or the hook does not start, and the violation goes through.",
    applies_to: every_agent,
    explains: &[Symptom::Silent],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let finding = |probed: &Probed| {
        let Purpose::Without(program) = &probed.probe.purpose else { return None };
        let mut commands = hook
            .scripts
            .iter()
            .flat_map(|script| script.commands.iter().map(move |(words, line)| (script, words, *line)));
        let (script, _, line) = commands.find(|(_, words, _)| words.first() == Some(program))?;
        let fix = format!("Refuse when {program} fails, with `|| exit 2` or `\"onFailure\": \"block\"`.");
        let finding =
            Finding::advisory(RULE.code, format!("where {program} is not installed, it lets a violation through"), fix);
        (!probed.effects().contains(&Effect::Block) && !probed.refused())
            .then(|| probed.shows(finding.at(&script.path, line)))
    };
    hook.probes.iter().filter_map(finding).collect()
}
