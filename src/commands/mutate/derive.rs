//! Looks for the control that a survivor is missing, by varying the controls that there are.

use serde_json::{Map, Value, json};

use super::mutants::Mutant;
use crate::agents::claude::tools::Tool;
use crate::config::fixture::{Draft, Expectation};
use crate::suite::{Control, Suite, Target, Variation};
use crate::world::scene::{Content, Layer};
use crate::world::template;

/// Each costs a run of the mutant, and one of the original.
const MOST_TRIES: usize = 24;
/// The controls that are varied, of each kind.
const BASES: usize = 3;

/// A control that passes, and that fails with the mutant's `variation`. `likeliest` are the instrument's controls.
pub(super) fn control(
    suite: &Suite,
    target: &Target,
    mutant: &Mutant,
    likeliest: &[&Control],
    variation: &Variation,
) -> Option<Draft> {
    let of_kind = |kind| likeliest.iter().filter(move |control| control.expectation == kind).take(BASES);
    let bases: Vec<_> = of_kind(Expectation::MustFire).chain(of_kind(Expectation::MustStayQuiet)).collect();
    let mut varied: Vec<_> = bases.iter().flat_map(|base| variations(base, mutant)).collect();
    varied.sort_by_key(|(rank, ..)| *rank);
    // Text that was made up to fit a pattern is no secret. Text that stands in the source may be.
    let source = mutant.texts().0;
    varied.retain(|(_, text, _)| !source.contains(text) || suite.secrets.mask_ours(text) == *text);

    let mut seen = std::collections::HashSet::new();
    let inputs = varied.into_iter().filter(|(.., draft)| seen.insert(draft.keys.to_string())).take(MOST_TRIES);
    let passes = |control: &Control, variation: &Variation| {
        target.retry(&suite.context, control, variation.clone()).ok().map(|retried| retried.failure.is_none())
    };
    let original = Variation { patches: Vec::new(), ..variation.clone() };
    inputs.map(|(.., draft)| draft).find_map(|draft| {
        let drafts =
            [Expectation::MustFire, Expectation::MustStayQuiet].map(|kind| target.expecting(kind, draft.clone()));
        let (draft, control) = drafts.into_iter().find_map(|draft| {
            let control = target.drafted(&draft).ok()?;
            passes(&control, &original)?.then_some((draft, control))
        })?;
        (!passes(&control, variation)?).then_some(draft)
    })
}

/// Each with how far down the list it belongs, and the text that it brings in.
fn variations(base: &Control, mutant: &Mutant) -> Vec<(usize, String, Draft)> {
    let Some(draft) = base.as_draft() else { return Vec::new() };
    if let Some(tool) = &mutant.tool {
        return with_tool(&draft, tool).map(|draft| (0, tool.clone(), draft)).into_iter().collect();
    }
    let mut varied = Vec::new();
    for (number, (path, old)) in inputs(base, &draft).into_iter().enumerate() {
        for (distance, clue) in mutant.clues.iter().enumerate() {
            let swaps = clue.swaps.iter().filter(|(other, own)| other != own && old.contains(other));
            let swapped = swaps.map(|(other, own)| (0, own, old.replacen(other, &template::escape(own), 1)));
            let folder = old.rsplit_once('/').map_or("src", |(folder, _)| folder);
            let around = clue.samples.iter().flat_map(|own| {
                let text = template::escape(own);
                let within = match path.last().is_some_and(|field| field.ends_with("_path")) {
                    true => [
                        format!("{folder}/{}", text.trim_start_matches('/')),
                        format!("{folder}/a{text}"),
                        format!("{text}/a.txt"),
                    ],
                    false => [format!("{old} {text}"), format!("{text} a"), format!("a {text} a")],
                };
                [text].into_iter().chain(within).zip(1..).map(move |(new, rank)| (rank, own, new))
            });
            for (rank, own, new) in swapped.chain(around) {
                let mut draft = Draft { name: own.clone(), ..draft.clone() };
                *path.iter().fold(&mut draft.keys, |part, key| &mut part[key]) = new.into();
                varied.push((distance * 3 + rank + number.min(2), own.clone(), draft));
            }
        }
    }
    varied
}

/// Where a case has text that the instrument reads, and that text. What a call is about comes first.
fn inputs(base: &Control, draft: &Draft) -> Vec<(Vec<String>, String)> {
    fn texts(value: &Value, path: Vec<String>, found: &mut Vec<(Vec<String>, String)>) {
        found.extend(value.as_str().map(|text| (path.clone(), text.into())));
        for (key, inner) in value
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| !["hook_event_name", "tool_name", "description"].contains(&key.as_str()))
        {
            texts(inner, [&path[..], std::slice::from_ref(key)].concat(), found);
        }
    }
    let mut found = Vec::new();
    texts(&draft.keys["event"], vec!["event".into()], &mut found);
    let Ok(case) = base.case() else { return found };
    found.extend(case.keys.stdin.clone().map(|text| (vec!["stdin".into()], text)));
    for file in case.spec().map(|spec| spec.scene.files).unwrap_or_default() {
        if let (Layer::Project, Content::Text(text), false) = (file.layer, file.content, file.executable) {
            found.push((vec!["files".into(), file.path], text));
        }
    }
    found
}

/// The same call, made with another tool.
fn with_tool(draft: &Draft, name: &str) -> Option<Draft> {
    let event = &draft.keys["event"];
    let (old, input) = (Tool::named(event["tool_name"].as_str()?), &event["tool_input"]);
    let text = ["content", "new_string", "new_source"].iter().find_map(|field| input.get(field));
    let fields = match (old, Tool::named(name)) {
        (Some(old), Some(new)) => {
            let written = new
                .filled()
                .into_iter()
                .map(|(field, _)| field)
                .find(|field| field == "content" || field.starts_with("new_"));
            let subject = (new.subject.to_owned(), input[old.subject].clone());
            Map::from_iter([subject].into_iter().chain(written.zip(text.cloned()))).into()
        }
        _ => input.clone(),
    };
    let mut draft = Draft { name: name.into(), ..draft.clone() };
    draft.keys["event"] = json!({"hook_event_name": event["hook_event_name"], "tool_name": name, "tool_input": fields});
    Some(draft)
}
