//! The suite of a copy of the project.

use super::Suite;
use crate::config::project::Project;
use crate::git::live::{Repo, Revision};
use crate::util::error::{Error, Malformed};
use crate::util::files;
use crate::world::{Mirror, Needs};

impl Suite {
    /// A copy of the project with its fixtures, as it is or as it was at a revision.
    pub(crate) fn mirror(&self, revision: Option<(&Repo, Revision)>) -> Result<Mirror, Error> {
        let project = &self.context.project;
        let keep = project.config.keep.iter().map(|path| project.path(path));
        let keep = keep.chain(self.targets.iter().flat_map(|target| target.needs.keep.clone()));
        let needs = Needs {
            project: project.root.clone(),
            home: project.home.clone(),
            keep: keep.collect(),
            ..Needs::default()
        };
        Ok(self.context.worlds.stage(&needs)?.mirror(revision)?)
    }

    /// The suite that `mirror` has now.
    pub(crate) fn in_mirror(&self, mirror: &Mirror) -> Result<Self, Malformed> {
        let mut project = Project::at(&mirror.place_of(&self.context.project.root))?;
        project.config.keep.extend(mirror.linked.iter().map(|folder| files::slashed(folder)));
        Ok(Self::load(self.context.for_project(project), None))
    }
}
