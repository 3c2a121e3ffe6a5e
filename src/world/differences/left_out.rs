//! The real files that a world leaves out, and that a run may have wanted.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::{Difference, Remedy, Signs};
use crate::agents;
use crate::confine::{Access, Lookup};
use crate::script::Script;
use crate::util::site::Site;
use crate::util::{files, text};
use crate::world::needs::Sorting;
use crate::world::scene::Content;
use crate::world::view::{Presence, View, is_packages, looks_like_state};
use crate::world::{Stage, WorldSpec};

impl Stage {
    /// The files that the run said it missed, and the ignored ones that its code `may_open`, by their names.
    pub(super) fn of_files(&self, signs: &Signs, may_open: impl Fn(&str) -> bool) -> Vec<Difference> {
        let withheld = |paths: &[PathBuf]| self.withheld(paths, signs.site, signs.spec).into_iter();
        // Starting without state is the point of a world, so only a crash is excused by that.
        let missed = withheld(signs.missed).filter(|path| signs.crashed || !self.is_state(path));
        let named = self.ignored_data().iter().filter(|path| may_open(&files::name(path)));
        let named = withheld(&named.map(|path| signs.site.place_of(path)).collect::<Vec<_>>());
        let unheard =
            |path: PathBuf| Difference { remedy: Some(Remedy::KeepText(path.clone())), ..self.left_out(&path) };
        missed.map(|path| self.left_out(&path)).chain(named.map(unheard)).collect()
    }

    /// The real paths behind `missed` that exist and that the world left out, unless the case removes them on purpose.
    pub(crate) fn withheld(&self, missed: &[PathBuf], site: &Site, spec: &WorldSpec) -> Vec<PathBuf> {
        let is_removed = |path: &PathBuf| {
            let removals = spec.scene.files.iter().filter(|file| matches!(file.content, Content::Absent));
            removals.map(|file| file.place(site, &spec.scene)).any(|removed| path.starts_with(removed))
        };
        let real = missed.iter().filter(|path| !is_removed(path)).map(|path| site.unlocate(&path.to_string_lossy()));
        real.map(PathBuf::from).filter(|path| path.exists() && self.withholds(path)).collect()
    }

    /// The files that a world leaves out, that `scripts` name in any way, and that are not evidently state.
    pub(crate) fn named_and_left_out(&self, scripts: &[Script]) -> Vec<PathBuf> {
        if !self.sandbox.confines() {
            return Vec::new();
        }
        let is_named = |path: &&PathBuf| scripts.iter().any(|script| script.line_of(&files::name(path)).is_some());
        let all: IndexSet<_> =
            self.ignored_data().iter().filter(is_named).cloned().chain(self.in_home(scripts)).collect();
        all.into_iter().collect()
    }

    /// What `scripts` may open of that, beyond the files that [`Self::of_files`] tries after every run: files in HOME,
    /// ignored folders, and ignored files by a wildcard.
    pub(crate) fn opened_and_left_out(&self, scripts: &[Script]) -> Vec<PathBuf> {
        if !self.sandbox.confines() {
            return Vec::new();
        }
        let may_open = |name: &str| scripts.iter().any(|script| script.may_open(name));
        let folders =
            self.views[0].paths(&[Presence::Emptied]).filter(|path| !self.is_state(path) && !self.is_private(path));
        let mut paths: Vec<_> =
            self.in_home(scripts).chain(folders).filter(|path| may_open(&files::name(path))).collect();
        let words = scripts
            .iter()
            .flat_map(|script| script.source.split(|c: char| !c.is_alphanumeric() && !"_-.*".contains(c)));
        let wildcards = words.filter(|word| word.contains('*') && word.matches(char::is_alphanumeric).count() > 1);
        for wildcard in wildcards.collect::<IndexSet<_>>() {
            let matches = |path: &&PathBuf| text::wildcard(wildcard, &files::name(path)) && may_open(wildcard);
            paths.extend(self.ignored_data().iter().filter(matches).cloned());
        }
        paths
    }

    /// The real paths that a run looked for, or would have found in a folder that it listed, and that its world lacks.
    pub(crate) fn looked_for_and_left_out(&self, lookups: &[Lookup], site: &Site, spec: &WorldSpec) -> Vec<PathBuf> {
        let mut wanted = IndexSet::new();
        for lookup in lookups.iter().filter(|lookup| lookup.access != Access::Write) {
            if !lookup.was_found || lookup.access == Access::List {
                wanted.insert(site.place_of(&lookup.path));
            }
            if lookup.access == Access::List {
                let inside = self.ignored_data().iter().filter(|path| path.parent() == Some(&lookup.path));
                wanted.extend(inside.map(|path| site.place_of(path)));
            }
        }
        let planted: Vec<_> = spec.scene.files.iter().map(|file| file.place(site, &spec.scene)).collect();
        wanted.retain(|path| !planted.iter().any(|own| own.starts_with(path)));
        let mut paths = self.withheld(&Vec::from_iter(wanted), site, spec);
        // Keeping a folder of HOME would bring in all that it holds, where one file was wanted.
        let is_wanted_whole =
            |path: &Path| path.is_file() || self.view_of(path).is_some_and(|view| view.sorting != Sorting::Home);
        paths.retain(|path| !self.is_private(path) && is_wanted_whole(path));
        paths
    }

