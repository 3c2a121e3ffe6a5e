//! What all the worlds of one project share: the views, their layers and the first commit.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::needs::{Needs, Reach, SHARED};
use super::view::{Fate, View};
use super::{environment, layers};
use crate::confine::{self, Mount, MountKind, Sandbox};
use crate::files;
use crate::git::baseline;
use crate::git::checkout::Checkout;

/// A project within both limits is committed at once: that is cheaper than running one control twice.
const FEW_FILES: usize = 200;
const FEW_BYTES: u64 = 4 << 20;

/// Work that is done on first use. Its failure is kept too.
struct Lazy<T>(OnceLock<Result<T, String>>);

impl<T> Lazy<T> {
    fn get(&self, make: impl FnOnce() -> io::Result<T>) -> io::Result<&T> {
        self.0
            .get_or_init(|| make().map_err(|cause| cause.to_string()))
            .as_ref()
            .map_err(|cause| io::Error::other(cause.clone()))
    }
}

pub(crate) struct Stage {
    pub(super) needs: Needs,
    pub(super) reach: Reach,
    /// One for each tree. The project's is first.
    pub(super) views: Vec<View>,
    pub(super) sandbox: Arc<Sandbox>,
    is_small: bool,
    mounts: Lazy<Vec<Mount>>,
    full_repository: Lazy<PathBuf>,
    hollow_repository: Lazy<PathBuf>,
}

impl Stage {
    pub(super) fn survey(needs: &Needs, sandbox: Arc<Sandbox>) -> io::Result<Self> {
        let reach = needs.reach();
        let views: Vec<_> = reach.trees.iter().map(|(root, sorting)| View::of(root, *sorting, needs, &reach)).collect();
        let committed = views[0].having(&[Fate::Committed]);
        let size = |path: &&Path| views[0].root.join(path).symlink_metadata().map_or(0, |meta| meta.len());
        let is_small = committed.len() <= FEW_FILES && committed.iter().map(size).sum::<u64>() <= FEW_BYTES;
        let [full_repository, hollow_repository] = [(); 2].map(|()| Lazy(OnceLock::new()));
        let mounts = Lazy(OnceLock::new());
        Ok(Self { needs: needs.clone(), reach, views, sandbox, is_small, mounts, full_repository, hollow_repository })
    }

    /// Whether the whole project is committed already, or costs next to nothing to commit.
    pub(super) fn history_is_cheap(&self) -> bool {
        self.is_small || self.full_repository.0.get().is_some()
    }

    /// A folder that holds only `.git`. A hollow one has an empty commit in place of the project.
    pub(super) fn repository(&self, full: bool) -> io::Result<&PathBuf> {
        let (view, scratch) = (&self.views[0], &self.sandbox.scratch);
        if full { &self.full_repository } else { &self.hollow_repository }.get(|| {
            let layer = scratch.folder_in(if full && !self.is_small { &scratch.roomy } else { &scratch.quick })?;
            let committed = if full { view.having(&[Fate::Committed]) } else { Vec::new() };
            baseline::write(&layer.join(".git"), &view.root, &committed, &view.having(&[Fate::Present, Fate::Whole]))?;
            Ok(layer)
        })
    }

    /// The mounts of one world, in order.
    pub(super) fn mounts(
        &self,
        repository: &Path,
        search_path: &[PathBuf],
        without: &[String],
    ) -> io::Result<Vec<Mount>> {
        let mut mounts = self.mounts.get(|| self.plan())?.clone();
        for mount in mounts.iter_mut().filter(|mount| mount.target == self.views[0].root) {
            if let MountKind::Overlay { layers, .. } = &mut mount.kind {
                layers.insert(0, repository.to_owned());
            }
        }
        for folder in search_path.iter().filter(|folder| !without.is_empty() && folder.is_absolute()) {
            let (target, without) = (files::resolved(folder), environment::present(folder, without));
            if !without.is_empty() {
                mounts.push(Mount { kind: MountKind::Overlay { layers: vec![target.clone()], without }, target });
            }
        }
        mounts.sort_by_key(|mount| mount.target.components().count());
        Ok(mounts)
    }

    fn plan(&self) -> io::Result<Vec<Mount>> {
        let mut mounts = private_folders();
        for view in &self.views {
            mounts.extend(layers::mounts(view, &self.sandbox.scratch)?);
        }
        let in_a_tree = |path: &Path| self.views.iter().any(|view| path.starts_with(&view.root));
        let mut brought_back: Vec<&PathBuf> = Vec::new();
        for path in self.reach.kept.iter().filter(|path| self.needs.hides(path) && !in_a_tree(path) && path.exists()) {
            if !brought_back.iter().any(|outer| path.starts_with(outer)) {
                brought_back.push(path);
                mounts.push(Mount { target: path.clone(), kind: MountKind::ReadOnly });
            }
        }
        let checkouts = self.views.iter().filter_map(|view| Checkout::around(&view.root));
        let private = checkouts
            .flat_map(|checkout| [checkout.common, checkout.git])
            .chain([self.needs.fixtures.clone()])
            .chain(crate::claude::folders::MANAGED.map(PathBuf::from).into_iter().filter(|path| path.exists()));
        let read_only: Vec<_> =
            mounts.iter().filter(|mount| matches!(mount.kind, MountKind::ReadOnly)).cloned().collect();
        let shows =
            |path: &PathBuf| read_only.iter().any(|mount| path.starts_with(&mount.target)) || !self.needs.hides(path);
        let holds_a_tree = |path: &PathBuf| self.views.iter().any(|view| view.root.starts_with(path));
        let private = private.filter(|path| !in_a_tree(path) && !holds_a_tree(path));
        let hidden: std::collections::BTreeSet<_> = private.chain(confine::bound_sockets()).filter(shows).collect();
        mounts.extend(hidden.into_iter().map(|target| Mount { target, kind: MountKind::Hidden }));
        Ok(mounts)
    }
}

pub(super) fn private_folders() -> Vec<Mount> {
    let shared = SHARED.iter().map(Path::new).filter(|path| path.is_dir() && !path.is_symlink());
    shared.map(|path| Mount { target: path.into(), kind: MountKind::Private }).collect()
}
