//! Every settings file and plugin that the client would load for a project.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::folders::{self, ACCOUNT, FOLDERS, LOCAL_SETTINGS};
use super::{ClaudeCode, frontmatter, permissions, settings};
use crate::agents::{Choice, Distrust, Handler, Scope, Settings, Stack, Within};
use crate::git::checkout::Checkout;
use crate::util::files;

pub(super) const DISABLE_ALL: &str = "disableAllHooks";

/// A project that is itself a plugin is loaded as one.
pub(super) fn load(project: &Path, home: &Path, choice: &Choice) -> Stack {
    // Started below a git root, the client still takes the local settings from there.
    let above = Checkout::around(project).map(|checkout| checkout.top.join(LOCAL_SETTINGS));
    let [shared, local, user] = folders::settings(project, home);
    let is_chosen = |scope: Scope| choice.has(scope);
    let usual = [user, shared].into_iter().chain(above.map(|path| (Scope::Local, path))).chain([local]);
    let chosen = usual.chain(managed().into_iter().map(|path| (Scope::Managed, path))).filter(|own| is_chosen(own.0));
    let chosen = chosen.chain(choice.settings.clone().map(|path| (Scope::Flag, path)));
    let with_parts = [(Scope::User, FOLDERS.of_user(home)), (Scope::Project, project.join(FOLDERS.own))];
    let parts = with_parts.iter().filter(|own| is_chosen(own.0)).flat_map(|own| frontmatter::load_all(&own.1, None));
    let mut loaded: Vec<(Scope, Settings)> = Vec::new();
    let files = chosen.filter_map(|(scope, path)| Some((scope, settings::load(&path, None)?)));
    for (scope, settings) in files.chain(parts.map(|settings| (Scope::Part, settings))) {
        if loaded.iter().all(|(_, other)| other.path != settings.path) {
            loaded.push((scope, settings));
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
    Stack { missing_plugins, has_the_users: is_chosen(Scope::User), ..merge(loaded) }
}

pub(super) fn managed() -> Vec<PathBuf> {
    let patterns = [folders::MANAGED_FILE.into(), format!("{}/*.json", folders::MANAGED_FOLDER)];
    let folders = FOLDERS.managed.iter().map(Path::new).filter(|folder| folder.is_dir());
    folders.flat_map(|folder| patterns.iter().flat_map(|pattern| files::matching(folder, pattern))).collect()
}

pub(super) fn merge(mut files: Vec<(Scope, Settings)>) -> Stack {
    for (scope, settings) in &mut files {
        if files::has_extension(&settings.path, "md") {
            *scope = Scope::Part;
        } else if folders::is_managed(&settings.path) {
            *scope = Scope::Managed;
        }
    }
    files.sort_by_key(|(scope, _)| *scope);
    let mut env = BTreeMap::new();
    // What turns off the managed hooks, and what turns off the others.
    let (mut of_managed, mut of_others) = (None, None);
    for (scope, settings) in files.iter().filter(|(_, settings)| settings.voided_by().is_none()) {
        env.extend(settings.env.clone());
        let switched = |key: &str| settings.switched_off(key, true);
        let all = switched(DISABLE_ALL);
        if *scope == Scope::Managed {
            of_others = all.clone().or_else(|| switched("allowManagedHooksOnly")).or(of_others);
            of_managed = all.or(of_managed);
        } else if all.is_some() || *scope >= Scope::Local && settings.switches.contains_key(DISABLE_ALL) {
            of_others = all;
        }
    }
    let mut handlers = Vec::new();
    for (scope, settings) in &files {
        let disabled = if *scope == Scope::Managed { &of_managed } else { &of_others };
        handlers.extend(
            settings.handlers.iter().map(|own| Handler { lost: own.lost.clone().or(disabled.clone()), ..own.clone() }),
        );
    }
    let permissions = permissions::read::merged(&files);
    Stack { agent: &ClaudeCode, files, handlers, env, permissions, ..Stack::default() }
}

/// Only the hooks of a project's agent need trust. A machine on which the client has never run says nothing.
pub(super) fn distrust(handler: &Handler, project: &Path, home: &Path) -> Option<Distrust> {
    let is_an_agents = matches!(handler.within, Some(Within::Agent(_))) && handler.file.starts_with(project);
    let account = if is_an_agents && project != home { read_json(&home.join(ACCOUNT)) } else { Value::Null };
    let is_trusted = |folder: &Path| account["projects"][files::slashed(folder)]["hasTrustDialogAccepted"] == true;
    (account.is_object() && !project.ancestors().any(is_trusted))
        .then(|| Distrust::of_the_folder("the client drops the hooks of a project's agent until the folder is trusted"))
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
