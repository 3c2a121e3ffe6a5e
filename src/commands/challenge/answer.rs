//! A reviewer's answer is untrusted data. It may only describe input, never code to run.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use serde_json::{Map, Value};

use crate::agents::{self, Action, Event, Moment};
use crate::config::fixture::{Draft, Expectation};
use crate::util::files;

pub(super) const INPUTS: [&str; 6] = ["event", "stdin", "transcript", "files", "branch", "git"];

/// Every JSON object with an `expect` key, whatever prose or fences are around it.
pub(super) fn cases(answer: &str) -> Vec<Map<String, Value>> {
    let (mut cases, mut rest) = (Vec::new(), answer);
    while let Some(start) = rest.find('{') {
        let mut objects = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Map<String, Value>>();
        let case = objects.next().and_then(Result::ok).filter(|fields| fields.contains_key("expect"));
        rest = &rest[start + if case.is_some() { objects.byte_offset() } else { 1 }..];
        cases.extend(case);
    }
    cases
}

/// How many cases the answer begins, whether or not they can be read.
pub(super) fn attempts(answer: &str) -> usize {
    answer.split("\"expect\"").skip(1).filter(|rest| rest.trim_start().starts_with(':')).count()
}

/// `code` are the instrument's own files, from the project. The error is why the case cannot be used.
pub(super) fn draft(mut keys: Map<String, Value>, code: &[PathBuf]) -> Result<Draft, String> {
    let expect = keys.shift_remove("expect").unwrap_or_default();
    let kinds = [Expectation::MustFire, Expectation::MustStayQuiet];
    let expectation =
        kinds.into_iter().find(|kind| expect == kind.folder()).ok_or("`expect` is must-fire or must-stay-quiet")?;
    if let Some(key) = keys.keys().find(|key| *key != "why" && !INPUTS.contains(&key.as_str())) {
        return Err(format!("a reviewer may not use `{key}`"));
    }
    let keys = Value::Object(keys);
    if keys["git"].as_object().is_some_and(|git| git.keys().any(|key| key != "staged")) {
        return Err("of `git`, a reviewer may only use `staged`".into());
    }
    for (path, text) in keys["files"].as_object().into_iter().flatten() {
        let is_plain = |part: Component| matches!(part, Component::Normal(name) if !is_reserved(name));
        let is_a_program = text.as_str().is_none_or(|text| text.starts_with("#!"));
        if !Path::new(path).components().all(is_plain)
            || path.contains("${")
            || is_a_program
            || is_among(path.as_ref(), code)
        {
            return Err(format!("a reviewer may not plant `{path}`"));
        }
    }
    Ok(Draft { expectation, name: keys["why"].as_str().unwrap_or("from a reviewer").into(), keys, layers: None })
}

/// The world is made to agree with a write or an edit, so that is a way to plant a module beside the `code`.
pub(super) fn check_event(event: &Event, code: &[PathBuf]) -> Result<(), String> {
    let path = match event.action() {
        Some(Action::Write { path, .. }) if event.kind().moment != Moment::BeforeCall => path,
        Some(Action::Edit { path, .. }) => path,
        _ => return Ok(()),
    };
    let target = files::normalize(path.trim_start_matches("${project}/").as_ref());
    if is_among(&target, code) && !code.contains(&target) {
        return Err(format!("a reviewer may not write `{}`", target.display()));
    }
    Ok(())
}

fn is_among(path: &Path, code: &[PathBuf]) -> bool {
    code.iter().any(|own| own == path || own.parent() == path.parent() && files::is_code(path))
}

fn is_reserved(folder: &OsStr) -> bool {
    folder == ".git"
        || folder == "~"
        || agents::ALL.iter().any(|agent| folder == agent.folders().own || folder == agent.folders().in_project)
}
