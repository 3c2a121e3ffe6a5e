//! The `cargo test` front end.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use libtest_mimic::{Arguments, Completion, Failed, Trial};

use crate::agents;
use crate::config::project::Project;
use crate::monitors::instrument::Instrument;
use crate::report::text::{Style, inert};
use crate::report::{Card, Environment, Exemption, Finding, RULE, Severity};
use crate::run::{Context, FrontEnd, InstalledClient};
use crate::suite::{STACK, Suite, Target, parity};
use crate::util::error::Error;
use crate::util::text::count;

/// Turns every fixture directory into a test.
///
/// Use it as the whole of a test target that has `harness = false`:
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     mustfire::Harness::new("fixtures").run()
/// }
/// ```
#[must_use = "a harness does nothing until it is run"]
pub struct Harness {
    fixtures: PathBuf,
    instruments: Vec<Arc<dyn Instrument>>,
    real_clients: Vec<PathBuf>,
    with_neighbours: bool,
}

impl Harness {
    /// `fixtures` is a path from the current folder, which under Cargo is the package's.
    pub fn new(fixtures: impl Into<PathBuf>) -> Self {
        Self { fixtures: fixtures.into(), instruments: Vec::new(), real_clients: Vec::new(), with_neighbours: false }
    }

    /// Registers a check written in Rust. It fails until it has controls of both kinds.
    pub fn instrument(mut self, instrument: impl Instrument) -> Self {
        self.instruments.push(Arc::new(instrument));
        self
    }

    /// Runs hooks through a real client, offline and confined. `program` is a path, or a name on PATH.
    ///
    /// Call it once for each agent. A program named `codex`, `gemini` or `copilot` is that agent's, and any other is
    /// Claude Code.
    pub fn real_client(mut self, program: impl Into<PathBuf>) -> Self {
        self.real_clients.push(program.into());
        self
    }

    /// Adds a test `stack::INSTRUMENT` for each hook, which runs its controls again among all the other hooks.
    pub fn with_neighbours(self) -> Self {
        Self { with_neighbours: true, ..self }
    }

    /// Lists or runs the tests, as the command line says. Call it before starting any thread, since it forks.
    #[must_use = "the exit code is what fails `cargo test`"]
    pub fn run(self) -> ExitCode {
        let arguments = Arguments::from_args();
        let trials = match self.suite(&arguments) {
            Ok(suite) => trials(&Arc::new(suite), only(&arguments)),
            Err(error) => vec![Trial::test("mustfire::start", move || Err(inert(&error.to_string()).into()))],
        };
        libtest_mimic::run(&arguments, trials).exit_code()
    }

    fn suite(self, arguments: &Arguments) -> Result<Suite, Error> {
        let mut context =
            Context::start(Project::owning(&self.fixtures)?, FrontEnd::CargoTest, arguments.test_threads)?;
        context.instruments.extend(self.instruments);
        context.with_neighbours = self.with_neighbours;
        for program in self.real_clients {
            let name = program.file_stem().unwrap_or_default().to_string_lossy();
            let agent = agents::named(&name).unwrap_or(agents::DEFAULT);
            context.real_clients.push(InstalledClient::find(agent, &program)?);
            context.demand_confinement()?;
        }
        Ok(Suite::load(context, only(arguments)))
    }
}

/// The one test that is to run, as nextest asks for it.
fn only(arguments: &Arguments) -> Option<&str> {
    arguments.filter.as_deref().filter(|_| arguments.exact)
}

/// A listing has one test on each line, whatever a folder is called.
fn one_line(name: &str) -> String {
    inert(name).replace('\n', "\\n")
}

fn test(name: &str, run: impl FnOnce() -> Result<(), Failed> + Send + 'static) -> Trial {
    Trial::test(one_line(name), run)
}

