//! Every file that the client would load for a project.

use std::path::{Path, PathBuf};

use super::GeminiCli;
use super::folders::{EXTENSION_MANIFEST, FOLDERS};
use super::settings::{self, ENABLED, REPLACES_ALL};
use crate::agents::{Agent, Choice, Defect, DefectKind, Handler, Plugin, Scope, Settings, Stack};
use crate::util::files;

const SYSTEM_DEFAULTS: &str = "system-defaults.json";

pub(super) fn files(project: &Path, home: &Path) -> Vec<(Scope, PathBuf)> {
    let in_folder = |(scope, folder): (Scope, PathBuf)| {
        let policies = files::matching(&folder, "policies/*.toml");
        [folder.join("settings.json")].into_iter().chain(policies).map(move |path| (scope, path))
    };
    let folders = [(Scope::User, FOLDERS.of_user(home)), (Scope::Project, project.join(FOLDERS.in_project))];
    folders.into_iter().flat_map(in_folder).collect()
}

pub(super) fn load(project: &Path, home: &Path, choice: &Choice) -> Stack {
    let mut loaded = <dyn Agent>::load_usual(&GeminiCli, project, home, choice);
    let system = system_files().into_iter().filter(|_| choice.has(Scope::Managed));
    loaded.extend(system.filter_map(|path| Some((Scope::Managed, settings::load(&path, None)?))));
    let installed = files::list(&FOLDERS.of_user(home).join("extensions")).unwrap_or_default();
    let extensions = installed.into_iter().filter(|_| choice.has(Scope::User)).chain([project.to_owned()]);
    let extensions =
        extensions.filter(|root| root.join(EXTENSION_MANIFEST).is_file() && !choice.plugin_dirs.contains(root));
    loaded.extend(extensions.flat_map(|root| load_plugin(&root)).map(|settings| (Scope::Plugin, settings)));
    Stack { has_the_users: choice.has(Scope::User), ..merge(loaded) }
}

/// The client skips one that anybody but root can replace.
fn system_files() -> Vec<PathBuf> {
    let usual = Path::new(FOLDERS.managed[usize::from(cfg!(target_os = "macos"))]).join("settings.json");
    let system = std::env::var_os("GEMINI_CLI_SYSTEM_SETTINGS_PATH").map_or(usual, PathBuf::from);
    let is_safe = |path: &Path| path.metadata().is_ok_and(|meta| files::mode(&meta) & 0o022 == 0);
    [system.with_file_name(SYSTEM_DEFAULTS), system].into_iter().filter(|path| path.ancestors().all(is_safe)).collect()
}

pub(super) fn load_plugin(root: &Path) -> Vec<Settings> {
    let plugin = Plugin { root: root.to_owned(), id: files::name(root).into() };
    let mut hooks = settings::load(&root.join(FOLDERS.plugin_hooks), Some(plugin));
    for handler in hooks.iter_mut().flat_map(|settings| &mut settings.handlers) {
        handler.command = handler.command.replace("${/}", "/").replace("${pathSeparator}", "/");
    }
    Vec::from_iter(hooks)
}

pub(super) fn merge(mut files: Vec<(Scope, Settings)>) -> Stack {
    files.sort_by_key(|(scope, settings)| (!settings.path.ends_with(SYSTEM_DEFAULTS), *scope == Scope::Plugin, *scope));
    for (_, settings) in files.iter_mut().filter(|(scope, _)| *scope == Scope::Project) {
        if !settings.permissions.rules.is_empty() {
            let (file, line) = (settings.path.clone(), settings.permissions.rules[0].line);
            let cause = "Gemini CLI does not read the policies of a project".into();
            let fix = "Move the file to ~/.gemini/policies, or write a hook.".into();
            settings.lose_all(&Defect { kind: DefectKind::UnreadRule, file, line, cause, fix });
        }
    }
    let mut stack = Stack::added_up(&GeminiCli, files.clone());
    let last = files.iter().rfind(|(_, settings)| settings.switches.contains_key(ENABLED));
    if let Some(defect) = last.and_then(|(_, settings)| settings.switched_off(ENABLED, false)) {
        stack.lose(&defect, |_| true);
    }
    for (at, (_, settings)) in files.iter().enumerate() {
        let off = |line: usize, cause: String, fix: &str| Defect {
            kind: DefectKind::Disabled,
            file: settings.path.clone(),
            line,
            cause,
            fix: fix.into(),
        };
        for (name, line) in &settings.turned_off {
            let defect = off(*line, "`hooksConfig.disabled` lists it".into(), "Take it off that list.");
            stack.lose(&defect, |handler| handler.given_name.as_ref().unwrap_or(&handler.command) == name);
        }
        if let Some((_, line)) = settings.switches.get(REPLACES_ALL) {
            let defect = off(*line, "this `hooks` replaces those of earlier files".into(), "Make it an object.");
            stack.lose(&defect, |handler| files[..at].iter().any(|(_, earlier)| earlier.path == handler.file));
        }
        // A matcher that is no text makes the client give up on the whole event.
        let fatal = |handler: &Handler| handler.lost.clone().filter(|defect| defect.kind == DefectKind::Disabled);
        for (event, defect) in settings.handlers.iter().filter_map(|own| Some((&own.event, fatal(own)?))) {
            stack.lose(&defect, |handler| handler.event == *event);
        }
    }
    stack
}
