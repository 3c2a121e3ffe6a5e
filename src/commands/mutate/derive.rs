//! Looks for the control that a survivor is missing, by varying the controls that there are.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::{Value, json};

use super::mutants::Mutant;
use crate::agents::{Action, Event, Review, Slot, Surroundings};
use crate::config::fixture::{Draft, Expectation};
use crate::report::{Effect, Permission};
use crate::scan::candidates::{self, Candidate};
use crate::suite::{Control, Suite, Target, Variation};
use crate::world::scene::{Content, Layer};
use crate::world::template;

/// Each costs a run of the mutant, and one of the original.
const MOST_TRIES: usize = 24;
/// When both fire on so many inputs, another rule covers for what the mutant lacks.
const MOST_SHADOWED: usize = 6;
/// The controls that are varied, of each kind.
const BASES: usize = 3;

/// A control that passes, and that fails with the mutant's `variation`. `likeliest` are the instrument's controls.
pub(super) fn control(
    suite: &Suite,
    target: &Target,
    mutant: &Mutant,
    likeliest: &[&Control],
    variation: &Variation,
    passing: &Passing,
) -> Option<Draft> {
    let of_kind = |kind| likeliest.iter().filter(move |control| control.expectation == kind).take(BASES);
    let bases: Vec<_> = of_kind(Expectation::MustFire).chain(of_kind(Expectation::MustStayQuiet)).collect();
    let mut varied: Vec<_> = bases.iter().flat_map(|base| variations(base, mutant)).collect();
    varied.sort_by_key(|(rank, ..)| *rank);
    // Text that was made up to fit a pattern is no secret. Text that stands in the source may be.
    let source = mutant.texts().0;
    varied.retain(|(_, text, _)| !source.contains(text) || suite.secrets.mask_ours(text) == *text);

    varied.extend(of_a_rule(suite, target, mutant).into_iter().map(|draft| (0, String::new(), draft)));

    let mut seen = HashSet::new();
    let inputs = varied.into_iter().filter(|(.., draft)| seen.insert(draft.keys.to_string())).take(MOST_TRIES);
    let original = Variation { patches: Vec::new(), ..variation.clone() };
    let mut shadowed = 0;
    for (.., draft) in inputs {
        let Some((draft, control)) = &*passing.of(suite, target, &draft, &original) else { continue };
        if target.retry(&suite.context, control, variation.clone()).ok()?.failure.is_some() {
            return Some(draft.clone());
        }
        shadowed += usize::from(draft.expectation == Expectation::MustFire);
        if shadowed == MOST_SHADOWED {
            break;
        }
    }
    None
}

/// The calls that the rule which `mutant` lacks is meant for.
fn of_a_rule(suite: &Suite, target: &Target, mutant: &Mutant) -> Vec<Draft> {
    let Some((source, index)) = target.source().zip(mutant.rule()) else { return Vec::new() };
    let (rule, around) =
        (&source.stack.permissions.rules[index], Surroundings::of(&source.project, &suite.context.project.home));
    let Review::Works { examples, .. } = source.stack.agent.review(rule, around) else { return Vec::new() };
    let effect = if rule.list == Permission::Deny { Effect::Block } else { Effect::Ask };
    let draft = |event: &Event| {
        let keys = json!({"effect": effect, "event": event.to_value()});
        Draft { expectation: Expectation::MustFire, name: event.gist().into(), keys, layers: None }
    };
    examples.iter().map(draft).collect()
}

type Known = Arc<Option<(Draft, Arc<Control>)>>;

/// The control that each input makes, by what the original does with it. Neighbouring mutants try the same inputs.
#[derive(Default)]
pub(super) struct Passing(Mutex<HashMap<String, Known>>);

impl Passing {
    fn of(&self, suite: &Suite, target: &Target, input: &Draft, original: &Variation) -> Known {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let key = format!("{:?}", (&input.name, &input.layers, input.expectation, input.keys.to_string()));
        if let Some(known) = lock().get(&key) {
            return known.clone();
        }
        let passing = [Expectation::MustFire, Expectation::MustStayQuiet].into_iter().find_map(|kind| {
            let draft = target.expecting(kind, input.clone());
            let control = target.drafted(&draft).ok()?;
            let passes = target.retry(&suite.context, &control, original.clone()).ok()?.failure.is_none();
            passes.then_some((draft, control))
        });
        lock().entry(key).or_insert(Arc::new(passing)).clone()
    }
}

