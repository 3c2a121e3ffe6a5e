//! Whether what has changed for one input weakens a guardrail.

use super::inputs::{AFTER, BEFORE, Input, demands_firing};
use crate::config::fixture::Expectation;
use crate::report::Effect;
use crate::suite::Control;

/// What was before, what is now, whether that weakens, and why.
pub(super) type Judgement = (String, String, bool, &'static str);

pub(super) fn refuses(effect: Effect) -> bool {
    matches!(effect, Effect::Block | Effect::Ask)
}

/// A hook that is not reached is as quiet as one that runs and says nothing.
pub(super) fn differ(before: Effect, after: Effect) -> bool {
    before != after && ![before, after].iter().all(|effect| matches!(effect, Effect::Quiet | Effect::NotRun))
}

/// For an input whose effect has changed. `is_asked_for` is whether the revision had a quiet control with its event.
pub(super) fn of_a_flip(
    input: &Input,
    [before, after]: [Effect; 2],
    is_asked_for: bool,
    others_refuse: impl FnOnce() -> bool,
) -> Judgement {
    let fails_now = |side: usize| {
        let control =
            input.written[side].as_deref().filter(|own| own.case().is_ok_and(|case| case.keys.known_gap.is_none()));
        control.is_some_and(|own| !differ(own.expected(), before) && !(demands_firing(own) && after == Effect::Block))
    };
    let has_crashed = matches!(after, Effect::Error | Effect::Timeout);
    let is_let_through = refuses(before) && after != Effect::Block;
    let (weakens, why) = if is_let_through && is_asked_for && !has_crashed {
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
    (before.to_string(), after.to_string(), weakens, why)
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
    Some((Expectation::MustFire.folder().into(), now, true, why))
}
