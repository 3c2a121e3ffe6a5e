//! What one run of an instrument showed, and what every kind of instrument needs for a run.

use std::io;
use std::path::PathBuf;

use super::target::{Plan, Target};
use crate::agents;
use crate::config::fixture::{Case, Says};
use crate::report::{DecidedBy, Finding, Summary};
use crate::run::{Context, Failure, RunResult};
use crate::trace::{Recording, Trace};
use crate::util::error::Malformed;
use crate::util::site::Site;
use crate::world::template::Template;
use crate::world::{Difference, Needs, WorldSpec};

#[derive(Default)]
pub(super) struct Observation {
    pub result: RunResult,
    /// The text that `says` is looked for in.
    pub told: String,
    /// The case's `says`, with its placeholders filled.
    pub wanted_text: Option<String>,
    /// What a corpus is compared with.
    pub summary: Option<Summary>,
    /// The real files that it said it missed, and that its world left out.
    pub withheld: Vec<PathBuf>,
    pub trace: Option<Trace>,
    /// Where it ran.
    pub site: Site,
    /// A hook that failed on an earlier event.
    pub earlier_crash: Option<Finding>,
    /// Why it went as it did, where the run itself shows that.
    pub cause: Option<Finding>,
    pub decided_by: Vec<DecidedBy>,
}

impl Observation {
    /// Whether it is in doubt because it tried to use the network.
    pub(super) fn went_out(&self) -> bool {
        self.result.doubt().is_some_and(|doubt| doubt.why == Difference::network().why)
    }
}

/// Why there is no observation.
pub(super) enum Obstacle {
    Fixture(Malformed),
    Ours(io::Error),
}

impl From<Obstacle> for Finding {
    fn from(obstacle: Obstacle) -> Self {
        match obstacle {
            Obstacle::Fixture(mistake) => mistake.into(),
            Obstacle::Ours(cause) => {
                let fix = "This is no verdict on the instrument. Remove the cause and run it again.";
                Self::doubt("harness-failed", format!("mustfire could not run the control: {cause}"), fix)
            }
        }
    }
}

impl From<Malformed> for Obstacle {
    fn from(mistake: Malformed) -> Self {
        Self::Fixture(mistake)
    }
}

impl From<io::Error> for Obstacle {
    fn from(cause: io::Error) -> Self {
        Self::Ours(cause)
    }
}

/// One control of an instrument, and the world to run it in.
#[derive(Clone, Copy)]
pub(super) struct Attempt<'a> {
    pub context: &'a Context,
    pub target: &'a Target,
    pub plan: &'a Plan,
    pub needs: &'a Needs,
    pub spec: &'a WorldSpec,
}

impl Attempt<'_> {
    pub(super) fn observe(&self) -> Result<Observation, Obstacle> {
        self.plan.input.observe(self)
    }

    /// Its world, with any changed code. A case that plants its own version of the script would prove that version.
    pub(super) fn spec_with_code(&self) -> Result<WorldSpec, Malformed> {
        let real = Site {
            project: self.needs.project.clone(),
            home: self.needs.home.clone(),
            plugin: self.needs.plugins.first().cloned(),
            nested_worktrees: agents::nested_worktrees(),
            ..Site::default()
        };
        let mut planted = self.spec.scene.files.iter().map(|file| file.place(&real, &self.spec.scene));
        if let Some(path) = planted.find(|path| self.target.scripts.contains(path)) {
            let cause = format!(
                "the case plants its own {}, so it would not test the real one",
                self.context.project.show(&path)
            );
            return Err(self.plan.case.mistake("files", cause));
        }
        let mut spec = self.spec.clone();
        spec.scene.files.extend(self.plan.variation.files());
        if spec.scene.change.is_some() {
            let patched = self.plan.variation.files().map(|file| file.place(&real, &self.spec.scene));
            spec.scene.unchanged_for_git.extend(patched);
        }
        Ok(spec)
    }

    /// What is known of any run in `site`, before its result is.
    pub(super) fn observation(
        &self,
        site: &Site,
        missed: &[PathBuf],
        recording: Option<&Recording>,
    ) -> io::Result<Observation> {
        let fill = |text: &String| site.unlocate(&Template::new(site, &self.spec.scene).fill(text));
        let wanted_text = if let Some(Says::Text(text)) = &self.plan.case.keys.says { Some(fill(text)) } else { None };
        let withheld = match missed {
            [] => Vec::new(),
            _ => self.context.worlds.stage(self.needs)?.withheld(missed, site, self.spec),
        };
        let tracing = self.plan.variation.tracing.as_ref();
        let trace = tracing.zip(recording).map(|(tracing, recording)| Trace::read(&tracing.tracer, recording, site));
        Ok(Observation { wanted_text, withheld, trace, site: site.clone(), ..Observation::default() })
    }

    pub(super) fn obstacle(&self, failure: Failure) -> Obstacle {
        match failure {
            Failure::Unplantable(cause) => unplantable(&self.plan.case, &cause).into(),
            Failure::Ours(cause) => cause.into(),
        }
    }

    /// For an instrument that runs in this process.
    pub(super) fn unplantable(&self, site: &Site, cause: &io::Error) -> Malformed {
        unplantable(&self.plan.case, &site.unlocate(&cause.to_string()))
    }
}

/// `cause` starts with the key that could not be carried out, where there is one.
fn unplantable(case: &Case, cause: &str) -> Malformed {
    case.mistake(cause.split('`').nth(1).unwrap_or("files"), Failure::Unplantable(cause.into()))
}
