//! One world, from building it to getting the answer out.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs, io};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::copy::{self, Copying, Modes};
use super::needs::{SHARED, Sorting};
use super::scene::Scene;
use super::stage::FirstCommit;
use super::template::Template;
use super::{Stage, environment};
use crate::agents;
use crate::confine::{self, Level, Sandbox, Walls};
use crate::git::history::History;
use crate::git::usage::Usage;
use crate::git::{TRUNK, baseline};
use crate::util::files;
use crate::util::site::{Layout, Site};

/// With more files than this around the project, a copied world only links to them until something asks git.
const MANY_FILES: usize = 500;

/// Work that is done inside a world. It must join every thread that it starts.
pub(crate) trait Task: Serialize + DeserializeOwned {
    type Output: Serialize + DeserializeOwned;

    fn perform(self, site: &Site) -> Self::Output;
}

/// What a case asks of its world, with placeholders still in it.
#[derive(Clone, Debug, Default)]
pub(crate) struct WorldSpec {
    pub scene: Scene,
    pub branch: Option<String>,
    pub cwd: Option<String>,
    pub without: Vec<String>,
    /// Having no network is the point, and no difference from the user's machine.
    pub offline: bool,
    /// Something in the world serves on loopback.
    pub needs_a_port: bool,
    /// The paths that programs look up can be recorded, which slows them down.
    pub records_lookups: bool,
    /// Taken as they are, as the client takes a settings file's.
    pub live_env: BTreeMap<String, String>,
    pub env: BTreeMap<String, String>,
}

pub(crate) struct Visit<T> {
    pub site: Site,
    /// The error is the reason why the case could not be planted.
    pub output: Result<T, String>,
    /// What git was asked for, if it was run.
    pub git: Option<Usage>,
}

/// What is left to do on entering a world.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Arrival {
    commit: FirstCommit,
    /// These are set after planting, since a read-only folder could not be planted in.
    modes: Modes,
}

#[derive(Serialize, Deserialize)]
struct Request<T> {
    site: Site,
    scene: Scene,
    task: T,
    entry: Arrival,
}

#[derive(Serialize, Deserialize)]
struct Response<T> {
    output: Result<T, String>,
    /// Something looked into a hollow repository, so the output does not count.
    missed_history: bool,
    git: Option<Usage>,
}

/// A world made of copies. It is removed when this is dropped.
pub(crate) struct Copied {
    pub site: Site,
}

impl Drop for Copied {
    fn drop(&mut self) {
        if let Some(copy) = &self.site.copy {
            confine::remove_tree(copy);
        }
    }
}

impl Stage {
    /// Runs the task that `make` gives in a fresh, confined world.
    pub(crate) fn visit<T: Task>(
        &self,
        spec: &WorldSpec,
        make: impl Fn(&Template) -> T,
    ) -> io::Result<Visit<T::Output>> {
        let has_git = self.has_git() || spec.branch.is_some() || spec.scene.asks_for_git();
        // Committing a large project takes time, and most instruments never look at the commit. So
        // they get a hollow repository first. A world has no effects, so one that looks is run again.
        let is_worth_committing =
            !has_git || self.history_is_cheap() || spec.scene.history.is_some() || spec.scene.change.is_some();
        let mut commit = if is_worth_committing { FirstCommit::Full } else { FirstCommit::Hollow };
        loop {
            let repository = if has_git { Some(self.repository(commit)?.as_path()) } else { None };
            let (visit, missed_history) = match self.sandbox.reached().level {
                Level::Namespaces => self.visit_mounted(spec, repository, commit, &make)?,
                _ => self.visit_copied(spec, repository, commit, &make)?,
            };
            if !missed_history {
                return Ok(visit);
            }
            commit = FirstCommit::Full;
        }
    }

    fn visit_mounted<T: Task>(
        &self,
        spec: &WorldSpec,
        repository: Option<&Path>,
        commit: FirstCommit,
        make: &impl Fn(&Template) -> T,
    ) -> io::Result<(Visit<T::Output>, bool)> {
        let mut site = self.site(spec, None, repository.is_some());
        let search_path = search_path(&site);
        let mounts = self.mounts(repository, &search_path, &spec.without)?;
        site.writable = confine::writable_layers(&mounts);
        set_search_path(&mut site, spec, search_path)?;
        enter(&self.sandbox, &Walls::Namespaces(mounts), site, spec, make, Arrival { commit, modes: Vec::new() })
    }

