//! What a scan says of a git hook: whether a fresh clone and this clone would run it, and whether it ever refuses.

mod probes;

use std::sync::Arc;
use std::time::{Duration, Instant};

use probes::{Clues, Probe};
use serde_json::{Value, json};

use crate::config::fixture::{Draft, Expectation};
use crate::git::checkout::Checkout;
use crate::git_hooks::{self, GitHook, InEffect, Install, Manager, SKIPPED, TESTED};
use crate::report::{Effect, Evidence, Finding, Reading, Receipt, Severity};
use crate::run::{self, Context, Doubt, Ending, RunResult, Source};
use crate::suite::{Control, Target};
use crate::util::{files, shell};
use crate::world::template::escape;

/// No more probes are started after this long, and none may take longer.
const PATIENCE: Duration = Duration::from_secs(12);
/// For so many probes that pass, the cause is looked for.
const MOST_EXPLAINED: usize = 3;
/// The causes that show a fault whatever the hook is meant to refuse.
const CERTAIN: [&str; 5] = ["bash-syntax", "ends-at-husky", "glob-misses", "stdin-not-forwarded", "first-file-skipped"];
pub(super) const NOT_IN_THIS_CLONE: &str = "not-in-this-clone";
/// Where a world gets a hook that is not in the project.
const LOCAL_COPY: &str = "${tmp}/local-hook";
const WRITE_CONTROLS: &str =
    "Give it a `git_hook` instrument, with a commit that it must refuse and one that it must not.";

pub(crate) struct Scanned {
    pub hook: GitHook,
    pub reading: Reading,
    /// The keys of a case that it refused, and of one that it let through.
    pub cases: Option<[Value; 2]>,
}

/// Those of the stages that a control can reach.
pub(crate) fn scan(context: &Context, source: &Source) -> Vec<Scanned> {
    let mut hooks = git_hooks::find(&source.project, &context.project.home);
    hooks.retain(|hook| TESTED.contains(&hook.stage));
    context.map_shown("trying git hooks", &hooks, |hook| Search::of(context, source, hook).scanned())
}

struct Search<'a> {
    context: &'a Context,
    hook: &'a GitHook,
    /// What the project says installs it.
    install: Option<Install>,
    target: Target,
    started: Instant,
    receipt: Receipt,
}

impl<'a> Search<'a> {
    fn of(context: &'a Context, source: &Source, hook: &'a GitHook) -> Self {
        let install = hook.install();
        let used = install
            .clone()
            .or_else(|| Some(Install { command: some_install(hook)?, place: None, is_automatic: false }));
        let target = Target::of_git_hook(hook, used, PATIENCE, source, &context.project);
        Self { context, hook, install, target, started: Instant::now(), receipt: Receipt::examined(1) }
    }

    fn scanned(mut self) -> Scanned {
        let (hook, project) = (self.hook, &self.context.project);
        let cases = self.search().map_err(|finding| self.receipt.findings.push(*finding)).ok();
        self.say_who_runs_it();
        let place = |finding: Finding| if finding.file.is_some() { finding } else { finding.at(&hook.file, hook.line) };
        let findings = std::mem::take(&mut self.receipt.findings).into_iter().map(place).collect();
        let source = format!("{} in {}:{}", hook.stage, project.show(&hook.file), hook.line);
        let reading = Reading::new(hook.stage, Receipt { findings, source, ..self.receipt });
        let reading = Reading { registrations: vec![run::git_registration(hook, project)], ..reading };
        Scanned { hook: hook.clone(), reading, cases }
    }

    fn search(&mut self) -> Result<[Value; 2], Box<Finding>> {
        let hook = self.hook;
        if let Some(lack) = hook.lack(self.install.as_ref(), &self.context.project.home, |_| false) {
            return Err(Doubt::from(lack).to_finding().into());
        }
        if hook.is_local() && !InEffect::at(hook.file.clone()).is_executable {
            let message = "git passes over it, since it is not executable";
            return Err(run::not_executable(&hook.file, &self.context.project, message).into());
        }
        let code = hook.all_code();
        let clues = Clues::of(hook, &code);
        let harmless = self.harmless(clues.harmless())?;
        let stage = self.context.worlds.stage(&self.target.needs);
        let trunk = stage.map(|stage| stage.outline.trunk.clone()).unwrap_or_default();
        let (mut explained, mut tried) = (0, 0);
        for probe in clues.violations(&harmless, &trunk) {
            if self.started.elapsed() > PATIENCE {
                break;
            }
            tried += 1;
            let result = self.run(&probe.keys)?;
            if result.decided(&[Effect::Block]) {
                self.receipt.notes.push(format!("it refuses {}", probe.what));
                return Ok([probe.keys, harmless]);
            }
            if probe.is_its_own && explained < MOST_EXPLAINED && self.receipt.findings.is_empty() {
                explained += 1;
                self.receipt.findings.extend(self.fault_behind(&probe));
            }
        }
        let message = format!("it let all {tried} changes through that were tried, so it was not seen to refuse");
        Err(Finding::doubt("unreached", message, WRITE_CONTROLS).into())
    }

