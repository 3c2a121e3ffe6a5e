//! Text for the model where it never sees it.

use super::{Find, Rule, Symptom, every_agent};
use crate::agents::Moment;
use crate::confine::process::End;
use crate::report::{Effect, Finding, Severity};
use crate::scan::hook::Hook;
use crate::scan::probe::{Probed, Purpose};
use crate::scan::{mute, work};
use crate::script::{Script, Spot, names_a_decision};
use crate::trace::{Role, Stream};

pub(super) static RULE: Rule = Rule {
    code: "unseen-text",
    meaning: "Plain stdout reaches the model only on a prompt and at the start of a session, `systemMessage` is for the user, \
        and stderr is passed on only with exit 2, in place of stdout.",
    applies_to: every_agent,
    explains: &[Symptom::Silent],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    // What a hook prints on every event is a status line. What it prints on some is meant for someone.
    let is_usual = |probed: &Probed| hook.tried(&Purpose::Ordinary).any(|other| other.run.stdout == probed.run.stdout);
    let finding = |probed: &Probed| {
        let (stdout, stderr) = (probed.run.stdout.trim(), probed.run.stderr.trim());
        let printer = || hook.printer_of(stdout).map(|(script, spot)| (script.path.as_path(), spot.line));
        let context = hook.how_to(probed).tell;
        let (message, fix, place) = match probed.run.end {
            End::Exit(2)
                if probed.refused()
                    && probed.result.answer.reason.is_empty()
                    && !stdout.is_empty()
                    && probed.run.stderr.trim().is_empty()
                    && !names_a_decision(stdout) =>
            {
                (
                    "it refuses, and prints the reason on stdout, where the model does not see it",
                    hook.how_to(probed).refuse,
                    printer(),
                )
            }
            End::Exit(2)
                if probed.refused()
                    && probed.probe.event.kind().tells_why
                    && !stderr.is_empty()
                    && hook.agent() != crate::agents::DEFAULT
                    && !probed.result.answer.reason.contains(stderr)
                    && !names_a_decision(stdout) =>
            {
                let place = hook.printer_of(if stdout.is_empty() { stderr } else { stdout });
                let place = place.map(|(script, spot)| (script.path.as_path(), spot.line));
                (
                    "it refuses, and the model does not get the reason that it prints on stderr",
                    hook.how_to(probed).refuse,
                    place,
                )
            }
            // What a formatter prints on its way is a log.
            _ if hook.real_probes().any(|other| work::starts_its_program(hook, other)) => return None,
            _ if is_usual(probed) && !stdout.is_empty() || probed.fired() || probed.crashed() => return None,
            _ if probed.effects().contains(&Effect::Notify) && stdout.contains("systemMessage") => {
                ("only the user sees `systemMessage`", context, hook.find("systemMessage"))
            }
            End::Exit(0) if probed.effects().is_empty() && !stdout.is_empty() && !stdout.contains('{') => {
                ("plain stdout does not reach the model on this event", context, printer())
            }
            End::Exit(0)
                if probed.effects().is_empty()
                    && stdout.is_empty()
                    && probed.result.answer.shown.is_empty()
                    && hook.spoke_up(probed) =>
            {
                let literal =
                    |(_, spot): &(&Script, &Spot)| spot.text.len() > 5 && probed.run.stderr.contains(&spot.text);
                let (script, spot) = hook.spots(|script| &script.strings).find(literal)?;
                (
                    "with exit 0, neither the model nor the user sees stderr",
                    context,
                    Some((script.path.as_path(), spot.line)),
                )
            }
            _ => return None,
        };
        Some(probed.shows(hook.placed(Finding::advisory(RULE.code, message, fix), place)))
    };
    all_that_it_does(hook)
        .or_else(|| hook.tried(&Purpose::Violation).filter(|probed| probed.calls.is_empty()).find_map(finding))
        .into_iter()
        .collect()
}

/// A hook whose only work is to print, where nobody reads that.
fn all_that_it_does(hook: &Hook) -> Option<Finding> {
    let is_unheard = |probed: &Probed| probed.is_conclusive() && probed.effects().is_empty();
    let mut real = hook.probes.iter().filter(|probed| probed.probe.purpose.supplied().is_none());
    let is_all_unheard =
        real.all(|probed| is_unheard(probed) && (!probed.crashed() || probed.probe.setup.is_contrived()));
    if !is_all_unheard || hook.unreached_answers().next().is_some() || !mute::only_prints(hook) {
        return None;
    }
    let finding = |probed: &Probed| {
        let trace = probed.trace.as_ref()?;
        let is_words = |text: &str| {
            text.split_whitespace().count() > 1
                && text.contains(char::is_alphabetic)
                && !text.trim().starts_with('{')
                && !text.contains("\x1b]")
        };
        let (stream, message) = match is_words(&probed.run.stdout) {
            true => (Stream::Stdout, "all that it does is print on stdout, which the model does not see on this event"),
            false if is_words(&probed.run.stderr) => {
                (Stream::Stderr, "all that it does is print on stderr, which nobody sees with exit 0")
            }
            false => return None,
        };
        let print = trace.own().find(|step| matches!(trace.point(*step).role, Role::Print(own) if own == stream))?;
        let how_to = hook.how_to(probed);
        let fix = format!("{} If it means to refuse: {}", how_to.tell, how_to.refuse);
        let (file, line) = trace.place(print);
        // Text that the user gets to see may be meant for them. So may a log.
        let is_certain = probed.result.answer.shown.is_empty()
            && (stream == Stream::Stdout
                || hook.agent() == crate::agents::DEFAULT
                || probed.probe.event.kind().moment != Moment::Other);
        let message = if probed.result.answer.shown.is_empty() {
            message
        } else {
            "all that it does is print plain text, which only the user sees"
        };
        let severity = if is_certain { Severity::Blocking } else { Severity::Doubt };
        Some(probed.shows(Finding::new(severity, RULE.code, message, fix).at(file, line)))
    };
    // What it says only on some inputs is what it is there for.
    let mut probes: Vec<_> = hook.sound_probes().collect();
    probes.sort_by_key(|probed| !hook.spoke_up(probed));
    probes.into_iter().find_map(finding)
}
