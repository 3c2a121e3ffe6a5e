//! The options that choose between the model of each client and the real one.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use crate::agents;
use crate::run::InstalledClient;
use crate::util::error::Error;

#[derive(Args)]
#[command(about = None, long_about = None)]
pub(super) struct Clients {
    /// Run hooks through mustfire's model of each client, or through the real one with a scripted model
    #[arg(long, value_enum, default_value_t)]
    client: Client,
    /// The real Claude Code to use, which implies `--client real` [default: claude, on PATH]
    #[arg(long, value_name = "PATH")]
    claude: Option<PathBuf>,
    /// The same for Codex CLI [default: codex, on PATH]
    #[arg(long, value_name = "PATH")]
    codex: Option<PathBuf>,
    /// The same for Gemini CLI [default: gemini, on PATH]
    #[arg(long, value_name = "PATH")]
    gemini: Option<PathBuf>,
    /// The same for Copilot CLI [default: copilot, on PATH]
    #[arg(long, value_name = "PATH")]
    copilot: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Client {
    #[default]
    Simulated,
    Real,
}

impl Clients {
    /// In the order of [`agents::ALL`].
    fn named(&self) -> [&Option<PathBuf>; agents::ALL.len()] {
        [&self.claude, &self.codex, &self.gemini, &self.copilot]
    }

    pub(super) fn are_real(&self) -> bool {
        self.client == Client::Real || self.named().iter().any(|path| path.is_some())
    }

    /// One that is named must be there. Any other is only missed once an instrument needs it.
    pub(super) fn find(&self) -> Result<Vec<InstalledClient>, Error> {
        let find = |(agent, path): (&'static dyn agents::Agent, &Option<PathBuf>)| match path {
            Some(path) => Some(InstalledClient::find(agent, path)),
            None => InstalledClient::find(agent, agent.key().as_ref()).ok().map(Ok),
        };
        agents::ALL.into_iter().zip(self.named()).filter(|_| self.are_real()).filter_map(find).collect()
    }
}
