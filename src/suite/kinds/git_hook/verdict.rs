//! Tells a git hook's refusal from git's own failure, a crash, a missing program and a manager that skipped.

use super::GitHookInstrument;
use crate::confine::process::{End, Finished};
use crate::git_hooks::{self, Done, GitHook, Install, Lack, Manager, SKIPPED};
use crate::report::Finding;
use crate::run::{self, Crash, Doubt, DoubtKind, Ending, place_in};
use crate::script::Script;
use crate::suite::observation::Attempt;
use crate::util::{files, shell, text};
use crate::world::Difference;

const NEVER_INSTALLED: &str = "never-installed";

/// What one run showed.
pub(super) struct Shown<'a> {
    pub instrument: &'a GitHookInstrument,
    pub attempt: &'a Attempt<'a>,
    pub done: &'a Done,
    pub run: &'a Finished,
    pub printed: &'a str,
    /// It printed what the case says that a refusal prints.
    pub says: bool,
}

impl GitHookInstrument {
    /// Where nothing installs it, or something that it needs is not installed here.
    pub(super) fn ending_without_a_run(&self, attempt: &Attempt) -> Option<Ending> {
        let scene = &attempt.spec.scene;
        if self.install.is_none() {
            let (file, line) = self.where_it_is_declared();
            let message = match self.hook() {
                Some(_) => "nothing in the project installs it, so a fresh clone never runs it".into(),
                None => format!("the project declares no {} hook", self.stage),
            };
            let fix = "Install it from a setup step, or give the instrument the command that people run as `install`.";
            return Some(not_reached(Finding::blocking(NEVER_INSTALLED, message, fix).at(file, line)));
        }
        if which::which("git").is_err() {
            let (why, fix) = ("`git` is not installed".into(), "Install git, and run it again.".into());
            return Some(Ending::Inconclusive(Doubt { kind: DoubtKind::NotInstalled, why, fix }));
        }
        let is_supplied = |program: &str| scene.stand_ins().any(|name| name == program);
        self.hook()?.lack(self.install.as_ref(), &attempt.needs.home, is_supplied).map(not_installed)
    }
}

