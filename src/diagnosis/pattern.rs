//! A test whose values were as they should be, so that the fault is in the test or in its pattern.

use std::path::{Path, PathBuf};

use super::{Cause, Failed};
use crate::script::Script;
use crate::trace::Comparison;

impl Failed<'_> {
    pub(super) fn at_the_test(&self, step: usize) -> Cause {
        let (trace, own) = (self.trace, &self.trace.steps[step]);
        let (place, matched) = (trace.place(step), trace.matched(step));
        let pattern =
            own.comparison.as_ref().filter(|own| own.is_of_text()).and_then(|own| self.telling_pattern(own, matched));
        let (Some(pattern), Some(0 | 1)) = (pattern, own.status) else {
            let fix = match own.status {
                Some(0 | 1) => format!("Change this condition, so that it is {} for this input.", !own.is_true()),
                _ => "Correct this command, or treat its failure apart from a plain no.".into(),
            };
            let message = match own.status {
                Some(0 | 1) => format!("the test on line {} was {}", place.1, own.is_true()),
                _ => format!("the test on line {} ended in an error", place.1),
            };
            return Cause::new("wrong-branch", message, fix);
        };
        let subject = own.subject().map_or("its input".into(), |own| self.quoted(own));
        let is_only_further_in = own.comparison.as_ref().is_some_and(|own| own.is_anchored_away_from(pattern));
        if is_only_further_in && !matched {
            let message = format!("{subject} has {}, but not where this test looks", self.quoted(pattern));
            return Cause::new("wrong-pattern", message, "Look for it anywhere in the text.");
        }
        let has_rivals = !matched && self.nearness(trace, step) == 0 && self.patterns_tried() > 1;
        let (message, fix) = match matched {
            true => (
                format!("{} matches {subject}", self.quoted(pattern)),
                "Narrow it, so that it leaves this input alone.",
            ),
            false if has_rivals => (format!("no pattern matches {subject}"), "Add a pattern for this input."),
            false => (
                format!("{} does not match {subject}", self.quoted(pattern)),
                "Widen it, or add a pattern for this input.",
            ),
        };
        let cause = Cause::new("wrong-pattern", message, fix);
        match self.place_of_pattern(step, pattern).filter(|written| *written != place) {
            Some(written) if has_rivals => cause.note(written, "its patterns are here"),
            Some(written) => cause.note(written, if matched { "this is the pattern" } else { "this is the nearest" }),
            None => cause,
        }
    }

    fn patterns_tried(&self) -> usize {
        let unmatched = self.trace.own().filter(|step| !self.trace.matched(*step));
        let comparisons = unmatched.filter_map(|step| self.trace.steps[step].comparison.as_ref());
        comparisons.filter(|own| own.is_of_text()).map(|own| own.patterns.len()).sum()
    }

    /// The one that matched, or else the nearest.
    pub(super) fn telling_pattern<'c>(&self, comparison: &'c Comparison, matched: bool) -> Option<&'c str> {
        let matching = comparison.subject.as_deref().filter(|_| matched).and_then(|own| comparison.matching(own));
        matching.or_else(|| Some(comparison.nearest(&self.input.subject)?.0))
    }

    /// Where `pattern` is written: in the test, in a statement that it came from, or in a file that was read.
    fn place_of_pattern(&self, step: usize, pattern: &str) -> Option<(PathBuf, usize)> {
        let trace = self.trace;
        if let Some((source, at)) = trace.written_in_code(step, pattern) {
            return Some((trace.script(source).path.clone(), trace.script(source).line_at(at)));
        }
        trace.data_files(|path| self.is_the_users(path)).iter().find_map(|file| {
            let (bytes, _) = trace.written_in_data(step, pattern, file).into_iter().next()?;
            Some((file.path.to_owned(), file.text[..bytes.start].matches('\n').count() + 1))
        })
    }

    fn is_the_users(&self, path: &Path) -> bool {
        let is_beside_its_code = |script: &Script| script.path.parent().is_some_and(|own| path.starts_with(own));
        path.starts_with(&self.project.root) || self.trace.tracer.scripts.iter().any(is_beside_its_code)
    }
}
