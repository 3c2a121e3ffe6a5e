//! What all the worlds of one project share: the views, their layers and the first commit.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::needs::{InRepository, Needs, Reach, SHARED, Sorting};
use super::view::{Presence, View, is_packages};
use super::{copy, environment, layers};
use crate::agents;
use crate::confine::{self, Mount, MountKind, Sandbox};
use crate::git::baseline;
use crate::git::checkout::Checkout;
use crate::git::outline::Outline;
use crate::util::files;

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

/// What a world's repository begins with.
#[derive(Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(super) enum FirstCommit {
    #[default]
    Full,
    /// It is empty, so a run counts only if nothing looks there.
    Hollow,
}

pub(crate) struct Stage {
    pub(super) needs: Needs,
    pub(super) reach: Reach,
    /// One for each tree. The project's is first.
    pub(super) views: Vec<View>,
    pub(super) sandbox: Arc<Sandbox>,
    /// The real repository, or else the one that a case gets when it asks for git.
    pub outline: Outline,
    is_small: bool,
    outputs: OnceLock<HashSet<PathBuf>>,
    pub(super) ignored_data: OnceLock<Vec<PathBuf>>,
    mounts: Lazy<Vec<Mount>>,
    full_repository: Lazy<PathBuf>,
    hollow_repository: Lazy<PathBuf>,
}

impl Stage {
    pub(super) fn survey(needs: &Needs, sandbox: Arc<Sandbox>) -> io::Result<Self> {
        let reach = needs.reach();
        let views: Vec<_> = reach.trees.iter().map(|(root, sorting)| View::of(root, *sorting, needs, &reach)).collect();
        let outline = match &reach.place {
            InRepository::Inside(checkout) => Outline::of(checkout),
            InRepository::Outside | InRepository::Unkept(_) => Outline::fresh(&needs.project),
        };
        let [full_repository, hollow_repository] = [(); 2].map(|()| Lazy(OnceLock::new()));
        let (needs, mounts, outputs) = (needs.clone(), Lazy(OnceLock::new()), OnceLock::new());
        let stage = Self {
            needs,
            reach,
            views,
            sandbox,
            outline,
            is_small: false,
            outputs,
            ignored_data: OnceLock::new(),
            mounts,
            full_repository,
            hollow_repository,
        };
        let committed: Vec<_> = stage.in_repository(&[Presence::Committed]).take(FEW_FILES + 1).collect();
        let size = |path: &PathBuf| path.symlink_metadata().map_or(0, |meta| meta.len());
        let is_small = committed.len() <= FEW_FILES && committed.iter().map(size).sum::<u64>() <= FEW_BYTES;
        Ok(Self { is_small, ..stage })
    }

    /// Whether the project really is in a repository.
    pub(crate) fn has_git(&self) -> bool {
        !matches!(self.reach.place, InRepository::Outside)
    }

    /// The folders that hold the project's own files.
    #[cfg(feature = "cli")]
    pub(crate) fn folders(&self) -> impl Iterator<Item = PathBuf> {
        self.views[0].paths(&[Presence::Folder]).chain([self.needs.project.clone()])
    }

    /// The real paths that are present in one of these ways, in the project and the rest of its work tree.
    fn in_repository(&self, wanted: &[Presence]) -> impl Iterator<Item = PathBuf> {
        let is_in_it = |view: &&View| view.root == self.needs.project || view.root == self.outline.layout.top;
        self.views.iter().filter(is_in_it).flat_map(move |view| view.paths(wanted))
    }

    /// The build output that a copied world has a copy of. The rest is too large, and is linked.
    pub(super) fn copied_outputs(&self) -> &HashSet<PathBuf> {
        let is_copied = |folder: &PathBuf| self.needs.keep.contains(folder) || copy::is_small(folder);
        self.outputs.get_or_init(|| self.outputs().filter(is_copied).collect())
    }

    pub(super) fn outputs(&self) -> impl Iterator<Item = PathBuf> {
        let projects = self.views.iter().filter(|view| view.sorting == Sorting::Project);
        projects.flat_map(|view| view.paths(&[Presence::Whole])).filter(|folder| !is_packages(folder))
    }

    /// Whether the whole project is committed already, or costs next to nothing to commit.
    pub(super) fn history_is_cheap(&self) -> bool {
        self.is_small || self.full_repository.0.get().is_some()
    }

