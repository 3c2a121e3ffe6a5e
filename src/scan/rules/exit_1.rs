//! Exit 1 meant as a refusal.

use super::{Find, Rule, Symptom};
use crate::confine::process::End;
use crate::report::Finding;
use crate::scan::hook::{Hook, severity};
use crate::scan::probe::Purpose;
use crate::script::{Exit, Script};

pub(super) static RULE: Rule = Rule {
    code: "exit-1",
    meaning: "Only exit 2, or a JSON decision, refuses. Exit 1 is an error that the model never hears of, and the action \
        goes ahead.",
    explains: &[Symptom::Crash],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let exits = hook.own_scripts().flat_map(|script| script.exits.iter().map(move |exit| (script, exit)));
    let deliberate: Vec<_> = exits
        .filter(|(_, exit)| {
            exit.code == 1
                && !exit.handles_an_error
                && !exit.block.contains("ecision")
                && hook.is_on(|facts| facts.refusable)
        })
        .collect();
    let shared =
        |exit: &Exit, printed: &str| printed.split_whitespace().filter(|word| exit.block.contains(word)).count();
    let works_otherwise = hook.tried(&Purpose::Ordinary).all(|probed| probed.run.end != End::Exit(1));
    let ended = hook.tried(&Purpose::Violation).filter(|probed| {
        probed.run.end == End::Exit(1)
            && probed.crash.is_some()
            && works_otherwise
            && !super::is_a_traceback(&probed.run.stderr)
    });
    let shown = ended
        .filter(|probed| !probed.printed().trim().is_empty())
        .find_map(|probed| Some((probed, deliberate.iter().max_by_key(|(_, exit)| shared(exit, &probed.printed()))?)));
    let finding = |(script, exit): &(&Script, &Exit), is_shown| {
        let finding = Finding::new(
            severity(is_shown),
            RULE.code,
            "exit 1 does not refuse: the action goes ahead",
            "Exit 2, with the reason on stderr.",
        );
        finding.at(&script.path, exit.spot.line).replacing(&exit.spot.text, &exit.spot.text.replace('1', "2"))
    };
    // Exit 1 is also how a hook warns the user and lets the action through.
    let is_meant = |text: &str| {
        super::sounds_like_a_refusal(text)
            || !hook.can_refuse()
                && !["warn", "usage", "error", "fail"].iter().any(|word| text.to_lowercase().contains(word))
    };
    match shown {
        Some((probed, place)) => vec![probed.shows(finding(place, is_meant(&probed.printed())))],
        None => deliberate
            .iter()
            .filter(|(_, exit)| is_meant(&exit.block) && exit.block.contains('\n'))
            .map(|place| finding(place, false))
            .collect(),
    }
}
