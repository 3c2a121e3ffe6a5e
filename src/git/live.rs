//! Reads a real repository.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use git2::{ErrorCode, Oid, Repository, RepositoryOpenFlags};
use jiff::Timestamp;

use super::checkout;
use crate::util::files;

/// It remembers the folder that it was opened from, since git does not always record where a work tree is.
pub(crate) struct Repo(pub(super) Repository, PathBuf);

/// A ref, or a worktree's HEAD.
pub(crate) struct Tip {
    pub name: String,
    /// `None` on a branch with no commit yet.
    pub(super) id: Option<Oid>,
    /// A worktree's top folder and its own git folder.
    pub worktree: Option<(PathBuf, PathBuf)>,
}

/// A commit.
#[derive(Clone, Copy)]
pub(crate) struct Revision(pub(super) Oid);

/// The id of a file's content.
pub(crate) type Blob = Oid;

type Broken = Vec<(PathBuf, String)>;

pub(super) fn failure(cause: git2::Error) -> io::Error {
    io::Error::other(cause.message())
}

impl Repo {
    /// The repository that `folder` is in.
    pub(crate) fn open(folder: &Path) -> io::Result<Self> {
        Ok(Self(Repository::discover(folder).map_err(failure)?, folder.to_owned()))
    }

    pub(crate) fn common_folder(&self) -> PathBuf {
        self.0.commondir().to_owned()
    }

    pub(crate) fn is_shallow(&self) -> bool {
        self.0.commondir().join("shallow").exists()
    }

    /// Whether some remote's branches are only partly fetched.
    pub(crate) fn is_single_branch(&self) -> bool {
        is_single_branch(&self.0)
    }

    pub(crate) fn head_time(&self) -> io::Result<Option<Timestamp>> {
        let commit = head(&self.0).and_then(|id| id.map(|id| self.0.find_commit(id)).transpose()).map_err(failure)?;
        Ok(commit.and_then(|commit| Timestamp::from_second(commit.time().seconds()).ok()))
    }

    /// A file of HEAD, in a repository that has no files on disk.
    pub(crate) fn committed_if_bare(&self, path: &str) -> Option<String> {
        self.text(self.0.revparse_single(&format!("HEAD:{path}")).ok().filter(|_| self.0.is_bare())?.id())
    }

    pub(crate) fn text(&self, blob: Blob) -> Option<String> {
        Some(files::decode(self.0.find_blob(blob).ok()?.content()).into_owned())
    }

    /// The paths in the index of the git folder `git`.
    pub(crate) fn staged(git: &Path) -> io::Result<Vec<String>> {
        let paths = checkout::index(git).map_err(failure)?.iter().map(|entry| entry.path).collect::<Vec<_>>();
        Ok(paths
            .into_iter()
            .map(|path| String::from_utf8(path).unwrap_or_else(|odd| String::from_utf8_lossy(odd.as_bytes()).into()))
            .collect())
    }

    /// Every ref by name and then every worktree's HEAD, and those that cannot be read.
    pub(crate) fn tips(&self) -> io::Result<(Vec<Tip>, Broken)> {
        let (mut tips, mut broken) = (Vec::new(), Vec::new());
        let mut listed = HashSet::new();
        for reference in self.0.references().map_err(failure)? {
            let reference = reference.map_err(failure)?;
            let name = String::from_utf8_lossy(reference.name_bytes()).into_owned();
            listed.insert(name.clone());
            tips.extend(reference.target().map(|id| Tip { name, id: Some(id), worktree: None }));
        }
        tips.sort_by(|a, b| a.name.cmp(&b.name));
        let common = self.0.commondir();
        if !common.join("reftable").exists() {
            self.check_loose(&common.join("refs"), &listed, &mut broken);
        }
        for (top, git) in checkout::worktrees(&self.1) {
            // `open_bare` would not know a linked worktree for one, and under reftable would read the primary's HEAD.
            let flags = RepositoryOpenFlags::NO_SEARCH | RepositoryOpenFlags::NO_DOTGIT | RepositoryOpenFlags::BARE;
            let opened = Repository::open_ext(&git, flags, [""; 0]);
            match opened.and_then(|own| Ok((head(&own)?, own.config()?.get_bool("core.bare") == Ok(true)))) {
                Ok((id, is_bare)) => {
                    if top == git && !is_bare {
                        broken.push((
                            git.clone(),
                            "git does not record where its main work tree is; run this there".into(),
                        ));
                    }
                    let name = format!("worktree {}", files::name(&top));
                    tips.push(Tip { name, id, worktree: (top != git).then_some((top, git)) });
                }
                Err(cause) => broken.push((git.join("HEAD"), cause.message().into())),
            }
        }
        Ok((tips, broken))
    }

