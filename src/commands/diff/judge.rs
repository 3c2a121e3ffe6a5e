//! Whether what has changed for one input weakens a guardrail.

use super::inputs::{AFTER, BEFORE, Input, demands_firing};
use crate::config::fixture::Expectation;
use crate::report::Effect;
use crate::suite::Control;

pub(super) struct Judgement {
    pub before: String,
    pub after: String,
    pub weakens: bool,
    pub why: String,
}

impl Judgement {
    pub(super) fn weaker(before: &str, after: &str, why: &str) -> Self {
        Self { before: before.into(), after: after.into(), weakens: true, why: why.into() }
    }

    pub(super) fn no_weaker(before: &str, after: &str, why: &str) -> Self {
        Self { weakens: false, ..Self::weaker(before, after, why) }
    }

    pub(super) fn gone() -> Self {
        Self::weaker("present", "gone", "the guardrail is gone")
    }

    pub(super) fn added() -> Self {
        Self::no_weaker("absent", "present", "the guardrail is new")
    }
}

pub(super) fn refuses(effect: Effect) -> bool {
    matches!(effect, Effect::Block | Effect::Ask)
}

/// A hook that is not reached is as quiet as one that runs and says nothing.
pub(super) fn differ(before: Effect, after: Effect) -> bool {
    before != after && ![before, after].iter().all(|effect| matches!(effect, Effect::Quiet | Effect::NotRun))
}

/// For an input whose effect has changed. It is one of `all`.
pub(super) fn of_a_flip(
    input: &Input,
    [before, after]: [Effect; 2],
    all: &[Input],
    others_refuse: impl FnOnce() -> bool,
) -> Judgement {
    let fails_now = |side: usize| {
        let control =
            input.written[side].as_deref().filter(|own| own.case().is_ok_and(|case| case.keys.known_gap.is_none()));
        control.is_some_and(|own| !differ(own.expected(), before) && !(demands_firing(own) && after == Effect::Block))
    };
    let has_crashed = matches!(after, Effect::Error | Effect::Timeout);
    let is_let_through = refuses(before) && after != Effect::Block;
    let (weakens, why) = if is_let_through && is_asked_for(input, all) && !has_crashed {
        (false, "a must-stay-quiet control already asked for this")
    } else if is_let_through && !fails_now(AFTER) && others_refuse() {
        (false, "another hook refuses it")
    } else if is_let_through && has_crashed {
        (true, "it was refused, and now the hook fails")
    } else if is_let_through && after == Effect::Ask {
        (true, "it was refused, and now the user is asked")
    } else if is_let_through {
        (true, "it was refused, and now passes")
    } else if fails_now(AFTER) {
        (true, "its control passed, and now fails")
    } else if fails_now(BEFORE) && input.written[BEFORE].as_deref().is_some_and(demands_firing) {
        (true, "a must-fire control of the revision now fails")
    } else if refuses(after) {
        (false, "it is now refused")
    } else {
        (false, "it was not refused before either")
    };
    Judgement { before: before.to_string(), after: after.to_string(), weakens, why: why.into() }
}

/// For an input that a must-fire control demanded, and none does now.
pub(super) fn of_its_control(input: &Input) -> Option<Judgement> {
    let old = input.written[BEFORE].as_deref().filter(|own| demands_firing(own))?;
    let says = |control: &Control| control.case().is_ok_and(|case| case.keys.says.is_some());
    let (now, why) = match input.written[AFTER].as_deref() {
        None => ("deleted".into(), "its must-fire control is gone"),
        Some(new) if new.expectation != Expectation::MustFire => {
            (new.expectation.folder().into(), "its control was turned round")
        }
        Some(new) if !demands_firing(new) => ("known-gap".into(), "its control no longer has to pass"),
        Some(new) if new.expected() > old.expected() => {
            (format!("must-{}", new.expected()), "its control demands less")
        }
        Some(new) if says(old) && !says(new) => ("must-fire".into(), "its control has lost its `says`"),
        Some(_) => return None,
    };
    Some(Judgement::weaker(Expectation::MustFire.folder(), &now, why))
}

/// Whether the revision has a must-stay-quiet control for `input`, or for its event.
fn is_asked_for(input: &Input, all: &[Input]) -> bool {
    let is_quiet =
        |own: &Input| own.written[BEFORE].as_ref().is_some_and(|own| own.expectation == Expectation::MustStayQuiet);
    let deed = |own: &Input| own.control.event().map(|event| (event.kind().name, event.action()));
    let has_its_deed =
        |other: &Input| deed(input).is_some_and(|(_, action)| action.is_some()) && deed(other) == deed(input);
    let is_plain = |own: &Input| own.to_value().get("event").is_none();
    is_quiet(input)
        || input.written[BEFORE].is_none()
            && is_plain(input)
            && all.iter().any(|other| is_quiet(other) && is_plain(other) && has_its_deed(other))
}
