//! One settings file, or one plugin's hook file, loaded as the client loads it.

use std::io::ErrorKind;
use std::path::Path;

use indexmap::IndexMap;
use serde_json::Value;

use super::events::{EVENTS, Facts};
use super::folders::{self, FOLDERS, PLUGIN_MANIFEST};
use super::schema::{self, Shape};
use super::{ClaudeCode, frontmatter, other_handlers, permissions};
use crate::agents::json::{JsonDocument, JsonNode};
use crate::agents::{Defect, DefectKind, Handler, Key, Plugin, Settings};
use crate::util::{files, suggest};

/// The hook files of a plugin: `hooks/hooks.json`, those that its manifest adds, and its skills.
pub(super) fn load_plugin(root: &Path, marketplace: &str) -> Vec<Settings> {
    let manifest_path = root.join(PLUGIN_MANIFEST);
    let manifest = super::scopes::read_json(&manifest_path);
    let folder = root.file_name().unwrap_or_default().to_string_lossy();
    let id = format!("{}-{marketplace}", manifest["name"].as_str().unwrap_or(&folder));
    let plugin = Plugin { root: root.to_owned(), id: id.replace(|c: char| !c.is_alphanumeric() && c != '_', "-") };
    let mut paths = vec![root.join(FOLDERS.plugin_hooks)];
    let listed = manifest["hooks"].as_array().map_or(std::slice::from_ref(&manifest["hooks"]), Vec::as_slice);
    for entry in listed {
        let path = match entry {
            Value::String(relative) => files::normalize(&root.join(relative)),
            Value::Object(_) => manifest_path.clone(),
            _ => continue,
        };
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
    let files = paths.iter().filter_map(|path| load(path, Some(plugin.clone())));
    files.chain(frontmatter::load_all(root, Some(&plugin))).collect()
}

/// `None` where there is no such file.
pub(super) fn load(path: &Path, plugin: Option<Plugin>) -> Option<Settings> {
    if files::has_extension(path, "md") {
        return frontmatter::load(path, plugin);
    }
    let mut reader = SettingsReader(Settings { path: path.to_owned(), plugin, ..Settings::default() });
    match files::read(path) {
        Ok(bytes) => return Some(read(reader.0, String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'))),
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return None,
        Err(cause) => drop(reader.defect(DefectKind::VoidsFile, 1, cause.to_string(), "Make it a readable file.")),
    }
    Some(reader.0)
}

/// `empty`, with what the JSON `text` says.
pub(super) fn read(empty: Settings, text: &str) -> Settings {
    let mut reader = SettingsReader(empty);
    reader.parse(text);
    let mut settings = reader.0;
    if let Some(defect) = settings.voided_by().cloned() {
        for handler in &mut settings.handlers {
            handler.lost = Some(defect.clone());
        }
    }
    settings
}

/// Fills in the settings of one file.
struct SettingsReader(Settings);

impl SettingsReader {
    fn defect(&mut self, kind: DefectKind, line: usize, cause: String, fix: &str) -> Defect {
        let stops_it = kind == DefectKind::VoidsFile && folders::is_managed(&self.0.path);
        let cause = if stops_it { format!("{cause}; in managed settings, that keeps it from starting") } else { cause };
        let defect = Defect { kind, file: self.0.path.clone(), line, cause, fix: fix.into() };
        self.0.defects.push(defect.clone());
        defect
    }

    fn parse(&mut self, text: &str) {
        const STRICT_JSON: &str =
            "Write strict JSON in UTF-8: no comments, no trailing commas, and \\\" inside strings.";
        self.0.text = text.into();
        if text.trim().is_empty() {
            return;
        }
        let document = match JsonDocument::parse(text) {
            Ok(document) => document,
            Err(error) => {
                let cause = format!("it is not valid JSON: {error}");
                return drop(self.defect(DefectKind::VoidsFile, error.line(), cause, STRICT_JSON));
            }
        };
        let Some(top) = document.root().object() else {
            return drop(self.defect(DefectKind::VoidsFile, 1, "it is not a JSON object".into(), STRICT_JSON));
        };
        if self.0.plugin.is_none() {
            self.read_other_settings(&top);
            self.0.permissions = permissions::read::in_settings(document.root(), &self.0.path);
        }
        self.read_misplaced(&top, "stands outside `hooks`", "Move it inside a top-level \"hooks\" object.");
        match top.get("hooks").map(|hooks| (hooks, hooks.object())) {
            Some((_, Some(events))) => self.read_events(&events),
            Some((hooks, None)) => {
                let cause = "`hooks` must be an object with one key per event".into();
                self.defect(DefectKind::DropsEntry, hooks.line(), cause, "Write \"hooks\": {\"PreToolUse\": [...]}.");
            }
            None => {}
        }
    }

    fn read_other_settings(&mut self, top: &IndexMap<String, JsonNode>) {
        for (key, shape) in schema::SETTINGS {
            let node = match key.split_once('.') {
                Some((outer, inner)) => top.get(outer).and_then(|node| node.object()?.get(inner).copied()),
                None => top.get(*key).copied(),
            };
            if let Some((node, cause)) = node.and_then(|node| Some((node, shape.complaint(key, &node.value())?))) {
                let kind =
                    if folders::is_managed(&self.0.path) { DefectKind::DropsEntry } else { DefectKind::VoidsFile };
                self.defect(kind, node.line(), cause, "Correct the value, or remove the setting.");
            }
        }
        let env = top.get("env").and_then(|node| node.object()).unwrap_or_default();
        let as_text = |node: JsonNode| node.get::<String>().unwrap_or_else(|| node.value().to_string());
        self.0.env = env.into_iter().map(|(name, node)| (name, as_text(node))).collect();
        let plugins = top.get("enabledPlugins").and_then(|node| node.object()).unwrap_or_default();
        self.0.enabled_plugins = plugins.into_iter().map(|(id, node)| (id, node.value() != false)).collect();
        self.0.switches =
            top.iter().filter_map(|(key, node)| Some((key.clone(), (node.get()?, node.line())))).collect();
    }

    /// Events at the wrong depth. A gate there voids the file, so that it cannot pass unnoticed.
    fn read_misplaced(&mut self, members: &IndexMap<String, JsonNode>, problem: &str, fix: &str) {
        for (name, groups) in members {
            let Some(facts) = Facts::named(name) else { continue };
            if groups.array().is_some_and(|groups| !groups.is_empty()) {
                let kind = if facts.strict { DefectKind::VoidsFile } else { DefectKind::DropsEntry };
                let defect = self.defect(kind, groups.line(), format!("`{name}` {problem}"), fix);
                self.read_groups(name, *groups, Some(&defect));
            }
        }
    }

    fn read_events(&mut self, events: &IndexMap<String, JsonNode>) {
        for (name, groups) in events {
            if Facts::named(name).is_some() {
                self.read_groups(name, *groups, None);
            } else if let Some(inner) = groups.object() {
                self.read_misplaced(&inner, &format!("is wrapped in a second object, `{name}`"), "Remove the wrapper.");
            } else if groups.array().is_some_and(|groups| groups.iter().any(|group| group.object().is_some())) {
                let nearest = suggest::nearest(name, EVENTS.iter().map(|facts| facts.name));
                let fix = nearest.map_or("Use one of the client's events.".into(), |near| format!("Write `{near}`."));
                let cause = format!("the client has no event `{name}`");
                let defect = self.defect(DefectKind::UnknownEvent, groups.line(), cause, &fix);
                self.read_groups(name, *groups, Some(&defect));
            }
        }
    }

    fn read_groups(&mut self, event: &str, groups: JsonNode, lost: Option<&Defect>) {
        let mut base =
            Handler { agent: &ClaudeCode, event: event.into(), file: self.0.path.clone(), ..Handler::default() };
        (base.plugin, base.lost) = (self.0.plugin.clone(), lost.cloned());
        base.lines.insert(Key::Event, groups.line());
        match groups.array() {
            Some(groups) => {
                for group in groups {
                    self.read_group(base.clone(), group);
                }
            }
            None if groups.value().is_null() => {}
            None => {
                self.lose(&mut base, groups, format!("`{event}` must be a list of groups"), "Put [ ] around it.");
                self.read_group(base, groups);
            }
        }
    }

    fn read_group(&mut self, mut base: Handler, group: JsonNode) {
        const SHAPE: &str = "Write {\"matcher\": \"...\", \"hooks\": [{\"type\": \"command\", \"command\": \"...\"}]}.";
        let members = group.object().unwrap_or_default();
        if let Some(matcher) = members.get("matcher") {
            base.matcher = matcher.get();
            base.lines.insert(Key::Matcher, matcher.line());
            if let Some(cause) = Shape::Text.complaint("matcher", &matcher.value()) {
                self.lose(&mut base, *matcher, cause, "Write one string, such as \"Write|Edit\".");
            }
        }
        let listed = members.get("hooks");
        match listed.and_then(|hooks| hooks.array()) {
            Some(entries) => {
                for entry in entries {
                    self.read_handler(base.clone(), entry);
                }
            }
            None => {
                let place = listed.or(members.get("type")).or(members.get("command")).unwrap_or(&group);
                self.lose(&mut base, *place, "the group has no `hooks` list".into(), SHAPE);
                self.read_handler(base, *listed.unwrap_or(&group));
            }
        }
    }

    fn read_handler(&mut self, mut handler: Handler, entry: JsonNode) {
        let members = entry.object().unwrap_or_default();
        let value = |key: &str| members.get(key).map(|node| node.value()).unwrap_or_default();
        let keys = [("if", Key::Condition), ("timeout", Key::Timeout), ("async", Key::Background)];
        handler.lines.extend(keys.into_iter().filter_map(|(name, key)| Some((key, members.get(name)?.line()))));
        handler.handler_type = value("type").as_str().unwrap_or("command").into();
        let required = schema::HANDLER_TYPES.iter().find(|(kind, _)| value("type") == *kind).map(|(_, fields)| *fields);
        let subject = members.get(required.map_or("command", |fields| fields[0].0)).unwrap_or(&entry);
        handler.lines.insert(Key::Command, subject.line());
        handler.command = subject.get().unwrap_or_default();
        handler.args = members.get("args").and_then(|args| args.get());
        handler.condition = value("if").as_str().filter(|rule| !rule.is_empty()).map(String::from);
        handler.timeout = value("timeout").as_f64();
        handler.background = value("async") == true;
        handler.fails_closed = value("onFailure") == "block";
        handler.powershell = value("shell") == "powershell";

        if required.is_none() {
            let cause = "the handler's `type` is missing or unknown".into();
            self.lose(&mut handler, *members.get("type").unwrap_or(&entry), cause, "Write \"type\": \"command\".");
        }
        let present = schema::HANDLER.iter().filter(|(key, _)| members.contains_key(*key));
        for (key, shape) in required.unwrap_or_default().iter().chain(present) {
            if let Some(cause) = shape.complaint(key, &value(key)) {
                self.lose(&mut handler, *members.get(*key).unwrap_or(&entry), cause, "Correct the handler.");
            }
        }
        handler.span = handler.lost.is_none().then(|| entry.span());
        handler.cautions = other_handlers::cautions(&handler.handler_type, &members);
        if handler.lost.is_none() && other_handlers::never_runs(&handler.handler_type, &handler.event) {
            let cause = format!("the client runs no `{}` handler on {}", handler.handler_type, handler.event);
            let line = members.get("type").unwrap_or(&entry).line();
            handler.lost = Some(self.defect(DefectKind::NeverRuns, line, cause, "Use a `command` handler."));
        }
        if !handler.command.is_empty() {
            self.0.handlers.push(handler);
        }
    }

    /// Records the first thing wrong with an entry.
    fn lose(&mut self, handler: &mut Handler, place: JsonNode, cause: String, fix: &str) {
        if handler.lost.is_none() {
            let strict = Facts::named(&handler.event).is_some_and(|facts| facts.strict);
            let kind = if strict { DefectKind::VoidsFile } else { DefectKind::DropsEntry };
            handler.lost = Some(self.defect(kind, place.line(), cause, fix));
        }
    }
}