    /// The first of `candidates` that passes.
    fn harmless(&mut self, candidates: Vec<Value>) -> Result<Value, Box<Finding>> {
        let mut first = None;
        for keys in candidates {
            let result = self.run(&keys)?;
            let finding = match &result.ending {
                Ending::Decided if !result.decided(&[Effect::Block]) => return Ok(keys),
                Ending::NotReached(Some(why)) if why.code == SKIPPED => return Ok(keys),
                Ending::NotReached(why) => return Err(self.not_started(why.as_deref()).into()),
                Ending::Inconclusive(doubt) => return Err(doubt.to_finding().into()),
                // A git hook that fails refuses, so its users would know. It is likelier that something is missing here.
                Ending::Crashed(crash) => {
                    let message = format!("it fails on a harmless change: {}", crash.cause);
                    Finding::doubt("crashes", message, "Install what it needs.").at_some(crash.place.clone())
                }
                Ending::Decided => {
                    Finding::doubt("never-quiet", "it refused every change that was tried", WRITE_CONTROLS)
                }
            };
            let evidence = Some(Box::new(result.evidence(Effect::Quiet)));
            first.get_or_insert(Finding { evidence, ..finding.with_input(keys) });
            if self.started.elapsed() > PATIENCE {
                break;
            }
        }
        Err(first.unwrap_or_else(|| self.not_started(None)).into())
    }

    /// A command that was read out of a longer script or a page may be only a part of the setup.
    fn not_started(&self, why: Option<&Finding>) -> Finding {
        let finding =
            why.cloned().unwrap_or_else(|| Finding::doubt("unreached", "git did not start it", WRITE_CONTROLS));
        let is_whole = self.install.as_ref().is_some_and(|own| own.is_automatic || self.hook.manager != Manager::None);
        let is_certain = match finding.code.as_str() {
            "not-executable" => self.install.is_some(),
            code => is_whole && code == "never-installed",
        };
        Finding { severity: if is_certain { finding.severity } else { Severity::Doubt }, ..finding }
    }

    /// Why a probe of its own patterns passed, where that is a fault.
    fn fault_behind(&self, probe: &Probe) -> Option<Finding> {
        let control = self.control(&probe.keys, Expectation::MustFire).ok()?;
        let (cause, result) = self.target.cause_of_failure(self.context, &control)?;
        let severity = match cause.code.as_str() {
            code if CERTAIN.contains(&code) => Severity::Blocking,
            // Some checks are only meant to warn.
            "lost-exit" => Severity::Doubt,
            _ => return None,
        };
        let evidence = Some(Box::new(Evidence { control: None, ..result.evidence(Effect::Block) }));
        Some(Finding { severity, evidence, ..cause.with_input(probe.keys.clone()) })
    }

    fn run(&mut self, keys: &Value) -> Result<RunResult, Box<Finding>> {
        self.receipt.examined += 1;
        *self.receipt.corpus.entry("probes".into()).or_default() += 1;
        self.target.result_of(self.context, &*self.control(keys, Expectation::MustStayQuiet)?)
    }

    fn control(&self, keys: &Value, expectation: Expectation) -> Result<Arc<Control>, Box<Finding>> {
        let mut keys = keys.clone();
        if self.hook.is_local() {
            let text = escape(&files::read_text(&self.hook.file).unwrap_or_default());
            keys["files"][LOCAL_COPY] = json!(text);
        }
        let draft = Draft { expectation, name: String::new(), keys, layers: None };
        self.target.drafted(&draft).map_err(|mistake| Finding { severity: Severity::Doubt, ..mistake.into() }.into())
    }

    fn say_who_runs_it(&mut self) {
        let (hook, project, receipt) = (self.hook, &self.context.project, &mut self.receipt);
        let fix = "Install it from a step that every clone runs, and say so in the README.";
        match &self.install {
            Some(own) if own.is_automatic => {
                receipt.notes.push(format!("a fresh clone runs `{}` as it installs its packages", own.command))
            }
            Some(own) => receipt.notes.push(format!("a fresh clone has it once someone runs `{}`", own.command)),
            None if hook.is_local() => {
                receipt.notes.push("it is not in the project, so a fresh clone does not run it".into())
            }
            None => receipt.findings.push(Finding::doubt(
                "never-installed",
                "nothing was found that installs it, so a fresh clone may never run it",
                fix,
            )),
        }
        let Some(checkout) = Checkout::around(&hook.top) else { return };
        let own = InEffect::at(checkout.hooks_folder(&project.home).join(hook.stage));
        let why = match &own.text {
            None => "is not there",
            Some(_) if !hook.is_behind(&own) => "is another hook, or an old copy",
            Some(_) if !own.is_executable => "is not executable",
            Some(_) => return receipt.notes.push("this clone has it installed".into()),
        };
        let message = format!("this clone does not run it: {} {why}", project.show(&own.path));
        let fix = self.install.as_ref().map_or("Install it.".into(), |own| format!("Run `{}`.", own.command));
        receipt.findings.push(Finding::doubt(NOT_IN_THIS_CLONE, message, fix));
    }
}

/// A way to install a hook that the project has none for, so that it can still be tried.
fn some_install(hook: &GitHook) -> Option<String> {
    let [file, folder] =
        [Some(&*hook.file), hook.file.parent()].map(|path| shell::quote(&path.unwrap_or(&hook.top).to_string_lossy()));
    match hook.manager {
        Manager::Husky => Some("husky install".into()),
        Manager::None if hook.is_local() => {
            Some(format!("install -m 755 \"{LOCAL_COPY}\" \"$(git rev-parse --git-path hooks)/{}\"", hook.stage))
        }
        Manager::None => Some(format!("chmod +x {file} && git config core.hooksPath {folder}")),
        _ => None,
    }
}
