//! The `mustfire` command.

mod arguments;
mod cargo;
mod check;
mod critique;
mod output;
mod progress;
mod replay;
mod scan;
mod schema;
mod trial;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use arguments::{Arguments, CaseKind, Client, Command};
use clap::{CommandFactory, Parser};

use crate::agents::{self, Choice};
use crate::config::project::Project;
use crate::git::checkout::Checkout;
use crate::monitors::estate::Options;
use crate::monitors::instrument::Instrument;
use crate::report::secrets::Secrets;
use crate::report::text::inert;
use crate::report::{Exit, Report};
use crate::run::{Context, FrontEnd, InstalledClient, Source};
use crate::suite::Suite;
use crate::util::error::{Error, Malformed};
use crate::util::files;

const LARGEST_REPORT: u64 = 256 << 20;

/// The `mustfire` command, with `instruments` beside the built-in checks.
///
/// Make it the `main` of a program of your own, and `check` can take live readings from your Rust checks.
/// Call it before starting any thread, since it forks.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     mustfire::main(vec![/* Box::new(MyCheck) */])
/// }
/// ```
pub fn main(instruments: Vec<Box<dyn Instrument>>) -> ExitCode {
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(refusal) => {
            let _ = refusal.print();
            return if refusal.use_stderr() { Exit::Usage } else { Exit::Clean }.into();
        }
    };
    // A panic exits 101, which no script would take for a verdict.
    let mut secrets = Secrets::default();
    let exit = run(&arguments, instruments, &mut secrets).unwrap_or_else(|error| {
        let _ = std::io::Write::write_all(
            &mut std::io::stderr(),
            format!("error: {}\n", inert(&secrets.mask_ours(&error.to_string()))).as_bytes(),
        );
        if matches!(error, Error::Io(_)) { Exit::CannotTell } else { Exit::Usage }
    });
    exit.into()
}

/// It leaves the project's `secrets` there, for an error to be masked with.
fn run(arguments: &Arguments, instruments: Vec<Box<dyn Instrument>>, secrets: &mut Secrets) -> Result<Exit, Error> {
    let folder = std::path::absolute(&arguments.folder)?;
    let printed = |text: &str| Ok(output::print(text).map(|()| Exit::Clean)?);
    let load = || Ok::<_, Error>(Suite::load(start(arguments, instruments)?, None));
    let live = |suite, flags| check::Live::new(suite, flags, folder.clone());
    if matches!(arguments.command, Command::Init { .. } | Command::Try(_) | Command::Canary { .. }) {
        arguments.output.demand_plain()?;
    }
    let mut suite = match &arguments.command {
        Command::Explain { code } => return printed(&crate::commands::explain::explain(code.as_deref())?),
        Command::Schema { document } => return printed(&document.schema()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Arguments::command(), "mustfire", &mut script);
            return printed(&String::from_utf8_lossy(&script));
        }
        Command::Report { files } => {
            let saved =
                files.iter().map(|file| saved_report(&existing(&folder, file)?)).collect::<Result<Vec<_>, _>>()?;
            let report = saved.into_iter().reduce(Report::merged).unwrap_or_default();
            arguments.output.send(&report, &folder)?;
            return Ok(report.exit);
        }
        Command::Challenge(review) if review.print_prompt => return printed(&inert(&review.prompts(&load()?)?)),
        _ => load()?,
    };
    secrets.clone_from(&suite.secrets);
    let report = match &arguments.command {
        Command::Scan { no_run, choice } => scan::scan(&mut suite, choice, &folder, !no_run)?,
        Command::Init { cargo } => {
            let report;
            (suite, report) = scan::init(suite, &folder, *cargo)?;
            report
        }
        Command::Try(words) => words.run(&mut suite, &folder)?,
        Command::Prove { filter, .. } => suite.prove(filter.as_deref().unwrap_or_default()).judged_by_cards(),
        Command::Check { names, options } => live(&suite, options).check(names)?,
        Command::Replay(replay) => replay.run(&suite, &folder)?,
        Command::Mutate(mutate) => mutate.run(&suite)?,
        Command::Challenge(review) => review.run(&suite, &folder)?,
        Command::Status { close } => live(&suite, &Options::default()).status(*close)?,
        Command::Canary { channel, id, options } => live(&suite, options).canary(*channel, id)?,
        Command::Explain { .. } | Command::Schema { .. } | Command::Completions { .. } | Command::Report { .. } => {
            unreachable!("these need no project, and are answered above")
        }
    };
    let root = &suite.context.project.root;
    let inside =
        Checkout::around(root).and_then(|checkout| Some(files::slashed(root.strip_prefix(checkout.top).ok()?)));
    let report = Report { folder: inside.unwrap_or_default(), ..suite.secrets.mask(&report) };
    arguments.output.send(&report, &folder)?;
    Ok(report.exit)
}

fn start(arguments: &Arguments, instruments: Vec<Box<dyn Instrument>>) -> Result<Context, Error> {
    let mut context =
        Context::start(Project::around(&arguments.folder)?, FrontEnd::Binary, arguments.jobs.map(usize::from))?;
    let _ = rayon::ThreadPoolBuilder::new().num_threads(context.jobs).build_global();

    context.instruments.extend(instruments.into_iter().map(Arc::from));
    context.progress = progress::start;
    if let Command::Prove { client, claude, with_neighbours, .. } = &arguments.command {
        context.with_neighbours = *with_neighbours;
        if *client == Client::Real || claude.is_some() {
            let usual = agents::DEFAULT.real_client().map(|client| Path::new(client.program()));
            context.real_client = claude.as_deref().or(usual).map(InstalledClient::find).transpose()?;
        }
    }
    if arguments.command.runs_what_the_user_did_not_write() || context.real_client.is_some() {
        context.demand_confinement(arguments.unconfined)?;
    }
    Ok(context)
}

fn saved_report(path: &Path) -> Result<Report, Error> {
    let parsed = serde_json::from_reader::<_, Report>(std::io::BufReader::new(std::io::Read::take(
        crate::util::lines::open(path).map_err(files::at(path))?,
        LARGEST_REPORT,
    )));
    let report = parsed
        .map_err(|cause| Malformed::new(path, cause.line(), format!("it is not a report of this mustfire: {cause}")))?;
    let is_known = report.format == Report::default().format;
    if is_known { Ok(report) } else { Err(Malformed::new(path, 1, "a newer mustfire wrote this report").into()) }
}

/// A path on the command line, which is from `folder`.
fn existing(folder: &Path, path: &Path) -> Result<PathBuf, Error> {
    dunce::canonicalize(folder.join(path)).map_err(|cause| Error::Usage(format!("{}: {cause}", path.display())))
}

/// Everything that the client would load. Paths in `choice` are from `folder`.
fn whole_stack(suite: &mut Suite, choice: &Choice, folder: &Path) -> Result<Source, Error> {
    let project = &suite.context.project;
    let existing = |path: &PathBuf| existing(folder, path);
    let mut plugin_dirs = choice.plugin_dirs.iter().map(existing).collect::<Result<Vec<_>, _>>()?;
    plugin_dirs.extend(project.config.plugin.iter().map(|path| project.path(path)));
    let choice =
        Choice { plugin_dirs, settings: choice.settings.as_ref().map(existing).transpose()?, ..choice.clone() };
    let source = Source::whole(
        agents::DEFAULT,
        &project.path(project.config.project.as_deref().unwrap_or(".")),
        project,
        &choice,
    );
    suite.add_secrets_of(&source);
    Ok(source)
}
