//! The `mustfire` command.

mod arguments;
mod cargo;
mod check;
mod clients;
mod critique;
mod diff;
mod init;
mod output;
mod progress;
mod prove;
mod replay;
mod scan;
mod schema;
mod trial;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use arguments::{Arguments, CaseKind, Command};
use check::LiveCommands;
use clap::{CommandFactory, Parser};

use crate::agents::{self, Agent, Choice};
use crate::commands::explain;
use crate::config::project::Project;
use crate::git::checkout::Checkout;
use crate::git::live::Repo;
use crate::monitors::estate::Options;
use crate::monitors::instrument::Instrument;
use crate::report::secrets::Secrets;
use crate::report::text::inert;
use crate::report::{Exit, Report};
use crate::run::{Context, FrontEnd, InstalledClient, Source};
use crate::suite::Suite;
use crate::util::error::{Error, Malformed};
use crate::util::{files, lines};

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
    let mut arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(refusal) => {
            let _ = refusal.print();
            return if refusal.use_stderr() { Exit::Usage } else { Exit::Clean }.into();
        }
    };
    arguments.output.lists_guardrails =
        matches!(arguments.command, Command::Scan(_) | Command::Prove { .. } | Command::Report { .. });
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
    let load = || {
        let suite = Suite::load(start(arguments, instruments)?, None);
        secrets.clone_from(&suite.secrets);
        if matches!(&arguments.command, Command::Prove { clients, .. } if clients.are_real()) {
            demand_real_clients(&suite)?;
        }
        Ok::<_, Error>(suite)
    };
    if matches!(arguments.command, Command::Init { .. } | Command::Try(_) | Command::Canary { .. }) {
        arguments.output.demand_plain()?;
    }
    let (suite, report) = match &arguments.command {
        Command::Explain { code } => return printed(&explain::explain(code.as_deref())?),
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
        Command::Challenge(review) => on(load()?, |suite| review.run(suite, &folder))?,
        Command::Scan(scan) => on(load()?, |suite| scan.run(suite, &folder))?,
        Command::Init { cargo } => init::init(load()?, &folder, *cargo)?,
        Command::Diff(diff) => on(load()?, |suite| diff.run(suite, &folder))?,
        Command::Try(words) => on(load()?, |suite| words.run(suite, &folder))?,
        Command::Prove { filter, watch: true, .. } => {
            return prove::watch(load()?, filter.as_deref().unwrap_or_default(), &arguments.output, &folder);
        }
        Command::Prove { filter, .. } => {
            on(load()?, |suite| Ok(prove::prove(suite, filter.as_deref().unwrap_or_default(), &[])))?
        }
        Command::Check { names, options } => {
            on(load()?, |suite| LiveCommands::new(suite, options, folder.clone()).check(names))?
        }
        Command::Replay(replay) => on(load()?, |suite| replay.run(suite, &folder))?,
        Command::Mutate(mutate) => on(load()?, |suite| mutate.run(suite))?,
        Command::Status { close } => on(load()?, |suite| {
            let live = LiveCommands::new(suite, &Options::default(), folder.clone());
            if *close { live.close() } else { live.status() }
        })?,
        Command::Canary { channel, id, options } => {
            on(load()?, |suite| LiveCommands::new(suite, options, folder.clone()).canary(*channel, id))?
        }
    };
    let report = finished(report, &suite);
    arguments.output.send(&report, &folder)?;
    Ok(report.exit)
}

/// `report` as it is shown and saved.
fn finished(report: Report, suite: &Suite) -> Report {
    let root = &suite.context.project.root;
    let inside =
        Checkout::around(root).and_then(|checkout| Some(files::slashed(root.strip_prefix(checkout.top).ok()?)));
    let commit = inside.as_ref().and_then(|_| Repo::open(root).ok()?.short_head());
    let report =
        Report { project: files::name(root).into(), commit, ..report }.with_one_card_each().with_ids().with_inventory();
    // A hook that is only listed may be named by its command, and its file was not searched for secrets.
    let mut secrets = suite.secrets.clone();
    let of_changes = report.changes.iter().flatten().map(|change| &change.guardrail);
    for name in report.guardrails.iter().map(|own| &own.name).chain(of_changes).filter(|name| name.contains(' ')) {
        secrets.add_random_runs(name);
    }
    Report { folder: inside.unwrap_or_default(), ..secrets.mask(&report) }
}

