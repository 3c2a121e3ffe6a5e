//! The lines that have changed since a revision, for `--in-diff`.

use std::collections::HashSet;
use std::path::Path;

use crate::git::diff;
use crate::git::live::{Repo, Revision};
use crate::util::error::Error;
use crate::util::files;

pub(crate) struct Base {
    repo: Repo,
    revision: Revision,
}

impl Base {
    /// Where the work forked from `name`, so that what others have done there since does not count.
    pub(crate) fn find(project: &Path, name: &str) -> Result<Self, Error> {
        let unknown = |cause: std::io::Error| Error::Usage(format!("--in-diff {name}: {cause}"));
        let repo = Repo::open(project).map_err(unknown)?;
        let named = repo.named(name).map_err(unknown)?;
        let revision = repo.named("HEAD").ok().and_then(|head| repo.fork_point(head, named)).unwrap_or(named);
        Ok(Self { repo, revision })
    }

    /// A removal counts for the lines on both sides of it. A file that the revision lacks is all new.
    pub(super) fn changed_lines(&self, file: &Path) -> HashSet<usize> {
        let before = self.repo.text_at(self.revision, &files::resolved(file));
        let [before, now] =
            [before, files::read_text(file).ok()].map(|text| text.unwrap_or_default().replace("\r\n", "\n"));
        diff::changed_lines(&before, &now).into_iter().flatten().collect()
    }
}
