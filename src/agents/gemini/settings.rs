//! One settings file, or one extension's hook file, loaded as the client loads it.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::tools::TOOLS;
use super::{GeminiCli, policy};
use crate::agents::reader::{Reader, STRICT_JSON, take_matcher};
use crate::agents::tree::Node;
use crate::agents::{DefectKind, EventKind, Form, Handler, Key, Matcher, Plugin, Settings};
use crate::util::files;

pub(super) const ENABLED: &str = "hooksConfig.enabled";
/// A switch of ours, for a `hooks` that takes the place of all that came before it.
pub(super) const REPLACES_ALL: &str = "hooks";

/// `None` where there is no such file.
pub(super) fn load(path: &Path, plugin: Option<Plugin>) -> Option<Settings> {
    let mut reader = Reader::open(&GeminiCli, path, plugin)?;
    if files::has_extension(path, "toml") {
        return Some(policy::read(reader));
    }
    let text = reader.settings.text.clone();
    let top = match reader.settings.plugin {
        Some(_) => reader.json(&text, DefectKind::VoidsFile, STRICT_JSON),
        None => reader.json(&without_comments(&text), DefectKind::StopsClient, "Write JSON without trailing commas."),
    };
    if let Some(top) = top {
        read_switches(&mut reader.settings, &top);
        read_events(&mut reader, &top);
    }
    Some(reader.finish())
}

/// With spaces in their place, so that every offset and line stays.
pub(super) fn without_comments(text: &str) -> String {
    static TOKENS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|(//[^\n]*|/\*(?s:.*?)\*/)"#).expect("it is valid"));
    let blanked = |found: &Captures| match found.get(1) {
        Some(comment) => comment.as_str().bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect(),
        None => found[0].to_owned(),
    };
    TOKENS.replace_all(text, blanked).into()
}

/// A tool's name is searched with a regex. Any other value is compared exactly.
pub(super) fn matcher<'t>(kind: &EventKind, text: &'t str) -> Matcher<'t> {
    let form = match text.trim() {
        "" | "*" => Form::Everything,
        pattern if kind.is_about_a_tool() => Form::of_javascript(pattern),
        value => Form::Names(vec![value]),
    };
    Matcher { text, form, tools: &TOOLS }
}

fn read_switches(settings: &mut Settings, top: &Node) {
    let Some(config) = top.get("hooksConfig") else { return };
    let enabled = config.get("enabled").and_then(|node| Some((node.plain().as_bool()?, node.line)));
    settings.switches.extend(enabled.map(|switch| (ENABLED.into(), switch)));
    let disabled = config.get("disabled").map(Node::one_or_more).unwrap_or_default();
    settings.turned_off = disabled.iter().filter_map(|node| Some((node.text()?.into(), node.line))).collect();
}

fn read_events(reader: &mut Reader, top: &Node) {
    let is_an_event = |name: &str| super::events::KINDS.iter().any(|kind| kind.name == name);
    for (event, groups) in top.last_members().into_iter().filter(|(name, _)| is_an_event(name)) {
        let mut base = reader.under(event, groups);
        let (cause, fix) =
            (format!("`{event}` stands outside `hooks`"), "Move it inside a top-level \"hooks\" object.");
        reader.lose(&mut base, DefectKind::DropsEntry, groups, cause, fix);
        read_groups(reader, &base, groups);
    }
    let Some(hooks) = top.get("hooks") else { return };
    if !hooks.is_an_object() {
        reader.settings.switches.insert(REPLACES_ALL.into(), (true, hooks.line));
        reader.defect(
            DefectKind::DropsEntry,
            hooks.line,
            "`hooks` is not an object",
            "Give it one key for each event.",
        );
    }
    for (event, groups) in hooks.last_members() {
        if is_an_event(event) || groups.one_or_more().iter().any(Node::is_an_object) {
            let base = reader.under(event, groups);
            read_groups(reader, &base, groups);
        }
    }
}

fn read_groups(reader: &mut Reader, base: &Handler, groups: &Node) {
    const SHAPE: &str = "Write {\"matcher\": \"...\", \"hooks\": [{\"type\": \"command\", \"command\": \"...\"}]}.";
    for group in groups.one_or_more().iter().filter(|group| group.is_an_object()) {
        let mut base = Handler { is_sequential: group.flag_of("sequential") == Some(true), ..base.clone() };
        let entries = group.get("hooks");
        if entries.and_then(Node::list).is_none() {
            let place = entries.or(group.get("command")).unwrap_or(group);
            reader.lose(&mut base, DefectKind::DropsEntry, place, "the group has no `hooks` list".into(), SHAPE);
        }
        if let Some(node) = group.given("matcher") {
            take_matcher(&mut base, node);
            if node.text().is_none() && base.event_kind().is_some_and(|kind| kind.matched.is_some()) {
                let cause = format!("`matcher` is not text, which costs every hook of {}", base.event);
                reader.lose(&mut base, DefectKind::Disabled, node, cause, "Write one string, such as \"a|b\".");
            }
        }
        for entry in entries.unwrap_or(group).one_or_more() {
            read_handler(reader, base.clone(), entry);
        }
    }
}

fn read_handler(reader: &mut Reader, mut handler: Handler, entry: &Node) {
    if entry.text_of("type") != Some("command") {
        let (place, fix) = (entry.get("type").unwrap_or(entry), "Write \"type\": \"command\".");
        reader.lose(&mut handler, DefectKind::DropsEntry, place, "Gemini CLI runs only `command` handlers".into(), fix);
    } else if entry.text_of("command").is_none_or(str::is_empty) {
        let place = entry.get("command").unwrap_or(entry);
        reader.lose(
            &mut handler,
            DefectKind::DropsEntry,
            place,
            "the handler has no `command` text".into(),
            "Add one.",
        );
    }
    if let Some(node) = entry.given("timeout") {
        // JavaScript makes a number of it, and what is none expires at once.
        let milliseconds = match node.plain() {
            Value::String(text) => text.trim().parse().ok(),
            other => other.as_f64(),
        };
        handler.timeout = Some(milliseconds.filter(|own| (1.0..2e9).contains(own)).unwrap_or(1.0) / 1000.0);
        handler.lines.insert(Key::Timeout, node.line);
    }
    handler.given_name = entry.text_of("name").filter(|name| !name.is_empty()).map(String::from);
    handler.env = entry.get("env").into_iter().flat_map(Node::texts).collect();
    reader.add(handler, entry, &["command", "prompt", "url"]);
}
