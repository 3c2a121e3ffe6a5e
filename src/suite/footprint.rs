//! What an instrument's result is known to rest on.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::Target;
use crate::agents::{Handler, PermissionRule};
use crate::config::project::Project;
use crate::report::Permission;
use crate::run::HookCode;
use crate::script::Script;
use crate::util::files;

pub(crate) struct Footprint {
    /// Its code, and the other paths that its commands name. They need not exist.
    pub files: BTreeSet<PathBuf>,
    scripts: Vec<Script>,
    /// Some of its code cannot be read, so it may open anything.
    is_opaque: bool,
    /// What its registrations say, less where they say it. For a command, that command.
    pub registration: String,
    /// What the settings give every hook.
    pub surroundings: String,
}

impl Target {
    pub(crate) fn footprint(&self, project: &Project) -> Footprint {
        let code = self.code(project);
        let mut files = BTreeSet::from_iter(code.entries.into_iter().chain(code.unread.iter().cloned()));
        let mut scripts = [code.scripts, self.kind.inline_code()].concat();
        let (mut registration, mut surroundings) = (
            json!([self.file.keys.command, self.file.keys.builtin, self.file.keys.git_hook, self.file.keys.install]),
            json!(null),
        );
        if let Some(own) = self.git_hook() {
            let install = own.install.as_ref();
            files.extend(own.declared.iter().map(|hook| hook.file.clone()));
            files.extend(install.and_then(|install| Some(install.place.clone()?.0)));
            surroundings = json!(install.map(|install| &install.command));
        }
        if let Some(source) = self.source() {
            let stack = &source.stack;
            // Earlier events go through all the hooks.
            let has_earlier =
                self.file.defaults.before.is_some() || self.cases().any(|case| case.keys.before.is_some());
            let in_play = match self.hook().filter(|_| !has_earlier) {
                Some(hook) => hook.chosen.clone(),
                None => {
                    let all = Vec::from_iter(0..stack.handlers.len());
                    scripts = HookCode::of(source, &all, &project.home).scripts;
                    all
                }
            };
            files.extend(in_play.iter().flat_map(|index| source.paths[*index].clone()));
            registration = in_play.iter().map(|index| without_its_place(&stack.handlers[*index])).collect();
            let counts = |rule: &&PermissionRule| rule.list == Permission::Deny || self.policy().is_some();
            let rules =
                stack.permissions.rules.iter().filter(counts).map(|rule| json!([rule.name(), rule.lost.is_some()]));
            surroundings = json!([stack.env, Vec::from_iter(rules), stack.permissions.mode]);
        }
        files.extend(scripts.iter().filter(|script| script.inline_at.is_none()).map(|script| script.path.clone()));
        files.extend(files.clone().iter().map(|path| files::resolved(path)));
        let (registration, surroundings) = (registration.to_string(), surroundings.to_string());
        // A git hook's checkers have settings of their own, anywhere in the project.
        let is_opaque = !code.unread.is_empty() || self.git_hook().is_some();
        Footprint { files, scripts, is_opaque, registration, surroundings }
    }
}

impl Footprint {
    /// All that the settings say of it.
    pub(crate) fn settings(&self) -> String {
        format!("{}{}", self.registration, self.surroundings)
    }

    /// Whether its code or its settings name the file at `path`, a folder above it in `project`, or all files with its ending.
    pub(crate) fn may_read(&self, path: &Path, project: &Path) -> bool {
        let inside = path.strip_prefix(project).unwrap_or(path);
        let is_named = |name: &str| self.scripts.iter().any(|script| script.may_open(name));
        let holds_its_code = |folder: &Path| self.files.iter().any(|file| file.starts_with(project.join(folder)));
        let mut folders =
            inside.ancestors().skip(1).filter(|folder| !holds_its_code(folder) && folder.file_name().is_some());
        let by_ending = path.extension().map(|ending| format!("*.{}", ending.display()));
        self.is_opaque
            || self.files.contains(path)
            || is_named(&files::name(path))
            || by_ending.is_some_and(|glob| is_named(&glob))
            || folders.any(|folder| is_named(&files::name(folder)))
            || self.settings().contains(&files::slashed(inside))
    }
}

fn without_its_place(handler: &Handler) -> serde_json::Value {
    let lost = handler.lost.as_ref().map(|defect| defect.kind);
    let (file, lines, span, plugin, cautions) = Default::default();
    json!([lost, Handler { file, lines, span, plugin, cautions, lost: None, ..handler.clone() }])
}
