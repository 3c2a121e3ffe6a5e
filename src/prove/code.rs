//! The source of an instrument, and what of it the thing that it checks also runs.

use std::path::{Path, PathBuf};

use super::target::{Kind, Target};
use crate::project::Project;
use crate::report::Finding;
use crate::script::{self, Language, Script};
use crate::{files, scan, shell};

#[derive(Default)]
pub(crate) struct Code {
    /// The files that it starts, and the local files that those load.
    pub scripts: Vec<Script>,
    /// Those that it starts and that are too large, or in another language.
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
                // Later files among a program's arguments are its data.
                let started = |(words, _): (Vec<String>, _)| {
                    let is_run = words
                        .first()
                        .is_some_and(|name| name.contains('/') || Language::of_interpreter(name).is_some());
                    let paths = words.iter().map(|word| {
                        shell::expand_root(word, &[("HOME", home)], home).unwrap_or_else(|| root.join(word))
                    });
                    let mut own = paths
                        .map(|path| files::normalize(&path))
                        .filter(|path| path.starts_with(root) || path.starts_with(home));
                    own.find(|path| path.is_file() && (is_run || files::is_code(path)))
                };
                let commands = Script::parse(Path::new(""), Language::Shell, command.text.clone(), None).commands;
                let entries: Vec<_> = commands.into_iter().filter_map(started).collect();
                let scripts = script::with_imports(&entries, &[root, home]);
                (entries, scripts)
            }
            Kind::Builtin(_) | Kind::Rule(_) => return Code::default(),
        };
        let is_unread =
            |entry: &PathBuf| entry.is_file() && !scripts.iter().any(|script: &Script| script.path == *entry);
        Code { unread: entries.into_iter().filter(is_unread).collect(), scripts }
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
