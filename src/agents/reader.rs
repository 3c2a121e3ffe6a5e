//! What the readers of hook files share: the defects, and the parts of a handler that are the same everywhere.

use std::io::ErrorKind;
use std::path::Path;

use super::tree::{Node, SyntaxError};
use super::{Agent, Caution, Defect, DefectKind, Handler, Key, Plugin, Settings, counterpart};
use crate::report::Severity;
use crate::util::{files, suggest};

pub(super) const STRICT_JSON: &str = "Write strict JSON in UTF-8: no comments, and no trailing commas.";

/// Fills in the settings of one file.
pub(super) struct Reader {
    agent: &'static dyn Agent,
    pub settings: Settings,
}

impl Reader {
    /// `None` where there is no such file.
    pub(super) fn open(agent: &'static dyn Agent, path: &Path, plugin: Option<Plugin>) -> Option<Self> {
        let mut reader = Self { agent, settings: Settings { path: path.to_owned(), plugin, ..Settings::default() } };
        match files::read(path) {
            Ok(bytes) => reader.settings.text = String::from_utf8_lossy(&bytes).into(),
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return None,
            Err(cause) => drop(reader.defect(DefectKind::VoidsFile, 1, cause.to_string(), "Make it a readable file.")),
        }
        Some(reader)
    }

    /// Once the file is void, a further defect is not listed.
    pub(super) fn defect(&mut self, kind: DefectKind, line: usize, cause: impl Into<String>, fix: &str) -> Defect {
        let defect = Defect { kind, file: self.settings.path.clone(), line, cause: cause.into(), fix: fix.into() };
        if self.settings.voided_by().is_none() {
            self.settings.defects.push(defect.clone());
        }
        defect
    }

    /// The object that `text` holds. A syntax error or a byte order mark is a defect of this `kind`.
    pub(super) fn json(&mut self, text: &str, kind: DefectKind, fix: &str) -> Option<Node> {
        if text.starts_with('\u{feff}') {
            self.defect(kind, 1, "it starts with a byte order mark", "Save it as UTF-8 without one.");
        }
        // Spaces keep every offset.
        let text = text.strip_prefix('\u{feff}').map_or_else(|| text.to_owned(), |rest| format!("   {rest}"));
        let top = self.parsed(Node::from_json(&text), kind, fix)?;
        if !top.is_an_object() {
            self.defect(kind, 1, "it is not a JSON object", fix);
        }
        top.is_an_object().then_some(top)
    }

    pub(super) fn toml(&mut self, kind: DefectKind) -> Option<Node> {
        self.parsed(Node::from_toml(&self.settings.text), kind, "Correct its syntax.")
    }

    fn parsed(&mut self, parsed: Result<Node, SyntaxError>, kind: DefectKind, fix: &str) -> Option<Node> {
        parsed.map_err(|error| self.defect(kind, error.line.max(1), error.cause, fix)).ok()
    }

    /// What all the handlers under `event` start from. It is lost if the client has no such event.
    pub(super) fn under(&mut self, event: &str, node: &Node) -> Handler {
        let (agent, file, plugin) = (self.agent, self.settings.path.clone(), self.settings.plugin.clone());
        let lines = [(Key::Event, node.line)].into();
        let mut base = Handler { agent, event: event.into(), file, plugin, lines, ..Handler::default() };
        if agent.event_named(event).is_none() {
            let meant = counterpart::event(agent, event).map(|kind| kind.name);
            let meant = meant.or_else(|| suggest::nearest(event, agent.event_names()));
            let fix = meant.map_or("Use one of its events.".into(), |meant| format!("Write `{meant}`."));
            let cause = format!("{} has no event `{event}`", agent.name());
            base.lost = Some(self.defect(DefectKind::UnknownEvent, node.line, cause, &fix));
        }
        base
    }

    /// Records the first thing wrong with an entry.
    pub(super) fn lose(&mut self, handler: &mut Handler, kind: DefectKind, at: &Node, cause: String, fix: &str) {
        if handler.lost.is_none() {
            handler.lost = Some(self.defect(kind, at.line, cause, fix));
        }
    }

    /// Lists `handler`, whose `entry` has what it runs under the first of `keys` that it has.
    pub(super) fn add(&mut self, mut handler: Handler, entry: &Node, keys: &[&str]) {
        let Some(subject) = keys.iter().find_map(|key| entry.given(key)) else { return };
        handler.command = subject.text().unwrap_or_default().into();
        handler.handler_type = entry.text_of("type").unwrap_or("command").into();
        handler.lines.insert(Key::Command, subject.line);
        let is_toml = files::has_extension(&handler.file, "toml");
        handler.span = handler.lost.is_none().then(|| if is_toml { subject } else { entry }.span.clone());
        handler.cautions.extend(ignored_keys(&handler, entry));
        if !handler.command.is_empty() {
            self.settings.handlers.push(handler);
        }
    }

    pub(super) fn finish(mut self) -> Settings {
        if let Some(defect) = self.settings.voided_by().cloned() {
            self.settings.lose_all(&defect);
        }
        self.settings
    }
}

pub(super) fn take_matcher(handler: &mut Handler, matcher: &Node) {
    handler.matcher = matcher.text().map(String::from);
    handler.lines.insert(Key::Matcher, matcher.line);
}

/// The keys of another client that `entry` has, and that do nothing in this one.
fn ignored_keys(handler: &Handler, entry: &Node) -> Vec<Caution> {
    let (client, mut cautions) = (handler.agent.name(), Vec::new());
    let mut add = |node: &Node, severity, cause: String, fix: &str| {
        cautions.push(Caution { severity, line: node.line, cause, fix: fix.into() });
    };
    if let Some(node) = entry.given("if") {
        let cause = format!("{client} ignores `if`, so the hook runs on every call that its matcher takes");
        add(node, Severity::Advisory, cause, "Make that choice in the script.");
    }
    if let Some(node) = entry.given("async").filter(|node| node.plain() == true && !handler.background) {
        add(node, Severity::Advisory, format!("{client} ignores `async`, and waits for the hook"), "Remove it.");
    }
    if let Some(node) = entry.given("args").filter(|_| handler.args.is_none()) {
        let mut words = node.one_or_more().iter().filter_map(Node::text);
        let (severity, cause) = match words.find(|word| files::is_code(word.as_ref())) {
            Some(script) => (Severity::Blocking, format!("{client} ignores `args`, so it never starts {script}")),
            None => (Severity::Advisory, format!("{client} ignores `args`, and runs `command` alone")),
        };
        add(node, severity, cause, "Put the arguments into `command`.");
    }
    cautions
}
