//! Which real folders an instrument needs, and which of the rest it may still see.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::environment;
use super::view::looks_like_state;
use crate::agents::{self, UserFolders};
use crate::git::checkout::Checkout;
use crate::util::files;

/// Folders that others write to. Under namespaces each is replaced by an empty one.
pub(super) const SHARED: [&str; 4] = ["/tmp", "/var/tmp", "/dev/shm", "/run"];

/// Toolchains, their version files and their package caches, from HOME.
const TOOLCHAINS: &str = ".asdf .bun .cargo .conda .deno .dotnet .fnm .gem .gradle .jenv .linuxbrew .m2 .n .nix-profile \
    .nodenv .npm .npm-global .nvm .pixi .proto .pyenv .rbenv .rustup .rvm .rye .sdkman .virtualenvs .volta .yarn \
    anaconda3 go micromamba miniconda3 miniforge3 node_modules .node_modules .nvmrc .node-version .python-version \
    .tool-versions .config/mise .config/uv .local/bin .local/lib .local/pipx .local/share/fnm .local/share/gem \
    .local/share/mise .local/share/pipx .local/share/pnpm .local/share/uv .local/share/virtualenvs .local/state/nix \
    .cache/bun .cache/deno .cache/go-build .cache/mise .cache/node .cache/pip .cache/pnpm .cache/pre-commit \
    .cache/pypoetry .cache/uv .cache/yarn Library/Caches/deno Library/Caches/go-build Library/Python Library/pnpm";

/// All paths are real and absolute.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Needs {
    pub project: PathBuf,
    /// Where given, the only files of the project that are wanted, and nothing of HOME is.
    pub only: Option<Vec<PathBuf>>,
    pub home: PathBuf,
    /// The first is the one that a case's `plugin/` is laid over.
    pub plugins: Vec<PathBuf>,
    pub fixtures: PathBuf,
    /// The paths that registrations and commands mention.
    pub named: BTreeSet<PathBuf>,
    /// What the user asked to keep, whatever it looks like.
    pub keep: BTreeSet<PathBuf>,
}

/// How a tree's state is told from the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sorting {
    /// By what git ignores.
    Project,
    ByName,
    /// Only what is kept stays.
    Home,
    /// Nothing is state.
    Cache,
}

/// The folders that a world has writable, and the paths that it keeps visible.
pub(super) struct Reach {
    pub trees: Vec<(PathBuf, Sorting)>,
    pub kept: BTreeSet<PathBuf>,
    pub user_folders: UserFolders,
    pub place: InRepository,
}

/// The project's place in a repository.
pub(super) enum InRepository {
    Inside(Checkout),
    Outside,
    /// The repository at this path holds HOME or a shared folder, so no world can have it.
    Unkept(PathBuf),
}

