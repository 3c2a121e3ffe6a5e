//! The change that a git hook is tried on, and the remote that it is pushed to. Both are inside a world.

use std::path::{Path, PathBuf};
use std::{fs, io};

use git2::{Oid, Repository, Signature};

use super::{AUTHOR, EMAIL};
use crate::util::site::Site;

pub(crate) const REMOTE: &str = "origin";

/// Stages those of `paths` that are in the work tree, even where git ignores them. Tells whether anything is then staged.
pub(crate) fn stage(site: &Site, paths: &[PathBuf]) -> io::Result<bool> {
    let work = || -> Result<bool, git2::Error> {
        let repo = Repository::open(&site.repository.top)?;
        let mut index = repo.index()?;
        for (path, inside) in
            paths.iter().filter_map(|path| Some((path, path.strip_prefix(&site.repository.top).ok()?)))
        {
            match path.symlink_metadata() {
                Ok(meta) if meta.is_dir() => {}
                Ok(_) => index.add_path(inside)?,
                Err(_) => index.remove_path(inside).and_then(|()| index.remove_dir(inside, 0))?,
            }
        }
        index.write()?;
        Ok(index.write_tree()? != repo.head()?.peel_to_tree()?.id())
    };
    work().map_err(io::Error::other)
}

/// Commits what is staged, past any hook. Returns a new bare repository, which is now the remote.
pub(crate) fn commit_for_a_push(site: &Site, message: &str) -> io::Result<PathBuf> {
    let folder = site.tmp.join(".remote.git");
    Repository::init_bare(&folder).map_err(io::Error::other)?;
    fs::write(
        folder.join("objects/info/alternates"),
        format!("{}\n", site.repository.common.join("objects").display()),
    )?;
    let work = || -> Result<(), git2::Error> {
        let repo = Repository::open(&site.repository.top)?;
        let (parent, author) = (repo.head()?.peel_to_commit()?, Signature::now(AUTHOR, EMAIL)?);
        let tree = repo.find_tree(repo.index()?.write_tree()?)?;
        repo.commit(Some("HEAD"), &author, &author, message, &tree, &[&parent])?;
        mirror_what_is_known(&repo, &Repository::open_bare(&folder)?, &site.trunk)?;
        lead_to(&repo, &folder.to_string_lossy())
    };
    work().map_err(io::Error::other)?;
    Ok(folder)
}

/// The remote gets the branches that the world has of it, and at least the trunk at the first commit.
fn mirror_what_is_known(repo: &Repository, remote: &Repository, trunk: &str) -> Result<(), git2::Error> {
    let prefix = format!("refs/remotes/{REMOTE}/");
    if repo.find_reference(&format!("{prefix}{trunk}")).is_err() {
        let first = std::iter::successors(Some(repo.head()?.peel_to_commit()?), |own| own.parent(0).ok()).last();
        repo.reference(&format!("{prefix}{trunk}"), first.map_or(Oid::ZERO_SHA1, |own| own.id()), true, "")?;
    }
    for reference in repo.references_glob(&format!("{prefix}*"))?.flatten() {
        if let Some(id) = reference.target() {
            remote.reference(&reference.name()?.replacen(&prefix, "refs/heads/", 1), id, true, "")?;
        }
    }
    remote.config()?.set_str("receive.denyDeleteCurrent", "ignore")
}

/// The remote keeps its real address, for hooks that look at that, and nothing goes there.
fn lead_to(repo: &Repository, folder: &str) -> Result<(), git2::Error> {
    let mut config = repo.config()?;
    match config.get_string(&format!("remote.{REMOTE}.url")) {
        Ok(address) => config.set_str(&format!("url.{folder}.insteadOf"), &address)?,
        Err(_) => _ = repo.remote(REMOTE, folder)?,
    }
    config.set_str(&format!("remote.{REMOTE}.pushurl"), folder)
}

/// Where HEAD is in the git folder `git`, and in a bare repository every ref.
pub(crate) fn tips(git: &Path) -> io::Result<Vec<(String, Option<Oid>)>> {
    let work = || -> Result<_, git2::Error> {
        let repo = Repository::open(git)?;
        let all = if repo.is_bare() { repo.references()?.flatten().collect() } else { vec![repo.head()?] };
        Ok(all.iter().map(|own| (String::from_utf8_lossy(own.name_bytes()).into(), own.target())).collect())
    };
    work().map_err(io::Error::other)
}
