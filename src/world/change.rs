//! Makes what a case plants into the change that a git hook is tried on.

use std::collections::BTreeMap;
use std::io;

use serde::{Deserialize, Serialize};

use super::scene::Scene;
use super::template::Template;
use crate::git::change::stage;
use crate::util::site::Site;

/// The file that is committed where a case is only about its message or its branch.
const SOME_FILE: &str = "mustfire-change.txt";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Change {
    /// Paths, and the text that each gets after staging.
    pub unstaged: BTreeMap<String, String>,
}

impl Change {
    /// The rest of `scene` is planted already. Where its `git` key stages files, only those are staged.
    pub(super) fn stage(&self, scene: &Scene, site: &Site, template: &Template) -> io::Result<()> {
        let history = scene.history.clone().unwrap_or_default();
        let is_committed = |path: &String| history.commits.iter().any(|commit| commit.add.contains(path));
        let mut planted = Vec::from_iter(scene.files.iter().filter(|file| file.is_in_the_work_tree()));
        planted.retain(|file| history.staged.is_empty() && !is_committed(&file.path));
        let mut paths = Vec::from_iter(planted.iter().map(|file| file.place(site, scene)));
        paths.retain(|path| path.starts_with(&site.repository.top) && !path.is_dir() || path.is_symlink());
        if paths.is_empty() && history.staged.is_empty() {
            paths.push(site.project.join(SOME_FILE));
            site.write(&paths[0], b"A change.\n")?;
        }
        if !stage(site, &paths)? {
            return Err(io::Error::other("`files` change nothing in the project, so there is nothing to commit"));
        }
        self.unstaged
            .iter()
            .try_for_each(|(path, text)| site.write(&template.path(path), template.fill(text).as_bytes()))
    }
}