fn trials(suite: &Arc<Suite>, only: Option<&str>) -> Vec<Trial> {
    let failing = |name: String, finding: &Finding| {
        let message = show(suite, std::slice::from_ref(finding), None);
        test(&name, move || Err(message.into()))
    };
    let mut trials = Vec::new();
    // One test does not pay for reading the cases of other instruments.
    for target in suite
        .targets
        .iter()
        .filter(|target| only.is_none_or(|test| test.starts_with(&one_line(&format!("{}::", target.name)))))
    {
        let contents = target.contents();
        for control in contents.controls.iter().cloned() {
            let (suite, target) = (suite.clone(), target.clone());
            // A row is named after its text, which may hold a value of the settings.
            let name = format!("{}::{}", target.name, control.name);
            let is_a_row = control.case().is_ok_and(|case| case.place_of_its_row().is_some());
            trials.push(test(&if is_a_row { suite.secrets.mask_name(&name) } else { name }, move || {
                let judged = target.judge(&suite.context, &control);
                let failure = || show(&suite, &judged.findings, Some(&target.environment(&suite.context)));
                if judged.result.passed { Ok(()) } else { Err(failure().into()) }
            }));
        }
        trials.extend(contents.strays.iter().map(|stray| {
            failing(format!("{}::{}", target.name, target.for_its_agent(&stray.name)), &suite.stray(target, stray))
        }));
    }
    trials.extend(suite.targets.iter().flat_map(|target| parity_trials(suite, target)));
    // These come last, so that under `cargo test` they find their controls already run.
    for target in suite.targets.iter().cloned() {
        let suite = suite.clone();
        trials.push(test(&format!("{}::{}", target.name, target.for_its_agent(RULE)), move || {
            conclude(&suite, &suite.card(&target, &target.controls()))
        }));
    }
    for target in
        suite.targets.iter().filter(|target| suite.context.with_neighbours && target.hook().is_some()).cloned()
    {
        let suite = suite.clone();
        trials.push(test(&format!("{STACK}::{}", target.for_its_agent(&target.name)), move || {
            let controls: Vec<_> = target.controls().into_iter().map(|control| (&*target, control)).collect();
            conclude(&suite, &suite.stack_card(&controls))
        }));
    }
    trials.extend(suite.faults.iter().map(|fault| failing(fault.test.clone(), &fault.finding)));
    trials.extend(suite.exempt.iter().map(|exemption| exempt(&suite.secrets.mask(exemption))));
    trials
}

fn parity_trials(suite: &Arc<Suite>, target: &Arc<Target>) -> Vec<Trial> {
    let corpus = |file: PathBuf| {
        let (suite, target) = (suite.clone(), target.clone());
        let name = format!("{}::corpus::{}", target.name, file.file_stem().unwrap_or_default().display());
        test(&name, move || {
            parity::compare(&suite, &target, &file).map_err(|why| inert(&suite.secrets.mask(&why)).into())
        })
    };
    let mut trials: Vec<_> = parity::corpora(suite, target).into_iter().map(corpus).collect();
    if parity::applies(suite, target) {
        let name = format!("{}::parity-rule", target.name);
        let missing: Vec<_> =
            parity::missing(suite, target).into_iter().map(|finding| suite.context.finish(finding, &name)).collect();
        let message = show(suite, &missing, None);
        trials.push(test(&name, move || if missing.is_empty() { Ok(()) } else { Err(message.into()) }));
    }
    trials
}

/// Passes only when the card is SHIPPING_READY.
fn conclude(suite: &Suite, card: &Card) -> Result<(), Failed> {
    if card.findings.iter().all(|finding| finding.severity == Severity::Advisory) {
        if !card.findings.is_empty() {
            eprintln!("\n{}", show(suite, &card.findings, None));
        }
        return Ok(());
    }
    let failed: Vec<_> =
        card.controls.iter().filter(|control| !control.passed).map(|control| control.title()).collect();
    let own: Vec<_> = card.findings.iter().filter(|finding| finding.evidence.is_none()).cloned().collect();
    let mut heading = format!("{} is {}", card.name, card.verdict);
    if !failed.is_empty() {
        heading += &format!(": {} did not pass: {}", count(failed.len(), "control"), failed.join(", "));
    }
    Err(format!("{}\n\n{}", inert(&suite.secrets.mask_ours(&heading)), show(suite, &own, Some(&card.environment)))
        .trim_end()
        .into())
}

/// An exemption is never a pass. Asked to run one, nextest would call it that unless it fails.
fn exempt(exemption: &Exemption) -> Trial {
    let reason = inert(&format!("exempt, not proven: {}", exemption.reason));
    let run = move || {
        if std::env::var_os("NEXTEST").is_some() { Err(reason.into()) } else { Ok(Completion::ignored_with(reason)) }
    };
    Trial::ignorable_test(one_line(&format!("{}::exempt", exemption.hook)), run).with_ignored_flag(true)
}

fn show(suite: &Suite, findings: &[Finding], environment: Option<&Environment>) -> String {
    let shown = findings.iter().map(|finding| Style::default().finding(&suite.secrets.mask(finding), environment));
    shown.collect::<Vec<_>>().join("\n\n")
}
