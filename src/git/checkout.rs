//! The real checkout that a folder belongs to.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use git2::{Index, ObjectFormat};

use crate::files;

#[derive(Debug)]
pub(crate) struct Checkout {
    pub top: PathBuf,
    /// This work tree's own git folder.
    pub git: PathBuf,
    /// The git folder that all work trees share.
    pub common: PathBuf,
    tracked: OnceLock<Vec<Vec<u8>>>,
}

impl Checkout {
    /// Follows the files by hand, because libgit2 refuses a repository that another user owns.
    pub(crate) fn around(folder: &Path) -> Option<Self> {
        let top = folder.ancestors().find(|ancestor| ancestor.join(".git").exists())?;
        let follow = |base: &Path, file: &str| {
            let text = files::read_text(&base.join(file)).ok()?;
            Some(files::resolved(&base.join(text.trim().trim_start_matches("gitdir: "))))
        };
        let git = follow(top, ".git").unwrap_or_else(|| files::resolved(&top.join(".git")));
        let common = follow(&git, "commondir").unwrap_or_else(|| git.clone());
        Some(Self { top: top.to_owned(), git, common, tracked: OnceLock::new() })
    }

    /// Whether the index has `path`, or something below it.
    pub(crate) fn tracks(&self, path: &Path) -> bool {
        let tracked = self.tracked.get_or_init(|| {
            let open = |format| Index::open_ext(&self.git.join("index"), format).ok();
            let index = [ObjectFormat::Sha1, ObjectFormat::Sha256].into_iter().find_map(open);
            index.map(|index| index.iter().map(|entry| entry.path).collect()).unwrap_or_default()
        });
        let Ok(file) = path.strip_prefix(&self.top).map(|path| files::slashed(path).into_bytes()) else { return false };
        let folder = [&file[..], b"/"].concat();
        let first_below = tracked.get(tracked.partition_point(|entry| *entry < folder));
        tracked.binary_search(&file).is_ok() || first_below.is_some_and(|entry| entry.starts_with(&folder))
    }
}
