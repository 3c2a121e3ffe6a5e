//! `mutate` and `challenge`, which test the controls themselves.

use std::io::IsTerminal;
use std::path::Path;

use clap::Args;

use super::progress;
use crate::commands::challenge::{self, Acceptance, Challenge};
use crate::commands::mutate::{Base, Mutation};
use crate::report::Report;
use crate::report::text::inert;
use crate::suite::{Suite, Target};
use crate::util::age::Age;
use crate::util::error::Error;

#[derive(Args)]
#[command(after_help = "Examples:
  mustfire mutate publish-gate
  mustfire mutate --save
  mustfire mutate --in-diff origin/main --shard 1/4")]
pub(super) struct Mutate {
    /// An instrument, or part of its name
    filter: Option<String>,
    /// Save each control that was found for a survivor
    #[arg(long)]
    save: bool,
    /// Only mutate the lines that have changed since the work forked from REV
    #[arg(long, value_name = "REV")]
    in_diff: Option<String>,
    /// Only run the Kth of N equal shares of the mutants
    #[arg(long, value_name = "K/N", value_parser = shard, default_value = "1/1")]
    shard: (usize, usize),
}

#[derive(Args)]
#[command(after_help = "Examples:
  mustfire challenge publish-gate --print-prompt
  mustfire challenge publish-gate --reviewer 'llm | tee answer.txt'
  mustfire challenge publish-gate --reviewer 'cat answer.txt' --save known-gap")]
pub(super) struct Review {
    /// An instrument, or part of its name
    filter: Option<String>,
    /// A shell command that reads a prompt on stdin and answers on stdout. It is given the instrument's source
    #[arg(long, value_name = "CMD", required_unless_present = "print_prompt")]
    reviewer: Option<String>,
    /// Show what a reviewer would be sent, and send nothing
    #[arg(long)]
    pub print_prompt: bool,
    /// Save each case that reproduces
    #[arg(long, value_name = "AS", num_args = 0..=1, default_missing_value = "control")]
    save: Option<Acceptance>,
    /// How long the reviewer may take for one instrument
    #[arg(long, value_name = "TIME", default_value = "10m")]
    timeout: Age,
}

/// Shares count from 1. 0 is another name for N, so counting from 0 covers them all too.
fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text
        .split_once('/')
        .and_then(|(share, of)| share.parse().ok().zip(of.parse::<u32>().ok().map(|of| of as usize)));
    numbers.filter(|(share, of)| share <= of && *of > 0).ok_or("write K/N, with K from 1 to N")
}

impl Mutate {
    pub(super) fn run(&self, suite: &Suite) -> Result<Report, Error> {
        let base = self.in_diff.as_ref().map(|name| Base::find(&suite.context.project.root, name)).transpose()?;
        let (targets, mut report) = suite.prove_first(self.filter.as_deref().unwrap_or_default(), |own| {
            own.is_a_program() || own.policy().is_some()
        })?;
        // On a terminal the progress bar counts the others.
        let announce = |line: &str, survived: bool| {
            if survived || !std::io::stderr().is_terminal() {
                progress::print(&inert(&suite.secrets.mask_theirs(line)));
            }
        };
        Mutation { suite, base, shard: self.shard, saves: self.save, announce: &announce }
            .run(&targets, &mut report)?;
        Ok(report.judged_by_readings())
    }
}

impl Review {
    pub(super) fn prompts(&self, suite: &Suite) -> Result<String, Error> {
        let targets = suite.choose(self.filter.as_deref().unwrap_or_default(), Target::is_a_program)?.targets;
        let prompts: Vec<_> = targets.into_iter().map(|target| challenge::prompt::of(suite, target)).collect();
        Some(prompts.join("\n"))
            .filter(|text| !text.is_empty())
            .ok_or_else(|| Error::Usage("there is no well-formed hook or command to review".into()))
    }

    pub(super) fn run(&self, suite: &Suite, folder: &Path) -> Result<Report, Error> {
        let (targets, mut report) =
            suite.prove_first(self.filter.as_deref().unwrap_or_default(), Target::is_a_program)?;
        let (reviewer, timeout) = (self.reviewer.as_deref().unwrap_or_default(), self.timeout.0.unsigned_abs());
        let challenge = Challenge { suite, reviewer, folder: folder.to_owned(), timeout, saves: self.save };
        let step = (suite.context.progress)("asking the reviewer", Some(targets.len()));
        report.readings = targets
            .into_iter()
            .map(|target| challenge.reading(target))
            .inspect(|_| step())
            .collect::<Result<_, _>>()?;
        Ok(report.judged_by_readings())
    }
}