/// The suite is still needed afterwards, to mask the report.
fn on(mut suite: Suite, command: impl FnOnce(&mut Suite) -> Result<Report, Error>) -> Result<(Suite, Report), Error> {
    let report = command(&mut suite)?;
    Ok((suite, report))
}

fn start(arguments: &Arguments, instruments: Vec<Box<dyn Instrument>>) -> Result<Context, Error> {
    let mut context =
        Context::start(Project::around(&arguments.folder)?, FrontEnd::Binary, arguments.jobs.map(usize::from))?;
    let _ = rayon::ThreadPoolBuilder::new().num_threads(context.jobs).build_global();

    context.instruments.extend(instruments.into_iter().map(Arc::from));
    context.progress = progress::start;
    let mut needs_walls = arguments.command.runs_what_the_user_did_not_write();
    if let Command::Prove { clients, with_neighbours, .. } = &arguments.command {
        context.with_neighbours = *with_neighbours;
        context.real_clients = clients.find()?;
        needs_walls |= clients.are_real();
    }
    if needs_walls && !arguments.unconfined {
        context.demand_confinement()?;
    }
    Ok(context)
}

fn saved_report(path: &Path) -> Result<Report, Error> {
    let parsed = serde_json::from_reader::<_, Report>(std::io::BufReader::new(std::io::Read::take(
        lines::open(path).map_err(files::at(path))?,
        LARGEST_REPORT,
    )));
    let report = parsed
        .map_err(|cause| Malformed::new(path, cause.line(), format!("it is not a report of this mustfire: {cause}")))?;
    let is_known = report.format == Report::default().format;
    if is_known {
        Ok(report.with_ids().with_inventory())
    } else {
        Err(Malformed::new(path, 1, "a newer mustfire wrote this report").into())
    }
}

/// A path on the command line, which is from `folder`.
fn existing(folder: &Path, path: &Path) -> Result<PathBuf, Error> {
    dunce::canonicalize(folder.join(path)).map_err(|cause| Error::Usage(format!("{}: {cause}", path.display())))
}

/// Everything that the client of `agent` would load. Paths in `choice` are from `folder`.
fn whole_stack(suite: &mut Suite, agent: &'static dyn Agent, choice: &Choice, folder: &Path) -> Result<Source, Error> {
    let project = &suite.context.project;
    let existing = |path: &PathBuf| existing(folder, path);
    let mut plugin_dirs = choice.plugin_dirs.iter().map(existing).collect::<Result<Vec<_>, _>>()?;
    let configured = project.config.plugin.iter().map(|path| project.path(path));
    plugin_dirs.extend(configured.filter(|root| agents::for_plugin(root) == agent));
    let settings = choice.settings.as_ref().map(existing).transpose()?;
    if let Some(file) = settings.as_deref().filter(|file| !agents::reads(agent, file) || agents::cursor::owns(file)) {
        return Err(Error::Usage(format!("{} does not read {}", agent.name(), file.display())));
    }
    let root = project.path(project.config.project.as_deref().unwrap_or("."));
    let source = Source::whole(agent, &root, project, &Choice { plugin_dirs, settings, ..choice.clone() });
    suite.add_secrets_of(&source);
    Ok(source)
}

/// The agent whose files `choice` names.
fn agent_of(choice: &Choice, folder: &Path) -> &'static dyn Agent {
    let of_the_settings = choice.settings.as_ref().map(|file| agents::for_settings(&folder.join(file)));
    let of_the_plugin = || choice.plugin_dirs.first().map(|root| agents::for_plugin(&folder.join(root)));
    of_the_settings.or_else(of_the_plugin).unwrap_or(agents::DEFAULT)
}

/// `--client real` must never pass on the model alone.
fn demand_real_clients(suite: &Suite) -> Result<(), Error> {
    let agents = suite.targets.iter().filter_map(|target| Some(target.source()?.stack.agent));
    let mut lacking = agents.filter(|agent| suite.context.real_client(*agent).is_none());
    lacking.try_for_each(|agent| InstalledClient::find(agent, agent.key().as_ref()).map(drop))
}
