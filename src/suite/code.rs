//! The source of an instrument, and what of it the thing that it checks also runs.

use std::path::PathBuf;
use std::sync::Arc;

use super::target::Target;
use crate::config::project::Project;
use crate::report::Finding;
use crate::run::{Context, HookCode};
use crate::script::{self, Script};
use crate::trace::Tracer;
use crate::util::files;

#[derive(Default)]
pub(crate) struct Code {
    /// The files that it starts.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub entries: Vec<PathBuf>,
    /// Those files, and the local files that those load.
    pub scripts: Vec<Script>,
    /// Those that are too large or too many, or in another language.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub unread: Vec<PathBuf>,
}

impl Target {
    pub(crate) fn code(&self, project: &Project) -> Code {
        let Some((entries, scripts)) = self.kind.code(&self.needs, project) else { return Code::default() };
        let is_unread =
            |entry: &PathBuf| entry.is_file() && !scripts.iter().any(|script: &Script| script.path == *entry);
        let left_out = script::left_out(&scripts, &[&self.needs.project, &project.home]);
        Code {
            unread: entries.iter().filter(|entry| is_unread(entry)).cloned().chain(left_out).collect(),
            entries,
            scripts,
        }
    }

    /// The exit codes by which it fires.
    pub(crate) fn refusals(&self) -> &[i32] {
        self.kind.refusals()
    }

    /// `None` where its world cannot be made.
    pub(crate) fn tracer(&self, context: &Context) -> Option<Arc<Tracer>> {
        let make = || {
            let stage = context.worlds.stage(&self.needs).ok()?;
            Some(Tracer::new([self.code(&context.project).scripts, self.kind.inline_code()].concat(), &stage))
        };
        self.tracer.get_or_init(make).clone()
    }

    /// The files and folders that its world leaves out and that its code may open.
    pub(super) fn opens_what_was_left_out(&self, context: &Context) -> &[PathBuf] {
        self.left_out.get_or_init(|| {
            let stage = context.worlds.stage(&self.needs);
            stage.map(|stage| stage.opened_and_left_out(&self.code(&context.project).scripts)).unwrap_or_default()
        })
    }

    /// Its own code, and that of the hooks which are registered beside it.
    pub(super) fn code_with_neighbours(&self, project: &Project) -> Vec<Script> {
        match self.hook() {
            Some(hook) => HookCode::of(&hook.source, &Vec::from_iter(hook.source.registered()), &project.home).scripts,
            None => self.code(project).scripts,
        }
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