    fn in_home<'a>(&'a self, scripts: &'a [Script]) -> impl Iterator<Item = PathBuf> {
        let named = scripts.iter().flat_map(Script::paths_from_home).map(|path| self.needs.home.join(path));
        named.filter(|path| self.is_data(path) && self.withholds(path) && !self.is_private(path))
    }

    /// A guard names the keys that it protects, and those stay out of every world.
    fn is_private(&self, path: &Path) -> bool {
        let is_for_its_owner = |meta: std::fs::Metadata| cfg!(unix) && files::mode(&meta) & 0o044 == 0;
        self.is_a_record(path) || !path.starts_with(&self.needs.project) && path.metadata().is_ok_and(is_for_its_owner)
    }

    /// Whether a world has the real `path` in a tree of its own.
    pub(crate) fn has_a_copy_of(&self, path: &Path) -> bool {
        self.view_of(path).is_some()
    }

    /// Whether it is also in no package or toolchain.
    pub(crate) fn is_the_users_own(&self, path: &Path) -> bool {
        let is_in_a_tree = |view: &View| match view.sorting {
            Sorting::Project | Sorting::ByName => true,
            Sorting::Home => self.reach.user_folders.paths().any(|own| path.starts_with(own)),
            Sorting::Cache => false,
        };
        self.view_of(path).is_some_and(is_in_a_tree)
            && !self.relative(path).ancestors().any(is_packages)
            && !path.iter().any(|part| part == "site-packages")
    }

    pub(crate) fn all_left_out(&self, paths: &[PathBuf]) -> Difference {
        let shown = paths.iter().map(|path| self.shown(path)).collect::<Vec<_>>().join(", ");
        let why = format!("it looked for {shown}, which a control's world leaves out");
        Difference::lasting(why, &format!("Add `keep: [{shown}]` to instrument.yaml."))
    }

    pub(crate) fn left_out(&self, path: &Path) -> Difference {
        let shown = self.shown(path);
        Difference {
            why: format!("it looked for {shown}, which a control's world leaves out"),
            fix: format!(
                "Add `keep: [{shown}]` to instrument.yaml, or `files: {{{shown}: null}}` if it must be absent."
            ),
            remedy: (self.sandbox.confines() && !self.is_a_record(path)).then(|| Remedy::Keep(path.to_owned())),
        }
    }

    /// The project's files that its world leaves out, and that may be rules or settings.
    fn ignored_data(&self) -> &[PathBuf] {
        let hidden = || self.views[0].paths(&[Presence::Hidden]).filter(|path| !path.ends_with(".git"));
        self.ignored_data
            .get_or_init(|| hidden().filter(|path| self.is_data(path) && !self.is_a_record(path)).collect())
    }

    fn is_data(&self, path: &Path) -> bool {
        !self.is_state(path) && path.metadata().is_ok_and(|meta| meta.is_file() && meta.len() > 0)
    }

    pub(crate) fn is_state(&self, path: &Path) -> bool {
        self.relative(path).ancestors().any(looks_like_state)
    }

    /// One of the client's own records or credentials.
    fn is_a_record(&self, path: &Path) -> bool {
        path.ancestors().any(|outer| self.reach.user_folders.is_record(outer))
            || agents::ALL
                .iter()
                .flat_map(|agent| agent.folders().accounts)
                .any(|own| path == self.needs.home.join(own))
    }

    fn withholds(&self, path: &Path) -> bool {
        match self.view_of(path) {
            Some(view) => view.withholds(path) && !path.iter().any(|part| part == ".git"),
            None => {
                self.needs.hides(path)
                    && !self.reach.kept.iter().any(|kept| path.starts_with(kept) || kept.starts_with(path))
            }
        }
    }

    fn view_of(&self, path: &Path) -> Option<&View> {
        self.views.iter().filter(|view| path.starts_with(&view.root)).max_by_key(|view| view.root.as_os_str().len())
    }

    /// From the tree that it is in. What is in no tree is in a shared folder, such as `/tmp`.
    fn relative<'p>(&self, path: &'p Path) -> &'p Path {
        self.view_of(path).and_then(|view| path.strip_prefix(&view.root).ok()).unwrap_or(path)
    }
}