    /// A folder that holds only `.git`.
    pub(super) fn repository(&self, commit: FirstCommit) -> io::Result<&PathBuf> {
        let (scratch, full) = (&self.sandbox.scratch, commit == FirstCommit::Full);
        if full { &self.full_repository } else { &self.hollow_repository }.get(|| {
            let layer = scratch.folder_in(if full && !self.is_small { &scratch.roomy } else { &scratch.quick })?;
            let committed = if full { self.in_repository(&[Presence::Committed]).collect() } else { Vec::new() };
            let mut excluded: Vec<_> =
                self.in_repository(&[Presence::Present, Presence::Whole, Presence::Locked]).collect();
            let committed = self.without_data(committed, &mut excluded);
            baseline::write(&layer.join(".git"), &self.outline, &committed, &excluded)?;
            Ok(layer)
        })
    }

    /// Moves the huge files that git does not really track, which would only cost time and space, to `excluded`.
    fn without_data(&self, files: Vec<PathBuf>, excluded: &mut Vec<PathBuf>) -> Vec<PathBuf> {
        let is_tracked =
            |path: &Path| matches!(&self.reach.place, InRepository::Inside(checkout) if checkout.tracks(path));
        let is_huge = |path: &Path| path.symlink_metadata().is_ok_and(|meta| meta.len() > files::SIZE_LIMIT);
        let (data, rest): (Vec<_>, _) = files.into_par_iter().partition(|path| is_huge(path) && !is_tracked(path));
        excluded.extend(data);
        rest
    }

    /// The mounts of one world, in order.
    pub(super) fn mounts(
        &self,
        repository: Option<&Path>,
        search_path: &[PathBuf],
        without: &[String],
    ) -> io::Result<Vec<Mount>> {
        let mut mounts = self.mounts.get(|| self.plan())?.clone();
        let layout = &self.outline.layout;
        match repository {
            Some(repository) if layout.is_plain() => {
                let top = mounts.iter_mut().find(|mount| mount.target == layout.top);
                if let Some(Mount { kind: MountKind::Overlay { layers, .. }, .. }) = top {
                    layers.insert(0, repository.to_owned());
                }
            }
            Some(repository) => {
                let kind = MountKind::Overlay { layers: vec![repository.join(".git")], without: Vec::new() };
                mounts.push(Mount { target: layout.common.clone(), kind });
            }
            None => {}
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
        // Git looks for its repository only as far as the mount that it starts in.
        let (project, top) = (&self.views[0], &self.outline.layout.top);
        let whole = self.views[1..].iter().find(|view| view.root == *top).and_then(|top| top.with(project));
        let apart = self.views.iter().filter(|view| whole.is_none() || view.root != *top && view.root != project.root);
        for view in whole.iter().chain(apart) {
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
        let managed = agents::ALL.iter().flat_map(|agent| agent.folders().managed);
        let private = checkouts
            .flat_map(|checkout| [checkout.common, checkout.git])
            .chain([self.needs.fixtures.clone()])
            .chain(managed.map(PathBuf::from).filter(|path| path.exists()));
        let read_only: Vec<_> =
            mounts.iter().filter(|mount| matches!(mount.kind, MountKind::ReadOnly)).cloned().collect();
        let shows =
            |path: &PathBuf| read_only.iter().any(|mount| path.starts_with(&mount.target)) || !self.needs.hides(path);
        let holds_a_tree = |path: &PathBuf| self.views.iter().any(|view| view.root.starts_with(path));
        let is_replaced = |path: &PathBuf| path.starts_with(&self.outline.layout.common);
        let private = private.filter(|path| !in_a_tree(path) && !holds_a_tree(path) && !is_replaced(path));
        let hidden: std::collections::BTreeSet<_> = private.chain(confine::bound_sockets()).filter(shows).collect();
        mounts.extend(hidden.into_iter().map(|target| Mount { target, kind: MountKind::Hidden }));
        Ok(mounts)
    }
}

pub(super) fn private_folders() -> Vec<Mount> {
    let shared = SHARED.iter().map(Path::new).filter(|path| path.is_dir() && !path.is_symlink());
    shared.map(|path| Mount { target: path.into(), kind: MountKind::Private }).collect()
}
