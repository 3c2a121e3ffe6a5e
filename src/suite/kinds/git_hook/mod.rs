//! A git hook as an instrument: each control makes a real commit or push, in what is like a fresh clone.

mod verdict;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::{DEFAULT_TIMEOUT, Input, Inputs, Kind};
use crate::config::fixture::{Case, CaseKeys, Expectation, InstrumentFile};
use crate::config::project::Project;
use crate::confine::process::End;
use crate::git_hooks::{self, Deed, GitHook, InEffect, Install, Manager, PRE_PUSH, SKIPPED, TESTED, TOPIC};
use crate::report::{Card, Effect, Finding, Summary, Verdict};
use crate::run::job::{Job, JobOutput, Work};
use crate::run::{self, Ending, Program};
use crate::script::Script;
use crate::suite::judge::wrong_verdict;
use crate::suite::observation::{Attempt, Observation, Obstacle};
use crate::suite::target::Plan;
use crate::suite::{Patch, Variation};
use crate::util::error::Malformed;
use crate::util::{files, shell, suggest};
use crate::world::Needs;
use crate::world::template::Template;

/// The usual checks of a message take this one.
const DEFAULT_MESSAGE: &str = "chore: update the notes";
/// No more remedies than this are tried for one failure.
const MOST_REMEDIES: usize = 12;

pub(crate) struct GitHookInstrument {
    pub stage: &'static str,
    /// What the project declares for the stage, the likeliest to be in effect first.
    pub declared: Vec<GitHook>,
    pub install: Option<Install>,
    /// The one of those that a run found in effect, or `None` if that was some other hook.
    met: OnceLock<Option<usize>>,
    /// The instrument's own `git_hook` line.
    place: (PathBuf, usize),
    timeout: Duration,
}

impl GitHookInstrument {
    pub(super) fn load(name: &str, file: &InstrumentFile, needs: &Needs) -> Result<Self, Malformed> {
        let stage = TESTED.into_iter().find(|stage| *stage == name).ok_or_else(|| {
            let cause = format!("`git_hook` is pre-commit, commit-msg or pre-push{}", suggest::hint(name, TESTED));
            file.yaml.mistake("git_hook", cause)
        })?;
        let mut declared = git_hooks::find(&needs.project, &needs.home);
        declared.retain(|hook| hook.stage == stage && !hook.is_local());
        let place_of = |key| (file.yaml.path.clone(), file.yaml.line_of(key, 0).unwrap_or(1));
        let install = match &file.keys.install {
            Some(command) => {
                declared.sort_by_key(|hook| !is_named_in(command, hook));
                Some(Install { command: command.clone(), place: Some(place_of("install")), is_automatic: false })
            }
            None => {
                declared.sort_by_cached_key(|hook| hook.install().is_none());
                declared.first().and_then(GitHook::install)
            }
        };
        let timeout = file.keys.timeout.map_or(DEFAULT_TIMEOUT, |limit| limit.0.unsigned_abs());
        Ok(Self { stage, declared, install, met: OnceLock::new(), place: place_of("git_hook"), timeout })
    }

    /// For a scan, which tries each declaration by itself.
    #[cfg(feature = "cli")]
    pub(crate) fn of(hook: &GitHook, install: Option<Install>, timeout: Duration) -> Self {
        let (place, met) = ((hook.file.clone(), hook.line), OnceLock::new());
        Self { stage: hook.stage, declared: vec![hook.clone()], install, met, place, timeout }
    }

    /// The declaration that its controls are about.
    pub(crate) fn hook(&self) -> Option<&GitHook> {
        self.declared.get(self.met.get().copied().unwrap_or(Some(0))?)
    }

    /// The instrument's own line, where the project declares no such hook.
    fn where_it_is_declared(&self) -> (PathBuf, usize) {
        self.hook().map_or_else(|| self.place.clone(), |hook| (hook.file.clone(), hook.line))
    }

    fn meet(&self, in_effect: &InEffect) {
        if in_effect.text.is_some() {
            let _ = self.met.set(self.declared.iter().position(|hook| hook.is_behind(in_effect)));
        }
    }

    fn scripts(&self) -> Vec<Script> {
        self.declared.iter().flat_map(|hook| hook.code().1).collect()
    }