impl Needs {
    pub(super) fn reach(&self) -> Reach {
        let project = self.project.clone();
        let mut reach = Reach {
            trees: vec![(project.clone(), Sorting::Project), (self.home.clone(), Sorting::Home)],
            kept: self.keep.clone(),
            place: InRepository::Outside,
            user_folders: UserFolders::in_home(&self.home),
        };
        // Someone whose hooks are all user-level may work in HOME itself.
        if project == self.home {
            reach.trees.remove(0);
        }
        if self.only.is_some() {
            return reach;
        }
        self.add_repository(&mut reach);
        reach.user_folders = UserFolders::of_this_machine(&self.home);
        reach.kept.extend(TOOLCHAINS.split_whitespace().map(|path| self.home.join(path)));
        reach.kept.extend(environment::toolchain_folders().map(|(path, _)| path));
        let search_path: Vec<_> = environment::search_path().into_iter().filter(|path| self.hides(path)).collect();
        let programs = search_path.iter().flat_map(|folder| links_in(folder));
        reach.kept.extend(search_path.iter().map(|folder| self.installation(folder)));
        reach.kept.extend(programs.map(|program| self.installation(&self.folder_or_file(&program))));
        reach.kept.extend(self.named.iter().filter(|path| !looks_like_state(path) && path.is_file()).cloned());
        reach.kept.retain(|path| path.exists() && !self.is_too_wide(path));
        reach.kept.extend(reach.kept.clone().iter().map(|path| files::resolved(path)));

        let mut trees: Vec<_> = self.plugins.iter().map(|plugin| (plugin.clone(), Sorting::Project)).collect();
        let in_project = agents::ALL.iter().map(|agent| project.join(agent.folders().own));
        for own in in_project.chain(reach.user_folders.paths().cloned()) {
            let real = files::resolved(&own);
            trees.extend(
                links_in(&own).into_iter().filter(|target| target.is_dir()).map(|target| (target, Sorting::ByName)),
            );
            if real != own || !own.starts_with(&self.home) {
                trees.push((real, Sorting::ByName));
            }
        }
        for script in self.named.iter().filter(|path| files::is_code(path) && path.is_file()) {
            let folder = self.folder_or_file(&files::resolved(script));
            let top = Checkout::around(&folder).map(|checkout| checkout.top).filter(|top| !self.is_too_wide(top));
            if folder.is_dir()
                && self.hides(&folder)
                && !reach.user_folders.paths().any(|own| folder.starts_with(own))
                && !project.starts_with(&folder)
            {
                trees.push((top.filter(|top| !project.starts_with(top)).unwrap_or(folder), Sorting::ByName));
            }
        }
        let caches =
            environment::toolchain_folders().filter(|(path, written)| *written && !path.starts_with(&self.home));
        trees.extend(caches.map(|(path, _)| (path, Sorting::Cache)));
        for (root, sorting) in trees {
            let within = |(outer, how): &(PathBuf, Sorting)| *how != Sorting::Home && root.starts_with(outer);
            if root.is_dir() && !self.is_too_wide(&root) && !reach.trees.iter().any(within) {
                reach.trees.push((root, sorting));
            }
        }
        reach
    }

    /// The rest of the project's work tree, and the primary one, are in its world as the project is.
    fn add_repository(&self, reach: &mut Reach) {
        let Some(checkout) = Checkout::around(&self.project) else { return };
        if self.is_too_wide(&checkout.top) && checkout.top != self.home {
            reach.place = InRepository::Unkept(checkout.top);
            return;
        }
        for top in [Some(checkout.top.clone()), checkout.primary_top()].into_iter().flatten() {
            if top.is_dir() && !self.is_too_wide(&top) && reach.trees.iter().all(|(root, _)| *root != top) {
                reach.trees.push((top, Sorting::Project));
            }
        }
        reach.place = InRepository::Inside(checkout);
    }

    /// Whether `path` would be gone from a world unless it is kept.
    pub(super) fn hides(&self, path: &Path) -> bool {
        path.starts_with(&self.home) || SHARED.iter().any(|shared| path.starts_with(shared))
    }

    /// Keeping this would bring back all that the world is meant to be without.
    fn is_too_wide(&self, path: &Path) -> bool {
        self.home.starts_with(path)
            || SHARED.iter().any(|shared| Path::new(shared).starts_with(path))
            || [".local", ".local/share", ".config", ".cache"].iter().any(|mixed| path == self.home.join(mixed))
    }

    fn folder_or_file(&self, file: &Path) -> PathBuf {
        file.parent().filter(|folder| !self.is_too_wide(folder)).unwrap_or(file).to_owned()
    }

    /// A folder of programs is of no use without the libraries beside it.
    fn installation(&self, folder: &Path) -> PathBuf {
        let has_more = |parent: &&Path| {
            ["lib", "libexec", "versions", "installs", "share"].iter().any(|name| parent.join(name).is_dir())
        };
        let packages = folder.ancestors().filter(|outer| outer.ends_with("node_modules")).last();
        packages
            .or(folder.parent().filter(|parent| !self.is_too_wide(parent)).filter(has_more))
            .unwrap_or(folder)
            .to_owned()
    }
}

/// Where the symbolic links in `folder` lead, if that is outside it.
fn links_in(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
    links.map(|link| files::resolved(&link.path())).filter(|target| !target.starts_with(folder)).collect()
}
