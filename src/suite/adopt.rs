//! Turns an event that was seen into a control of the hook that saw it.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, PoisonError};

use serde_json::{Value, json};

use super::{Fault, Suite, Target};
use crate::agents::{self, Event, Handler, Moment, Scope};
use crate::config::fixture::{ActionKeys, Draft, Expectation, save};
use crate::report::secrets::{Secrets, with_values};
use crate::report::{Effect, Finding};
use crate::run::{Source, Sources};
use crate::world::template;

/// Why an event cannot become a control.
pub(crate) const NEEDS_THE_SECRET: &str = "it answers otherwise with a made-up secret, and a real one is never saved";

pub(crate) struct Adopter<'a> {
    pub suite: &'a Suite,
    source: &'a Source,
}

impl Suite {
    /// Writes it, with no controls yet.
    pub(crate) fn new_instrument(&self, name: &str, keys: &Value) -> io::Result<Target> {
        let folder = save::instrument(&self.context.project.fixtures, &self.secrets.mask_name(name), keys)?;
        Ok(Target::load(&folder, &self.context, &mut Sources::default()).map_err(io::Error::other)?.swap_remove(0))
    }
}

impl<'a> Adopter<'a> {
    pub(crate) fn new(suite: &'a Suite, source: &'a Source) -> Self {
        Self { suite, source }
    }

    /// The instrument that the project already has for `handler`.
    pub(crate) fn existing(&self, handler: &Handler) -> Option<Arc<Target>> {
        self.suite.targets.iter().find(|target| target.hook().is_some_and(|hook| hook.covers(handler))).cloned()
    }

    /// What is wrong with the instrument for `handler`, if it has one that cannot be loaded.
    pub(crate) fn malformed(&self, handler: &Handler) -> Option<&Finding> {
        let place = (self.suite.context.project.show(&handler.file), handler.line());
        let is_its = |fault: &&Fault| fault.registrations.iter().any(|own| (own.file.clone(), own.line) == place);
        self.suite
            .faults
            .iter()
            .filter(|fault| fault.is_a_malformed_instrument())
            .find(is_its)
            .map(|fault| &fault.finding)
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
    pub(crate) fn instrument(&self, handler: &Handler, more: Value) -> io::Result<Arc<Target>> {
        let project = &self.suite.context.project;
        let mut keys = json!({"hook": self.name_of(handler)});
        if handler.agent != agents::DEFAULT {
            keys["agent"] = handler.agent.key().into();
        }
        let scope =
            self.source.stack.files.iter().find(|(_, settings)| settings.path == handler.file).map(|(scope, _)| *scope);
        match (scope, &handler.plugin) {
            (_, Some(plugin)) if plugin.root != project.root => keys["plugin"] = project.show(&plugin.root).into(),
            (Some(Scope::User), _) => keys["settings"] = "user".into(),
            (Some(Scope::Local), _) if handler.file.starts_with(&project.root) => keys["settings"] = "local".into(),
            (Some(Scope::Local | Scope::Flag | Scope::Part | Scope::Managed), _) => {
                keys["settings"] = project.show(&handler.file).into()
            }
            _ => {}
        }
        if let Some(Finding { file: Some(file), line, message, .. }) = self.malformed(handler) {
            return Err(io::Error::other(format!("nothing was saved: {file}:{}: {message}", line.unwrap_or(1))));
        }
        let identity = keys.to_string();
        let mut made = self.suite.adopted.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(target) = self.existing(handler).or_else(|| made.get(&identity).cloned()) {
            return Ok(target);
        }
        let name = handler.short_name(&self.source.project, &project.home).unwrap_or_else(|| handler.event.clone());
        for (key, value) in more.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            keys[key] = value.clone();
        }
        let target = self.suite.new_instrument(&name, &keys)?;
        Ok(made.entry(identity).or_insert(Arc::new(target)).clone())
    }
}

/// An event that is to become a control.
pub(crate) struct NewControl {
    pub event: Event,
    /// Without one, the control must stay quiet.
    pub effect: Option<Effect>,
    /// With this it is a folder of that name.
    pub name: Option<String>,
    /// Words to add to the name that is made of its event, for what it has beside its event.
    pub setting: String,
    /// Its other keys.
    pub more: Value,
}

impl NewControl {
    pub(crate) fn new(event: Event, effect: Option<Effect>) -> Self {
        Self { event: event.without_session(), effect, name: None, setting: String::new(), more: Value::Null }
    }

    /// Whether an `action` says all of it, so that it suits any agent.
    pub(crate) fn is_portable(&self) -> bool {
        let is_a_deed = matches!(self.event.kind().moment, Moment::BeforeCall | Moment::Prompt | Moment::Stop);
        is_a_deed
            && !self.event.is_a_repeated_stop()
            && self.event.action().is_some_and(|action| ActionKeys::written(&action).is_some())
            && ["before", "transcript"].iter().all(|key| self.more[key].is_null())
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

    /// The same, to be saved as a folder even where a row would do.
    pub(crate) fn in_a_folder(self, secrets: &Secrets) -> Self {
        Self { name: Some(self.made_up_name(secrets)), ..self }
    }

    fn made_up_name(&self, secrets: &Secrets) -> String {
        let masked = self.event.map_values(&|value| secrets.mask_data(value));
        let gist = masked.gist().replace("${project}", "");
        let start = gist.split_whitespace().take(if self.setting.is_empty() { usize::MAX } else { 2 });
        start.chain([&*self.setting]).collect::<Vec<_>>().join(" ")
    }

    /// Writes it, and says so.
    pub(crate) fn save(
        &self,
        suite: &Suite,
        instrument: &Target,
        env: &BTreeMap<String, String>,
    ) -> io::Result<String> {
        let (project, secrets) = (&suite.context.project, &suite.secrets);
        let draft = Draft {
            expectation: if self.effect.is_some() { Expectation::MustFire } else { Expectation::MustStayQuiet },
            name: self.name.clone().unwrap_or_else(|| self.made_up_name(secrets)),
            keys: self.keys(secrets, env),
            layers: None,
        };
        let place = match self.name {
            Some(_) => project.show(&draft.save(&instrument.file.folder)?),
            None => instrument.save(&draft, project)?,
        };
        let caution = self.disguised(secrets, env).map_or("", |_| ", with a made-up secret in place of the real one");
        Ok(format!("saved {place}{caution}"))
    }
}
