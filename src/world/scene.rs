//! What a case plants, and planting it. Controls and corpora are both built here.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::Change;
use super::sessions::{PlantedSession, Process};
use super::template::{self, Template};
use crate::git::history::History;
use crate::util::age::Age;
use crate::util::site::Site;
use crate::util::{files, shell};

/// A folder of a case, and the place in the world that it is laid over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Layer {
    Project,
    Home,
    Tmp,
    Plugin,
    Git,
    Bin,
    /// The whole world. No case has it; a mutant does.
    Root,
}

impl Layer {
    pub(crate) const ALL: [(&str, Self); 6] = [
        ("project", Self::Project),
        ("home", Self::Home),
        ("tmp", Self::Tmp),
        ("plugin", Self::Plugin),
        ("git", Self::Git),
        ("bin", Self::Bin),
    ];

    fn base(self, site: &Site) -> PathBuf {
        match self {
            Self::Project => site.project.clone(),
            Self::Home => site.home.clone(),
            Self::Tmp => site.tmp.clone(),
            Self::Plugin => site.plugin.clone().unwrap_or_else(|| site.project.clone()),
            Self::Git => site.repository.common.clone(),
            Self::Bin => site.stand_ins(),
            Self::Root => site.place_of(Path::new("/")),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Content {
    Text(String),
    Bytes(Vec<u8>),
    Link(String),
    Folder,
    Absent,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Planted {
    pub layer: Layer,
    /// From the layer's place. It may hold placeholders.
    pub path: String,
    pub content: Content,
    pub executable: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Scene {
    pub files: Vec<Planted>,
    pub history: Option<History>,
    /// With this, what it plants in the project is staged for a git hook.
    pub change: Option<Change>,
    pub ages: BTreeMap<String, Age>,
    pub sessions: Vec<PlantedSession>,
    /// In a copied world: with this, fixed paths lead into the copy, in planted text and in these real scripts.
    pub relocated: Option<Vec<PathBuf>>,
    /// Real files that are replaced for a purpose of ours. Git must not show them as changed.
    pub unchanged_for_git: Vec<PathBuf>,
}

/// Whatever must stay alive for as long as the scene is in use.
pub(crate) struct Alive {
    _sessions: Vec<Process>,
}

impl Scene {
    /// The names of its stand-in programs.
    pub(crate) fn stand_ins(&self) -> impl Iterator<Item = &str> {
        self.files.iter().filter(|file| file.layer == Layer::Bin && file.executable).map(|file| file.path.as_str())
    }

    pub(super) fn has_stand_ins(&self) -> bool {
        self.files.iter().any(|file| file.layer == Layer::Bin)
    }

    pub(super) fn asks_for_git(&self) -> bool {
        self.history.is_some() || self.change.is_some() || self.files.iter().any(Planted::is_in_the_git_folder)
    }

    pub(crate) fn plants_in_the_git_folder(&self, path: &str) -> bool {
        self.files.iter().any(|file| file.is_in_the_git_folder() && file.path.trim_start_matches(".git/") == path)
    }

    /// Whether it sets `key`, or plants a file that may.
    pub(super) fn configures_git(&self, key: &str) -> bool {
        let is_a_config = |file: &Planted| {
            file.layer == Layer::Git && file.path == "config"
                || [".gitconfig", "git/config"].iter().any(|name| file.path.ends_with(name))
        };
        self.history.iter().flat_map(|history| history.config.keys()).any(|own| own.eq_ignore_ascii_case(key))
            || self.files.iter().any(is_a_config)
            || self.change.is_some() && key.eq_ignore_ascii_case("core.hooksPath")
    }

    pub(crate) fn plant(&self, site: &Site) -> io::Result<Alive> {
        if site.has_git {
            site.repository.connect()?;
        }
        let template = Template::new(site, self);
        // What goes into the git folder or a worktree comes last, so that a case can also damage those.
        let is_late = |file: &Planted| file.is_in_the_git_folder() || file.path.starts_with("${worktree:");
        let (late, early): (Vec<_>, Vec<_>) =
            self.files.iter().map(|file| (file, file.place(site, self))).partition(|(file, _)| is_late(file));
        for (file, path) in &early {
            file.put(path, site, &template)?;
        }
        if self.history.is_some() || site.branch != site.trunk {
            let planted: Vec<_> = early.iter().map(|(_, path)| path.as_path()).collect();
            self.history.clone().unwrap_or_default().build(site, &planted)?;
        }
        if let Some(change) = &self.change {
            change.stage(self, site, &template)?;
        }
        for (file, path) in &late {
            file.put(path, site, &template)?;
        }
        for script in self.relocated.iter().flatten().map(|script| site.place_of(script)) {
            if let Ok(text) = files::read_text(&script) {
                site.write(&script, site.relocate(&text).as_bytes())?;
            }
        }
        if self.has_stand_ins() {
            keep_stand_ins_after_a_login(site)?;
        }
        site.make_folder(&site.cwd)?;
        // In the order of the paths, so that a file's own age follows that of its folder.
        let ages: BTreeMap<_, _> = self.ages.iter().map(|(path, age)| (template.path(path), (path, age))).collect();
        for (path, (written, age)) in ages {
            site.fence(path.parent().unwrap_or(&path))?;
            set_age(&path, age.before(site.now))
                .map_err(|cause| io::Error::other(format!("`ages` names {written}: {cause}")))?;
        }
        let sessions = self.sessions.iter().zip(1..).map(|(session, number)| session.start(number, site, &template));
        Ok(Alive { _sessions: sessions.collect::<io::Result<_>>()? })
    }
}

impl Planted {
    /// `text` where the real file `path` is.
    pub(crate) fn in_place_of(path: &Path, text: &str) -> Self {
        let names: PathBuf = path.components().filter(|part| matches!(part, Component::Normal(_))).collect();
        let (path, content) = (template::escape(&files::slashed(&names)), Content::Text(template::escape(text)));
        Self { layer: Layer::Root, path, content, executable: false }
    }

    fn is_in_the_git_folder(&self) -> bool {
        self.layer == Layer::Git || self.path.starts_with(".git/")
    }

    pub(super) fn is_in_the_work_tree(&self) -> bool {
        self.layer == Layer::Project && !self.is_in_the_git_folder() && !self.path.starts_with("${worktree:")
    }

    pub(crate) fn place(&self, site: &Site, scene: &Scene) -> PathBuf {
        // Where the project has no `.git` folder of its own, a case still means the repository's.
        let (layer, path) = match self.path.strip_prefix(".git/").filter(|_| self.layer == Layer::Project) {
            Some(inside) => (Layer::Git, inside),
            None => (self.layer, self.path.as_str()),
        };
        files::written(&Template::new(site, scene).fill(path), &layer.base(site), &site.home)
    }

    fn put(&self, path: &Path, site: &Site, template: &Template) -> io::Result<()> {
        match &self.content {
            Content::Text(text) => site.write(path, template.fill(text).as_bytes())?,
            Content::Bytes(bytes) => site.write(path, bytes)?,
            Content::Link(target) => {
                site.clear(path).and_then(|()| files::symlink(Path::new(&template.fill(target)), path))?
            }
            Content::Folder if self.path == ".git" => {}
            Content::Folder => site.make_folder(path)?,
            Content::Absent if path.is_dir() && !path.is_symlink() => {
                site.make_folder(path).and_then(|()| fs::remove_dir_all(path))?
            }
            Content::Absent => site.clear(path)?,
        }
        if self.executable { files::set_mode(path, 0o755) } else { Ok(()) }
    }
}

/// A login shell, as in `bash -lc`, sets PATH anew before it reads the user's profile.
fn keep_stand_ins_after_a_login(site: &Site) -> io::Result<()> {
    let profile = [".bash_profile", ".profile"].map(|name| site.home.join(name)).into_iter();
    let profile = profile.reduce(|first, other| if first.exists() { first } else { other }).unwrap_or_default();
    let own = files::read_text(&profile).unwrap_or_default();
    site.write(
        &profile,
        format!("{own}\nPATH={}:$PATH\n", shell::quote(&site.stand_ins().to_string_lossy())).as_bytes(),
    )
}

/// A folder passes its age to all that it holds, but for a git folder.
fn set_age(path: &Path, time: jiff::Timestamp) -> io::Result<()> {
    if path.symlink_metadata()?.is_dir() {
        for entry in fs::read_dir(path)?.flatten().filter(|entry| entry.file_name() != ".git") {
            set_age(&entry.path(), time)?;
        }
    }
    files::set_modified(path, time.try_into().map_err(io::Error::other)?)
}