    fn visit_copied<T: Task>(
        &self,
        spec: &WorldSpec,
        repository: Option<&Path>,
        commit: FirstCommit,
        make: &impl Fn(&Template) -> T,
    ) -> io::Result<(Visit<T::Output>, bool)> {
        let (copied, modes) = self.copy(spec, &self.sandbox.scratch.roomy, repository, commit)?;
        let mut site = copied.site.clone();
        if spec.needs_a_port {
            site.port = std::net::TcpListener::bind((std::net::Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        }
        let copy = site.copy.clone().unwrap_or_default();
        let (walls, wrapper) = self.sandbox.around(&copy, site.port);
        let site = Site { wrapper, writable: vec![(copy.clone(), copy)], ..site };
        enter(&self.sandbox, &walls, site, spec, make, Arrival { commit, modes })
    }

    /// An unconfined world with a repository, for code that runs in this process. The case is not yet planted.
    pub(crate) fn copy_here(&self, spec: &WorldSpec) -> io::Result<Copied> {
        let scratch = &self.sandbox.scratch;
        let parent = if self.needs.only.is_some() { &scratch.quick } else { &scratch.roomy };
        Ok(self.copy(spec, parent, Some(self.repository(FirstCommit::Full)?), FirstCommit::Full)?.0)
    }

    fn copy(
        &self,
        spec: &WorldSpec,
        parent: &Path,
        repository: Option<&Path>,
        commit: FirstCommit,
    ) -> io::Result<(Copied, Modes)> {
        let folder = self.sandbox.scratch.folder_in(parent)?;
        let mut copied = Copied { site: self.site(spec, Some(folder), repository.is_some()) };
        let (site, mut modes) = (&mut copied.site, Vec::new());
        fs::create_dir_all(&site.tmp)?;
        for folder in &site.moved {
            fs::create_dir_all(site.place_of(folder))?;
        }
        let inner: Vec<_> = self.views.iter().map(|view| view.root.clone()).chain(self.needs.named.clone()).collect();
        for view in &self.views {
            let is_around = view.sorting == Sorting::Project
                && view.root != self.needs.project
                && !self.needs.plugins.contains(&view.root);
            let only_towards =
                (commit == FirstCommit::Hollow && is_around && view.entries.len() > MANY_FILES).then_some(&inner[..]);
            let copying = Copying { view, site: Some(site), outputs: Some(self.copied_outputs()), only_towards };
            modes.extend(copying.to(&site.place_of(&view.root))?);
        }
        if let Some(repository) = repository {
            site.make_folder(&site.repository.common)?;
            files::copy_tree(&repository.join(".git"), &site.repository.common)?;
        }
        let mut search_path = search_path(site);
        for (number, folder) in search_path.iter_mut().enumerate() {
            if !environment::present(folder, &spec.without).is_empty() {
                let stand_in = site.stand_ins().with_extension(number.to_string());
                environment::link_all_but(folder, &spec.without, &stand_in)?;
                *folder = stand_in;
            }
        }
        set_search_path(site, spec, search_path)?;
        Ok((copied, modes))
    }

    fn site(&self, spec: &WorldSpec, copy: Option<PathBuf>, has_git: bool) -> Site {
        let mut site = Site {
            copy,
            has_git,
            nested_worktrees: agents::nested_worktrees(),
            session: uuid::Uuid::new_v4().to_string(),
            now: jiff::Timestamp::now(),
            ..Site::default()
        };
        let roots = || self.views.iter().map(|view| &view.root);
        if site.copy.is_some() {
            site.copied = roots()
                .filter(|root| !roots().any(|outer| outer != *root && root.starts_with(outer)))
                .cloned()
                .collect();
            site.moved = if spec.scene.relocated.is_some() { self.fixed_folders() } else { site.copied.clone() };
        }
        let Layout { top, git, common } = &self.outline.layout;
        site.repository = Layout { top: site.place_of(top), git: site.place_of(git), common: site.place_of(common) };
        site.trunk.clone_from(&self.outline.trunk);
        site.project = site.place_of(&self.views[0].root);
        site.home = site.place_of(&self.needs.home);
        site.user_folders = self.reach.user_folders.placed(|path| site.place_of(path));
        site.plugin = self.needs.plugins.first().map(|plugin| site.place_of(plugin));
        site.tmp = site.place_of(Path::new("/tmp"));
        let names_main = spec.scene.history.as_ref().is_some_and(History::names_main);
        site.branch = spec.branch.as_deref().unwrap_or(if names_main { TRUNK } else { &site.trunk }).into();
        let template = Template::new(&site, &spec.scene);
        let cwd = spec.cwd.as_ref().map_or_else(|| site.project.clone(), |cwd| template.path(cwd));
        let mut env = environment::base(&site);
        let text = |path: &Path| path.to_string_lossy().into_owned();
        env.extend(has_git.then(|| ("GIT_TRACE".into(), text(&site.git_trace()))));
        // The temporary folder may itself lie in a repository.
        env.extend(site.copy.iter().map(|copy| ("GIT_CEILING_DIRECTORIES".into(), text(copy))));
        env.extend(spec.live_env.iter().map(|(name, value)| (name.clone(), site.relocate(value))));
        env.extend(spec.env.iter().map(|(name, value)| (name.clone(), template.fill(value))));
        Site { cwd, env, ..site }
    }

    /// The real folders that are elsewhere in a copied world, and that code may name by their fixed paths.
    pub(super) fn fixed_folders(&self) -> Vec<PathBuf> {
        self.views.iter().map(|view| view.root.clone()).chain(SHARED[..2].iter().map(PathBuf::from)).collect()
    }
}

/// Also tells whether the task looked into a hollow repository.
pub(super) fn enter<T: Task>(
    sandbox: &Sandbox,
    walls: &Walls,
    site: Site,
    spec: &WorldSpec,
    make: &impl Fn(&Template) -> T,
    entry: Arrival,
) -> io::Result<(Visit<T::Output>, bool)> {
    let task = make(&Template::new(&site, &spec.scene));
    let request = Request { site, scene: spec.scene.clone(), task, entry };
    let reply = sandbox.run(walls, spec.records_lookups, &serde_json::to_vec(&request)?)?;
    let Response { output, missed_history, git } = serde_json::from_slice(&reply)?;
    Ok((Visit { site: request.site, output, git }, missed_history))
}

fn search_path(site: &Site) -> Vec<PathBuf> {
    site.env.get("PATH").map_or_else(environment::search_path, |path| env::split_paths(path).collect())
}

fn set_search_path(site: &mut Site, spec: &WorldSpec, folders: Vec<PathBuf>) -> io::Result<()> {
    let stand_ins = spec.scene.has_stand_ins().then(|| site.stand_ins());
    let joined = env::join_paths(stand_ins.into_iter().chain(folders)).map_err(io::Error::other)?;
    site.env.insert("PATH".into(), joined.to_string_lossy().into_owned());
    Ok(())
}

/// The inside of a visit.
pub(super) fn serve<T: Task>(request: &[u8]) -> Vec<u8> {
    let answer = |Request { site, scene, task, entry }: Request<T>| {
        let planted = scene.plant(&site).and_then(|alive| copy::set_modes(&entry.modes).map(|()| alive));
        // Whatever looks into a hollow repository is run again.
        if entry.commit == FirstCommit::Full && site.has_git {
            baseline::assume_unchanged(&site, &scene.unchanged_for_git);
        }
        let watched = baseline::contents_files(&site.repository);
        let is_armed = entry.commit == FirstCommit::Hollow && watched.iter().all(|file| forget_reads(file));
        let output = planted.map(|_alive| task.perform(&site)).map_err(|cause| cause.to_string());
        let missed_history =
            entry.commit == FirstCommit::Hollow && (!is_armed || watched.iter().any(|file| was_read(file)));
        let trace = site.has_git.then(|| files::read_text(&site.git_trace()).ok()).flatten();
        let git = trace.map(|trace| Usage::read(&trace, &site.repository.git));
        serde_json::to_vec(&Response { output, missed_history, git })
    };
    serde_json::from_slice(request).and_then(answer).unwrap_or_default()
}

/// Whether [`was_read`] will now notice a read. Some file systems keep no access times.
fn forget_reads(file: &Path) -> bool {
    let forget = || files::set_modified(file, SystemTime::UNIX_EPOCH).is_ok();
    forget() && fs::read(file).is_ok() && was_read(file) && forget()
}

fn was_read(file: &Path) -> bool {
    !file.metadata().and_then(|meta| meta.accessed()).is_ok_and(|time| time == SystemTime::UNIX_EPOCH)
}
