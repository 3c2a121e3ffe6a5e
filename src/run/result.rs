//! How a run went, in the same terms for every command and every kind of instrument.

use std::path::PathBuf;

use crate::agents::{Answer, Outcome};
use crate::confine::process::Finished;
use crate::git_hooks::Lack;
use crate::report::{Effect, Evidence, Finding};
use crate::world::Difference;

#[derive(Clone, Debug)]
pub(crate) enum Ending {
    /// With the reason, unless there is no registration at all.
    NotReached(Option<Box<Finding>>),
    /// It ran to a proper end, so its effects are its verdict.
    Decided,
    /// That is no verdict, even where it happens to block.
    Crashed(Crash),
    /// What happened says nothing about the instrument.
    Inconclusive(Doubt),
}

impl Default for Ending {
    fn default() -> Self {
        Self::NotReached(None)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Crash {
    pub cause: String,
    pub timed_out: bool,
    /// The line of the user's code that its error names.
    pub place: Option<(PathBuf, usize)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Doubt {
    pub kind: DoubtKind,
    pub why: String,
    pub fix: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DoubtKind {
    /// It comes of what mustfire does not know.
    NotModelled,
    World,
    NotInstalled,
    /// Git failed for a reason of its own.
    Git,
}

impl Doubt {
    pub(super) fn not_modelled(why: String) -> Self {
        let fix = "Check it by hand, or exempt the hook in mustfire.yaml with a reason.".into();
        Self { kind: DoubtKind::NotModelled, why, fix }
    }

    pub(crate) fn to_finding(&self) -> Finding {
        match self.kind {
            DoubtKind::NotInstalled => Finding::doubt("not-installed", &self.why, &self.fix),
            DoubtKind::Git => Finding::doubt("git-failed", &self.why, &self.fix),
            DoubtKind::NotModelled => Finding::doubt("not-modelled", &self.why, &self.fix),
            DoubtKind::World => {
                Finding::doubt("confinement", format!("its world may be the cause: {}", self.why), &self.fix)
            }
        }
    }
}

impl From<Lack> for Doubt {
    fn from(Lack { what, command }: Lack) -> Self {
        let why = format!("it needs {what}, which is not installed");
        Self { kind: DoubtKind::NotInstalled, why, fix: format!("Run `{command}`, and then this again.") }
    }
}

impl From<Difference> for Doubt {
    fn from(difference: Difference) -> Self {
        Self { kind: DoubtKind::World, why: difference.why, fix: difference.fix }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct RunResult {
    pub ending: Ending,
    /// What the client does. Only for [`Ending::Decided`] is that the instrument's verdict.
    pub outcome: Outcome,
    /// Of several processes, the one that tells most.
    pub finished: Option<Finished>,
    pub answer: Answer,
    /// Where it is registered or defined.
    pub place: Option<(PathBuf, usize)>,
    /// Why the real client was asked for and not used.
    pub simulated_because: Option<String>,
    /// How the real client differs from the model.
    pub disagreement: Option<Finding>,
}

impl RunResult {
    /// The one word for it: `expected` if that is among its verdict's effects, or else the strongest.
    pub(crate) fn observed(&self, expected: Effect) -> Effect {
        let effects = &self.outcome.effects;
        match &self.ending {
            Ending::NotReached(_) => Effect::NotRun,
            Ending::Inconclusive(_) => Effect::CannotTell,
            Ending::Crashed(crash) if crash.timed_out => Effect::Timeout,
            Ending::Crashed(_) => Effect::Error,
            Ending::Decided if effects.contains(&expected) && expected != Effect::Record => expected,
            Ending::Decided => effects.first().copied().unwrap_or(Effect::Quiet),
        }
    }

    /// Whether its verdict has any of `effects`.
    pub(crate) fn decided(&self, effects: &[Effect]) -> bool {
        matches!(self.ending, Ending::Decided) && effects.iter().any(|effect| self.outcome.effects.contains(effect))
    }

    pub(crate) fn crash(&self) -> Option<&Crash> {
        if let Ending::Crashed(crash) = &self.ending { Some(crash) } else { None }
    }

    pub(crate) fn doubt(&self) -> Option<&Doubt> {
        if let Ending::Inconclusive(doubt) = &self.ending { Some(doubt) } else { None }
    }

    /// Where it crashed, or else where it is registered.
    pub(crate) fn best_place(&self) -> Option<(PathBuf, usize)> {
        self.crash().and_then(|crash| crash.place.clone()).or_else(|| self.place.clone())
    }

    pub(crate) fn evidence(&self, expected: Effect) -> Evidence {
        let printed = |run: &Finished| (Some(run.end.to_string()), run.stdout.clone(), run.stderr.clone());
        let (end, stdout, stderr) = self.finished.as_ref().map(printed).unwrap_or_default();
        Evidence {
            control: None,
            expected,
            observed: self.observed(expected),
            end,
            stdout,
            stderr,
            path: None,
            not_found: Vec::new(),
        }
    }
}