    /// Why the hook let a violation through: the first of its remedies with which it refuses.
    fn cause_of_its_silence(&self, attempt: &Attempt) -> Option<Finding> {
        if let Some(hook) = self.declared.iter().find(|hook| hook.manager == Manager::OldHusky && self.hook().is_none())
        {
            let (message, fix) = ("only husky 4 reads this key", format!("Move the command to .husky/{}.", self.stage));
            return Some(Finding::blocking("never-installed", message, fix).at(&hook.file, hook.line));
        }
        self.hook()?.remedies().into_iter().take(MOST_REMEDIES).find_map(|remedy| {
            let variation = Variation { patches: vec![Patch::File(remedy.file, remedy.text)], ..Variation::default() };
            let refuses = attempt.varied(variation.clone())?.result.decided(&[Effect::Block]);
            // Without its filter, a check may rightly refuse any file.
            let is_sound = || remedy.finding.code == SKIPPED || !refuses_any_change(attempt, variation);
            (refuses && is_sound()).then_some(remedy.finding)
        })
    }
}

/// A change that breaks the hook makes it refuse too, and shows nothing.
fn refuses_any_change(attempt: &Attempt, variation: Variation) -> bool {
    let bin = attempt.spec.scene.stand_ins().map(|name| (name.into(), "exit 0".into())).collect();
    let keys = CaseKeys { branch: Some(TOPIC.into()), bin, ..CaseKeys::default() };
    let case = Arc::new(Case::made_up(keys, Expectation::MustStayQuiet, &attempt.target.file));
    let plan = Plan { case, input: attempt.plan.input.clone(), variation };
    let seen = attempt
        .target
        .spec(&plan)
        .ok()
        .and_then(|spec| Attempt { plan: &plan, spec: &spec, ..*attempt }.observe().ok());
    seen.is_some_and(|seen| seen.result.decided(&[Effect::Block]))
}

fn is_named_in(command: &str, hook: &GitHook) -> bool {
    let folder = hook.path_in_tree().parent().map(files::slashed).unwrap_or_default();
    let words = shell::commands(command).concat();
    match hook.manager.program() {
        Some(program) => words.iter().any(|word| word == program),
        None => words.iter().any(|word| word.trim_start_matches("./").starts_with(&folder)),
    }
}

impl Kind for GitHookInstrument {
    fn inputs(self: Arc<Self>, case: &Case) -> Result<Inputs, Malformed> {
        let keys = &case.keys;
        let mistakes = [
            ("input", keys.input.is_some(), "a pre-commit hook is given files, as in `files: {a.py: text}`"),
            ("stdin", keys.stdin.is_some(), "`stdin` is for a `command`; git gives a hook its input"),
            ("push", keys.push.is_some() && self.stage != PRE_PUSH, "`push` is for a pre-push hook"),
            (
                "push",
                keys.push.as_ref().is_some_and(|own| own.starts_with('-')),
                "`push` is a refspec, such as HEAD:main",
            ),
            ("effect", keys.effect.is_some_and(|own| own != Effect::Block), "the `effect` of a git hook is block"),
        ];
        match mistakes.into_iter().find(|(_, is_made, _)| *is_made) {
            Some((key, _, cause)) => Err(case.mistake(key, cause)),
            None => super::whole_case(self, case),
        }
    }

    fn own_scripts(&self, _: &Needs) -> Vec<PathBuf> {
        let own = |hook: &GitHook| [hook.code().0, vec![hook.file.clone()]].concat();
        // A hook may well be there to check changes to package.json.
        self.declared.iter().flat_map(own).filter(|path| !path.ends_with("package.json")).collect()
    }

    fn code(&self, _: &Needs, _: &Project) -> Option<(Vec<PathBuf>, Vec<Script>)> {
        Some(self.hook().map(GitHook::code).unwrap_or_default())
    }

    fn refusals(&self) -> &[i32] {
        &[1, 2]
    }

    fn is_a_program(&self) -> bool {
        true
    }

    fn describe(&self, card: &mut Card, project: &Project) {
        card.registrations.extend(self.hook().map(|hook| run::git_registration(hook, project)));
        card.notes.extend(self.install.iter().map(|own| format!("each control first ran `{}`", own.command)));
        card.blind_spots.push("Git runs no hook with --no-verify, or in a clone that has not installed it.".into());
    }
}

