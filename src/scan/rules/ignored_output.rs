//! An answer in a shape that the client ignores.

use serde_json::{Map, Value};

use super::{Find, Rule, Symptom, every_agent};
use crate::confine::process::End;
use crate::report::{Effect, Finding, Severity};
use crate::scan::hook::Hook;
use crate::scan::probe::Probed;
use crate::script::{DECISION_KEYS, Language};

pub(super) static RULE: Rule = Rule {
    code: "ignored-output",
    meaning: "Stdout must be one JSON object and nothing else. `permissionDecision` and `additionalContext` go inside \
        `hookSpecificOutput`, beside a `hookEventName`, and one wrong value drops the whole object.",
    applies_to: every_agent,
    explains: &[Symptom::Silent, Symptom::Crash],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let is_lost = |probed: &&Probed| !hook.handler_of(probed).background && !probed.fired();
    if let Some(finding) = under_an_invented_key(hook) {
        return vec![finding];
    }
    // What a stand-in prints, or a made-up file holds, is not the hook's own answer.
    let is_its_own = |probed: &&Probed| !probed.probe.setup.is_contrived() || !hook.has_fired() && !probed.crashed();
    let lost =
        hook.real_probes().filter(is_lost).filter(is_its_own).filter_map(|probed| Some((probed, lost_answer(probed)?)));
    match lost.min_by_key(|(_, severity)| *severity) {
        Some((probed, severity)) => vec![probed.shows(from_a_run(hook, probed, severity))],
        None => from_the_text(hook).into_iter().collect(),
    }
}

/// A sentence that only some inputs bring about, or that is all which the hook ever does.
fn under_an_invented_key(hook: &Hook) -> Option<Finding> {
    let key_of = |probed: &'_ Probed| probed.result.answer.invented_key.clone().filter(|_| probed.effects().is_empty());
    let (probed, key) = hook.real_probes().find_map(|probed| Some((probed, key_of(probed)?)))?;
    let is_conditional = hook.sound_probes().any(|other| key_of(other).is_none());
    let is_its_job = !hook.has_fired() && (is_conditional || !hook.real_probes().any(Probed::did_something));
    let message = format!("the client drops its answer: it does not know the key `{key}`");
    let fix = "Send it as `additionalContext`, inside `hookSpecificOutput`, or exit 2 with it on stderr.";
    let place = [format!("\"{key}"), format!("{key}:"), key].iter().find_map(|text| hook.find(text));
    is_its_job.then(|| probed.shows(hook.placed(Finding::blocking(RULE.code, message, fix), place)))
}

/// How much it matters that the JSON which `probed` printed had no effect. That goes by the protocol's own keys and values.
fn lost_answer(probed: &Probed) -> Option<Severity> {
    let stdout = &probed.run.stdout;
    let mut pairs = Vec::new();
    for (at, _) in stdout.match_indices('{').take(20) {
        let first = serde_json::Deserializer::from_str(&stdout[at..]).into_iter::<Map<String, Value>>().next();
        pairs.extend(first.and_then(Result::ok).into_iter().flatten());
    }
    let kind = probed.probe.event.kind();
    let was_dropped =
        probed.result.answer.ignored_output.is_some() || probed.crashed() && probed.run.end == End::Exit(0);
    let decisions =
        || pairs.iter().filter(|(key, _)| ["decision", "permissionDecision", "behavior"].contains(&key.as_str()));
    let is_an_objection = |value: &Value| value.as_str().is_some_and(|word| !["allow", "approve", ""].contains(&word));
    let objects = decisions().any(|(_, value)| is_an_objection(value)) && (kind.refusable || was_dropped);
    let has_advice = pairs.iter().any(|(key, value)| key == "additionalContext" && value != "");
    // JSON that does not parse has no keys to go by, but the client reports it as an error.
    let is_malformed = pairs.is_empty() && stdout.contains('{') && probed.crashed() && probed.run.end == End::Exit(0);
    let says_no = |(_, value): &(String, Value)| ["deny", "block", "blocked", "ask"].iter().any(|word| value == word);
    match objects || has_advice && was_dropped || is_malformed && !probed.effects().contains(&Effect::Block) {
        true => Some(Severity::Blocking),
        false => (was_dropped && decisions().next().is_some() || kind.refusable && pairs.iter().any(says_no))
            .then_some(Severity::Advisory),
    }
}

fn from_a_run(hook: &Hook, probed: &Probed, severity: Severity) -> Finding {
    let why = probed
        .result
        .answer
        .ignored_output
        .as_ref()
        .or(probed.result.crash().map(|crash| &crash.cause))
        .map_or("it has none of the fields that the client reads", String::as_str);
    let how_to = hook.how_to(probed);
    let usual = match probed.run.stdout.contains("additionalContext") && !probed.run.stdout.contains("ecision") {
        true if hook.agent() != crate::agents::DEFAULT => how_to.tell,
        _ if hook.agent() != crate::agents::DEFAULT => how_to.refuse,
        _ => "Print {\"hookSpecificOutput\": {\"hookEventName\": EVENT, …}}, or exit 2 with the reason on stderr.",
    };
    let finding = |fix| Finding::new(severity, RULE.code, format!("the client drops its answer: {why}"), fix);
    let stdout = probed.run.stdout.trim();
    let noise = stdout
        .lines()
        .next()
        .filter(|line| !line.starts_with('{'))
        .or(stdout.lines().last().filter(|line| !line.ends_with('}')));
    if let Some((script, print)) = noise.and_then(|line| hook.printer_of(line)) {
        let finding = finding("Print everything but the JSON on stderr.").at(&script.path, print.line);
        return if script.language == Language::Shell {
            finding.replacing(&print.text, &format!("{} >&2", print.text))
        } else {
            finding
        };
    }
    let named = why
        .split('`')
        .skip(1)
        .step_by(2)
        .chain(["\"deny\"", "\"block\""])
        .chain(DECISION_KEYS)
        .find_map(|key| hook.find(key));
    hook.placed(finding(usual), named)
}

fn from_the_text(hook: &Hook) -> Option<Finding> {
    let (key, lacking) = [
        ("hookSpecificOutput", "hookEventName"),
        ("permissionDecision", "hookSpecificOutput"),
        ("additionalContext", "hookSpecificOutput"),
    ]
    .into_iter()
    .find(|(key, needed)| {
        hook.mentions(&[key])
            && !hook.mentions(&[needed])
            && !hook.has_fired()
            && hook.agent().conventions().nests_answers
    })?;
    Some(hook.placed(
        Finding::advisory(
            RULE.code,
            format!("`{key}` counts for nothing without `{lacking}`"),
            format!("Add `{lacking}`."),
        ),
        hook.find(key),
    ))
}
