//! The `mustfire` command.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand, ValueEnum};

use crate::error::Error;
use crate::project::Project;
use crate::prove::{Engine, FrontEnd, Suite};
use crate::report::text::{Style, inert};
use crate::report::{Exit, Report};

const EXIT_CODES: &str = "\
Exit codes:
  0   everything is proven, and every reading is CLEAN
  1   a reading is BROKEN
  2   a reading is CANNOT_TELL, or there was nothing to read
  3   an instrument is unproven, so nothing live was measured
  64  wrong usage, or a malformed mustfire.yaml";

/// Proves that the hooks, gates and monitors around an AI coding agent can fire.
#[derive(Parser)]
#[command(name = "mustfire", version, after_help = EXIT_CODES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Start in DIR, which is any folder of the project
    #[arg(short = 'C', value_name = "DIR", default_value = ".", global = true)]
    folder: PathBuf,
    /// The form of the report on stdout
    #[arg(long, value_enum, default_value_t, global = true)]
    format: Format,
    /// Run N controls at a time [default: one per core]
    #[arg(short, long, value_name = "N", global = true)]
    jobs: Option<NonZeroUsize>,
    /// Show at most N entries of each list in a text report; 0 shows all
    #[arg(long, value_name = "N", default_value_t = 50, global = true)]
    max_report: usize,
}

#[derive(Subcommand)]
enum Command {
    /// Run the controls
    Prove {
        /// An instrument's name, or part of a test's name
        filter: Option<String>,
    },
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

/// The whole of the binary's `main`.
pub fn main() -> ExitCode {
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(refusal) => {
            let _ = refusal.print();
            return if refusal.use_stderr() { Exit::Usage } else { Exit::Clean }.into();
        }
    };
    // A panic exits 101, which no script would take for a verdict.
    let exit = run(&arguments).unwrap_or_else(|error| {
        anstream::eprintln!("error: {}", inert(&error.to_string()));
        if matches!(error, Error::Io(_)) { Exit::CannotTell } else { Exit::Usage }
    });
    exit.into()
}

fn run(arguments: &Arguments) -> Result<Exit, Error> {
    let engine = Engine::start(Project::around(&arguments.folder)?, FrontEnd::Binary, arguments.jobs.map(usize::from))?;
    let suite = Suite::load(engine, None);
    let Command::Prove { filter } = &arguments.command;
    let report = suite.prove(filter.as_deref().unwrap_or_default());
    print(&suite.secrets.mask(&report), arguments)?;
    Ok(report.exit_of_cards())
}

fn print(report: &Report, arguments: &Arguments) -> std::io::Result<()> {
    let text = match arguments.format {
        Format::Text => Style { colour: true, most: arguments.max_report }.report(report),
        Format::Json => serde_json::to_string_pretty(report)? + "\n",
    };
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(cause) if cause.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}