/// Where a case has text that the instrument reads.
enum InputPlace {
    /// The slot at this position in the event's action.
    Action(usize),
    /// The keys that lead to it in the case.
    Keys(Vec<String>),
}

/// Each with how far down the list it belongs, and the text that it brings in.
fn variations(base: &Control, mutant: &Mutant) -> Vec<(usize, String, Draft)> {
    let Some(draft) = base.as_draft() else { return Vec::new() };
    if let Some(tool) = &mutant.tool {
        let Some(event) = base.event() else { return Vec::new() };
        let mut draft = Draft { name: tool.clone(), ..draft };
        draft.keys["event"] = with_tool(event, tool).to_value();
        return vec![(0, tool.clone(), draft)];
    }
    let mut varied = Vec::new();
    for (number, (place, slot, old)) in inputs(base).into_iter().enumerate() {
        for (distance, clue) in mutant.clues.iter().enumerate() {
            for Candidate { rank, sample, text } in candidates::candidates(clue, slot, &old, template::escape) {
                let mut draft = Draft { name: sample.into(), ..draft.clone() };
                match &place {
                    InputPlace::Action(at) => draft.keys["event"] = with_slot(base, *at, text).into(),
                    InputPlace::Keys(keys) => {
                        *keys.iter().fold(&mut draft.keys, |part, key| &mut part[key]) = text.into()
                    }
                }
                varied.push((distance * 3 + rank + number.min(2), sample.into(), draft));
            }
        }
    }
    varied
}

/// Each text of `base` that can be varied. What a call is about comes first.
fn inputs(base: &Control) -> Vec<(InputPlace, Slot, String)> {
    let (mut found, mut others) = (Vec::new(), Vec::new());
    if let Some(event) = base.event() {
        if let Some(mut action) = event.action() {
            let slots = action.slots().into_iter().enumerate();
            found.extend(slots.map(|(at, (slot, text))| (InputPlace::Action(at), slot, text.clone())));
        }
        let names = [Some(Event::NAME), event.kind().call.map(|call| call.tool), Some("description")];
        texts(&event.to_value(), vec!["event".into()], &mut others);
        others.retain(|(keys, text)| {
            !names.contains(&keys.last().map(String::as_str)) && found.iter().all(|(.., own)| own != text)
        });
    }
    if let Ok(case) = base.case() {
        others.extend(case.keys.stdin.clone().map(|text| (vec!["stdin".into()], text)));
        for file in case.spec().map(|spec| spec.scene.files).unwrap_or_default() {
            if let (Layer::Project, Content::Text(text), false) = (file.layer, file.content, file.executable) {
                others.push((vec!["files".into(), file.path], text));
            }
        }
    }
    for (keys, text) in others {
        let slot = if keys.last().is_some_and(|key| key.ends_with("_path")) { Slot::Path } else { Slot::Text };
        found.push((InputPlace::Keys(keys), slot, text));
    }
    found
}

fn texts(value: &Value, keys: Vec<String>, found: &mut Vec<(Vec<String>, String)>) {
    for (key, inner) in value.as_object().into_iter().flatten() {
        texts(inner, [&keys[..], std::slice::from_ref(key)].concat(), found);
    }
    found.extend(value.as_str().map(|text| (keys, text.into())));
}

/// The event of `base`, with `text` in one slot of its action.
fn with_slot(base: &Control, at: usize, text: String) -> Option<Value> {
    let event = base.event()?;
    let mut action = event.action()?;
    *action.slots().swap_remove(at).1 = text;
    Some(event.doing(&action).to_value())
}

/// The same call, made with another tool.
fn with_tool(event: &Event, name: &str) -> Event {
    let (agent, kind) = (event.agent, event.kind());
    match (event.action(), kind.tools.named(name), kind.call) {
        (Some(action), Some(tool), _) => {
            let action = Action::call(tool.deed, action.subject().into(), action.written().map(String::from));
            Event::of(agent, kind, name, &action)
        }
        (_, _, Some(call)) => event.without_response().with(call.tool, name.into()),
        _ => event.clone(),
    }
}
