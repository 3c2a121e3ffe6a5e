//! The real client on this machine.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use super::Context;
use crate::agents::Agent;
use crate::run::job::{Job, Watch, Work};
use crate::util::error::Error;
use crate::util::shell;
use crate::world::{Needs, WorldSpec};

#[derive(Clone)]
pub(crate) struct InstalledClient {
    pub agent: &'static dyn Agent,
    pub program: PathBuf,
    version: OnceLock<String>,
}

impl InstalledClient {
    /// `program` is a path, or a name on PATH.
    pub(crate) fn find(agent: &'static dyn Agent, program: &Path) -> Result<Self, Error> {
        let found = which::which(program)
            .and_then(|path| dunce::canonicalize(path).map_err(|_| which::Error::CannotCanonicalize));
        let missing = |_| {
            Error::Usage(format!(
                "there is no client at `{}`; install {}, or name it with --{}",
                program.display(),
                agent.name(),
                agent.key()
            ))
        };
        Ok(Self { agent, program: found.map_err(missing)?, version: OnceLock::new() })
    }

    /// The folder that it needs in a world. A launcher from npm starts a program in another package.
    pub(crate) fn installation(&self) -> PathBuf {
        let packages = self.program.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
        packages.or(self.program.parent()).unwrap_or(&self.program).to_owned()
    }

    /// Even this question is asked inside a world.
    pub(crate) fn version(&self, context: &Context, needs: &Needs) -> &str {
        self.version.get_or_init(|| {
            let command = format!("{} --version", shell::quote(&self.program.to_string_lossy()));
            let work =
                || Work::Command { command: command.clone(), stdin: String::new(), timeout: Duration::from_secs(60) };
            let visit = context.worlds.stage(needs).and_then(|stage| {
                stage.visit(&WorldSpec::default(), |_| Job { work: work(), watch: Watch::default() })
            });
            let printed =
                visit.ok().and_then(|visit| visit.output.ok()).map(|mut done| done.dispatch.runs.remove(0).1.stdout);
            let printed = printed.unwrap_or_default();
            let number = printed.split_whitespace().find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
            number.unwrap_or("of unknown version").trim_end_matches('.').into()
        })
    }
}
