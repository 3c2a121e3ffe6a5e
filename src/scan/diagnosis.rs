//! Explains a failed control with the same rules that `scan` uses.

use super::hook::Hook;
use super::probe::{Probe, Purpose};
use super::prober::Prober;
use super::rules::{self, Find, Symptom};
use crate::report::{Effect, Finding};
use crate::script::Pattern;

/// Moves `failure` to its cause, where one is found. Its own place stays as a second label.
pub(crate) fn diagnose(prober: &Prober, mut hook: Hook, probe: Probe, failure: Finding) -> Finding {
    let Some(probed) = prober.try_once(&hook, probe.clone()).ok().flatten() else { return failure };
    let symptom = match probe.purpose {
        _ if probed.crashed() => Symptom::Crash,
        Purpose::Ordinary => Symptom::Loud,
        _ => Symptom::Silent,
    };
    let timed_out = probed.effects().contains(&Effect::Timeout);
    hook.probes.push(probed);
    if symptom == Symptom::Silent {
        let _ = prober.what_if(&mut hook, std::slice::from_ref(&probe));
        prober.look_for_a_lost_exit(&mut hook);
    }
    let relevant = rules::RULES.iter().filter(|rule| rule.explains.contains(&symptom));
    let found = relevant.flat_map(|rule| if let Find::InHook(find) = rule.find { find(&hook) } else { Vec::new() });
    // What this very run showed comes before what the source only suggests.
    if let Some(cause) = found.min_by_key(|finding| (finding.severity, finding.evidence.is_none())) {
        return failure.caused_by(cause);
    }
    if timed_out
        || failure.file.as_ref().is_some_and(|file| {
            hook.scripts.iter().any(|script| script.inline_at.is_none() && script.path == std::path::Path::new(file))
        })
    {
        return failure;
    }
    let left = prober.last_line(&hook, &probe);
    let nearest = nearest_pattern(&hook, &probe).filter(|_| symptom != Symptom::Crash);
    match (nearest, left) {
        (Some((file, line)), left) => {
            let failure = match left {
                Some((file, line)) => failure.also_at(&file, line, "the hook left here"),
                None => failure,
            };
            Finding { message: format!("{}; this is the pattern nearest to the input", failure.message), ..failure }
                .at(file, line)
        }
        (None, Some((file, line))) => {
            Finding { message: format!("{}; the hook left at this line", failure.message), ..failure }.at(file, line)
        }
        (None, None) => failure,
    }
}

/// The pattern that has the most words in common with the event.
fn nearest_pattern<'h>(hook: &'h Hook, probe: &Probe) -> Option<(&'h std::path::Path, usize)> {
    let input = probe.event.to_json().to_lowercase();
    let shared = |pattern: &Pattern| {
        let samples = pattern.samples().join(" ").to_lowercase();
        samples.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 2 && input.contains(word)).count()
    };
    let scored = hook
        .spots(|script| &script.patterns)
        .filter(|(_, pattern)| probe.event.tool_name() != Some(&pattern.regex))
        .map(|(script, pattern)| (shared(pattern), script.path.as_path(), pattern.line));
    scored
        .filter(|(score, ..)| *score > 0)
        .min_by_key(|(score, ..)| std::cmp::Reverse(*score))
        .map(|(_, path, line)| (path, line))
}
