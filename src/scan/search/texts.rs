//! The texts of a probe that can be changed, and how a value in a trace relates to one of them.
//!
//! Each text starts out different from the others, so an operand shows by its value where it came from.

use std::ops::Range;

use serde_json::{Value, json};

use crate::agents::Event;
use crate::git::TRUNKS;
use crate::scan::hook::Hook;
use crate::scan::inputs;
use crate::scan::probe::{Probe, Purpose};
use crate::util::text;

#[derive(Clone, Debug)]
pub(super) struct Text {
    pub value: String,
    pub form: Form,
    home: Home,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Words,
    /// Of a file.
    Path,
    /// Of a tool, a branch or a subagent.
    Name,
}

#[derive(Clone, Debug)]
enum Home {
    /// Wherever the probe has this value.
    Anywhere,
    /// A field that the client adds, unless the event has it.
    Field(String),
    /// What the matcher is tested against.
    Matched,
    Branch,
}

/// How an operand holds a text.
#[derive(Clone, Debug)]
pub(super) enum View {
    /// All of it, as an absolute path or the raw payload does.
    Whole { before: String, after: String },
    /// These bytes of it, as a word or a file's ending does.
    Part(Range<usize>),
}

/// What the event is about comes first. `trunk` is the branch of a probe that names none.
pub(super) fn of(probe: &Probe, trunk: Option<&str>) -> Vec<Text> {
    let (event, setup, mut texts) = (&probe.event, &probe.setup, Vec::<Text>::new());
    let mut add = |value: &str, form: Form, home: Home| {
        if !value.is_empty() && texts.iter().all(|own| own.value != value) {
            texts.push(Text { value: value.into(), form, home });
        }
    };
    let earlier_paths = setup.before.iter().filter_map(Event::path);
    let changed_path = setup.change.iter().map(|change| change.path.clone());
    let paths: Vec<_> = event.path().into_iter().chain(changed_path).chain(earlier_paths).collect();
    let form_of = |value: &str| if paths.iter().any(|path| path == value) { Form::Path } else { Form::Words };
    if let Some(action) = event.action() {
        add(action.subject(), form_of(action.subject()), Home::Anywhere);
        add(action.written().unwrap_or_default(), Form::Words, Home::Anywhere);
    }
    add(event.matched().unwrap_or_default(), Form::Name, Home::Matched);
    let outputs: Vec<_> = setup.stand_ins.values().map(|own| &own.output).collect();
    let change = setup.change.as_ref().map(|own| [&own.path, &own.text]);
    let events: Vec<_> = [event].into_iter().chain(&setup.before).map(Event::to_value).collect();
    let all = json!([events, change, outputs, setup.files, setup.transcript, setup.env]);
    let is_a_name = |value: &str| {
        event.agent.event_named(value).is_some()
            || event.kind().tools.exists(value) && (!value.contains(' ') || event.tool_name() == Some(value))
    };
    for value in text::strings(&all).into_iter().filter(|value| !is_a_name(value)) {
        add(value, form_of(value), Home::Anywhere);
    }
    for (field, value) in event.added_texts() {
        add(value, Form::Words, Home::Field(field.into()));
    }
    add(setup.branch.as_deref().or(trunk).unwrap_or_default(), Form::Name, Home::Branch);
    texts
}

pub(super) fn has_more(probe: &Probe, earlier: &Probe) -> bool {
    let known = of(earlier, None);
    of(probe, None).iter().any(|text| text.form != Form::Name && known.iter().all(|own| own.value != text.value))
}

impl Text {
    /// Whether a hook could have it without asking for it by name.
    pub(super) fn is_planted(&self) -> bool {
        matches!(self.home, Home::Anywhere)
    }

    pub(super) fn is_the_branch(&self) -> bool {
        matches!(self.home, Home::Branch)
    }

    /// `probe` with `new` in place of this text. `None` where that could not happen in real use.
    pub(super) fn replaced(&self, hook: &Hook, probe: &Probe, new: &str) -> Option<Probe> {
        let mut changed = probe.clone();
        match &self.home {
            Home::Anywhere => {
                let swap = |text: &str| if text == self.value { new.to_owned() } else { text.to_owned() };
                (changed.event, changed.setup) =
                    (probe.event.with_swapped(&self.value, new), probe.setup.map_text(&swap));
            }
            Home::Field(field) => changed.event = probe.event.with(field, Value::from(new)),
            Home::Matched => changed.event = inputs::about(hook, probe, new)?,
            Home::Branch if TRUNKS.contains(&new) && hook.trunk.as_deref() != Some(new) => return None,
            Home::Branch => changed.setup.branch = Some(new.into()),
        }
        (matches!(probe.purpose, Purpose::WhatIf(_)) || changed.event.check().is_ok()).then_some(changed)
    }

    /// `project` is what a path may have before it.
    pub(super) fn view_in(&self, operand: &str, project: &str) -> Option<View> {
        let (value, lower) = (self.value.to_ascii_lowercase(), operand.to_ascii_lowercase());
        if let Some(at) = find_whole(&lower, &value) {
            return Some(View::Whole { before: operand[..at].into(), after: operand[at + value.len()..].into() });
        }
        let inside = operand.strip_prefix(project).filter(|_| self.form == Form::Path);
        let part = inside.map_or(operand, |path| path.trim_start_matches('/')).trim().to_ascii_lowercase();
        let at = find_whole(&value, &part).filter(|_| part.contains(char::is_alphanumeric))?;
        Some(View::Part(at..at + part.len()))
    }
}

/// Where `text` has `part`, other than in the middle of a word.
fn find_whole(text: &str, part: &str) -> Option<usize> {
    let joins =
        |left: &str, right: &str| left.ends_with(char::is_alphanumeric) && right.starts_with(char::is_alphanumeric);
    let mut places = text.match_indices(part).map(|(at, _)| at);
    places.find(|at| !joins(&text[..*at], part) && !joins(part, &text[at + part.len()..]))
}