impl Input for GitHookInstrument {
    fn observe(&self, attempt: &Attempt) -> Result<Observation, Obstacle> {
        let (plan, mut spec) = (attempt.plan, attempt.spec_with_code()?);
        if spec.scene.plants_in_the_git_folder(&format!("hooks/{}", self.stage)) {
            let cause = format!("the case plants its own {} hook, so it would not test the real one", self.stage);
            return Err(plan.case.mistake("files", cause).into());
        }
        let place = self.where_it_is_declared();
        if let Some(ending) = self.ending_without_a_run(attempt) {
            let result = run::RunResult { ending, place: Some(place), ..run::RunResult::default() };
            return Ok(Observation { result, ..Observation::default() });
        }
        if let Some(tracing) = &plan.variation.tracing {
            tracing.apply_to(&mut spec);
        }
        let program = InControl { instrument: self, attempt };
        let (mut output, site, difference) =
            run::perform(attempt.context, attempt.needs, &spec, &program).map_err(|own| attempt.obstacle(own))?;
        let mut seen = attempt.observation(&site, &output.missed, output.recording.as_ref())?;
        let done = output.git.take().unwrap_or_else(|| Ok(Default::default())).map_err(std::io::Error::other)?;
        let (_, mut run) = output.dispatch.runs.remove(0);
        self.meet(&done.in_effect);
        seen.told = format!("{}\n{}", run.stdout, run.stderr);
        let says = seen.wanted_text.as_ref().is_some_and(|text| seen.told.contains(text));
        let shown = verdict::Shown { instrument: self, attempt, done: &done, run: &run, printed: &seen.told, says };
        let (ending, refused) = (shown.ending(difference), shown.has_refused());
        run.end = done.code.map_or(run.end, End::Exit);
        let result = &mut seen.result;
        result.outcome.effects.extend(refused.then_some(Effect::Block));
        result.outcome.effects.extend(output.recorded.then_some(Effect::Record));
        result.finished = (!matches!(ending, Ending::NotReached(_))).then_some(run);
        (result.ending, result.place) = (ending, Some(place));
        seen.summary = Some(Summary::only(if refused { Verdict::Broken } else { Verdict::Clean }));
        let is_plain = plan.variation.patches.is_empty() && plan.variation.tracing.is_none();
        let is_a_miss = plan.case.expectation == Expectation::MustFire && wrong_verdict(plan, &seen).is_some();
        if is_plain && is_a_miss && done.code == Some(0) {
            seen.cause = self.cause_of_its_silence(attempt);
            let place = seen.cause.as_ref().and_then(|cause| Some((cause.file.as_ref()?.into(), cause.line?)));
            seen.result.place = place.or(seen.result.place);
        }
        Ok(seen)
    }
}

/// A git hook as one control meets it.
struct InControl<'a> {
    instrument: &'a GitHookInstrument,
    attempt: &'a Attempt<'a>,
}

impl Program for InControl<'_> {
    fn job(&self, template: &Template) -> Job {
        let (GitHookInstrument { stage, declared, install, timeout, .. }, plan) = (self.instrument, self.attempt.plan);
        let (keys, project) = (&plan.case.keys, &self.attempt.needs.project);
        let is_declared = self.attempt.target.file.keys.install.is_none();
        let folder = declared.first().filter(|_| is_declared).map_or(project, |hook| &hook.root);
        let of_husky = declared.iter().filter(|hook| hook.manager == Manager::Husky);
        let deed = Deed {
            stage: (*stage).into(),
            install: install.as_ref().map(|own| (template.fill(&own.command), folder.clone())),
            program_folders: declared.iter().flat_map(GitHook::program_folders).collect(),
            generated: of_husky.map(|hook| hook.file.with_file_name("_")).collect(),
            message: template.fill(keys.message.as_deref().unwrap_or(DEFAULT_MESSAGE)),
            refspec: keys.push.clone().unwrap_or_else(|| "HEAD".into()),
            timeout: plan.variation.time_limit.map_or(*timeout, |limit| limit.min(*timeout)),
        };
        Job { work: Work::Git(deed), watch: self.attempt.target.watch(plan).filled(template) }
    }

    fn code(&self) -> Vec<Script> {
        self.instrument.scripts()
    }

    fn input(&self) -> String {
        self.attempt.plan.texts().join("\n")
    }

    fn effects(&self, output: &JobOutput) -> BTreeSet<(usize, Effect)> {
        let effect = match output.git.iter().flatten().next().and_then(|done| done.code) {
            Some(0) => Effect::Quiet,
            Some(1..126) => Effect::Block,
            Some(_) => Effect::Error,
            None => Effect::NotRun,
        };
        [(0, effect)].into()
    }
}
