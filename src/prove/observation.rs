//! What one run of an instrument showed, in the same terms for every kind of instrument.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;

use super::Tweak;
use crate::claude::event::Event;
use crate::claude::outcome::Outcome;
use crate::confine::process::Finished;
use crate::engine::Engine;
use crate::error::Malformed;
use crate::files;
use crate::fixture::{Case, Expectation, Says};
use crate::job::{Done, Job, Watch, Work};
use crate::report::{Effect, Finding, Summary};
use crate::site::Site;
use crate::world::template::Template;
use crate::world::{Needs, Wishes};

/// Takes what the instrument printed. It is only worked out for a failure.
type Excuse = Box<dyn FnOnce(&str) -> Option<String>>;

#[derive(Default)]
pub(super) struct Observation {
    /// Empty when it was quiet or did not run.
    pub effects: BTreeSet<Effect>,
    pub ran: bool,
    /// The text that `says` is looked for in.
    pub told: String,
    /// The case's `says`, with its placeholders filled.
    pub wanted_text: Option<String>,
    pub run: Option<Finished>,
    /// Where it is registered or defined.
    pub place: Option<(PathBuf, usize)>,
    /// It failed, and why. It may have blocked by failing.
    pub crash: Option<String>,
    /// Something that it evidently meant and that had no effect.
    pub unheeded: Option<String>,
    /// Why it did not run.
    pub unreached: Option<Finding>,
    /// Why mustfire cannot say what would have happened.
    pub unknown: Option<String>,
    /// Why its world may be the cause, should the control fail.
    pub excuse: Option<Excuse>,
    /// What a corpus is compared with.
    pub summary: Option<Summary>,
    /// Why the real client was asked for and not used.
    pub simulated_because: Option<String>,
    /// How the real client differs from the model.
    pub disagreement: Option<Finding>,
    pub advisories: Vec<Finding>,
}

impl Observation {
    /// Why its world may be the cause of what it did. It can be asked once.
    pub(super) fn excuse(&mut self) -> Option<String> {
        let run = self.run.as_ref()?;
        self.excuse.take()?(&format!("{}\n{}", run.stdout, run.stderr))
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

/// A program to run in a case's world.
pub(super) struct Outing<'a> {
    pub engine: &'a Engine,
    pub needs: &'a Needs,
    /// The instrument's own files.
    pub scripts: &'a [PathBuf],
    pub case: &'a Case,
    pub tweak: &'a Tweak,
}

impl Outing<'_> {
    /// Does the work, and fills in the part of the observation that every program has.
    pub(super) fn run(
        &self,
        wishes: &Wishes,
        work: impl Fn(&Template) -> Work,
    ) -> Result<(Done, Observation), Obstacle> {
        self.refuse_replacement(wishes)?;
        let mut wishes = Cow::Borrowed(wishes);
        self.tweak.files().for_each(|file| wishes.to_mut().scene.files.push(file));
        let (wishes, stage) = (&*wishes, self.engine.worlds.stage(self.needs)?);
        let visit = stage.visit(wishes, |template| Job { work: work(template), watch: self.watch(template) })?;
        let site = visit.site;
        let mut done = visit.output.map_err(|cause| unplantable(self.case, &site, &cause))?;
        for (_, run) in &mut done.dispatch.runs {
            (run.stdout, run.stderr) = (site.unlocate(&run.stdout), site.unlocate(&run.stderr));
        }
        let (scripts, disagreement) = (self.scripts.to_vec(), done.dispatch.disagreement.clone());
        let excuse = move |printed: &str| {
            let source: String = scripts.iter().filter_map(|script| files::read_text(script).ok()).collect();
            let disagreement =
                disagreement.map(|cause| format!("its world could not be made to agree with the event: {cause}"));
            stage.blame(visit.wanted_network, printed, &source).or(disagreement)
        };
        let observation = Observation {
            ran: !done.dispatch.runs.is_empty(),
            effects: done.recorded.then_some(Effect::Record).into_iter().collect(),
            wanted_text: wanted_text(self.case, &site, wishes),
            excuse: Some(Box::new(excuse)),
            ..Observation::default()
        };
        Ok((done, observation))
    }

    /// Where the model is never asked again, the user is the one who is told.
    pub(super) fn tells_the_user(&self, event: &Event) -> bool {
        !event.facts().tells_why() || self.case.keys.effect == Some(Effect::Notify)
    }

    /// The text that `says` is looked for in.
    pub(super) fn heard(&self, event: &Event, outcome: &Outcome) -> String {
        let heard = outcome.model_sees.iter().chain(outcome.user_sees.iter().filter(|_| self.tells_the_user(event)));
        heard.cloned().chain(outcome.rewrite.iter().map(ToString::to_string)).collect::<Vec<_>>().join("\n")
    }

    /// A case that plants its own version of the script would prove that version.
    fn refuse_replacement(&self, wishes: &Wishes) -> Result<(), Malformed> {
        let real = Site {
            project: self.needs.project.clone(),
            home: self.needs.home.clone(),
            plugin: self.needs.plugins.first().cloned(),
            ..Site::default()
        };
        let replaced = wishes
            .scene
            .files
            .iter()
            .map(|file| file.place(&real, &wishes.scene))
            .find(|path| self.scripts.contains(path));
        replaced.map_or(Ok(()), |path| {
            let shown = self.engine.project.show(&path);
            Err(self
                .case
                .mistake("files", format!("the case plants its own {shown}, so it would not test the real one")))
        })
    }

    fn watch(&self, template: &Template) -> Watch {
        let Some(Says::Files(files)) = &self.case.keys.says else { return Watch::default() };
        let files =
            files.iter().map(|(path, text)| (files::slashed(&template.path(path)), template.fill(text))).collect();
        Watch { files, expected: self.case.expectation == Expectation::MustFire, all_but: None }
    }
}

pub(super) fn wanted_text(case: &Case, site: &Site, wishes: &Wishes) -> Option<String> {
    let Some(Says::Text(text)) = &case.keys.says else { return None };
    Some(site.unlocate(&Template::new(site, &wishes.scene).fill(text)))
}

/// The reason starts with the key that could not be carried out, where there is one.
pub(super) fn unplantable(case: &Case, site: &Site, cause: &str) -> Malformed {
    let key = cause.split('`').nth(1).unwrap_or("files");
    case.mistake(key, format!("the case cannot be planted: {}", site.unlocate(cause)))
}