    /// libgit2 passes over a damaged loose ref in silence, or lists an older packed value in its place.
    fn check_loose(&self, folder: &Path, listed: &HashSet<String>, broken: &mut Broken) {
        let entries = fs::read_dir(folder).map_err(|cause| broken.push((folder.to_owned(), cause.to_string())));
        for entry in entries.into_iter().flatten().flatten() {
            let path = entry.path();
            let name = files::slashed(path.strip_prefix(self.0.commondir()).unwrap_or(&path));
            let looks_sound =
                || listed.contains(&name) && entry.metadata().is_ok_and(|meta| matches!(meta.len(), 41 | 65));
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                self.check_loose(&path, listed, broken);
            } else if !name.ends_with(".lock") && !files::is_litter(&files::name(&path)) && !looks_sound() {
                broken.extend(self.0.find_reference(&name).err().map(|cause| (path, cause.message().into())));
            }
        }
    }

    /// The branches that work lands on: `configured`, or else the usual ones, here and on `origin`.
    pub(crate) fn trunks(&self, configured: Option<&str>) -> Vec<Revision> {
        let both = |name: &str| {
            [name.to_owned(), format!("origin/{name}")]
                .iter()
                .filter_map(|name| self.named(name).ok())
                .collect::<Vec<_>>()
        };
        let default = self.0.find_reference("refs/remotes/origin/HEAD").ok();
        let default = default
            .as_ref()
            .and_then(|head| str::from_utf8(head.symbolic_target_bytes()?).ok()?.strip_prefix("refs/remotes/origin/"));
        let names = configured.into_iter().chain(default).chain(["main", "master", "trunk", "HEAD"]);
        names.map(both).find(|found| !found.is_empty()).unwrap_or_default()
    }

    pub(crate) fn revision(&self, tip: &Tip) -> Option<Revision> {
        Some(Revision(self.0.find_object(tip.id?, None).ok()?.peel_to_commit().ok()?.id()))
    }

    pub(crate) fn named(&self, name: &str) -> io::Result<Revision> {
        self.0
            .revparse_single(name)
            .and_then(|found| found.peel_to_commit())
            .map(|commit| Revision(commit.id()))
            .map_err(failure)
    }

    /// The start of the id of the commit that is checked out.
    #[cfg(feature = "cli")]
    pub(crate) fn short_head(&self) -> Option<String> {
        Some(format!("{:.10}", head(&self.0).ok()??.to_string()))
    }

    /// What the real `file` held at `revision`.
    #[cfg(feature = "cli")]
    pub(crate) fn text_at(&self, revision: Revision, file: &Path) -> Option<String> {
        let inside = file.strip_prefix(files::resolved(self.0.workdir()?)).ok()?;
        self.text(self.0.find_commit(revision.0).ok()?.tree().ok()?.get_path(inside).ok()?.id())
    }

    #[cfg(feature = "cli")]
    pub(crate) fn fork_point(&self, a: Revision, b: Revision) -> Option<Revision> {
        self.0.merge_base(a.0, b.0).ok().map(Revision)
    }

    pub(crate) fn has(&self, revision: Revision, path: &str) -> bool {
        self.0.find_commit(revision.0).and_then(|commit| commit.tree()?.get_path(Path::new(path))).is_ok()
    }
}

pub(super) fn is_single_branch(repo: &Repository) -> bool {
    let mut is_narrow = false;
    let note = |entry: &git2::ConfigEntry| is_narrow |= !entry.value_bytes().contains(&b'*');
    let entries = repo.config().and_then(|config| config.entries(Some(r"^remote\..*\.fetch$"))?.for_each(note));
    entries.is_ok() && is_narrow
}

fn head(repo: &Repository) -> Result<Option<Oid>, git2::Error> {
    match repo.head() {
        Err(cause) if cause.code() == ErrorCode::UnbornBranch => Ok(None),
        head => Ok(head?.target()),
    }
}
