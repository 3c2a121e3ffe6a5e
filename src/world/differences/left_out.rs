//! The real files that a world leaves out, and that a run may have wanted.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::{Difference, Remedy, Signs};
use crate::agents;
use crate::script::Script;
use crate::util::files;
use crate::util::site::Site;
use crate::world::scene::Content;
use crate::world::view::{Presence, View, looks_like_state};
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
        // A guard names the keys that it protects, and those stay out of every world.
        let is_private = |path: &Path| {
            self.is_a_record(path) || path.metadata().is_ok_and(|meta| cfg!(unix) && files::mode(&meta) & 0o044 == 0)
        };
        let from_home = scripts.iter().flat_map(Script::paths_from_home).map(|path| self.needs.home.join(path));
        let from_home = from_home.filter(|path| self.withholds(path) && self.is_data(path) && !is_private(path));
        let all: IndexSet<_> = self.ignored_data().iter().filter(is_named).cloned().chain(from_home).collect();
        all.into_iter().collect()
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

    fn is_state(&self, path: &Path) -> bool {
        self.relative(path).ancestors().any(looks_like_state)
    }

    /// One of the client's own records or credentials.
    fn is_a_record(&self, path: &Path) -> bool {
        path.ancestors().any(|outer| self.reach.user_folders.is_record(outer))
            || agents::ALL.iter().any(|agent| path == self.needs.home.join(agent.folders().account))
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
