//! Git hooks: where a project declares them, what installs them, and a real commit or push that meets them.
//!
//! Git and the real manager decide what a hook does. Nothing here imitates either.

mod declared;
mod deed;
mod install;
mod manager;
mod packages;
mod remedies;

use std::path::{Path, PathBuf};

pub(crate) use declared::find;
pub(crate) use deed::{Deed, Done};
pub(crate) use install::Install;
pub(crate) use manager::{Manager, missing_program};
pub(crate) use packages::Lack;
use serde::{Deserialize, Serialize};

use crate::script::{self, Language, Script, Spot};
use crate::util::{files, shell};

pub(crate) const PRE_COMMIT: &str = "pre-commit";
pub(crate) const COMMIT_MSG: &str = "commit-msg";
pub(crate) const PRE_PUSH: &str = "pre-push";
/// The stages that a control can reach.
pub(crate) const TESTED: [&str; 3] = [PRE_COMMIT, COMMIT_MSG, PRE_PUSH];
/// Few hooks guard a branch of this name.
pub(crate) const TOPIC: &str = "feat/update-notes";
/// The code of the finding that a manager kept a check from running.
pub(crate) const SKIPPED: &str = "check-skipped";

/// What one file declares for one stage.
#[derive(Clone, Debug)]
pub(crate) struct GitHook {
    pub stage: &'static str,
    pub manager: Manager,
    pub file: PathBuf,
    pub line: usize,
    /// The folder that its manager is run in.
    pub root: PathBuf,
    /// The top of its work tree, where git starts it.
    pub top: PathBuf,
    /// What a manager's file says to run.
    pub commands: Vec<Spot>,
    /// The patterns by which a manager picks files for those.
    pub globs: Vec<String>,
    /// Those of lint-staged, each with its file.
    staged_globs: Vec<(PathBuf, Spot)>,
}

/// The file that git would start at some stage.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct InEffect {
    pub path: PathBuf,
    /// `None` where there is no such file.
    pub text: Option<String>,
    pub is_executable: bool,
}

impl InEffect {
    pub(crate) fn at(path: PathBuf) -> Self {
        let is_executable = path.metadata().is_ok_and(|meta| files::is_executable(&meta));
        Self { text: files::read_text(&path).ok(), is_executable, path }
    }
}

impl GitHook {
    /// Whether its file is the script itself, and not a manager's configuration.
    pub(crate) fn is_a_script(&self) -> bool {
        matches!(self.manager, Manager::None | Manager::Husky)
    }

    /// Whether it is in the git folder or outside the work tree, so that no other clone has it.
    pub(crate) fn is_local(&self) -> bool {
        !self.file.starts_with(&self.top) || self.file.starts_with(self.top.join(".git"))
    }

    /// Its file, from the top of the work tree.
    pub(crate) fn path_in_tree(&self) -> &Path {
        self.file.strip_prefix(&self.top).unwrap_or(&self.file)
    }

    /// Whether `own` is this hook, a copy of it, or what its manager puts there to start it.
    pub(crate) fn is_behind(&self, own: &InEffect) -> bool {
        let Some(text) = &own.text else { return false };
        match self.manager {
            Manager::None => {
                files::resolved(&own.path) == files::resolved(&self.file)
                    || files::read_text(&self.file).is_ok_and(|declared| declared == *text)
                    || text.contains(&files::slashed(self.path_in_tree()))
            }
            Manager::Husky => own.path.ancestors().skip(1).take(2).any(|folder| Some(folder) == self.file.parent()),
            Manager::SimpleGitHooks if let Some(command) = self.commands.first() => {
                text.trim_end().ends_with(command.text.trim_end())
            }
            other => other.wrote(text),
        }
    }

    /// The files that it starts, and those of them and of their imports that can be read.
    pub(crate) fn code(&self) -> (Vec<PathBuf>, Vec<Script>) {
        let path_of =
            |word: &str| Some(files::normalize(&self.top.join(word))).filter(|own| own.starts_with(&self.top));
        let commands = self.commands.iter().flat_map(|command| shell::commands(&command.text));
        let mut entries = Vec::from_iter(self.is_a_script().then(|| self.file.clone()));
        entries.extend(commands.filter_map(|words| shell::started_file(&words, path_of)));
        // Git gives a script without a shebang to `sh`, and so does husky.
        let load = |path: &PathBuf| Script::load(path).or_else(|| (*path == self.file).then(|| as_shell(path))?);
        let mut scripts = script::following_imports(entries.iter().filter_map(load).collect(), &[&self.top]);
        scripts.retain(|script| !script.path.parent().is_some_and(|folder| folder.ends_with(".husky/_")));
        (entries, scripts)
    }

    /// Its scripts, and the commands in its manager's file.
    pub(crate) fn all_code(&self) -> Vec<Script> {
        let inline = |own: &Spot| Script::parse(&self.file, Language::Shell, own.text.clone(), Some(own.line));
        self.commands.iter().map(inline).chain(self.code().1).collect()
    }
}

fn as_shell(path: &Path) -> Option<Script> {
    let source = script::source_of(path).filter(|source| !source.starts_with("#!"))?;
    Some(Script::parse(path, Language::Shell, source, None))
}