impl Shown<'_> {
    pub(super) fn has_refused(&self) -> bool {
        self.done.code.is_some_and(|code| code != 0) && !self.done.went_through
    }

    pub(super) fn ending(&self, difference: Option<Difference>) -> Ending {
        let (done, hook) = (self.done, self.instrument.hook());
        let went_out = difference.as_ref().is_some_and(|own| own.why == Difference::network().why);
        let lacks_something = done.code != Some(0) && (went_out || self.missing_program().is_some());
        if let Some(lack) = hook.filter(|_| lacks_something).and_then(GitHook::lack_of_any_package) {
            return not_installed(lack);
        }
        if let Some(difference) = difference {
            return Ending::Inconclusive(difference.into());
        }
        match (done.code, &self.run.end) {
            _ if done.install_failed => self.failed_install(),
            (None, End::Exit(0)) => not_reached(self.why_it_was_not_started()),
            (None, end) if done.started => self.crashed(end.to_string()),
            (None, _) => self.gits_own("git failed before it came to the hook"),
            (Some(0), End::Exit(0)) if !done.went_through => self.gits_own("there was nothing to push"),
            (Some(0), _) => match hook.filter(|hook| hook.manager.skipped_everything(self.printed)) {
                Some(hook) => {
                    let message = "its manager skipped every check";
                    let finding = Finding::blocking(SKIPPED, message, "Widen the filter of the check.");
                    not_reached(finding.at(&hook.file, hook.line))
                }
                None => Ending::Decided,
            },
            (Some(code), _) => self.crash_behind(code).map_or(Ending::Decided, |cause| self.crashed(cause)),
        }
    }

    /// Why the hook ended with `code`, unless that is a refusal.
    fn crash_behind(&self, code: i32) -> Option<String> {
        let is_in_its_code = || {
            let place = place_in(self.printed, self.attempt.needs);
            place.is_some_and(|(file, _)| self.instrument.scripts().iter().any(|script| script.path == file))
        };
        let is_an_interpreters = |line: &&str| {
            line.starts_with("Traceback (most recent call last)")
                || line.starts_with("Node.js v")
                || line.starts_with("SyntaxError: ")
                || run::shell_complaint(line).is_some() && line.to_lowercase().contains("syntax error")
        };
        match code {
            -1 if self.done.in_effect.text.iter().any(|text| text.contains("\r\n")) => {
                Some("git could not start it, since its lines end in CRLF".into())
            }
            -1 => Some(format!("git could not start it: {}", self.last_line())),
            _ if self.says => None,
            _ if let Some(program) = self.missing_program() => Some(format!("`{program}` was not found")),
            126 | 127 => Some(format!("exit {code}, as for a program that cannot be run")),
            129..160 => Some(End::Signal(code - 128).to_string()),
            _ if self.printed.contains("exit status 127") => Some("a command of its was not found".into()),
            _ if self.printed.lines().any(|line| is_an_interpreters(&line)) && is_in_its_code() => {
                Some(format!("exit {code}, from an error in its own code"))
            }
            _ => None,
        }
    }

    /// A hook often prints the lines that it objects to, and those show nothing of the hook.
    fn missing_program(&self) -> Option<&str> {
        let given = self.attempt.plan.texts().join("\n");
        self.printed.lines().filter_map(git_hooks::missing_program).find(|name| !given.contains(&format!("{name}: ")))
    }

    fn crashed(&self, cause: String) -> Ending {
        let timed_out = matches!(self.run.end, End::Timeout(_));
        Ending::Crashed(Crash { cause, timed_out, place: place_in(self.printed, self.attempt.needs) })
    }

    fn gits_own(&self, what: &str) -> Ending {
        let fix = "Correct the case, so that git has a commit to make or to push.".into();
        Ending::Inconclusive(Doubt { kind: DoubtKind::Git, why: format!("{what}: {}", self.last_line()), fix })
    }

    fn failed_install(&self) -> Ending {
        let command = self.instrument.install.as_ref().map_or("", |own| &own.command);
        if let Some(program) = self.missing_program().filter(|program| !program.contains('/')) {
            let (why, fix) =
                (format!("`{command}` needs `{program}`"), format!("Install {program}, and run it again."));
            return Ending::Inconclusive(Doubt { kind: DoubtKind::NotInstalled, why, fix });
        }
        let message = format!("`{command}` fails with {}: {}", self.run.end, self.last_line());
        not_reached(self.at_the_install(Finding::blocking("install-fails", message, "Make it work in a fresh clone.")))
    }

    fn why_it_was_not_started(&self) -> Finding {
        let GitHookInstrument { stage, install, .. } = self.instrument;
        let (own, hook) = (&self.done.in_effect, self.instrument.hook());
        let project = &self.attempt.context.project;
        if own.text.is_some() && !own.is_executable {
            let file = hook.filter(|hook| hook.is_a_script()).map_or(&own.path, |hook| &hook.file);
            return run::not_executable(file, project, "git passes over it, since it is not executable");
        }
        let command = install.as_ref().map_or("the install step", |own| &own.command);
        let message = format!("after `{command}`, git looks for {} and finds nothing", project.show(&own.path));
        match hook.filter(|hook| hook.manager == Manager::PreCommit) {
            Some(hook) => {
                let fix = format!("Add `default_install_hook_types: [pre-commit, {stage}]`, and install again.");
                Finding::blocking(NEVER_INSTALLED, message, fix).at(&hook.file, hook.line)
            }
            None => self.at_the_install(Finding::blocking(NEVER_INSTALLED, message, "Have it put the hook there.")),
        }
    }

    /// At the line of the project that chooses the folder, if the install step starts a script that has one.
    fn at_the_install(&self, finding: Finding) -> Finding {
        let Some(Install { command, place, .. }) = &self.instrument.install else { return finding };
        let project = &self.attempt.needs.project;
        let started = shell::commands(command).into_iter().filter_map(|words| {
            let script = Script::load(&shell::started_file(&words, |word| Some(project.join(word)))?)?;
            Some((files::normalize(&script.path), script.line_of("hooksPath").or(script.line_of(".git/hooks"))?))
        });
        let declared = self.instrument.hook().map(|hook| (hook.file.clone(), hook.line));
        finding.at_some(started.chain(place.clone()).chain(declared).next())
    }

    fn last_line(&self) -> String {
        let lines = || self.printed.lines().filter(|line| !line.trim().is_empty());
        let error = lines().find(|line| line.starts_with("fatal: ") || line.starts_with("error: "));
        text::in_one_line(error.or_else(|| lines().next_back()).unwrap_or_default(), 200)
    }
}

fn not_reached(why: Finding) -> Ending {
    Ending::NotReached(Some(Box::new(why)))
}

fn not_installed(lack: Lack) -> Ending {
    Ending::Inconclusive(lack.into())
}
