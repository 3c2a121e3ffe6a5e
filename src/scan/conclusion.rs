//! What a hook with no fault was seen to be. It is CLEAN only if it was seen to do its job.

use super::hook::Hook;
use super::probe::{Probed, Purpose};
use super::{rules, work};
use crate::confine::process::End;
use crate::report::{Effect, Finding};
use crate::run::shell_complaint;
use crate::util::text::{count, shorten};

const WRITE_CONTROLS: &str =
    "Write a control with the input and the state that it needs; `mustfire try … --save` starts one.";

/// The note of a CLEAN reading, or why there is none. `advice` is what the rules found.
#[expect(clippy::result_large_err, reason = "it is called once for each hook")]
pub(super) fn what_it_is(hook: &Hook, advice: &[Finding]) -> Result<String, Finding> {
    if let Some(handler) = hook.handlers().find(|handler| !handler.is_modelled()) {
        return Err(Finding::doubt("not-modelled", handler.why_not_modelled(), "Check it by hand."));
    }
    let passed = hook.sound_probes().filter(|probed| !probed.refused()).count();
    let refused = plainest(hook.firings().filter(|probed| probed.refused()));
    if let Some(refused) = refused.filter(|_| passed > 0) {
        return Ok(format!(
            "a gate: it refused {}, and let {} through",
            refused.probe.in_words(),
            count(passed, "probe")
        ));
    }
    let may_be_a_gate = hook.is_a_gate() || hook.may_hide_a_refusal();
    let seen = match may_be_a_gate {
        // A gate that still warns may have lost its refusal.
        true => as_an_adviser(hook).filter(|_| refused.is_none() && !hook.has_an_unreached_refusal()),
        false => as_an_adviser(hook).or_else(|| other_job(hook, advice)),
    };
    if let Some(seen) = seen {
        return Ok(seen);
    }
    let real =
        hook.probes.iter().filter(|probed| matches!(probed.probe.purpose, Purpose::Ordinary | Purpose::Violation));
    let real = real.filter(|probed| probed.probe.purpose == Purpose::Ordinary || !probed.probe.setup.is_contrived());
    if let Some(doubt) = real.into_iter().find_map(|probed| Some(probed.shows(probed.result.doubt()?.to_finding()))) {
        return Err(doubt);
    }
    if refused.is_some() && hook.live().all(|(handler, kind)| rules::is_choosy(handler, kind)) {
        return Ok("a gate whose matcher or `if` does the choosing: it refused all that reached it".into());
    }
    if refused.is_some() {
        let message = "it refused every probe, which may be due to state that a probe lacks";
        return Err(Finding::doubt("never-quiet", message, WRITE_CONTROLS));
    }
    let message = match (passed, may_be_a_gate) {
        (0, _) => "no probe ran it to a proper end".into(),
        (_, true) => "it may have a way to refuse, and no probe reached that".into(),
        (_, false) => format!("it ran on {}, and was not seen to do its job", count(passed, "probe")),
    };
    Err(at_what_stood_in_the_way(hook, Finding::doubt("unreached", message, WRITE_CONTROLS)))
}

/// The lines of the answers that no probe reached.
pub(super) fn unreached_note(hook: &Hook) -> Option<String> {
    let place =
        |point: usize| hook.place_of_point(point).map(|(file, line)| format!("{}:{line}", hook.project.show(file)));
    let places =
        indexmap::IndexSet::<String>::from_iter(hook.unreached_answers().filter_map(|(point, _)| place(point)));
    (!places.is_empty()).then(|| format!("no probe reached the answer at {}", Vec::from_iter(places).join(", ")))
}

fn plainest<'p>(probes: impl Iterator<Item = &'p Probed>) -> Option<&'p Probed> {
    probes.min_by_key(|probed| (matches!(probed.probe.purpose, Purpose::Variant(_)), probed.probe.setup.size()))
}

