//! The `mustfire` command.

mod check;
mod critique;
mod progress;
mod replay;
mod scan;
mod trial;

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::{Parser, Subcommand, ValueEnum};

use crate::claude::scopes::Choice;
use crate::error::Error;
use crate::estate::Options;
use crate::fixture::Expectation;
use crate::instrument::Instrument;
use crate::project::Project;
use crate::prove::{Engine, FrontEnd, RealClient, Source, Suite};
use crate::report::text::{Style, inert};
use crate::report::{Exit, Report};
use crate::stopping::canary::Channel;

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
    /// Run made-up inputs, or the real client, even where there is no confinement
    #[arg(long, global = true)]
    unconfined: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Find every hook and what is wrong with it; needs no set-up
    Scan {
        /// Only read the settings and scripts, and run nothing
        #[arg(long)]
        no_run: bool,
        #[command(flatten)]
        choice: Choice,
    },
    /// Write first fixtures and mustfire.yaml from what a scan finds
    Init {
        /// Also add the test target to this Cargo project
        #[arg(long)]
        cargo: bool,
    },
    /// Say what a finding means
    Explain {
        /// [default: all of them]
        code: Option<String>,
    },
    /// Run the controls
    Prove {
        /// An instrument's name, or part of a test's name
        filter: Option<String>,
        /// Run hooks through mustfire's model of Claude Code, or through the real one with a scripted model
        #[arg(long, value_enum, default_value_t)]
        client: Client,
        /// The real client to use, which implies `--client real` [default: claude, on PATH]
        #[arg(long, value_name = "PATH")]
        claude: Option<PathBuf>,
        /// Also run each control among all the other hooks, and name any that changes its result
        #[arg(long)]
        with_neighbours: bool,
    },
    /// Send one event through every hook that the client would load
    Try(trial::Try),
    /// Prove the checks, then have them read live data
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
    Status {
        /// If it is finished, close it and begin the next
        #[arg(long)]
        close: bool,
    },
    /// Name the message, claim, number or worktree that you are about to exercise
    Canary {
        channel: Channel,
        id: String,
        #[command(flatten)]
        options: Options,
    },
}

