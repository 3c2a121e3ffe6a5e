//! Turns an event that was seen into a control of the hook that saw it.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{HookInstrument, Suite};
use crate::agents::{Event, Handler, Scope};
use crate::config::fixture::{Expectation, save};
use crate::report::Effect;
use crate::report::secrets::{Secrets, with_values};
use crate::run::Source;
use crate::util::files;
use crate::world::template;

/// Why an event cannot become a control.
pub(crate) const NEEDS_THE_SECRET: &str = "it answers otherwise with a made-up secret, and a real one is never saved";

pub(crate) struct Adopter<'a> {
    pub suite: &'a Suite,
    source: &'a Source,
    /// The instruments made so far, by what they say.
    made: HashMap<String, PathBuf>,
}

impl<'a> Adopter<'a> {
    pub(crate) fn new(suite: &'a Suite, source: &'a Source) -> Self {
        Self { suite, source, made: HashMap::new() }
    }

    /// The folder of the instrument that the project already has for `handler`.
    pub(crate) fn existing(&self, handler: &Handler) -> Option<PathBuf> {
        let covers =
            |hook: &HookInstrument| hook.source.files.contains(&handler.file) && handler.is_named_by(&hook.name);
        self.suite
            .targets
            .iter()
            .find(|target| target.hook().is_some_and(covers))
            .map(|target| target.file.folder.clone())
    }

    /// What an instrument's `hook`, or an exemption, calls `handler`.
    pub(crate) fn name_of(&self, handler: &Handler) -> String {
        self.suite.secrets.mask_name(&handler.name(&self.source.project, &self.suite.context.project.home))
    }

    /// The settings values that an instrument for `handler` has wherever it runs.
    pub(crate) fn env_of(&self, handler: &Handler) -> BTreeMap<String, String> {
        let files = self.source.stack.files.iter();
        let loaded = files.filter(|(scope, settings)| *scope == Scope::Project || settings.path == handler.file);
        loaded
            .filter(|(_, settings)| settings.voided_by().is_none())
            .flat_map(|(_, settings)| settings.env.clone())
            .collect()
    }

    /// That instrument, or a new one with `more` keys.
    pub(crate) fn instrument(&mut self, handler: &Handler, more: Value) -> io::Result<PathBuf> {
        let project = &self.suite.context.project;
        let mut keys = json!({"hook": self.name_of(handler)});
        let scope =
            self.source.stack.files.iter().find(|(_, settings)| settings.path == handler.file).map(|(scope, _)| *scope);
        match (scope, &handler.plugin) {
            (_, Some(plugin)) if plugin.root != project.root => keys["plugin"] = project.show(&plugin.root).into(),
            (Some(Scope::User), _) => keys["settings"] = "user".into(),
            (Some(Scope::Local), _) if handler.file.starts_with(&project.root) => keys["settings"] = "local".into(),
            (Some(Scope::Local | Scope::Flag), _) => keys["settings"] = project.show(&handler.file).into(),
            _ => {}
        }
        let identity = keys.to_string();
        if let Some(folder) = self.existing(handler).or_else(|| self.made.get(&identity).cloned()) {
            return Ok(folder);
        }
        let hook = PathBuf::from(keys["hook"].as_str().unwrap_or_default());
        let name = if files::is_code(&hook) {
            hook.file_stem().unwrap_or_default().to_string_lossy().into()
        } else {
            handler.event.clone()
        };
        for (key, value) in more.as_object().into_iter().flatten() {
            keys[key] = value.clone();
        }
        let folder = save::instrument(&project.fixtures, &name, &keys)?;
        Ok(self.made.entry(identity).or_insert(folder).clone())
    }
}

/// An event that is to become a control.
pub(crate) struct NewControl {
    pub event: Event,
    /// Without one, the control must stay quiet.
    pub effect: Option<Effect>,
    /// The default is made of the event.
    pub name: Option<String>,
    /// Words to add to that default, for what it has beside its event.
    pub setting: String,
    /// Its other keys.
    pub more: Value,
}

impl NewControl {
    pub(crate) fn new(event: Event, effect: Option<Effect>) -> Self {
        Self { event: event.without_session(), effect, name: None, setting: String::new(), more: Value::Null }
    }

    /// Its `case.yaml`, with no secret in it. `env` is what the instrument's settings provide.
    fn keys(&self, secrets: &Secrets, env: &BTreeMap<String, String>) -> Value {
        let mut input = json!({"event": self.event.to_value(), "transcript": self.more["transcript"]});
        secrets.disguise(&mut input, env);
        let mut keys = json!({"why": null, "effect": self.effect, "event": null});
        for (key, value) in [&self.more, &input].into_iter().filter_map(Value::as_object).flatten() {
            keys[key] = value.clone();
        }
        keys
    }

    /// The event that the saved control will send, if a secret in it has become a made-up one.
    pub(crate) fn disguised(&self, secrets: &Secrets, env: &BTreeMap<String, String>) -> Option<Event> {
        let saved = Event::from_value(self.event.agent, self.keys(secrets, env)["event"].take())?;
        Some(saved.map_text(&|text| with_values(text, env, template::escape))).filter(|sent| *sent != self.event)
    }

    /// Writes it, and says so.
    pub(crate) fn save(&self, suite: &Suite, instrument: &Path, env: &BTreeMap<String, String>) -> io::Result<String> {
        let kind = if self.effect.is_some() { Expectation::MustFire } else { Expectation::MustStayQuiet };
        let masked = self.event.map_values(&|value| suite.secrets.mask_data(value));
        let gist = masked.gist().replace("${project}", "");
        let start = gist.split_whitespace().take(if self.setting.is_empty() { usize::MAX } else { 2 });
        let name = self.name.clone().unwrap_or_else(|| start.chain([&*self.setting]).collect::<Vec<_>>().join(" "));
        let folder = save::case(instrument, kind, &name, &self.keys(&suite.secrets, env))?;
        let caution =
            self.disguised(&suite.secrets, env).map_or("", |_| ", with a made-up secret in place of the real one");
        Ok(format!("saved {}{caution}", suite.context.project.show(&folder)))
    }
}
