//! A cause, and how it is told.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};

use crate::config::project::Project;
use crate::confine::Access;
use crate::report::Finding;
use crate::trace::Trace;
use crate::util::files;

const MOST_RANGES: usize = 30;

pub(crate) struct Cause {
    pub(super) code: &'static str,
    pub(super) message: String,
    pub(super) fix: String,
    /// The first is the place to change.
    pub(super) notes: Vec<Note>,
    /// The steps that it rests on.
    pub(super) steps: Vec<usize>,
}

#[derive(Clone)]
pub(super) struct Note {
    pub place: (PathBuf, usize),
    pub text: String,
}

impl Cause {
    pub(super) fn new(code: &'static str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { code, message: message.into(), fix: fix.into(), notes: Vec::new(), steps: Vec::new() }
    }

    /// Two notes on one line become one sentence.
    pub(super) fn note(mut self, place: (PathBuf, usize), text: impl Into<String>) -> Self {
        match self.notes.iter_mut().find(|note| note.place == place) {
            Some(note) => note.text = format!("{}, and {}", note.text, text.into()),
            None => self.notes.push(Note { place, text: text.into() }),
        }
        self
    }

    pub(super) fn resting_on(self, steps: Vec<usize>) -> Self {
        Self { steps, ..self }
    }

    pub(crate) fn to_finding(&self) -> Finding {
        let finding = Finding::blocking(self.code, &self.message, &self.fix);
        self.told_on(finding.at_some(self.notes.first().map(|note| note.place.clone())))
    }

    /// `finding` with these notes as its labels.
    pub(super) fn told_on(&self, finding: Finding) -> Finding {
        self.notes.iter().fold(finding, |finding, note| finding.also_at(&note.place.0, note.place.1, &note.text))
    }
}

/// Whether `value` is what one of the languages, or jq, gives for nothing.
pub(super) fn is_empty(value: &str) -> bool {
    matches!(value.trim(), "" | "None" | "null" | "undefined" | "[]" | "{}")
}

/// The lines that the event passed, such as `check.sh 2-4, 7; lib.sh 1`.
pub(crate) fn path_of(trace: &Trace) -> String {
    let mut lines = IndexMap::<_, BTreeSet<_>>::new();
    for step in trace.own().filter(|step| trace.script(*step).inline_at.is_none()) {
        lines.entry(files::name(&trace.script(step).path)).or_default().insert(trace.point(step).line);
    }
    let ranges = |lines: &BTreeSet<usize>| {
        let lines = Vec::from_iter(lines);
        let range = |run: &[&usize]| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        };
        let all: Vec<_> = lines.chunk_by(|a, b| **a + 1 == **b).map(range).collect();
        let skipped = all.len().saturating_sub(MOST_RANGES);
        format!("{}{}", if skipped > 0 { "… " } else { "" }, all[skipped..].join(", "))
    };
    lines.iter().map(|(name, lines)| format!("{name} {}", ranges(lines))).collect::<Vec<_>>().join("; ")
}

/// The programs, and the files of the project, that the run looked for in vain.
pub(crate) fn not_found(trace: &Trace, project: &Project) -> Vec<String> {
    let programs = trace.own().flat_map(|step| trace.steps[step].missing_programs.clone());
    let lookups = trace.lookups.iter().flatten().filter(|own| !own.was_found && own.access != Access::Write);
    let is_a_tools_own = |path: &Path| path.iter().any(|part| part == ".git" || part == "__pycache__");
    let paths = lookups.map(|own| &own.path).filter(|path| path.starts_with(&project.root) && !is_a_tools_own(path));
    let all: IndexSet<_> = programs.chain(paths.map(|path| project.show(path))).collect();
    all.into_iter().take(MOST_RANGES).collect()
}
