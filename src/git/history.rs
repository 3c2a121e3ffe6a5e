//! The `git` key of a case, and building what it describes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use git2::build::TreeUpdateBuilder;
use git2::{Commit, Config, FileMode, Repository, Signature, Time, Tree, WorktreeAddOptions};
use serde::{Deserialize, Serialize};

use super::{AUTHOR, EMAIL, TRUNK};
use crate::util::age::Age;
use crate::util::files;
use crate::util::site::Site;

type PlantingError = Box<dyn std::error::Error + Send + Sync>;

/// Paths and their text. No text removes the file.
pub(crate) type Files = BTreeMap<String, Option<String>>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct History {
    /// Made in order, after the commit that holds the project.
    pub commits: Vec<NewCommit>,
    /// Full ref names, and the revision that each points at.
    pub refs: BTreeMap<String, String>,
    /// Planted files to add to the index.
    pub staged: Vec<String>,
    pub worktrees: BTreeMap<String, Worktree>,
    /// Moves every ref into `packed-refs`.
    pub packed: bool,
    /// Keys of the repository's configuration, such as `user.email`, and their values.
    pub config: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct NewCommit {
    /// A branch, or a full ref name. The default is the branch that is checked out.
    pub branch: Option<String>,
    /// Where a new branch starts. The default is the trunk.
    pub from: Option<String>,
    pub message: Option<String>,
    pub age: Age,
    /// Planted files to commit.
    pub add: Vec<String>,
    pub files: Files,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Worktree {
    /// The default is a branch of the worktree's name.
    pub branch: Option<String>,
    /// Leaves the branch's commit checked out, and deletes the branch.
    pub detached: bool,
    /// Puts it under `.claude/worktrees` in the project.
    pub nested: bool,
    pub files: Files,
    pub staged: Vec<String>,
}

impl History {
    /// The project's folder in the worktree `name`.
    pub(crate) fn worktree_path(&self, name: &str, site: &Site) -> PathBuf {
        files::normalize(&self.worktree_top(name, site).join(site.folder_in_repository()))
    }

    fn worktree_top(&self, name: &str, site: &Site) -> PathBuf {
        match self.worktrees.get(name).is_some_and(|worktree| worktree.nested) {
            true => site.repository.top.join(&site.nested_worktrees).join(name),
            false => site.home.join("worktrees").join(name),
        }
    }

    /// Such a case is about a repository with a `main`, whatever the real trunk is called.
    pub(crate) fn names_main(&self) -> bool {
        let of_commits = self.commits.iter().flat_map(|commit| [&commit.branch, &commit.from]).flatten();
        let mut revisions = of_commits.chain(self.refs.values());
        revisions.any(|revision| revision.split(['~', '^']).next().map(full_name) == Some(full_name(TRUNK)))
    }

    /// `planted` files stay as they are on disk, whatever the commits hold.
    pub(crate) fn build(&self, site: &Site, planted: &[&Path]) -> io::Result<()> {
        self.try_build(site, planted).map_err(|cause| io::Error::other(format!("`git`: {cause}")))
    }

    fn try_build(&self, site: &Site, planted: &[&Path]) -> Result<(), PlantingError> {
        let repo = Repository::open(&site.repository.top)?;
        let start = repo.head()?.peel_to_tree()?;
        let head = full_name(&site.branch);
        if self.names_main() {
            ensure(&repo, &full_name(TRUNK), &site.trunk)?;
        }
        for commit in &self.commits {
            commit.make(&repo, site)?;
        }
        let tip = ensure(&repo, &head, &site.trunk)?;
        repo.set_head(&head)?;
        catch_up(&repo, site, (&start, &tip.tree()?), planted)?;
        stage(&repo, site, &self.staged)?;
        for (name, revision) in &self.refs {
            repo.reference(name, repo.revparse_single(revision)?.id(), true, "")?;
        }
        for (name, worktree) in &self.worktrees {
            worktree.add(&repo, name, &self.worktree_top(name, site), site)?;
        }
        if self.packed {
            repo.refdb()?.compress()?;
        }
        for (key, value) in &self.config {
            Config::open(&site.repository.common.join("config"))?.set_str(key, value)?;
        }
        Ok(())
    }
}

impl NewCommit {
    fn make(&self, repo: &Repository, site: &Site) -> Result<(), PlantingError> {
        let name = full_name(self.branch.as_ref().unwrap_or(&site.branch));
        let parent = ensure(repo, &name, self.from.as_deref().unwrap_or(&site.trunk))?;
        let mut update = TreeUpdateBuilder::new();
        for path in &self.add {
            let file = site.project.join(path);
            let executable = files::is_executable(&fs::metadata(&file).map_err(files::at(Path::new(path)))?);
            update.upsert(
                from_top(site, path),
                repo.blob(&files::read(&file)?)?,
                if executable { FileMode::BlobExecutable } else { FileMode::Blob },
            )?;
        }
        for (path, text) in &self.files {
            match text {
                Some(text) => update.upsert(from_top(site, path), repo.blob(text.as_bytes())?, FileMode::Blob),
                None => update.remove(from_top(site, path)),
            }?;
        }
        let tree = repo.find_tree(update.create_updated(repo, &parent.tree()?)?)?;
        let author = Signature::new(AUTHOR, EMAIL, &Time::new(self.age.before(site.now).as_second(), 0))?;
        repo.commit(Some(&name), &author, &author, self.message.as_deref().unwrap_or("Work"), &tree, &[&parent])?;
        Ok(())
    }
}

impl Worktree {
    fn add(&self, repo: &Repository, name: &str, path: &Path, site: &Site) -> Result<(), PlantingError> {
        let branch = full_name(self.branch.as_deref().unwrap_or(name));
        let tip = ensure(repo, &branch, &site.trunk)?;
        let mut reference = repo.find_reference(&branch)?;
        site.make_folder(path.parent().unwrap_or(path))?;
        let added = repo.worktree(name, path, Some(WorktreeAddOptions::new().reference(Some(&reference))))?;
        let own = Repository::open_from_worktree(&added)?;
        if self.detached {
            own.set_head_detached(tip.id())?;
            reference.delete()?;
        }
        for (file, text) in &self.files {
            match text {
                Some(text) => site.write(&path.join(from_top(site, file)), text.as_bytes())?,
                None => site.clear(&path.join(from_top(site, file)))?,
            }
        }
        stage(&own, site, &self.staged)
    }
}

/// A case's paths are from the project, which need not be the top of its repository.
fn from_top(site: &Site, path: &str) -> String {
    files::slashed(&site.folder_in_repository().join(path))
}

fn full_name(branch: &str) -> String {
    if branch.starts_with("refs/") { branch.into() } else { format!("refs/heads/{branch}") }
}

/// The commit of ref `name`, which is made at `from` if it is new.
fn ensure<'r>(repo: &'r Repository, name: &str, from: &str) -> Result<Commit<'r>, git2::Error> {
    let create = |_| repo.reference(name, repo.revparse_single(from)?.peel_to_commit()?.id(), false, "");
    repo.find_reference(name).or_else(create)?.peel_to_commit()
}

