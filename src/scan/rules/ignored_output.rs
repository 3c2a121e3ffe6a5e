//! An answer in a shape that the client ignores.

use super::{Find, Rule, Symptom};
use crate::confine::process::End;
use crate::report::Finding;
use crate::scan::hook::{Hook, severity};
use crate::scan::probe::Probed;

pub(super) static RULE: Rule = Rule {
    code: "ignored-output",
    meaning: "Stdout must be one JSON object and nothing else. `permissionDecision` and `additionalContext` go inside \
        `hookSpecificOutput`, beside a `hookEventName`, and one wrong value drops the whole object.",
    explains: &[Symptom::Silent, Symptom::Crash],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let is_lost = |probed: &&Probed| {
        let stdout = &probed.run.stdout;
        let was_dropped = probed.answer.unheeded.is_some() || probed.crash.is_some() && probed.run.end == End::Exit(0);
        let refuses = ["\"deny\"", "\"block\"", "\"ask\"", "\"blocked\""].iter().any(|word| stdout.contains(word))
            && probed.probe.event.facts().refusable
            && !probed.refused();
        stdout.contains('{')
            && !hook.handler_of(probed).background
            && (refuses
                || was_dropped
                    && (stdout.contains("ecision") || stdout.contains("additionalContext"))
                    && !probed.fired())
    };
    let matters = |probed: &Probed| !["\"allow\"", "\"approve\""].iter().any(|word| probed.run.stdout.contains(word));
    match hook.real_probes().filter(is_lost).min_by_key(|probed| !matters(probed)) {
        Some(probed) => vec![probed.shows(from_a_run(hook, probed, matters(probed)))],
        None => from_the_text(hook).into_iter().collect(),
    }
}

fn from_a_run(hook: &Hook, probed: &Probed, matters: bool) -> Finding {
    let why = probed
        .answer
        .unheeded
        .as_ref()
        .or(probed.crash.as_ref())
        .map_or("it has none of the fields that the client reads", String::as_str);
    let finding = |fix| Finding::new(severity(matters), RULE.code, format!("the client drops its answer: {why}"), fix);
    let stdout = probed.run.stdout.trim();
    let noise = stdout
        .lines()
        .next()
        .filter(|line| !line.starts_with('{'))
        .or(stdout.lines().last().filter(|line| !line.ends_with('}')));
    if let Some((script, print)) = noise.and_then(|line| hook.printer_of(line)) {
        let finding = finding("Print everything but the JSON on stderr.").at(&script.path, print.line);
        return if script.language == crate::script::Language::Shell {
            finding.replacing(&print.text, &format!("{} >&2", print.text))
        } else {
            finding
        };
    }
    let named =
        why.split('`').skip(1).step_by(2).chain(["\"deny\"", "\"block\"", "ecision"]).find_map(|key| hook.find(key));
    hook.placed(
        finding("Print {\"hookSpecificOutput\": {\"hookEventName\": EVENT, …}}, or exit 2 with the reason on stderr."),
        named,
    )
}

fn from_the_text(hook: &Hook) -> Option<Finding> {
    let (key, lacking) = [
        ("hookSpecificOutput", "hookEventName"),
        ("permissionDecision", "hookSpecificOutput"),
        ("additionalContext", "hookSpecificOutput"),
    ]
    .into_iter()
    .find(|(key, needed)| hook.mentions(&[key]) && !hook.mentions(&[needed]) && !hook.has_fired())?;
    Some(hook.placed(
        Finding::advisory(
            RULE.code,
            format!("`{key}` counts for nothing without `{lacking}`"),
            format!("Add `{lacking}`."),
        ),
        hook.find(key),
    ))
}
