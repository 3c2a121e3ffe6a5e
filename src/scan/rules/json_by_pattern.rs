//! JSON that is cut up with sed or grep.

use super::{Find, Rule, Symptom, every_agent};
use crate::report::Finding;
use crate::scan::hook::Hook;
use crate::scan::probe::{Probed, Purpose, Variant};

pub(super) static RULE: Rule = Rule {
    code: "json-by-pattern",
    meaning: "A pattern such as `\"[^\"]*\"` stops at the first escaped quote, so the rest of the value is never looked \
        at.",
    applies_to: every_agent,
    explains: &[Symptom::Silent],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let has_quotes = |probed: &&Probed| {
        probed.probe.event.gist().contains('"') && probed.probe.purpose != Purpose::Variant(Variant::Prose)
    };
    let missed = hook.real_probes().filter(has_quotes).find(|probed| !probed.fired());
    let cuts = |words: &[String]| {
        matches!(words.first().map(String::as_str), Some("sed" | "grep"))
            && words.iter().any(|word| {
                word.contains("[^\"]")
                    && ["command", "prompt", "content", "message"].iter().any(|field| word.contains(field))
            })
    };
    // With jq beside it, this is only the fallback.
    let scripts = hook.scripts.iter().filter(|script| script.line_of("jq ").is_none() || missed.is_some());
    let places = scripts.flat_map(|script| {
        script.commands.iter().filter(|(words, _)| cuts(words)).map(move |(_, line)| (script, *line))
    });
    let finding = Finding::advisory(
        RULE.code,
        "this cuts the value at its first quote, so a violation after one is missed",
        "Read it with a JSON parser, such as jq.",
    );
    places.map(|(script, line)| super::shown_by(missed, finding.clone().at(&script.path, line))).collect()
}
