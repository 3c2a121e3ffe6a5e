//! Every settings file and plugin that the client would load for a project.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::folders::{self, FOLDERS};
use super::{ClaudeCode, settings};
use crate::agents::{Choice, Defect, DefectKind, Scope, Settings, Stack};
use crate::git::checkout::Checkout;
use crate::util::files;

/// A project that is itself a plugin is loaded as one.
pub(super) fn load(project: &Path, home: &Path, choice: &Choice) -> Stack {
    // Started below a git root, the client still takes the local settings from there.
    let above = Checkout::around(project).map(|checkout| checkout.top.join(FOLDERS.local_settings));
    let [shared, local, user] = FOLDERS.settings(project, home);
    let usual = [user, shared].into_iter().chain(above.map(|path| (Scope::Local, path))).chain([local]);
    let chosen = usual.filter(|(scope, _)| {
        choice.setting_sources.as_ref().is_none_or(|names| names.iter().any(|name| scope.name() == Some(name)))
    });
    let mut loaded: Vec<(Scope, Settings)> = Vec::new();
    for (scope, path) in chosen.chain(choice.settings.clone().map(|path| (Scope::Flag, path))) {
        if loaded.iter().all(|(_, other)| other.path != path) {
            loaded.extend(settings::load(&path, None).map(|settings| (scope, settings)));
        }
    }
    let sound = loaded.iter().filter(|(_, settings)| settings.voided_by().is_none());
    let enabled: BTreeMap<_, _> = sound.flat_map(|(_, settings)| settings.enabled_plugins.clone()).collect();

    let inline = choice
        .plugin_dirs
        .iter()
        .map(|root| files::resolved(root))
        .chain(folders::is_plugin(project).then(|| project.to_owned()));
    let mut plugins: BTreeMap<_, _> = inline.map(|root| (root, "inline".to_owned())).collect();
    let mut missing_plugins = Vec::new();
    for (id, _) in enabled.into_iter().filter(|(id, is_on)| *is_on && !id.ends_with("@builtin")) {
        let marketplace = id.rsplit('@').next().unwrap_or_default().to_owned();
        match installed(&id, project, &FOLDERS.of_user(home).join("plugins")) {
            Some(root) => drop(plugins.entry(files::resolved(&root)).or_insert(marketplace)),
            None => missing_plugins.push(id),
        }
    }
    let hook_files = plugins.iter().flat_map(|(root, marketplace)| settings::load_plugin(root, marketplace));
    loaded.extend(hook_files.map(|settings| (Scope::Plugin, settings)));
    Stack { missing_plugins, ..merge(loaded) }
}

pub(super) fn merge(mut files: Vec<(Scope, Settings)>) -> Stack {
    files.sort_by_key(|(scope, _)| *scope);
    let mut env = BTreeMap::new();
    let (mut disabled, mut denied) = (None, Vec::new());
    for (scope, settings) in files.iter().filter(|(_, settings)| settings.voided_by().is_none()) {
        env.extend(settings.env.clone());
        denied.extend(settings.denied.clone());
        match settings.disable_all {
            Some((true, line)) => {
                disabled = Some(Defect {
                    kind: DefectKind::Disabled,
                    file: settings.path.clone(),
                    line,
                    cause: "`disableAllHooks` is true".into(),
                    fix: "Remove `disableAllHooks`.".into(),
                });
            }
            Some((false, _)) if *scope >= Scope::Local => disabled = None,
            _ => {}
        }
    }
    let mut handlers: Vec<_> = files.iter().flat_map(|(_, settings)| settings.handlers.clone()).collect();
    for handler in handlers.iter_mut().filter(|handler| handler.lost.is_none()) {
        handler.lost.clone_from(&disabled);
    }
    Stack { agent: &ClaudeCode, files, handlers, env, denied, missing_plugins: Vec::new() }
}

/// The folder of the plugin `name@marketplace`.
fn installed(id: &str, project: &Path, store: &Path) -> Option<PathBuf> {
    let record = read_json(&store.join("installed_plugins.json"))["plugins"][id].clone();
    let records = record.as_array().map_or(std::slice::from_ref(&record), Vec::as_slice);
    let here = records
        .iter()
        .find(|record| record["projectPath"].as_str().is_some_and(|path| files::resolved(path.as_ref()) == project));
    let cached = here.or(records.iter().find(|record| record["projectPath"].is_null())).or(records.first());
    let in_its_marketplace = || {
        let (name, marketplace) = id.rsplit_once('@')?;
        let root =
            PathBuf::from(read_json(&store.join("known_marketplaces.json"))[marketplace]["installLocation"].as_str()?);
        marketplace_plugins(&root).into_iter().find(|(listed, _)| listed == name).map(|(_, path)| path)
    };
    cached
        .and_then(|record| record["installPath"].as_str())
        .map(PathBuf::from)
        .filter(|path| path.is_dir())
        .or_else(in_its_marketplace)
}

/// The name and folder of each plugin that the marketplace in `root` holds itself.
pub(super) fn marketplace_plugins(root: &Path) -> Vec<(String, PathBuf)> {
    let listing = read_json(&root.join(".claude-plugin/marketplace.json"));
    let base = root.join(listing["metadata"]["pluginRoot"].as_str().unwrap_or_default());
    let local = |entry: &Value| {
        let source = entry["source"].as_str()?;
        let folder =
            [&base, root].map(|from| files::normalize(&from.join(source))).into_iter().find(|path| path.is_dir())?;
        Some((entry["name"].as_str()?.to_owned(), folder))
    };
    listing["plugins"].as_array().into_iter().flatten().filter_map(local).collect()
}

pub(super) fn read_json(path: &Path) -> Value {
    files::read_text(path).ok().and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
}
