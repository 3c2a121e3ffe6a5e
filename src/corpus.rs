//! A fixture's scenario, built on disk for a test of the live path.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Malformed};
use crate::files;
use crate::fixture::{CaseKeys, Expectation};
use crate::project::Project;
use crate::prove::{Engine, FrontEnd, Suite};
use crate::world::Copied;
use crate::world::scene::Alive;
use crate::yaml::{self, Yaml};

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
pub struct Corpus {
    _alive: Alive,
    world: Copied,
    expectation: Expectation,
    _suite: Arc<Suite>,
}

impl Corpus {
    /// Builds the corpus that `file` describes. Its fixture is in the project that holds `corpora/`.
    ///
    /// # Errors
    ///
    /// When the file or its fixture is malformed, or the repository cannot be written.
    pub fn build(file: &Path) -> Result<Self, Error> {
        let yaml = Yaml::load(&std::path::absolute(file)?)?;
        yaml.check_keys(&[yaml::keys_of::<CorpusKeys>(), CaseKeys::names().to_vec()].concat())?;
        let folder = yaml.path.parent().unwrap_or(file);
        let control = yaml.parse::<CorpusKeys>()?.fixture.replace('/', "::");
        let engine = Engine::start(Project::around(folder)?, FrontEnd::CargoTest, None)?;
        let suite = Arc::new(Suite::load(engine, Some(&format!("{}::{control}", files::name(folder)))));
        let target = suite.targets.iter().find(|target| target.name == files::name(folder));
        let missing = || -> Malformed {
            yaml.mistake(
                "fixture",
                format!("`fixture` must name a case of {}, such as must-fire/NAME", files::name(folder)),
            )
        };
        let (target, mut case) =
            target.and_then(|target| Some((target, target.case(&control)?))).ok_or_else(missing)?;
        let case = case.as_mut().map_err(|mistake| mistake.clone())?;
        case.keys = yaml.parse::<CaseKeys>()?.over(&case.keys);
        let wishes = case.wishes()?;
        let world = suite.engine.worlds.stage(&target.needs)?.copy_here(&wishes)?;
        Ok(Self {
            _alive: wishes.scene.plant(&world.site)?,
            world,
            expectation: case.expectation,
            _suite: suite.clone(),
        })
    }

    /// The repository's work tree.
    pub fn project(&self) -> &Path {
        &self.world.site.project
    }

    /// The folder to use as HOME.
    pub fn home(&self) -> &Path {
        &self.world.site.home
    }

    /// Whether its fixture is a must-fire control.
    pub fn must_fire(&self) -> bool {
        self.expectation == Expectation::MustFire
    }
}
