//! One world, from building it to getting the answer out.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs, io};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::scene::Scene;
use super::template::Template;
use super::{Stage, environment, layers};
use crate::confine::{self, Level, Sandbox, Walls};
use crate::git::{TRUNK, baseline};
use crate::site::Site;

/// Work that is done inside a world. It must join every thread that it starts.
pub(crate) trait Task: Serialize + DeserializeOwned {
    type Output: Serialize + DeserializeOwned;

    fn perform(self, site: &Site) -> Self::Output;
}

/// What a case asks of its world, with placeholders still in it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Wishes {
    pub scene: Scene,
    pub branch: Option<String>,
    pub cwd: Option<String>,
    pub without: Vec<String>,
    /// Something in the world serves on loopback.
    pub needs_a_port: bool,
    /// Taken as they are, as the client takes a settings file's.
    pub live_env: BTreeMap<String, String>,
    pub env: BTreeMap<String, String>,
}

pub(crate) struct Visit<T> {
    pub site: Site,
    /// The error is the reason why the case could not be planted.
    pub output: Result<T, String>,
    pub wanted_network: bool,
}

#[derive(Serialize, Deserialize)]
struct Request<T> {
    site: Site,
    scene: Scene,
    task: T,
    hollow: bool,
}

#[derive(Serialize, Deserialize)]
struct Response<T> {
    output: Result<T, String>,
    /// Something looked into a hollow repository, so the output does not count.
    missed_history: bool,
}

/// A world made of copies. It is removed when this is dropped.
pub(crate) struct Copied {
    pub site: Site,
}

impl Drop for Copied {
    fn drop(&mut self) {
        self.site.copy.as_deref().map(confine::remove_tree);
    }
}

