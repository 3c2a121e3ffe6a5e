//! The files of a commit, and which of them differ in the working tree.

use std::path::{Path, PathBuf};
use std::{fs, io};

use git2::{Delta, DiffOptions, FileMode, Index, Oid, Repository, Tree};

use super::checkout::Checkout;
use super::live::{Repo, Revision, failure};
use crate::util::files;

/// Is given the path, the content and the mode of each file.
type Write<'a> = &'a dyn Fn(&Path, &[u8], u32) -> io::Result<()>;

impl Repo {
    /// From the top of the repository. A file that git does not track yet counts, and one that it ignores does not.
    pub(crate) fn changed_since(&self, revision: Revision) -> io::Result<Vec<PathBuf>> {
        let mut options = DiffOptions::new();
        options.include_untracked(true).recurse_untracked_dirs(true).include_typechange(true);
        let tree = tree_of(&self.0, revision.0)?;
        // The index can be told to overlook a file, so it is not asked.
        let diff = self.0.diff_tree_to_workdir(Some(&tree), Some(&mut options)).map_err(failure)?;
        Ok(diff.deltas().filter_map(|delta| Some(delta.new_file().path()?.to_owned())).collect())
    }

    /// The files of `revision` that the index no longer has.
    pub(crate) fn untracked_since(&self, revision: Revision) -> io::Result<Vec<PathBuf>> {
        let diff = self.0.diff_tree_to_index(Some(&tree_of(&self.0, revision.0)?), None, None).map_err(failure)?;
        let deleted = diff.deltas().filter(|delta| delta.status() == Delta::Deleted);
        Ok(deleted.filter_map(|delta| Some(delta.old_file().path()?.to_owned())).collect())
    }

    /// Puts the files of `revision` into `folder`, with those of the submodules that are checked out.
    pub(crate) fn write_files(&self, revision: Revision, folder: &Path, write: Write) -> io::Result<()> {
        let tree = tree_of(&self.0, revision.0)?;
        let mut index = Index::open(&folder.join(".git/index")).map_err(failure)?;
        // Only ignored files that are tracked all the same depend on it.
        let _ = index.read_tree(&tree).and_then(|()| index.write());
        write_tree(&self.0, &tree, Path::new(""), folder, write)
    }
}

/// Makes `folder` a work tree of the repository of `checkout`, which is not told of it.
pub(crate) fn attach(folder: &Path, checkout: &Checkout) -> io::Result<()> {
    let git = folder.join(".git");
    fs::create_dir(&git)?;
    fs::write(git.join("commondir"), files::slashed(&checkout.common))?;
    fs::copy(checkout.git.join("HEAD"), git.join("HEAD"))?;
    if checkout.git.join("index").exists() {
        fs::copy(checkout.git.join("index"), git.join("index"))?;
    }
    Ok(())
}

fn tree_of(repo: &Repository, commit: Oid) -> io::Result<Tree<'_>> {
    repo.find_commit(commit).and_then(|commit| commit.tree()).map_err(failure)
}

/// `inside` is the place of `tree` in its repository.
fn write_tree(repo: &Repository, tree: &Tree, inside: &Path, folder: &Path, write: Write) -> io::Result<()> {
    for entry in tree {
        let name = String::from_utf8_lossy(entry.name_bytes());
        // Git would not check such a name out either.
        if Path::new(&*name).file_name() != Some(name.as_ref().as_ref()) || name.eq_ignore_ascii_case(".git") {
            continue;
        }
        let (path, inside, mode) = (folder.join(&*name), inside.join(&*name), entry.filemode());
        if mode == i32::from(FileMode::Tree) {
            fs::create_dir(&path)?;
            write_tree(repo, &repo.find_tree(entry.id()).map_err(failure)?, &inside, &path, write)?;
        } else if mode == i32::from(FileMode::Commit) {
            fs::create_dir(&path)?;
            if let Some(inner) = repo.workdir().and_then(|top| Repository::open(top.join(&inside)).ok()) {
                let tree = tree_of(&inner, entry.id()).map_err(files::at(&inside))?;
                write_tree(&inner, &tree, Path::new(""), &path, write)?;
            }
        } else {
            let blob = repo.find_blob(entry.id()).map_err(failure)?;
            match mode == i32::from(FileMode::Link) {
                true => files::symlink(Path::new(&*String::from_utf8_lossy(blob.content())), &path)?,
                false => write(&path, blob.content(), mode as u32 & 0o777)?,
            }
        }
    }
    Ok(())
}
