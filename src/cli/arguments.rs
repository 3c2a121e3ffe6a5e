//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum};

use super::output::Output;
use super::schema::Document;
use super::{critique, diff, replay, scan, trial};
use crate::config::fixture::Expectation;
use crate::monitors::estate::Options;
use crate::monitors::stopping::canary::Channel;

const AFTER_HELP: &str = "\
Examples:
  mustfire scan
  mustfire init
  mustfire prove --output report.html

Exit codes:
  0   everything is proven, and every reading is CLEAN
  1   a reading is BROKEN, or a change weakens a guardrail
  2   a reading is CANNOT_TELL, or there was nothing to read
  3   an instrument is unproven, so nothing live was measured
  64  wrong usage, or a malformed mustfire.yaml";

/// Proves that the hooks, gates and monitors around an AI coding agent can fire.
#[derive(Parser)]
#[command(name = "mustfire", version, after_help = AFTER_HELP)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Start in DIR, which is any folder of the project
    #[arg(short = 'C', value_name = "DIR", default_value = ".", global = true)]
    pub folder: PathBuf,
    /// Run N controls at a time [default: one per core]
    #[arg(short, long, value_name = "N", global = true)]
    pub jobs: Option<NonZeroUsize>,
    /// Run made-up inputs, or the real client, even where there is no confinement
    #[arg(long, global = true)]
    pub unconfined: bool,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Find every hook and what is wrong with it; needs no set-up
    Scan(scan::Arguments),
    /// Write first fixtures and mustfire.yaml from what a scan finds
    #[command(after_help = "Examples:
  mustfire init
  mustfire init --cargo")]
    Init {
        /// Also add the test target to this Cargo project
        #[arg(long)]
        cargo: bool,
    },
    /// Say what a finding means, or how controls are written
    #[command(after_help = "Examples:
  mustfire explain exit-1
  mustfire explain controls")]
    Explain {
        /// A finding's code, or `controls` [default: all the codes]
        code: Option<String>,
    },
    /// Run the controls
    #[command(after_help = "Examples:
  mustfire prove
  mustfire prove publish-gate::must-fire
  mustfire prove --watch
  mustfire prove --client real --with-neighbours
  mustfire prove --format github --output junit.xml")]
    Prove {
        /// An instrument's name, or part of a test's name
        filter: Option<String>,
        #[command(flatten)]
        clients: super::clients::Clients,
        /// Also run each control among all the other hooks, and name any that changes its result
        #[arg(long)]
        with_neighbours: bool,
        /// Keep running, and prove an instrument again whenever its code, settings or controls change
        #[arg(long, conflicts_with = "with_neighbours")]
        watch: bool,
    },
    /// Show what the guardrails do otherwise than at a revision; exits 1 if one is weaker
    Diff(diff::Arguments),
    /// Send one event through every hook that the client would load
    Try(trial::Try),
    /// Prove the checks, then have them read live data
    #[command(after_help = "Examples:
  mustfire check
  mustfire check message-delivery --settle-minutes 30")]
    Check {
        /// The checks to run [default: `checks` in mustfire.yaml, or those that the project has data for]
        names: Vec<String>,
        #[command(flatten)]
        options: Options,
    },
    /// Prove the hooks, then run the events of past sessions through them
    Replay(replay::Arguments),
    /// Break each instrument in small ways, and see whether its controls notice
    Mutate(critique::Mutate),
    /// Have an outside reviewer propose cases, and report those that reproduce
    Challenge(critique::Review),
    /// Show whether this validation run is finished; exits 0 only if it is
    #[command(after_help = "Examples:
  mustfire status --close")]
    Status {
        /// If it is finished, close it and begin the next
        #[arg(long)]
        close: bool,
    },
    /// Name the message, claim, number or worktree that you are about to exercise
    #[command(after_help = "Examples:
  mustfire canary claim 12")]
    Canary {
        /// What is to be exercised
        channel: Channel,
        /// Its id, key, number or path
        id: String,
        #[command(flatten)]
        options: Options,
    },
    /// Show saved JSON reports as one, in any form
    #[command(after_help = "Examples:
  mustfire report replay.json mutate.json --output markdown=cards/")]
    Report {
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
    },
    /// Print the JSON Schema of a file, for an editor
    #[command(after_help = "Examples:
  mustfire schema case")]
    Schema { document: Document },
    /// Print completions for a shell
    #[command(after_help = "Examples:
  mustfire completions bash")]
    Completions { shell: clap_complete::Shell },
}

impl Command {
    pub(super) fn runs_what_the_user_did_not_write(&self) -> bool {
        match self {
            Self::Scan(scan) => !scan.no_run,
            Self::Challenge(review) => !review.print_prompt,
            Self::Init { .. } | Self::Diff(_) | Self::Replay(_) | Self::Mutate(_) => true,
            _ => false,
        }
    }
}

/// A kind of control to save.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum CaseKind {
    MustFire,
    MustStayQuiet,
}

impl From<CaseKind> for Expectation {
    fn from(kind: CaseKind) -> Self {
        if kind == CaseKind::MustFire { Self::MustFire } else { Self::MustStayQuiet }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_has_examples_that_parse() {
        let top = Arguments::command();
        for command in top.get_subcommands().chain([&top]) {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let examples: Vec<_> = help.lines().filter(|line| line.starts_with("  mustfire ")).collect();
            assert!(!examples.is_empty(), "{}", command.get_name());
            for example in examples {
                let words = shlex::split(example.split(" < ").next().unwrap()).unwrap();
                assert!(Arguments::try_parse_from(words).is_ok(), "{example}");
            }
        }
    }
}