/// `finding` at the last decision of the run that got furthest, which no probe could turn the other way.
fn at_what_stood_in_the_way(hook: &Hook, finding: Finding) -> Finding {
    let answer = hook.unreached_answers().max_by_key(|(point, kind)| (*kind, std::cmp::Reverse(*point)));
    let answer = answer.and_then(|(point, _)| hook.place_of_point(point));
    let traces = || hook.traces().filter(|(probed, _)| !probed.crashed());
    let was_ever = |point: usize, is_true: bool| {
        traces().any(|(_, trace)| trace.steps.iter().any(|step| step.point == point && step.is_true() == is_true))
    };
    let stuck = traces().max_by_key(|(_, trace)| trace.passed().len()).and_then(|(probed, trace)| {
        let is_stuck = |step: &usize| {
            trace.point(*step).test().is_some() && !was_ever(trace.steps[*step].point, !trace.steps[*step].is_true())
        };
        Some((probed, trace, trace.own().rfind(is_stuck)?))
    });
    let Some((probed, trace, step)) = stuck else { return hook.placed(finding, answer) };
    let (text, (file, line)) = (shorten(trace.text(step).lines().next().unwrap_or_default(), 80), trace.place(step));
    let message = format!("{}: `{text}` was {} on every probe", finding.message, trace.steps[step].is_true());
    let finding = Finding { message, ..finding }.at(file, line).with_input(probed.probe.input());
    match answer {
        Some((file, line)) => finding.also_at(file, line, "this answer was not reached"),
        None => finding,
    }
}

fn as_an_adviser(hook: &Hook) -> Option<String> {
    let only_complains = |probed: &Probed| {
        let told = probed.result.outcome.model_sees.join("\n");
        !told.is_empty() && told.lines().all(|line| shell_complaint(line).is_some())
    };
    let probed = plainest(hook.firings().filter(|probed| !only_complains(probed)))?;
    let what = if probed.effects().contains(&Effect::Rewrite) { "changed the call" } else { "gave the model text" };
    Some(format!("an adviser: it {what} on {}, and refused no probe", probed.probe.in_words()))
}

/// What a hook that neither refuses nor advises was seen to do.
fn other_job(hook: &Hook, advice: &[Finding]) -> Option<String> {
    let with = |effect: Effect| plainest(hook.real_probes().filter(|probed| probed.result.decided(&[effect])));
    // Approving everything is what is left of a hook that means to choose and cannot.
    let approves_all = hook.real_probes().all(|probed| probed.result.decided(&[Effect::Approve]));
    if let Some(probed) = with(Effect::Approve).filter(|_| !(approves_all && hook.reads_its_event())) {
        return Some(format!("an adviser: it approved {}, and refuses nothing", probed.probe.in_words()));
    }
    // A log or a status line is no sign of life in a hook that has an answer which never came, or that nobody heard.
    let may_fail_silently = advice.iter().any(|finding| rules::may_silence(&finding.code));
    let lacks_its_input = advice.iter().any(|finding| rules::is_about_its_input(&finding.code));
    let has_no_answer_that_came = hook.unreached_answers().count() == hook.answers.len() && !hook.answers.is_empty();
    let speaks_in_json = hook.unreached_answers().any(|(point, _)| hook.says_it_in_json(point));
    let has_failed_to_answer = has_no_answer_that_came && (hook.has_an_unreached_refusal() || speaks_in_json);
    let starts_it = |probed: &&Probed| {
        let changes_its_file =
            probed.hands_on_its_event() && probed.calls.iter().any(|call| work::changes_something(hook, call));
        work::starts_its_program(hook, probed)
            && (probed.hands_on_its_event() || !lacks_its_input)
            && (changes_its_file || !has_failed_to_answer)
    };
    if let Some(probed) = plainest(hook.sound_probes().filter(starts_it)) {
        let call = shorten(&hook.shown_call(probed), 80);
        return Some(format!("it started `{call}` on {}", probed.probe.in_words()));
    }
    if may_fail_silently || has_failed_to_answer {
        return None;
    }
    match work::at_work(hook) {
        Some((probed, write)) => {
            Some(format!("it wrote {}, and enforces nothing", work::as_a_pattern(hook, probed, write)))
        }
        None => with(Effect::Notify)
            .filter(|probed| !only_printed(probed))
            .map(|_| "it told the user something, and enforces nothing".into()),
    }
}

/// Plain text that the client happens to show the user is as likely meant for the model.
fn only_printed(probed: &Probed) -> bool {
    probed.run.end == End::Exit(0) && !probed.run.stdout.trim_start().starts_with('{')
}