/// Brings the index and the files from one tree to another.
fn catch_up(
    repo: &Repository,
    site: &Site,
    (old, new): (&Tree, &Tree),
    planted: &[&Path],
) -> Result<(), PlantingError> {
    if old.id() == new.id() {
        return Ok(());
    }
    let mut index = repo.index()?;
    for change in repo.diff_tree_to_tree(Some(old), Some(new), None)?.deltas() {
        let file = change.new_file();
        let Some(relative) = file.path() else { continue };
        let path = site.repository.top.join(relative);
        let ours = !planted.contains(&path.as_path());
        if !file.exists() {
            index.remove_path(relative)?;
            ours.then(|| site.clear(&path)).transpose()?;
            continue;
        }
        let blob = repo.find_blob(file.id())?;
        if ours {
            site.write(&path, blob.content())?;
        }
        match files::read(&path).is_ok_and(|on_disk| on_disk == blob.content()) {
            true => index.add_path(relative)?,
            false => index.add(&super::baseline::index_entry(
                files::slashed(relative).into(),
                file.mode().into(),
                file.id(),
            ))?,
        }
    }
    Ok(index.write()?)
}

fn stage(repo: &Repository, site: &Site, paths: &[String]) -> Result<(), PlantingError> {
    if paths.is_empty() {
        return Ok(());
    }
    let mut index = repo.index()?;
    for written in paths {
        let path = &PathBuf::from(from_top(site, written));
        match repo.workdir().is_some_and(|top| top.join(path).symlink_metadata().is_ok()) {
            true => index.add_path(path)?,
            false if index.get_path(path, 0).is_some() => index.remove_path(path)?,
            false => return Err(format!("`staged` names {written}, which is not planted").into()),
        }
    }
    Ok(index.write()?)
}
