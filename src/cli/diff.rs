//! `diff`.

use std::path::{Path, PathBuf};

use clap::Args;

use crate::commands::diff::Comparison;
use crate::report::Report;
use crate::suite::Suite;
use crate::util::error::Error;

#[derive(Args)]
#[command(after_help = "Examples:
  mustfire diff HEAD
  mustfire diff origin/main --format github --output comment.md
  mustfire diff origin/main --transcripts")]
pub(super) struct Arguments {
    /// The commit to compare the working tree with
    #[arg(value_name = "REV")]
    revision: String,
    /// Also send the events of past sessions: this project's, or those in PATH; may be repeated
    #[arg(long, value_name = "PATH", num_args = 0..=1)]
    transcripts: Option<Vec<PathBuf>>,
}

impl Arguments {
    pub(super) fn run(&self, suite: &mut Suite, folder: &Path) -> Result<Report, Error> {
        let named = self.transcripts.iter().flatten().map(|path| super::existing(folder, path));
        let named = named.collect::<Result<Vec<_>, _>>()?;
        let mut flags: Vec<_> = named.iter().map(|path| format!("--transcripts={}", path.display())).collect();
        flags.extend((self.transcripts.is_some() && named.is_empty()).then(|| "--transcripts".into()));
        let again =
            suite.context.command_for("diff", &self.revision, &Vec::from_iter(flags.iter().map(String::as_str)));
        Comparison { revision: &self.revision, transcripts: self.transcripts.as_ref().map(|_| named), again }.run(suite)
    }
}
