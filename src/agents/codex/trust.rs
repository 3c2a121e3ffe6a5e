//! The client skips a hook, without a word, unless the user's own `config.toml` trusts its project and its hash.

use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::events;
use super::folders::{CONFIG, FOLDERS};
use crate::agents::tree::Node;
use crate::agents::{Distrust, Handler};
use crate::git::checkout::Checkout;
use crate::util::files;

const USUAL_CONTEXT_LIMIT: u64 = 2500;

/// The end of the key under which the trust in `handler` is stored, and its hash. `place` is its group's index and its own.
pub(super) fn fingerprint(handler: &Handler, entry: &Node, place: [usize; 2]) -> Option<(String, String)> {
    let (kind, command) = (handler.event_kind()?, entry.text_of("command")?);
    let given = |key: &str| entry.given(key).map(Node::plain);
    let limit =
        given("additionalContextLimit").filter(|own| **own != USUAL_CONTEXT_LIMIT && events::takes_context(kind.name));
    let without_nulls = |mut object: Value| {
        object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        object
    };
    let own = without_nulls(json!({
        "type": "command", "command": command, "timeout": handler.time_limit(kind).as_secs(),
        "async": entry.flag_of("async") == Some(true), "statusMessage": given("statusMessage"),
        "onFailure": given("onFailure"), "additionalContextLimit": limit,
    }));
    let (event, matcher) = (in_snake_case(kind.name), kind.matched.and(handler.matcher.as_ref()));
    let mut whole = without_nulls(json!({"event_name": event, "matcher": matcher, "hooks": [own]}));
    whole.sort_all_objects();
    let hash: String = Sha256::digest(whole.to_string()).iter().map(|byte| format!("{byte:02x}")).collect();
    Some((format!("{event}:{}:{}", place[0], place[1]), format!("sha256:{hash}")))
}

fn in_snake_case(name: &str) -> String {
    let marked = name.chars().flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain([c.to_ascii_lowercase()]));
    marked.skip(1).collect()
}

pub(super) fn distrust(handler: &Handler, project: &Path, home: &Path) -> Option<Distrust> {
    let ((place, hash), user_folder) = (handler.fingerprint.as_ref()?, FOLDERS.of_user(home));
    let path = user_folder.join(CONFIG);
    let config = Node::from_toml(&files::read_text(&path).unwrap_or_default()).ok()?;
    let under = |keys: &[&str]| keys.iter().try_fold(&config, |node, key| node.get(key));
    let shown = files::shown(&path, project, home);

    let top = Checkout::around(project).map_or_else(|| project.to_owned(), |checkout| checkout.top);
    let level = |folder: &Path| under(&["projects", &files::slashed(folder), "trust_level"])?.text();
    let is_the_users = handler.file.starts_with(&user_folder) || handler.plugin.is_some();
    let lacks_the_project = !is_the_users && level(project).or_else(|| level(&top)) != Some("trusted");

    // A plugin's key starts with its name, and a second hash covers its files.
    let key = format!("{}:{place}", files::slashed(&handler.file));
    let of_a_plugin = |(own, _): &&(String, Node)| {
        let (id, rest) = own.split_once(':').unwrap_or_default();
        handler.plugin.as_ref().is_some_and(|plugin| plugin.id == id.replace('@', "-")) && rest.ends_with(place)
    };
    let states = under(&["hooks", "state"]).map(Node::members).unwrap_or_default();
    let state = states.iter().find(|state| state.0 == key || of_a_plugin(state)).map(|(_, state)| state);
    let stored = state.and_then(|state| state.text_of("trusted_hash"));
    if state.is_some_and(|state| state.flag_of("enabled") == Some(false)) {
        let why = format!("Codex CLI skips it on this machine: {shown} has `enabled = false` for it");
        return Some(Distrust { why, fix: "Turn it on with `/hooks` in Codex.".into() });
    }
    let lack = match stored {
        _ if lacks_the_project => "the project is not trusted",
        None => "the hook is not trusted",
        Some(stored) if stored != hash => "its registration has changed or moved since it was trusted",
        Some(_) => return None,
    };
    let mut fix = "Start Codex in this folder, trust the folder, and review the hook with `/hooks`.".to_owned();
    if handler.plugin.is_none() {
        fix += &format!(" That puts `trusted_hash = \"{hash}\"` under `[hooks.state.{}]` in {shown}.", json!(key));
    }
    Some(Distrust { why: format!("Codex CLI skips it on this machine, without a word: {lack}"), fix })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_key_and_hash_is_the_one_that_the_client_listed() {
        let recorded = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/agents/codex/cases.json");
        let recorded: Value = serde_json::from_slice(&std::fs::read(recorded).unwrap()).unwrap();
        let case = recorded["cases"].as_array().unwrap().iter().find(|case| case["id"] == "trust-hash-fields").unwrap();
        let file = tempfile::NamedTempFile::with_suffix(".json").unwrap();
        std::fs::write(&file, case["settings"]["project"].to_string()).unwrap();

        let handlers = super::super::settings::load(file.path(), None).unwrap().handlers;
        let mut ours = Vec::from_iter(handlers.into_iter().filter_map(|handler| handler.fingerprint));
        let listed = |hook: &Value| {
            let key = hook["key"].as_str().unwrap().split_once(':').unwrap().1;
            (key.to_owned(), hook["hash"].as_str().unwrap().to_owned())
        };
        let mut theirs = Vec::from_iter(case["observed"]["listing"].as_array().unwrap().iter().map(listed));
        ours.sort();
        theirs.sort();
        pretty_assertions::assert_eq!(ours, theirs);
    }
}
