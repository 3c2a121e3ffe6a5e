//! One hook file or settings file, loaded as the client loads it.

use std::path::Path;

use super::CopilotCli;
use crate::agents::reader::{Reader, STRICT_JSON, take_matcher};
use crate::agents::tree::Node;
use crate::agents::{DefectKind, Handler, Key, Moment, Plugin, Settings};
use crate::util::files;

pub(super) const DISABLE_ALL: &str = "disableAllHooks";

pub(super) fn is_a_settings_file(path: &Path) -> bool {
    matches!(&*files::name(path), "settings.json" | "settings.local.json")
        && !path.parent().is_some_and(|own| own.ends_with("hooks"))
}

/// `None` where there is no such file.
pub(super) fn load(path: &Path, plugin: Option<Plugin>) -> Option<Settings> {
    let (mut reader, is_settings) = (Reader::open(&CopilotCli, path, plugin)?, is_a_settings_file(path));
    let text = reader.settings.text.clone();
    // Settings may have a byte order mark, and need not have any hooks.
    let text = text.strip_prefix('\u{feff}').filter(|_| is_settings).map_or(text.clone(), |rest| format!("   {rest}"));
    let Some(top) = reader.json(&text, DefectKind::VoidsFile, STRICT_JSON) else { return Some(reader.finish()) };
    let switch = top.get(DISABLE_ALL).and_then(|node| Some((node.plain().as_bool()?, node.line)));
    reader.settings.switches.extend(switch.map(|switch| (DISABLE_ALL.into(), switch)));
    if let Some(version) = top.get("version").filter(|node| !is_settings && node.plain().as_f64() != Some(1.0)) {
        reader.defect(DefectKind::VoidsFile, version.line, "`version` is not the number 1", "Write \"version\": 1.");
    }
    let hooks = top.get("hooks");
    let is_meant_for_hooks = hooks.is_some() || ["\"command\"", "\"bash\""].iter().any(|key| text.contains(key));
    if !is_settings && is_meant_for_hooks && !hooks.is_some_and(Node::is_an_object) {
        let (line, fix) =
            (hooks.map_or(1, |node| node.line), "Write {\"version\": 1, \"hooks\": {\"preToolUse\": [...]}}.");
        reader.defect(DefectKind::VoidsFile, line, "it has no `hooks` object", fix);
    }
    // One bad handler costs a settings file all of its hooks.
    let mut file = HookFile { reader, cost: if is_settings { DefectKind::VoidsFile } else { DefectKind::DropsEntry } };
    let mut events = hooks.map(Node::last_members).unwrap_or_default();
    // Within a file, the hooks under an event's name in camel case run first.
    events.sort_by_key(|name, _| name.starts_with(char::is_uppercase));
    for (event, entries) in events {
        file.read_event(event, entries);
    }
    Some(file.reader.finish())
}

struct HookFile {
    reader: Reader,
    cost: DefectKind,
}

impl HookFile {
    fn lose(&mut self, handler: &mut Handler, at: &Node, cause: &str, fix: &str) {
        self.reader.lose(handler, self.cost, at, cause.into(), fix);
    }

    fn read_event(&mut self, event: &str, entries: &Node) {
        let is_known = super::events::KINDS.iter().any(|kind| kind.name == event);
        if is_known && entries.list().is_none() {
            self.reader.defect(
                DefectKind::VoidsFile,
                entries.line,
                format!("`{event}` is not a list"),
                "Put [ ] around it.",
            );
        }
        if !is_known && !entries.one_or_more().iter().any(Node::is_an_object) {
            return;
        }
        let base = self.reader.under(event, entries);
        for entry in entries.one_or_more() {
            let mut handler = base.clone();
            self.read_matcher(&mut handler, entry);
            match entry.get("hooks").and_then(Node::list) {
                Some(members) => {
                    for member in members {
                        let mut handler = handler.clone();
                        self.read_matcher(&mut handler, member);
                        self.read_handler(handler, member);
                    }
                }
                None => self.read_handler(handler, entry),
            }
        }
    }

    fn read_matcher(&mut self, handler: &mut Handler, entry: &Node) {
        let Some(node) = entry.get("matcher") else { return };
        take_matcher(handler, node);
        match node.text() {
            None => self.lose(handler, node, "`matcher` is not text", "Write one string."),
            Some("") if handler.event_kind().is_some_and(|kind| kind.matched.is_some()) => {
                self.lose(handler, node, "Copilot CLI takes no empty `matcher`", "Remove it, or write \".*\".");
            }
            Some(_) => {}
        }
    }

    fn read_handler(&mut self, mut handler: Handler, entry: &Node) {
        if let Some((key, cause, fix)) = complaint(&handler, entry) {
            self.lose(&mut handler, entry.get(key).unwrap_or(entry), cause, fix);
        }
        if let Some(node) = entry.get("timeoutSec").or(entry.get("timeout")) {
            handler.timeout = node.plain().as_f64().filter(|seconds| *seconds > 0.0);
            handler.lines.insert(Key::Timeout, node.line);
            if handler.timeout.is_none() {
                self.lose(&mut handler, node, "its timeout is not a number above 0", "Write a number of seconds.");
            }
        }
        handler.cwd = entry.text_of("cwd").map(String::from);
        handler.env = entry.get("env").into_iter().flat_map(Node::texts).collect();
        if entry.text_of("exec").is_some() {
            let words = entry.get("args").map(Node::one_or_more).unwrap_or_default();
            handler.args = Some(words.iter().filter_map(Node::text).map(String::from).collect());
        }
        let command = entry.text_of("bash").or(entry.text_of("command"));
        let first = command.and_then(|command| shlex::Shlex::new(command).next());
        handler.first_path = first.filter(|word| word.contains('/') && !word.contains(['$', '~', '`', '=']));
        handler.powershell = ["bash", "command", "exec"].iter().all(|key| entry.given(key).is_none())
            && entry.given("powershell").is_some();
        self.reader.add(handler, entry, &["bash", "command", "exec", "powershell", "url", "prompt"]);
    }
}

/// The key at fault, the cause and the fix.
fn complaint(handler: &Handler, entry: &Node) -> Option<(&'static str, &'static str, &'static str)> {
    let moment = handler.event_kind()?.moment;
    let has = |key: &str| entry.text_of(key).is_some_and(|text| !text.is_empty());
    let is_a_gate = matches!(moment, Moment::BeforeCall | Moment::Asking);
    Some(match entry.text_of("type").unwrap_or("command") {
        "http" if is_a_gate && entry.text_of("url").is_some_and(|url| url.starts_with("http://")) => {
            ("url", "Copilot CLI takes only an https URL on this event", "Use https.")
        }
        "http" if has("url") => return None,
        "prompt" if moment == Moment::Opening => return None,
        "command" if !["bash", "command", "exec", "powershell"].into_iter().any(has) => {
            ("bash", "the handler has no command", "Give it one under `bash`.")
        }
        "command" if has("exec") && (has("bash") || has("command")) => {
            ("exec", "the handler has both `exec` and a command for a shell", "Keep one of the two.")
        }
        "command" if entry.get("env").is_some_and(|env| env.texts().count() < env.members().len()) => {
            ("env", "a value in `env` is not text", "Put quotes around it.")
        }
        "command" => return None,
        _ => ("type", "Copilot CLI has no handlers of this `type` here", "Use a `command` handler."),
    })
}
