//! What a hook with no fault was seen to be. It is CLEAN only if it was seen to do its job.

use super::hook::Hook;
use super::probe::{Probed, Purpose};
use super::{rules, writes};
use crate::report::{Effect, Finding};
use crate::run::shell_complaint;
use crate::util::text::count;

const WRITE_CONTROLS: &str =
    "Write a control with the input and the state that it needs; `mustfire try … --save` starts one.";

/// The note of a CLEAN reading, or why there is none. `advice` is what the rules found.
#[expect(clippy::result_large_err, reason = "it is called once for each hook")]
pub(super) fn what_it_is(hook: &Hook, advice: &[Finding]) -> Result<String, Finding> {
    if let Some(handler) = hook.handlers().find(|handler| !handler.is_modelled()) {
        return Err(Finding::doubt("not-modelled", handler.why_not_modelled(), "Check it by hand."));
    }
    let sound = || hook.real_probes().filter(|probed| !probed.crashed());
    let refused = sound().filter(|probed| probed.refused()).count();
    let passed = sound().count() - refused;
    if refused > 0 && passed > 0 {
        return Ok(format!("a gate: it refused {} and let {passed} through", count(refused, "probe")));
    }
    let may_be_a_gate = hook.is_a_gate() || hook.may_hide_a_refusal() && hook.is_on(|kind| kind.refusable);
    let seen = if may_be_a_gate { None } else { other_job(hook, advice) };
    let mut spoilt = hook.probes.iter().filter(|probed| seen.is_none() || probed.probe.purpose == Purpose::Ordinary);
    if let Some(doubt) = spoilt.find_map(|probed| Some(probed.shows(probed.result.doubt()?.to_finding()))) {
        return Err(doubt);
    }
    if refused > 0 && hook.live().all(|(handler, kind)| rules::is_choosy(handler, kind)) {
        return Ok("a gate whose matcher or `if` does the choosing: it refused all that reached it".into());
    }
    if refused > 0 {
        let message = "it refused every probe, which may be due to state that a probe lacks";
        return Err(Finding::doubt("never-quiet", message, WRITE_CONTROLS));
    }
    seen.ok_or_else(|| {
        let message = match (passed, may_be_a_gate) {
            (0, _) => "no probe ran it to a proper end".into(),
            (_, true) => "it may have a way to refuse, and no probe reached that".into(),
            (_, false) => format!("it ran on {}, and was not seen to do its job", count(passed, "probe")),
        };
        let refusal = hook.scripts.iter().find_map(|script| {
            Some((script.path.as_path(), script.exits.iter().find(|exit| exit.code == 2)?.spot.line))
        });
        hook.placed(Finding::doubt("unreached", message, WRITE_CONTROLS), refusal)
    })
}

/// What a hook that refuses nothing was seen to do.
fn other_job(hook: &Hook, advice: &[Finding]) -> Option<String> {
    let only_complains = |probed: &Probed| {
        let told = probed.result.outcome.model_sees.join("\n");
        !told.is_empty() && told.lines().all(|line| shell_complaint(line).is_some())
    };
    let had =
        |effects: &[Effect]| hook.real_probes().any(|probed| probed.result.decided(effects) && !only_complains(probed));
    // Approving everything is what is left of a hook that means to choose and cannot.
    let approves_all = hook.real_probes().all(|probed| probed.result.decided(&[Effect::Approve]));
    if had(&[Effect::Advise, Effect::Rewrite]) || had(&[Effect::Approve]) && !(approves_all && hook.reads_its_event()) {
        return Some("an adviser: it gave the model text, or changed or approved a call, and refuses nothing".into());
    }
    // A log or a status line is no sign of life in a hook that has an answer which never came, or that nobody heard.
    let may_fail_silently = advice.iter().any(|finding| rules::may_silence(&finding.code));
    if may_fail_silently || hook.can_refuse() || hook.mentions(&["additionalContext"]) {
        return None;
    }
    match writes::at_work(hook) {
        Some(file) => Some(format!("it wrote {}, and enforces nothing", hook.project.show(file))),
        None => had(&[Effect::Notify]).then(|| "it told the user something, and enforces nothing".into()),
    }
}
