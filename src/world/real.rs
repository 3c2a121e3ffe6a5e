//! The real project and HOME, for a live reading or a program of the user's.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use super::environment;
use super::needs::{Needs, SHARED};
use super::scene::Scene;
use super::template::Template;
use super::visit::{self, Arrival, Task, Visit, WorldSpec};
use crate::confine::{self, Level, Mount, MountKind, Sandbox, Walls};
use crate::git::checkout;
use crate::util::site::Site;

/// The environment is a control's, so that what was proven is what runs.
pub(crate) fn visit_real<T: Task>(
    sandbox: &Sandbox,
    needs: &Needs,
    env: &BTreeMap<String, String>,
    make: impl Fn(&Template) -> T,
) -> io::Result<Visit<T::Output>> {
    let reach = needs.reach();
    let (project, home) = (needs.project.clone(), needs.home.clone());
    let mut site = Site {
        cwd: project.clone(),
        project,
        home,
        user_folders: reach.user_folders.placed(Path::to_owned),
        tmp: "/tmp".into(),
        now: jiff::Timestamp::now(),
        ..Site::default()
    };
    let walls = if sandbox.reached().level == Level::Namespaces {
        let git = checkout::common_folder(&needs.project);
        let worktrees = checkout::worktrees(&needs.project).into_iter().map(|(top, _)| top);
        let wanted = reach.trees.into_iter().map(|(root, _)| root).chain(reach.kept).chain(git).chain(worktrees);
        let covered = wanted.filter(|path| path.exists() && SHARED.iter().any(|shared| path.starts_with(shared)));
        let mut mounts = super::stage::private_folders();
        mounts.extend(covered.map(|target| Mount { target, kind: MountKind::ReadOnly }));
        mounts.extend(confine::bound_sockets().into_iter().map(|target| Mount { target, kind: MountKind::Hidden }));
        mounts.sort_by_key(|mount| mount.target.components().count());
        Walls::Namespaces(mounts)
    } else {
        site.tmp = sandbox.scratch.folder_in(&sandbox.scratch.roomy)?;
        let walls;
        (walls, site.wrapper) = sandbox.around(&site.tmp, 0);
        walls
    };
    let scene = Scene::default();
    let mut variables = environment::base(&site);
    variables.insert(
        "PATH".into(),
        std::env::join_paths(environment::search_path()).map_err(io::Error::other)?.to_string_lossy().into(),
    );
    variables.extend(env.iter().map(|(name, value)| (name.clone(), Template::new(&site, &scene).fill(value))));
    Ok(visit::enter(
        sandbox,
        &walls,
        Site { env: variables, ..site },
        &WorldSpec::default(),
        &make,
        Arrival::default(),
    )?
    .0)
}

/// No walls, and this process's own environment: for a program that the user has named. It still ends when mustfire does.
#[cfg(feature = "cli")]
pub(crate) fn visit_open<T: Task>(
    sandbox: &Sandbox,
    cwd: &Path,
    make: impl Fn(&Template) -> T,
) -> io::Result<Visit<T::Output>> {
    let site = Site { cwd: cwd.to_owned(), env: super::own_environment(), ..Site::default() };
    Ok(visit::enter(sandbox, &Walls::Open, site, &WorldSpec::default(), &make, Arrival::default())?.0)
}