impl Stage {
    /// Runs the task that `make` gives in a fresh, confined world.
    pub(crate) fn visit<T: Task>(
        &self,
        wishes: &Wishes,
        make: impl Fn(&Template) -> T,
    ) -> io::Result<Visit<T::Output>> {
        if self.sandbox.reached().level != Level::Namespaces {
            let mut copied = self.copy(wishes, &self.sandbox.scratch.roomy)?;
            if wishes.needs_a_port {
                copied.site.port =
                    std::net::TcpListener::bind((std::net::Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
            }
            let (walls, wrapper) =
                self.sandbox.around(copied.site.copy.as_deref().unwrap_or(Path::new("")), copied.site.port);
            copied.site.wrapper = wrapper;
            return Ok(enter(&self.sandbox, &walls, copied.site.clone(), &wishes.scene, &make, false)?.0);
        }
        // Committing a large project takes time, and most instruments never look at the commit. So
        // they get a hollow repository first. A world has no effects, so one that looks is run again.
        let mut full = self.history_is_cheap() || wishes.scene.history.is_some();
        loop {
            let mut site = self.site(wishes, None);
            let search_path = search_path(&site);
            let walls = Walls::Namespaces(self.mounts(self.repository(full)?, &search_path, &wishes.without)?);
            set_search_path(&mut site, wishes, search_path)?;
            match enter(&self.sandbox, &walls, site, &wishes.scene, &make, !full)? {
                (visit, false) => return Ok(visit),
                (_, true) => full = true,
            }
        }
    }

    /// An unconfined world for code that runs in this process, with the case not yet planted.
    pub(crate) fn copy_here(&self, wishes: &Wishes) -> io::Result<Copied> {
        let scratch = &self.sandbox.scratch;
        self.copy(wishes, if self.needs.only.is_some() { &scratch.quick } else { &scratch.roomy })
    }

    fn copy(&self, wishes: &Wishes, parent: &Path) -> io::Result<Copied> {
        let mut copied = Copied { site: self.site(wishes, Some(self.sandbox.scratch.folder_in(parent)?)) };
        let site = &mut copied.site;
        fs::create_dir_all(&site.tmp)?;
        for view in &self.views {
            layers::copy(view, &site.place_of(&view.root), Some(site))?;
        }
        crate::files::copy_tree(&self.repository(true)?.join(".git"), &site.project.join(".git"))?;
        let mut search_path = search_path(site);
        for (number, folder) in search_path.iter_mut().enumerate() {
            if !environment::present(folder, &wishes.without).is_empty() {
                let stand_in = site.stand_ins().with_extension(number.to_string());
                environment::link_all_but(folder, &wishes.without, &stand_in)?;
                *folder = stand_in;
            }
        }
        set_search_path(site, wishes, search_path)?;
        Ok(copied)
    }

    fn site(&self, wishes: &Wishes, copy: Option<PathBuf>) -> Site {
        let mut site =
            Site { copy, session: uuid::Uuid::new_v4().to_string(), now: jiff::Timestamp::now(), ..Site::default() };
        let roots = || self.views.iter().map(|view| &view.root);
        if site.copy.is_some() {
            site.copied = roots()
                .filter(|root| !roots().any(|outer| outer != *root && root.starts_with(outer)))
                .cloned()
                .collect();
        }
        site.project = site.place_of(&self.views[0].root);
        site.home = site.place_of(&self.needs.home);
        site.user_folder = site.place_of(&self.reach.user_folder);
        site.plugin = self.needs.plugins.first().map(|plugin| site.place_of(plugin));
        site.tmp = site.place_of(Path::new("/tmp"));
        site.branch = wishes.branch.clone().unwrap_or_else(|| TRUNK.into());
        let template = Template::new(&site, &wishes.scene);
        let cwd = wishes.cwd.as_ref().map_or_else(|| site.project.clone(), |cwd| template.path(cwd));
        let mut env = environment::base(&site);
        env.extend(wishes.live_env.iter().map(|(name, value)| (name.clone(), site.relocate(value))));
        env.extend(wishes.env.iter().map(|(name, value)| (name.clone(), template.fill(value))));
        Site { cwd, env, ..site }
    }
}

/// Also tells whether the task looked into a hollow repository.
pub(super) fn enter<T: Task>(
    sandbox: &Sandbox,
    walls: &Walls,
    site: Site,
    scene: &Scene,
    make: &impl Fn(&Template) -> T,
    hollow: bool,
) -> io::Result<(Visit<T::Output>, bool)> {
    let task = make(&Template::new(&site, scene));
    let request = Request { site, scene: scene.clone(), task, hollow };
    let reply = sandbox.run(walls, &serde_json::to_vec(&request)?)?;
    let Response { output, missed_history } = serde_json::from_slice(&reply.bytes)?;
    Ok((Visit { site: request.site, output, wanted_network: reply.wanted_network }, missed_history))
}

fn search_path(site: &Site) -> Vec<PathBuf> {
    site.env.get("PATH").map_or_else(environment::search_path, |path| env::split_paths(path).collect())
}

fn set_search_path(site: &mut Site, wishes: &Wishes, folders: Vec<PathBuf>) -> io::Result<()> {
    let stand_ins = wishes.scene.has_stand_ins().then(|| site.stand_ins());
    let joined = env::join_paths(stand_ins.into_iter().chain(folders)).map_err(io::Error::other)?;
    site.env.insert("PATH".into(), joined.to_string_lossy().into_owned());
    Ok(())
}

/// The inside of a visit.
pub(super) fn serve<T: Task>(request: &[u8]) -> Vec<u8> {
    let answer = |Request { site, scene, task, hollow }: Request<T>| {
        let planted = scene.plant(&site).map_err(|cause| cause.to_string());
        let watched = baseline::contents_files().map(|file| site.project.join(".git").join(file));
        let never = SystemTime::UNIX_EPOCH;
        let armed = hollow && watched.iter().all(|file| crate::files::set_modified(file, never).is_ok());
        let output = planted.map(|_alive| task.perform(&site));
        let untouched =
            |file: &PathBuf| file.metadata().and_then(|meta| meta.accessed()).is_ok_and(|time| time == never);
        serde_json::to_vec(&Response { output, missed_history: hollow && !(armed && watched.iter().all(untouched)) })
    };
    serde_json::from_slice(request).and_then(answer).unwrap_or_default()
}
