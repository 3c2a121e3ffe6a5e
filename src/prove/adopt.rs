//! Turns an event that was seen into a control of the hook that saw it.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::Suite;
use super::target::Kind;
use crate::claude::event::Event;
use crate::claude::handler::Handler;
use crate::claude::stack::Scope;
use crate::engine::Source;
use crate::files;
use crate::fixture::{Expectation, save};
use crate::report::Effect;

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
        let covers = |kind: &Kind| matches!(kind, Kind::Hook(hook) if hook.source.files.contains(&handler.file) && handler.is_named_by(&hook.name));
        self.suite.targets.iter().find(|target| covers(&target.kind)).map(|target| target.file.folder.clone())
    }

    /// That instrument, or a new one with `more` keys.
    pub(crate) fn instrument(&mut self, handler: &Handler, more: Value) -> io::Result<PathBuf> {
        let project = &self.suite.engine.project;
        let mut keys =
            json!({"hook": self.suite.secrets.mask_text(&handler.name(&self.source.project, &project.home), false)});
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
        more.as_object().into_iter().flatten().for_each(|(key, value)| keys[key] = value.clone());
        let folder = save::instrument(&project.fixtures, &name, &keys)?;
        Ok(self.made.entry(identity).or_insert(folder).clone())
    }
}

/// Writes a masked case, and says so. Without an `effect`, the control must stay quiet.
pub(crate) fn save_control(
    suite: &Suite,
    instrument: &std::path::Path,
    event: &Event,
    effect: Option<Effect>,
    name: Option<&str>,
    more: Value,
) -> io::Result<String> {
    let event = event.without_session();
    let masked = event.map_values(&|value| suite.secrets.mask_data(value));
    let mut keys = json!({"why": null, "effect": effect, "event": masked});
    more.as_object().into_iter().flatten().for_each(|(key, value)| keys[key] = value.clone());
    let kind = if effect.is_some() { Expectation::MustFire } else { Expectation::MustStayQuiet };
    let folder = save::case(instrument, kind, name.unwrap_or(&masked.gist().replace("${project}", "")), &keys)?;
    let caution = if masked == event {
        ""
    } else {
        "; a secret in it was masked, so put a made-up one there if the hook needs it"
    };
    Ok(format!("saved {}{caution}", suite.engine.project.show(&folder)))
}
