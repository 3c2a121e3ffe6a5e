//! The ways in which a world differs from the user's machine, and the signs that a run met one.

mod copies;
mod left_out;
mod messages;
mod repository;

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub(crate) use messages::missed_paths;
#[cfg(feature = "cli")]
pub(crate) use messages::tells_of_a_missing_file;

use super::{Needs, Stage, WorldSpec};
use crate::git::usage::Usage;
use crate::script::Script;
use crate::util::files;
use crate::util::site::Site;

/// Something that the result of a run may rest on.
#[derive(Clone, Debug)]
pub(crate) struct Difference {
    pub why: String,
    /// What to add, so that the run says something.
    pub fix: String,
    /// Where the run can be done again without the difference, to see whether it matters.
    pub remedy: Option<Remedy>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Remedy {
    Keep(PathBuf),
    /// The same for a file that the run only may have read. It does not count where any other text would do as well.
    KeepText(PathBuf),
    /// Makes the fixed paths in these scripts lead into the copy.
    Relocate(Vec<PathBuf>),
    /// Gives git the user's own values for these keys.
    Configure(BTreeMap<String, String>),
}

impl Remedy {
    pub(crate) fn applied_to(&self, needs: &Needs, spec: &WorldSpec) -> (Needs, WorldSpec) {
        let (mut needs, mut spec) = (needs.clone(), spec.clone());
        match self.clone() {
            Self::Keep(path) | Self::KeepText(path) => _ = needs.keep.insert(path),
            Self::Relocate(scripts) => spec.scene.relocated = Some(scripts),
            Self::Configure(values) => spec.scene.history.get_or_insert_default().config.extend(values),
        }
        (needs, spec)
    }
}

/// What one run showed of its surroundings.
pub(crate) struct Signs<'a> {
    pub site: &'a Site,
    pub spec: &'a WorldSpec,
    pub wanted_network: Option<bool>,
    pub git: Option<&'a Usage>,
    /// From [`missed_paths`].
    pub missed: &'a [PathBuf],
    /// Its output, with the world's own paths.
    pub printed: &'a str,
    /// The text that it was given. A path there that it repeats is no sign of anything.
    pub input: &'a dyn Fn() -> String,
    pub crashed: bool,
}

impl Difference {
    pub(crate) fn network() -> Self {
        let fix = "Give the case a stand-in in bin/ for the program that goes out, or add `offline: true` if the answer \
            must not depend on the network.";
        Self::lasting("it tried to use the network, and a control has none".into(), fix)
    }

    pub(crate) fn lasting(why: String, fix: &str) -> Self {
        Self { why, fix: fix.into(), remedy: None }
    }
}

impl Stage {
    /// The differences that a run met, or that its `code` shows it may have.
    pub(crate) fn differences(&self, signs: &Signs, code: impl FnOnce() -> Vec<Script>) -> Vec<Difference> {
        let mut met = Vec::new();
        let is_confined = self.sandbox.confines();
        let complains = || is_confined && messages::tell_of_no_network(signs.printed);
        if !signs.spec.offline && signs.wanted_network.unwrap_or_else(complains) {
            met.push(Difference::network());
        }
        met.extend(signs.git.and_then(|usage| self.of_git(usage)));
        met.extend(signs.git.and_then(|usage| self.of_git_config(usage, signs.spec)));
        met.extend(is_confined.then(|| messages::missed_socket(signs)).flatten());
        met.extend(is_confined.then(|| messages::denial(signs)).flatten());
        let code = LazyCell::new(code);
        met.extend(self.of_files(signs, |name| is_confined && code.iter().any(|script| script.may_open(name))));
        if signs.site.copy.is_some() {
            met.extend(self.of_a_copy(signs, &code));
        }
        met
    }

    fn shown(&self, path: &Path) -> String {
        files::shown(path, &self.needs.project, &self.needs.home)
    }
}
