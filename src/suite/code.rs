//! The source of an instrument, and what of it the thing that it checks also runs.

use std::path::PathBuf;

use super::target::{Kind, Target};
use crate::config::project::Project;
use crate::report::Finding;
use crate::scan;
use crate::script::{self, Script};
use crate::util::{files, shell};

#[derive(Default)]
pub(crate) struct Code {
    /// The files that it starts, and the local files that those load.
    pub scripts: Vec<Script>,
    /// Those that are too large or too many, or in another language.
    pub unread: Vec<PathBuf>,
}

impl Target {
    pub(crate) fn code(&self, project: &Project) -> Code {
        let (entries, scripts) = match &self.kind {
            Kind::Hook(hook) => {
                let hook = scan::Hook::new(&hook.source, project, hook.chosen.clone());
                (hook.entries, hook.scripts.into_iter().filter(|script| script.inline_at.is_none()).collect())
            }
            Kind::Command(command) => {
                let (root, home) = (self.needs.project.as_path(), project.home.as_path());
                let path_of = |word: &str| {
                    let path = files::normalize(
                        &shell::expand_root(word, &[("HOME", home)], home).unwrap_or_else(|| root.join(word)),
                    );
                    (path.starts_with(root) || path.starts_with(home)).then_some(path)
                };
                let entries: Vec<_> = shell::commands(&command.text)
                    .iter()
                    .filter_map(|words| shell::started_file(words, path_of))
                    .collect();
                let scripts = script::with_imports(&entries, &[root, home]);
                (entries, scripts)
            }
            Kind::Builtin(_) | Kind::Rule(_) => return Code::default(),
        };
        let is_unread =
            |entry: &PathBuf| entry.is_file() && !scripts.iter().any(|script: &Script| script.path == *entry);
        let left_out = script::left_out(&scripts, &[&self.needs.project, &project.home]);
        Code { unread: entries.into_iter().filter(is_unread).chain(left_out).collect(), scripts }
    }

    /// A checker that runs the code which it checks shares that code's mistakes.
    pub(super) fn shared_code(&self, project: &Project) -> Vec<Finding> {
        let (file, mut findings) = (&self.file, Vec::new());
        let own = if file.keys.subject.is_empty() { Vec::new() } else { self.code(project).scripts };
        for written in &file.keys.subject {
            let subject = files::written(written, &self.needs.project, &project.home);
            let loaded = script::with_imports(std::slice::from_ref(&subject), &[&self.needs.project]);
            let is_shared = |script: &&Script| {
                script.path.starts_with(&subject) || loaded.iter().any(|other| other.path == script.path)
            };
            findings.extend(own.iter().filter(is_shared).map(|script| {
                let message =
                    format!("it shares {} with {written}, the thing that it checks", project.show(&script.path));
                let fix =
                    "A mistake there is made on both sides, and cancels out. Give the checker its own way to know.";
                Finding::advisory("shared-code", message, fix)
                    .at(&file.yaml.path, file.yaml.line_of("subject", 0).unwrap_or(1))
            }));
        }
        findings
    }
}
