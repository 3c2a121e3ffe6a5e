//! One `hooks.json` or `config.toml`, loaded as the client loads it.

use std::path::Path;
use std::sync::LazyLock;

use serde_json::Value;

use super::tools::TOOLS;
use super::{CodexCli, events, rules, trust};
use crate::agents::reader::{Reader, STRICT_JSON, take_matcher};
use crate::agents::tree::Node;
use crate::agents::{DefectKind, Form, Handler, Key, Matcher, Plugin, Settings};
use crate::util::files;

pub(super) const SWITCHES: [&str; 2] = ["features.hooks", "features.codex_hooks"];

/// The keys of a `command` handler, what each must be, and the test for that.
type Field = (&'static str, &'static str, fn(&Value) -> bool);
const FIELDS: [Field; 6] = [
    ("timeout", "a whole number of seconds", Value::is_u64),
    ("async", "true or false", Value::is_boolean),
    ("statusMessage", "text", Value::is_string),
    ("commandWindows", "text", Value::is_string),
    ("additionalContextLimit", "a whole number", Value::is_u64),
    ("onFailure", "`block` or `continue`", |value| value == "block" || value == "continue"),
];

/// `None` where there is no such file.
pub(super) fn load(path: &Path, plugin: Option<Plugin>) -> Option<Settings> {
    let reader = Reader::open(&CodexCli, path, plugin)?;
    if files::has_extension(path, "rules") {
        return Some(rules::read(reader));
    }
    let is_toml = files::has_extension(path, "toml");
    let mut file = HookFile { reader, fatal: if is_toml { DefectKind::StopsClient } else { DefectKind::VoidsFile } };
    let top = if is_toml { file.read_config() } else { file.read_json() };
    if let Some(hooks) = top.as_ref().and_then(|top| top.get("hooks")) {
        file.read_events(hooks);
    }
    Some(file.reader.finish())
}

pub(super) fn matcher(text: &str) -> Matcher<'_> {
    let form = match text {
        "" | "*" => Form::Everything,
        list if list.chars().all(|c| c.is_ascii_alphanumeric() || "_|".contains(c)) => {
            Form::Names(list.split('|').collect())
        }
        pattern => match regex::Regex::new(pattern) {
            Ok(regex) => Form::Pattern(Box::new(move |value| regex.is_match(value))),
            Err(_) => Form::Invalid,
        },
    };
    Matcher { text, form, tools: &TOOLS }
}

struct HookFile {
    reader: Reader,
    /// What a value of the wrong type costs.
    fatal: DefectKind,
}

impl HookFile {
    fn refuse(&mut self, at: &Node, cause: String, fix: &str) {
        self.reader.defect(self.fatal, at.line, cause, fix);
    }

    fn read_json(&mut self) -> Option<Node> {
        let top = self.reader.json(&self.reader.settings.text.clone(), self.fatal, STRICT_JSON)?;
        for (key, node) in top.members().iter().filter(|(key, _)| key != "hooks" && key != "description") {
            let cause = format!("Codex CLI takes no `{key}` at the top of this file, only `hooks` and `description`");
            let is_an_event = events::KINDS.iter().any(|kind| kind.name == key);
            let fix =
                if is_an_event { "Move it inside a \"hooks\" object.".into() } else { format!("Remove `{key}`.") };
            self.refuse(node, cause, &fix);
        }
        Some(top)
    }

    fn read_config(&mut self) -> Option<Node> {
        let top = self.reader.toml(self.fatal)?;
        let settings = &mut self.reader.settings;
        for switch in SWITCHES {
            let node = switch.split('.').try_fold(&top, Node::get);
            settings.switches.extend(node.and_then(|node| Some((switch.into(), (node.plain().as_bool()?, node.line)))));
        }
        let plugins = top.get("plugins").map(Node::members).unwrap_or_default().iter();
        settings.enabled_plugins =
            plugins.map(|(id, own)| (id.clone(), own.flag_of("enabled") != Some(false))).collect();
        settings.private = private_values(&top, false);
        Some(top)
    }

    fn read_events(&mut self, hooks: &Node) {
        if !hooks.is_an_object() {
            return self.refuse(hooks, "`hooks` is not an object".into(), "Give it one key for each event.");
        }
        for (at, (event, groups)) in hooks.members().iter().enumerate() {
            let is_known = events::KINDS.iter().any(|kind| kind.name == event);
            if is_known && hooks.members()[..at].iter().any(|(earlier, _)| earlier == event) {
                self.refuse(groups, format!("`{event}` is given twice"), "Join the two lists.");
            }
            if is_known && groups.list().is_none() {
                self.refuse(groups, format!("`{event}` is not a list of groups"), "Put [ ] around it.");
            }
            if is_known || groups.list().is_some_and(|groups| groups.iter().any(Node::is_an_object)) {
                let base = self.reader.under(event, groups);
                for (index, group) in groups.one_or_more().iter().enumerate() {
                    self.read_group(base.clone(), index, group);
                }
            }
        }
    }

