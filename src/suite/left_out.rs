//! Whether a control's result comes of a real file that its world left out.

use std::path::PathBuf;

use super::judge::shortfall;
use super::observation::{Attempt, Observation, Obstacle};
use crate::confine::Access;
use crate::diagnosis;
use crate::run::Doubt;
use crate::trace::Trace;
use crate::world::Needs;
use crate::world::scene::Planted;

/// How many such files are tried one by one.
const MOST_TRIED: usize = 8;

impl Attempt<'_> {
    /// For a control that failed. Without lookups in a trace, what it said that it missed and what it names are tried.
    pub(super) fn failed_for_its_world(
        &self,
        seen: &Observation,
        trace: Option<&Trace>,
    ) -> Result<Option<Doubt>, Obstacle> {
        let stage = self.context.worlds.stage(self.needs)?;
        if let Some(path) = seen.withheld.iter().find(|path| stage.left_out(path).remedy.is_none()) {
            return Ok(Some(stage.left_out(path).into()));
        }
        let paths = match trace.filter(|trace| trace.lookups.is_some()) {
            Some(trace) => self.missed_in(trace, seen)?,
            None => [seen.withheld.clone(), stage.named_and_left_out(&self.target.code(&self.context.project).scripts)]
                .concat(),
        };
        Ok(self.changed_by(&paths, seen)?.or_else(|| self.lacks_its_packages(seen, trace?)))
    }

    pub(super) fn lacks_its_packages(&self, seen: &Observation, trace: &Trace) -> Option<Doubt> {
        let errors = seen.result.finished.as_ref().map_or("", |run| &run.stderr);
        let roots: Vec<_> = self.needs.plugins.iter().chain([&self.needs.project]).map(PathBuf::as_path).collect();
        diagnosis::not_installed(trace, errors, seen.went_out(), &roots)
    }

    /// For a control that passed. It is traced only if its code names a file that was left out.
    pub(super) fn passed_for_its_world(&self, seen: &Observation) -> Result<Option<Doubt>, Obstacle> {
        let named = self.target.opens_what_was_left_out(self.context);
        let Some(traced) = (!named.is_empty()).then(|| self.traced(seen)).flatten() else { return Ok(None) };
        let mut missed = self.missed_in(&traced.trace, seen)?;
        missed.retain(|path| named.iter().any(|own| own.starts_with(path) || path.starts_with(own)));
        self.changed_by(&missed, seen)
    }

    /// The real paths that `trace` looked for and its world lacks, less the state that its hooks write.
    fn missed_in(&self, trace: &Trace, seen: &Observation) -> Result<Vec<PathBuf>, Obstacle> {
        let (stage, lookups) = (self.context.worlds.stage(self.needs)?, trace.lookups.as_deref().unwrap_or_default());
        let written: Vec<_> = lookups.iter().filter(|own| own.access == Access::Write).map(|own| &own.path).collect();
        let mut missed = stage.looked_for_and_left_out(lookups, &seen.site, self.spec);
        let code = self.target.code_with_neighbours(&self.context.project);
        let is_state = |path: &PathBuf| {
            written.iter().any(|own| own.starts_with(path)) || code.iter().any(|script| script.may_write(path))
        };
        missed.retain(|path| !is_state(path));
        Ok(missed)
    }

    /// The doubt about the one of `paths` with which a run without tracing has another result.
    fn changed_by(&self, paths: &[PathBuf], seen: &Observation) -> Result<Option<Doubt>, Obstacle> {
        let stage = self.context.worlds.stage(self.needs)?;
        // Without walls no run gets the user's files. Interpreters look into HOME whatever the hook does.
        if !self.context.worlds.sandbox.confines() {
            let may_count = |path: &&PathBuf| path.starts_with(&self.needs.project) && !stage.is_state(path);
            return Ok(paths.iter().find(may_count).map(|path| stage.left_out(path).into()));
        }
        let result = |seen: &Observation| (shortfall(self.plan, seen).is_some(), seen.result.outcome.effects.clone());
        let changes = |kept: &[PathBuf]| {
            let needs = Needs { keep: self.needs.keep.iter().chain(kept).cloned().collect(), ..self.needs.clone() };
            Attempt { needs: &needs, ..*self }.observe().map(|again| result(&again) != result(seen))
        };
        // A file that is named like state, and for which any text would do, is a marker that some run left.
        let is_a_marker = |path: &PathBuf| {
            let mut spec = self.spec.clone();
            spec.scene.files.push(Planted::in_place_of(path, "1\n"));
            stage.is_state(path)
                && Attempt { spec: &spec, ..*self }.observe().is_ok_and(|own| result(&own).0 != result(seen).0)
        };
        let paths: Vec<_> = paths.iter().filter(|path| !is_a_marker(path)).cloned().collect();
        if paths.is_empty() || !changes(&paths)? {
            return Ok(None);
        }
        for path in paths.iter().take(MOST_TRIED) {
            if paths.len() == 1 || changes(std::slice::from_ref(path))? {
                return Ok(Some(stage.left_out(path).into()));
            }
        }
        Ok(Some(stage.all_left_out(&paths).into()))
    }
}
