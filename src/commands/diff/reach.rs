//! Which guardrails a change can affect.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::side::{Side, Unit};
use crate::util::files;
use crate::world::Mirror;

/// How a change bears on one guardrail.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Bearing {
    None,
    /// A file has changed of which nobody knows who reads it.
    Unknown,
    /// Its controls have changed, or other settings, or a file that it may read.
    Likely,
    /// Its code or its registrations have changed.
    Direct,
}

/// All paths are those of the real project.
pub(super) struct Changed<'a> {
    pub paths: Vec<PathBuf>,
    /// The same, less the settings, the fixtures and the code of guardrails.
    unknown: Vec<PathBuf>,
    /// The same, less the settings and the fixtures.
    readable: Vec<PathBuf>,
    mirror: &'a Mirror,
    root: &'a Path,
}

impl<'a> Changed<'a> {
    pub(super) fn new(paths: Vec<PathBuf>, mirror: &'a Mirror, sides: [&'a Side; 2]) -> Self {
        let real = |path: &PathBuf| mirror.real_place_of(path);
        let units = sides.iter().flat_map(|side| &side.units);
        let code: HashSet<_> = units.flat_map(|unit| &unit.footprints).flat_map(|own| &own.files).map(real).collect();
        let is_ours = |path: &&PathBuf| {
            sides.iter().any(|side| {
                path.starts_with(real(&side.suite.context.project.fixtures))
                    || side.sources.iter().flat_map(|source| &source.files).any(|own| real(own) == **path)
            })
        };
        let readable: Vec<_> = paths.iter().filter(|path| !is_ours(path)).cloned().collect();
        let unknown = readable.iter().filter(|path| !code.contains(*path)).cloned().collect();
        Self { paths, unknown, readable, mirror, root: &sides[1].suite.context.project.root }
    }

    pub(super) fn bearing_on(&self, old: &Unit, new: &Unit) -> Bearing {
        let registration = |unit: &Unit| self.mirror.in_real_terms(&unit.footprints[0].registration);
        let is_in_a_fixture = |path: &PathBuf| {
            let mut instruments = old.instruments.iter().chain(&new.instruments);
            instruments.any(|target| path.starts_with(self.mirror.real_place_of(&target.file.folder)))
        };
        let may_read = |path: &PathBuf| {
            let (then, old_root) = (self.mirror.place_of(path), self.mirror.place_of(self.root));
            old.footprints.iter().any(|own| own.may_read(&then, &old_root))
                || new.footprints.iter().any(|own| own.may_read(path, self.root))
        };
        let settings =
            |unit: &Unit| Vec::from_iter(unit.footprints.iter().map(|own| self.mirror.in_real_terms(&own.settings())));
        if registration(old) != registration(new)
            || self.changed_code(old).chain(self.changed_code(new)).next().is_some()
        {
            Bearing::Direct
        } else if self.paths.iter().any(is_in_a_fixture)
            || self.readable.iter().any(may_read)
            || settings(old) != settings(new)
        {
            Bearing::Likely
        } else if self.unknown.is_empty() {
            Bearing::None
        } else {
            Bearing::Unknown
        }
    }

    /// A submodule changes as a whole.
    pub(super) fn changed_code(&self, unit: &Unit) -> impl Iterator<Item = PathBuf> {
        let own = unit.footprints[0].files.iter().map(|path| self.mirror.real_place_of(path));
        own.filter(|file| self.paths.iter().any(|path| file.starts_with(path)))
    }

    /// Whether a line of the revision is nowhere in its file now.
    pub(super) fn has_lost(&self, (file, line): &(PathBuf, usize)) -> bool {
        let [then, now] =
            [file, &self.mirror.real_place_of(file)].map(|path| files::read_text(path).unwrap_or_default());
        then.lines().nth(line.saturating_sub(1)).is_some_and(|old| now.lines().all(|new| new.trim() != old.trim()))
    }

    /// The first line of `file` that has changed.
    pub(super) fn first_line_in(&self, file: &Path) -> Option<usize> {
        let [then, now] = [&self.mirror.place_of(file), file].map(|path| files::read_text(path).ok());
        let (then, now) = (self.mirror.in_real_terms(&then.unwrap_or_default()), now?);
        let same = then.lines().zip(now.lines()).take_while(|(then, now)| then == now).count();
        Some((same + 1).min(now.lines().count()).max(1))
    }
}
