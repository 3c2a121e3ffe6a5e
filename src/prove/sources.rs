//! Which settings an instrument's registrations come from.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use crate::claude::folders;
use crate::claude::settings::Settings;
use crate::claude::stack::{Scope, Stack};
use crate::error::Malformed;
use crate::fixture::InstrumentKeys;
use crate::project::Project;
use crate::yaml::Yaml;

/// The settings of one project, plugin or file. They are the same on every machine unless `settings` says otherwise.
pub(super) struct Source {
    pub project: PathBuf,
    pub plugin: Option<PathBuf>,
    /// The files whose registrations count, whether or not they exist.
    pub files: Vec<PathBuf>,
    /// Those files, and the ones that give them their `env`.
    pub stack: Stack,
    /// The paths that each of the stack's handlers mentions.
    pub paths: Vec<Vec<PathBuf>>,
}

type Key = (PathBuf, Option<PathBuf>, Option<(Scope, PathBuf)>);

#[derive(Default)]
pub(super) struct Sources(HashMap<Key, Arc<Source>>);

impl Sources {
    pub(super) fn all(&self) -> impl Iterator<Item = &Arc<Source>> {
        self.0.values()
    }

    /// `keys` come from `yaml`. What they leave out comes from `mustfire.yaml`.
    pub(super) fn get(&mut self, home: &Project, keys: &InstrumentKeys, yaml: &Yaml) -> Result<Arc<Source>, Malformed> {
        let config = &home.config;
        let chosen = |own: &Option<String>, default: &Option<String>| match own {
            Some(written) => Some((written.clone(), yaml)),
            None => default.clone().map(|written| (written, &home.config_file)),
        };
        let existing = |key: &str, (written, yaml): (String, &Yaml)| match home.path(&written) {
            path if path.exists() => Ok(path),
            path => Err(yaml.mistake(key, format!("`{key}` names {}, which does not exist", path.display()))),
        };
        let project = chosen(&keys.project, &config.project).map(|given| existing("project", given)).transpose()?;
        let project = project.unwrap_or_else(|| home.root.clone());
        let plugin = chosen(&keys.plugin, &config.plugin).map(|given| existing("plugin", given)).transpose()?;
        let settings = match chosen(&keys.settings, &config.settings) {
            Some((name, _)) if name == "user" => Some((Scope::User, folders::user_settings(&home.home))),
            Some((name, _)) if name == "local" => Some((Scope::Local, project.join(folders::LOCAL_SETTINGS))),
            Some((name, _)) if name == "project" => Some((Scope::Project, project.join(folders::PROJECT_SETTINGS))),
            Some(given) => Some((Scope::Flag, existing("settings", given)?)),
            None => None,
        };
        let source = self
            .0
            .entry((project, plugin, settings))
            .or_insert_with_key(|key| Arc::new(Source::load(key.clone(), home)));
        Ok(source.clone())
    }
}

impl Source {
    fn load((project, plugin, settings): Key, home: &Project) -> Self {
        let shared = (Scope::Project, project.join(folders::PROJECT_SETTINGS));
        let points_elsewhere = plugin.is_some() || settings.is_some();
        let plugin = plugin.or_else(|| (!points_elsewhere && folders::is_plugin(&project)).then(|| project.clone()));
        let mut files: Vec<_> =
            settings.iter().chain((!points_elsewhere).then_some(&shared)).map(|(_, path)| path.clone()).collect();
        let others = settings.filter(|(_, path)| *path != shared.1);
        let mut loaded: Vec<_> = others
            .into_iter()
            .chain([shared])
            .filter_map(|(scope, path)| Some((scope, Settings::load(&path)?)))
            .collect();
        for hooks in plugin.iter().flat_map(|root| Settings::load_plugin(root, "inline")) {
            files.push(hooks.path.clone());
            loaded.push((Scope::Plugin, hooks));
        }
        files.extend(plugin.iter().map(|root| root.join(folders::PLUGIN_HOOKS)).filter(|path| !path.exists()));
        let stack = Stack::of(loaded);
        let paths = stack.handlers.iter().map(|handler| handler.paths(&project, &home.home)).collect();
        Self { project, plugin, files, stack, paths }
    }

    /// The indexes of the handlers that are registered here.
    pub(super) fn registered(&self) -> impl Iterator<Item = usize> {
        (0..self.stack.handlers.len()).filter(|index| self.files.contains(&self.stack.handlers[*index].file))
    }

    pub(super) fn named_paths(&self) -> BTreeSet<PathBuf> {
        self.paths.iter().flatten().chain(&self.files).cloned().collect()
    }
}
