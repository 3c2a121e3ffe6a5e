//! Every settings file and plugin that the client would load for a project.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::folders;
use super::settings::Settings;
use super::stack::{Scope, Stack};
use crate::git::checkout::Checkout;
use crate::util::files;

/// The client's own flags that choose settings.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
pub(crate) struct Choice {
    /// Also load the plugin in DIR; may be repeated
    #[cfg_attr(feature = "cli", arg(long = "plugin-dir", value_name = "DIR"))]
    pub plugin_dirs: Vec<PathBuf>,
    /// Also load this settings file, above all others
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub settings: Option<PathBuf>,
    /// Load only these of the three settings files
    #[cfg_attr(feature = "cli", arg(long, value_name = "SCOPES", value_delimiter = ',', value_parser = ["user", "project", "local"]))]
    pub setting_sources: Option<Vec<String>>,
}

pub(crate) struct Loaded {
    pub stack: Stack,
    /// Enabled plugins whose files could not be found.
    pub missing_plugins: Vec<String>,
}

/// A project that is itself a plugin is loaded as one.
pub(crate) fn load(project: &Path, home: &Path, choice: &Choice) -> Loaded {
    // Started below a git root, the client still takes the local settings from there.
    let above = Checkout::around(project).map(|checkout| checkout.top.join(folders::LOCAL_SETTINGS));
    let usual = [
        ("user", Scope::User, Some(folders::user_settings(home))),
        ("project", Scope::Project, Some(project.join(folders::PROJECT_SETTINGS))),
        ("local", Scope::Local, above),
        ("local", Scope::Local, Some(project.join(folders::LOCAL_SETTINGS))),
    ];
    let is_chosen =
        |name: &str| choice.setting_sources.as_ref().is_none_or(|names| names.iter().any(|chosen| chosen == name));
    let chosen =
        usual.into_iter().filter(|(name, ..)| is_chosen(name)).filter_map(|(_, scope, path)| Some((scope, path?)));
    let mut loaded: Vec<(Scope, Settings)> = Vec::new();
    for (scope, path) in chosen.chain(choice.settings.clone().map(|path| (Scope::Flag, path))) {
        if loaded.iter().all(|(_, other)| other.path != path) {
            loaded.extend(Settings::load(&path).map(|settings| (scope, settings)));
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
        match installed(&id, project, &folders::user_folder(home).join("plugins")) {
            Some(root) => drop(plugins.entry(files::resolved(&root)).or_insert(marketplace)),
            None => missing_plugins.push(id),
        }
    }
    let hook_files = plugins.iter().flat_map(|(root, marketplace)| Settings::load_plugin(root, marketplace));
    loaded.extend(hook_files.map(|settings| (Scope::Plugin, settings)));
    Loaded { stack: Stack::of(loaded), missing_plugins }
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
pub(crate) fn marketplace_plugins(root: &Path) -> Vec<(String, PathBuf)> {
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
