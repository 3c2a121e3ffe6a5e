//! A fixture's scenario, built on disk for a test of the live path.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::config::fixture::{Case, CaseKeys, Expectation};
use crate::config::project::Project;
use crate::report::Summary;
use crate::run::{Context, FrontEnd};
use crate::suite::Suite;
use crate::util::error::Error;
use crate::util::files;
use crate::util::yaml::{self, Yaml};
use crate::world::Copied;
use crate::world::scene::Alive;

/// The keys that only a corpus has. Any case key may stand beside them, and overrides the fixture's.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct CorpusKeys {
    /// The matching case, such as `must-fire/staged-key`.
    fixture: String,
}

/// A real repository and HOME, built from `corpora/INSTRUMENT/NAME.yaml` and removed when dropped.
///
/// Nothing about it is confined or simulated, so a test can run the instrument as its users do.
///
/// ```no_run
/// let corpus = mustfire::Corpus::build("corpora/leak-gate/staged-marker.yaml".as_ref())?;
/// let mut commit = std::process::Command::new("git");
/// std::fs::copy(corpus.project().join(".githooks/pre-commit"), corpus.git_folder().join("hooks/pre-commit"))?;
/// commit.args(["commit", "--message=Try"]);
/// let status = commit.current_dir(corpus.cwd()).envs(corpus.env()).status()?;
/// assert_eq!(status.success(), corpus.expected().is_some_and(|fixture| fixture.verdict == mustfire::Verdict::Clean));
/// # Ok::<(), mustfire::Error>(())
/// ```
pub struct Corpus {
    /// The fixture's, with the corpus's keys over it.
    pub(super) case: Case,
    _alive: Alive,
    world: Copied,
    env: BTreeMap<String, String>,
    expected: Option<Summary>,
    _suite: Arc<Suite>,
}

impl Corpus {
    /// Builds the corpus that `file` describes, and runs its fixture. That is in the project that holds `corpora/`.
    ///
    /// # Errors
    ///
    /// When the file or its fixture is malformed, or the repository cannot be written.
    pub fn build(file: &Path) -> Result<Self, Error> {
        let file = std::path::absolute(file)?;
        let folder = file.parent().unwrap_or(&file);
        let context = Context::start(Project::around(folder)?, FrontEnd::CargoTest, None)?;
        let focus = format!("{}::{}", files::name(folder), control_of(&file).unwrap_or_default());
        Self::build_in(Arc::new(Suite::load(context, Some(&focus))), &file)
    }

    pub(crate) fn build_in(suite: Arc<Suite>, file: &Path) -> Result<Self, Error> {
        let yaml = Yaml::load(file)?;
        yaml.check_keys(&[yaml::keys_of::<CorpusKeys>(), CaseKeys::names().to_vec()].concat())?;
        let (name, control) = (files::name(file.parent().unwrap_or(file)), control_of(file).unwrap_or_default());
        let target = suite.targets.iter().find(|target| target.name == name);
        let found = target.and_then(|target| {
            Some((target, target.contents().controls.iter().find(|other| other.name.replace('/', "::") == control)?))
        });
        let (target, control) = found.ok_or_else(|| {
            yaml.mistake("fixture", format!("`fixture` must name a case of {name}, such as must-fire/NAME"))
        })?;
        let mut case = control.case()?.clone();
        case.keys = yaml.parse::<CaseKeys>()?.over(&case.keys);
        let spec = case.spec()?;
        let world = suite.context.worlds.stage(&target.needs)?.copy_here(&spec)?;
        let mut env = world.site.env.clone();
        env.retain(|name, _| name == "HOME" || spec.env.contains_key(name));
        let judged = target.judge(&suite.context, control);
        let expected = judged.summary.clone().filter(|_| judged.result.passed);
        Ok(Self { case, _alive: spec.scene.plant(&world.site)?, world, env, expected, _suite: suite.clone() })
    }

    /// The project's folder. It has the place in its repository that the real project has.
    pub fn project(&self) -> &Path {
        &self.world.site.project
    }

    /// The git folder that all of the repository's work trees share.
    pub fn git_folder(&self) -> &Path {
        &self.world.site.repository.common
    }

    /// The folder to start in, which is the project unless the corpus has a `cwd`.
    pub fn cwd(&self) -> &Path {
        &self.world.site.cwd
    }

    /// The folder to use as HOME.
    pub fn home(&self) -> &Path {
        &self.world.site.home
    }

    /// HOME, and the variables that the corpus sets.
    pub fn env(&self) -> BTreeMap<String, String> {
        self.env.clone()
    }

    /// What the instrument gave the matching fixture, or `None` if that control fails.
    pub fn expected(&self) -> Option<Summary> {
        self.expected.clone()
    }
}

fn control_of(file: &Path) -> Option<String> {
    Some(Yaml::load(file).ok()?.parse::<CorpusKeys>().ok()?.fixture.trim_matches('/').replace('/', "::"))
}

/// The kind of the fixture that a corpus matches.
pub(crate) fn expectation(file: &Path) -> Option<Expectation> {
    let control = control_of(file)?;
    Expectation::ALL.into_iter().find(|kind| control.split("::").next() == Some(kind.folder()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::monitors::checks::Check;

    #[test]
    fn every_check_has_a_firing_and_a_quiet_corpus() {
        for check in Check::all() {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpora").join(check.name);
            let kinds: Vec<_> = files::list(&folder).unwrap().iter().filter_map(|file| expectation(file)).collect();
            assert!(
                kinds.contains(&Expectation::MustFire) && kinds.contains(&Expectation::MustStayQuiet),
                "{}",
                check.name
            );
        }
    }
}