    fn read_group(&mut self, mut base: Handler, index: usize, group: &Node) {
        const SHAPE: &str = "Write {\"matcher\": \"...\", \"hooks\": [{\"type\": \"command\", \"command\": \"...\"}]}.";
        let (reader, fatal) = (&mut self.reader, self.fatal);
        if let Some(node) = group.given("matcher") {
            take_matcher(&mut base, node);
            let is_read = base.event_kind().is_some_and(|kind| kind.matched.is_some());
            match node.text() {
                None => reader.lose(&mut base, fatal, node, "`matcher` is not text".into(), "Write one string."),
                Some(text) if is_read && matches!(matcher(text).form, Form::Invalid) => {
                    let cause = format!("the matcher `{text}` is not a regex that Codex CLI can read");
                    reader.lose(&mut base, DefectKind::DropsEntry, node, cause, "Write it without lookaround.");
                }
                Some(_) => {}
            }
        }
        let entries = group.get("hooks");
        if entries.is_none_or(|entries| entries.list().is_none()) {
            let kind = if entries.is_none() && group.is_an_object() { DefectKind::DropsEntry } else { fatal };
            let place = entries.or(group.get("command")).unwrap_or(group);
            reader.lose(&mut base, kind, place, "the group has no `hooks` list".into(), SHAPE);
        }
        for (position, entry) in entries.unwrap_or(group).one_or_more().iter().enumerate() {
            let mut handler = base.clone();
            // The client reads the types of a group's values before it looks at the regex.
            if entries.is_some() && handler.event_kind().is_some() {
                self.check_types(entry);
            }
            self.read_handler(&mut handler, entry);
            handler.fingerprint = trust::fingerprint(&handler, entry, [index, position]);
            self.reader.add(handler, entry, &["command", "tool", "prompt", "url"]);
        }
    }

    fn check_types(&mut self, entry: &Node) {
        let place = entry.get("type").unwrap_or(entry);
        match entry.text_of("type") {
            Some("command") if entry.text_of("command").is_none() => {
                self.refuse(
                    entry.get("command").unwrap_or(entry),
                    "the handler has no `command` text".into(),
                    "Add one.",
                );
            }
            Some("command") => {
                for (key, wanted, fits) in FIELDS {
                    if let Some(node) = entry.given(key).filter(|node| !fits(node.plain())) {
                        self.refuse(node, format!("`{key}` is not {wanted}"), &format!("Make it {wanted}."));
                    }
                }
            }
            Some("mcp_tool" | "prompt" | "agent") => {}
            Some(other) => {
                self.refuse(place, format!("Codex CLI has no `{other}` handlers"), "Use a `command` handler.");
            }
            None => self.refuse(place, "the handler has no `type`".into(), "Write \"type\": \"command\"."),
        }
    }

    fn read_handler(&mut self, handler: &mut Handler, entry: &Node) {
        let keys = [("timeout", Key::Timeout), ("async", Key::Background)];
        handler.lines.extend(keys.into_iter().filter_map(|(name, key)| Some((key, entry.get(name)?.line))));
        let longest = if events::is_brief(&handler.event) { 3 } else { u64::MAX };
        handler.timeout =
            entry.get("timeout").and_then(|node| node.plain().as_u64()).map(|own| own.clamp(1, longest) as f64);
        let is_async = entry.flag_of("async") == Some(true);
        handler.background = is_async && handler.event != "SessionEnd";
        handler.fails_closed = entry.text_of("onFailure") == Some("block");
        handler.shell = Some(SHELL.clone());

        let cannot_block = is_async || handler.event == "SessionEnd" || handler.event.ends_with("ModelRequest");
        let (key, cause, fix) = match entry.text_of("type") {
            Some(kind @ ("prompt" | "agent")) => {
                ("type", format!("Codex CLI runs no `{kind}` handler"), "Use a `command` handler.")
            }
            _ if entry.text_of("command").is_some_and(|text| text.trim().is_empty()) => {
                ("command", "the command is blank".into(), "Write one, or remove the handler.")
            }
            _ if handler.fails_closed && cannot_block => {
                ("onFailure", "this handler cannot block, so it may not have `onFailure: block`".into(), "Remove it.")
            }
            _ => return,
        };
        self.reader.lose(handler, DefectKind::DropsEntry, entry.get(key).unwrap_or(entry), cause, fix);
    }
}

/// The values of each table of variables or headers, and each token.
fn private_values(node: &Node, is_private: bool) -> Vec<(String, String)> {
    let of_member = |(key, own): &(String, Node)| match own.text() {
        Some(text) => Vec::from_iter((is_private || key.ends_with("token")).then(|| (key.clone(), text.into()))),
        None => private_values(own, matches!(key.as_str(), "env" | "set" | "http_headers" | "query_params")),
    };
    node.members().iter().flat_map(of_member).collect()
}

/// The client takes the account's own shell, whatever SHELL says.
static SHELL: LazyLock<String> = LazyLock::new(|| {
    let usual = if cfg!(target_os = "macos") { "/bin/zsh" } else { "bash" };
    let is_known = |shell: &String| ["bash", "zsh", "sh"].contains(&&*files::name(shell.as_ref()));
    shell_of_the_account().filter(is_known).unwrap_or_else(|| usual.into())
});

fn shell_of_the_account() -> Option<String> {
    let id = cfg_select! {
        target_os = "linux" => rustix::process::getuid().as_raw().to_string(),
        _ => String::new(),
    };
    let accounts = files::read_text(Path::new("/etc/passwd")).ok()?;
    let own = accounts.lines().find(|line| line.split(':').nth(2) == Some(&id))?;
    own.rsplit(':').next().map(String::from)
}
