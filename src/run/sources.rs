//! Which settings an instrument's registrations come from.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::HookCode;
use crate::agents::{self, Agent, Choice, PermissionRule, Scope, Stack};
use crate::config::fixture::InstrumentKeys;
use crate::config::project::Project;
use crate::report::Finding;
use crate::util::error::Malformed;
use crate::util::files;
use crate::util::yaml::Yaml;
use crate::world::Needs;

/// The settings of one project, plugin or file. They are the same on every machine unless `settings` says otherwise.
pub(crate) struct Source {
    pub project: PathBuf,
    pub plugin: Option<PathBuf>,
    /// The files whose registrations count, whether or not they exist.
    pub files: Vec<PathBuf>,
    /// Those files, and the ones that give them their `env`.
    pub stack: Stack,
    /// The paths that each of the stack's handlers mentions.
    pub paths: Vec<Vec<PathBuf>>,
    code: Vec<OnceLock<HookCode>>,
    among_all: OnceLock<Arc<Self>>,
}

/// The project, the plugin, and the files that `settings` names.
type Origin = (PathBuf, Option<PathBuf>, Option<Vec<(Scope, PathBuf)>>);

#[derive(Default)]
pub(crate) struct Sources(HashMap<(&'static str, Origin), Arc<Source>>);

impl Sources {
    pub(crate) fn all(&self) -> impl Iterator<Item = &Arc<Source>> {
        self.0.values()
    }

    /// `keys` come from `yaml`. What they leave out comes from `mustfire.yaml`.
    pub(crate) fn get(
        &mut self,
        agent: &'static dyn Agent,
        home: &Project,
        keys: &InstrumentKeys,
        yaml: &Yaml,
    ) -> Result<Arc<Source>, Malformed> {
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
        let (usual_plugin, usual_settings) = configured_for(agent, home);
        let plugin = chosen(&keys.plugin, &usual_plugin).map(|given| existing("plugin", given)).transpose()?;
        let settings = match chosen(&keys.settings, &usual_settings) {
            Some(given) => {
                let mut named = agent.settings_files(&project, &home.home);
                if Scope::Managed.name() == Some(&given.0) {
                    named = agent.load_managed().into_iter().map(|own| (Scope::Managed, own.path)).collect();
                    if named.is_empty() {
                        return Err(given
                            .1
                            .mistake("settings", "this machine has no managed settings; name their file"));
                    }
                }
                named.retain(|(scope, _)| scope.name() == Some(&given.0));
                Some(if named.is_empty() { vec![(Scope::Flag, existing("settings", given)?)] } else { named })
            }
            None => None,
        };
        let source = self
            .0
            .entry((agent.key(), (project, plugin, settings)))
            .or_insert_with_key(|(_, origin)| Arc::new(Source::load(agent, origin.clone(), home)));
        Ok(source.clone())
    }
}

/// The `plugin` and the `settings` of `mustfire.yaml`, as far as they are meant for `agent`.
fn configured_for(agent: &'static dyn Agent, home: &Project) -> (Option<String>, Option<String>) {
    let config = &home.config;
    let plugin = config.plugin.clone().filter(|root| agents::for_plugin(&home.path(root)) == agent);
    (plugin, config.settings.clone().filter(|file| agents::for_settings(&home.path(file)) == agent))
}

impl Source {
    fn load(agent: &'static dyn Agent, (project, plugin, settings): Origin, home: &Project) -> Self {
        let mut shared = agent.settings_files(&project, &home.home);
        shared.retain(|(scope, _)| *scope == Scope::Project);
        let points_elsewhere = plugin.is_some() || settings.is_some();
        let plugin = plugin.or_else(|| (!points_elsewhere && agent.is_plugin(&project)).then(|| project.clone()));
        let mut others = settings.unwrap_or_default();
        let counted = others.iter().chain(shared.iter().filter(|_| !points_elsewhere));
        let mut files: Vec<_> = counted.map(|(_, path)| path.clone()).collect();
        others.retain(|(_, path)| shared.iter().all(|(_, own)| own != path));
        let existing =
            others.into_iter().chain(shared).filter_map(|(scope, path)| Some((scope, agent.load_file(&path)?)));
        let mut loaded: Vec<_> = existing.collect();
        let parts = if points_elsewhere { Vec::new() } else { agent.load_parts(&project) };
        files.extend(parts.iter().map(|settings| settings.path.clone()));
        loaded.extend(parts.into_iter().map(|settings| (Scope::Part, settings)));
        for hooks in plugin.iter().flat_map(|root| agent.load_plugin(root)) {
            files.push(hooks.path.clone());
            loaded.push((Scope::Plugin, hooks));
        }
        files.extend(plugin.iter().map(|root| root.join(agent.folders().plugin_hooks)).filter(|path| !path.exists()));
        Self { plugin, files, ..Self::of(project, agent.merge(loaded), home) }
    }

    fn of(project: PathBuf, stack: Stack, home: &Project) -> Self {
        let paths = stack.handlers.iter().map(|handler| handler.paths(&project, &home.home)).collect();
        let files = stack.files.iter().map(|(_, settings)| settings.path.clone()).collect();
        let (code, among_all) = (stack.handlers.iter().map(|_| OnceLock::new()).collect(), OnceLock::new());
        Self { project, plugin: None, files, stack, paths, code, among_all }
    }

    /// The code of the handler at `index`. It is read on first use.
    pub(crate) fn code(&self, index: usize, home: &Path) -> &HookCode {
        self.code[index].get_or_init(|| HookCode::of(self, &[index], home))
    }

    /// Everything that `agent` would load in `project`.
    pub(crate) fn whole(agent: &dyn Agent, project: &Path, home: &Project, choice: &Choice) -> Self {
        Self::of(project.to_owned(), agent.load(project, &home.home, choice), home)
    }

    /// What the project itself sets up for each agent, in these `scopes`. No plugin that a machine has installed is a
    /// part of it.
    #[cfg(feature = "cli")]
    pub(crate) fn of_project(home: &Project, scopes: &[Scope]) -> [Self; agents::ALL.len()] {
        agents::ALL.map(|agent| Self::of_project_for(agent, home, scopes))
    }

    #[cfg(feature = "cli")]
    fn of_project_for(agent: &'static dyn Agent, home: &Project, scopes: &[Scope]) -> Self {
        let project = home.path(home.config.project.as_deref().unwrap_or("."));
        let (plugin, settings) = configured_for(agent, home);
        let usual = agent.settings_files(&project, &home.home).into_iter().filter(|_| agent.is_used_in(&project));
        let is_chosen = |scope: &Scope| scopes.contains(scope) || scope.name() == settings.as_deref();
        let named = settings.iter().map(|path| (Scope::Flag, home.path(path)));
        let mut paths: Vec<_> = usual.filter(|(scope, _)| is_chosen(scope)).collect();
        paths.extend(named.filter(|(_, path)| paths.iter().all(|(_, own)| own != path)).collect::<Vec<_>>());
        let files = paths.into_iter().filter_map(|(scope, path)| Some((scope, agent.load_file(&path)?)));

        let mut plugins = BTreeSet::from_iter(agent.offered_plugins(&home.root));
        plugins.extend(plugin.iter().map(|path| home.path(path)));
        plugins.extend(agent.is_plugin(&project).then(|| project.clone()));
        let of_plugins = plugins.iter().flat_map(|root| agent.load_plugin(root)).map(|hooks| (Scope::Plugin, hooks));
        let mut loaded: Vec<_> = files.chain(of_plugins).collect();
        let parts = agent.load_parts(&project).into_iter().map(|settings| (Scope::Part, settings));
        loaded.extend(Vec::from_iter(parts.filter(|(_, part)| loaded.iter().all(|(_, own)| own.path != part.path))));
        Self::of(project, agent.merge(loaded), home)
    }

    /// Without the files that its agent takes up from another.
    #[cfg(feature = "cli")]
    pub(crate) fn without_borrowed_files(self, home: &Project) -> Self {
        let (agent, mut files) = (self.stack.agent, self.stack.files);
        files.retain(|(_, settings)| agents::owning(&settings.path).is_none_or(|owner| owner == agent));
        Self::of(self.project, agent.merge(files), home)
    }

    /// This source among everything else that the client would load.
    pub(crate) fn among_all(&self, home: &Project) -> Arc<Self> {
        let is_named = |scope: &Scope| matches!(scope, Scope::Flag | Scope::Managed);
        let named =
            self.stack.files.iter().find(|(scope, _)| is_named(scope)).map(|(_, settings)| settings.path.clone());
        let choice =
            Choice { plugin_dirs: self.plugin.iter().cloned().collect(), settings: named, setting_sources: None };
        self.among_all
            .get_or_init(|| {
                Arc::new(Self {
                    plugin: self.plugin.clone(),
                    ..Self::whole(self.stack.agent, &self.project, home, &choice)
                })
            })
            .clone()
    }

    /// What a world needs for these handlers to run in it.
    pub(crate) fn needs(&self, home: &Project) -> Needs {
        let others: BTreeSet<_> =
            self.stack.handlers.iter().filter_map(|handler| Some(handler.plugin.as_ref()?.root.clone())).collect();
        Needs {
            project: self.project.clone(),
            only: None,
            home: home.home.clone(),
            plugins: self.plugin.iter().cloned().chain(others).collect(),
            fixtures: home.fixtures.clone(),
            named: self.paths.iter().flatten().chain(&self.files).cloned().collect(),
            keep: home.config.keep.iter().map(|path| files::written(path, &self.project, &home.home)).collect(),
        }
    }

    /// What the client drops of these files, and what of its settings cannot be known.
    pub(crate) fn defects(&self) -> Vec<Finding> {
        let dropped = self.stack.files.iter().flat_map(|(_, settings)| &settings.defects).map(super::lost);
        let missing = self.stack.missing_plugins.iter().map(|id| {
            Finding::doubt(
                "plugin-not-found",
                format!("plugin {id} is enabled, and its files are not installed here"),
                "Install it, or name its folder with --plugin-dir.",
            )
            .about(id)
        });
        dropped.chain(missing).collect()
    }

    /// Its deny and ask rules, and those that stand where the client does not look.
    pub(crate) fn guarding_rules(&self, home: &Path) -> Vec<PermissionRule> {
        let mut unread = self.stack.agent.unread_rules(&self.project, self.stack.has_the_users.then_some(home));
        // A hook may read the file in the client's place.
        unread.retain(|rule| {
            let name = files::name(&rule.file).replace(['.', '-'], "");
            let names_it = |text: &str| text.replace('-', "").contains(&name);
            let reads_it = |index: usize| self.code(index, home).scripts.iter().any(|script| names_it(&script.source));
            files::has_extension(&rule.file, "json") || !(0..self.stack.handlers.len()).any(reads_it)
        });
        self.stack.permissions.rules.iter().filter(|rule| rule.is_a_guardrail()).cloned().chain(unread).collect()
    }

    /// The indexes of the handlers that are registered here.
    pub(crate) fn registered(&self) -> impl Iterator<Item = usize> {
        (0..self.stack.handlers.len()).filter(|index| self.files.contains(&self.stack.handlers[*index].file))
    }
}