impl Command {
    fn runs_what_the_user_did_not_write(&self) -> bool {
        match self {
            Self::Scan { no_run, .. } => !no_run,
            Self::Challenge(review) => !review.print_prompt,
            Self::Init { .. } | Self::Replay(_) | Self::Mutate(_) => true,
            _ => false,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Client {
    #[default]
    Simulated,
    Real,
}

/// A kind of control to save.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Kind {
    MustFire,
    MustStayQuiet,
}

impl From<Kind> for Expectation {
    fn from(kind: Kind) -> Self {
        if kind == Kind::MustFire { Self::MustFire } else { Self::MustStayQuiet }
    }
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

/// The `mustfire` command, with `instruments` beside the built-in checks.
///
/// Make it the `main` of a program of your own, and `check` can take live readings from your Rust checks.
/// Call it before starting any thread, since it forks.
pub fn main(instruments: Vec<Box<dyn Instrument>>) -> ExitCode {
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(refusal) => {
            let _ = refusal.print();
            return if refusal.use_stderr() { Exit::Usage } else { Exit::Clean }.into();
        }
    };
    // A panic exits 101, which no script would take for a verdict.
    let exit = run(&arguments, instruments).unwrap_or_else(|error| {
        anstream::eprintln!("error: {}", inert(&error.to_string()));
        if matches!(error, Error::Io(_)) { Exit::CannotTell } else { Exit::Usage }
    });
    exit.into()
}

fn run(arguments: &Arguments, instruments: Vec<Box<dyn Instrument>>) -> Result<Exit, Error> {
    if let Command::Explain { code } = &arguments.command {
        write(&crate::explain::explain(code.as_deref())?)?;
        return Ok(Exit::Clean);
    }
    let jobs = arguments.jobs.map(usize::from);
    let mut engine = Engine::start(Project::around(&arguments.folder)?, FrontEnd::Binary, jobs)?;
    let _ = rayon::ThreadPoolBuilder::new().num_threads(engine.jobs).build_global();
    crate::report::secrets::Secrets::prepare();
    engine.instruments.extend(instruments.into_iter().map(Arc::from));
    if let Command::Prove { client, claude, with_neighbours, .. } = &arguments.command {
        engine.with_neighbours = *with_neighbours;
        if *client == Client::Real || claude.is_some() {
            engine.real_client = Some(RealClient::find(claude.as_deref().unwrap_or("claude".as_ref()))?);
            engine.demand_confinement(arguments.unconfined)?;
        }
    }
    if arguments.command.runs_what_the_user_did_not_write() {
        engine.demand_confinement(arguments.unconfined)?;
    }
    let mut suite = Suite::load(engine, None);
    let folder = std::path::absolute(&arguments.folder)?;
    let live = |suite, flags| check::Live::new(suite, flags, folder.clone());
    let (report, exit) = match &arguments.command {
        Command::Explain { .. } => unreachable!("it needs no project, and is answered above"),
        Command::Scan { no_run, choice } => scan::scan(&mut suite, choice, &folder, !no_run)?,
        Command::Init { cargo } => {
            let report;
            (suite, report) = scan::init(suite, &folder, *cargo)?;
            (report, Exit::Clean)
        }
        Command::Try(words) => words.run(&mut suite, &folder)?,
        Command::Prove { filter, .. } => {
            let report = suite.prove(filter.as_deref().unwrap_or_default());
            let exit = report.exit_of_cards();
            (report, exit)
        }
        Command::Check { names, options } => live(&suite, options).check(names)?,
        Command::Replay(replay) => replay.run(&suite, &folder)?,
        Command::Mutate(mutate) => mutate.run(&suite)?,
        Command::Challenge(review) if review.print_prompt => {
            write(&inert(&review.prompts(&suite)?))?;
            return Ok(Exit::Clean);
        }
        Command::Challenge(review) => review.run(&suite, &folder)?,
        Command::Status { close } => live(&suite, &Options::default()).status(*close)?,
        Command::Canary { channel, id, options } => live(&suite, options).canary(*channel, id)?,
    };
    print(&suite.secrets.mask(&report), arguments)?;
    Ok(exit)
}

/// A path on the command line, which is from `folder`.
fn existing(folder: &Path, path: &Path) -> Result<PathBuf, Error> {
    dunce::canonicalize(folder.join(path)).map_err(|cause| Error::Usage(format!("{}: {cause}", path.display())))
}

/// Everything that the client would load. Paths in `choice` are from `folder`.
fn whole_stack(suite: &mut Suite, choice: &Choice, folder: &Path) -> Result<Source, Error> {
    let project = &suite.engine.project;
    let existing = |path: &PathBuf| existing(folder, path);
    let mut plugin_dirs = choice.plugin_dirs.iter().map(existing).collect::<Result<Vec<_>, _>>()?;
    plugin_dirs.extend(project.config.plugin.iter().map(|path| project.path(path)));
    let choice =
        Choice { plugin_dirs, settings: choice.settings.as_ref().map(existing).transpose()?, ..choice.clone() };
    let source = Source::whole(&project.path(project.config.project.as_deref().unwrap_or(".")), project, &choice);
    suite.secrets.add(source.stack.files.iter().flat_map(|(_, settings)| settings.env.values().cloned()));
    Ok(source)
}

fn print(report: &Report, arguments: &Arguments) -> std::io::Result<()> {
    let colour = anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
    let text = match arguments.format {
        Format::Text => Style { colour, most: arguments.max_report }.report(report),
        Format::Json => serde_json::to_string_pretty(report)? + "\n",
    };
    write(&text)
}

fn write(text: &str) -> std::io::Result<()> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(cause) if cause.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}
