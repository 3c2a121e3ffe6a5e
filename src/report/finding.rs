//! One thing that is wrong, or in doubt, or worth knowing.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Effect;
use crate::git;
use crate::util::error::Malformed;
use crate::util::files;

const LARGEST_QUOTED: u64 = 4 << 20;
const SAME_HERE: &str = "the same here";

/// The one failure of a control that is good news about the instrument.
pub(crate) const GAP_CLOSED: &str = "gap-closed";

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Severity {
    Blocking,
    Doubt,
    Advisory,
}

/// One thing that an instrument found.
///
/// ```
/// let finding = mustfire::Finding::blocking("todo-left", "a TODO is left", "Finish it.").at("src/lib.rs", 12);
/// assert_eq!(finding.code(), "todo-left");
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "cli", schemars(description = "One thing that an instrument found."))]
pub struct Finding {
    pub(crate) code: String,
    /// The name to file it by. It is the same on every run, and when lines move.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) id: Option<String>,
    /// The issue or the reason for which it does not fail a scan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) filed: Option<String>,
    /// Where its instrument is for several agents: the one that it is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) agent: Option<String>,
    pub(crate) severity: Severity,
    pub(crate) message: String,
    pub(crate) fix: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) line: Option<usize>,
    /// The text of that line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) source: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) subject: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) input: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reproduce: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) evidence: Option<Box<Evidence>>,
    /// For a failed control: the code of its cause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) cause: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) labels: Vec<Label>,
    /// The fix, where it is mechanical. For a mutant that survived, the mutant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) diff: Option<String>,
    /// The text on its line, and what the diff is to put there.
    #[serde(skip)]
    pub(crate) edit: Option<(String, String)>,
    /// The same for other lines of its file, by number.
    #[serde(skip)]
    pub(crate) other_edits: Vec<(usize, (String, String))>,
    /// What its `diff` does, once it is finished.
    #[serde(skip)]
    pub(crate) mend: Option<Mend>,
}

/// A change to one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mend {
    pub file: PathBuf,
    /// By line: some text, and what takes its place. With none, the file is made executable.
    pub edits: Vec<(usize, (String, String))>,
}

impl Mend {
    pub(crate) fn applied_to(&self, text: &str) -> String {
        self.edits.iter().fold(text.into(), |text: String, (line, (old, new))| edited(&text, *line, old, new))
    }
}

/// A place that a finding concerns, and what happened there. It may be the finding's own.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct Label {
    pub file: String,
    pub line: usize,
    pub source: Option<String>,
    pub message: String,
}

/// What happened in the run that a finding is about.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct Evidence {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub control: Option<String>,
    pub expected: Effect,
    pub observed: Effect,
    /// How the process ended, if one ran.
    pub end: Option<String>,
    pub stdout: String,
    pub stderr: String,
    /// Where the cause is not known: the lines that the run passed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// And the programs and the project's files that it looked for in vain.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_found: Vec<String>,
}

impl Finding {
    /// A defect. It makes a reading BROKEN. `code` is a stable kebab-case name for its kind.
    pub fn blocking(code: &str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::new(Severity::Blocking, code, message, fix)
    }

    /// Something that could not be judged. It keeps a reading from being CLEAN.
    pub fn doubt(code: &str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::new(Severity::Doubt, code, message, fix)
    }

    /// Something worth knowing that changes no verdict.
    pub fn advisory(code: &str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::new(Severity::Advisory, code, message, fix)
    }

    pub(crate) fn new(severity: Severity, code: &str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        let (file, line, source, subject, input, reproduce, evidence, cause, labels, diff, edit) = Default::default();
        Self {
            code: code.into(),
            id: None,
            filed: None,
            agent: None,
            severity,
            message: message.into(),
            fix: fix.into(),
            file,
            line,
            source,
            subject,
            input,
            reproduce,
            evidence,
            cause,
            labels,
            diff,
            edit,
            other_edits: Vec::new(),
            mend: None,
        }
    }

    /// The file or folder that it is in: absolute, or from the project.
    #[must_use]
    pub fn in_file(self, file: impl AsRef<Path>) -> Self {
        Self { file: Some(files::slashed(file.as_ref())), line: None, ..self }
    }

    /// The file and the line, counted from 1.
    #[must_use]
    pub fn at(self, file: impl AsRef<Path>, line: usize) -> Self {
        Self { line: Some(line), ..self.in_file(file) }
    }

    /// What it is about, such as a message id or a key. It should be the same on every run.
    #[must_use]
    pub fn about(self, subject: impl Into<String>) -> Self {
        Self { subject: Some(subject.into()), ..self }
    }

    /// The input that shows it.
    #[must_use]
    pub fn with_input(self, input: impl Into<Value>) -> Self {
        Self { input: Some(input.into()), ..self }
    }

    /// The name of its kind.
    pub fn code(&self) -> &str {
        &self.code
    }

    pub(crate) fn also_at(mut self, file: &Path, line: usize, message: &str) -> Self {
        self.labels.push(Label { file: files::slashed(file), line, source: None, message: message.into() });
        self
    }

    /// It stays where it is if there is no `place`.
    pub(crate) fn at_some(self, place: Option<(impl AsRef<Path>, usize)>) -> Self {
        match place {
            Some((file, line)) => self.at(file, line),
            None => self,
        }
    }

    /// With an edit, if it is known what `old` should be.
    pub(crate) fn correcting(self, old: &str, new: Option<&str>) -> Self {
        Self { edit: new.map(|new| (old.into(), new.into())), ..self }
    }

    pub(crate) fn replacing(self, old: &str, new: &str) -> Self {
        Self { edit: Some((old.into(), new.into())), ..self }
    }

    pub(crate) fn says_the_same_as(&self, other: &Self) -> bool {
        (&self.code, self.severity, &self.message, &self.subject)
            == (&other.code, other.severity, &other.message, &other.subject)
    }

    /// Takes in another place of the same fault, with its edit.
    pub(crate) fn absorb(&mut self, other: Self) {
        let Some((file, line)) = other.file.zip(other.line) else { return };
        if Some(&file) == self.file.as_ref() {
            self.other_edits.extend(other.edit.filter(|_| self.line != Some(line)).map(|edit| (line, edit)));
            self.other_edits.extend(other.other_edits);
        }
        let place = Label { file, line, source: None, message: SAME_HERE.into() };
        for label in [place].into_iter().chain(other.labels) {
            let is_known = |file: &str, line: usize| (file, line) == (&label.file, label.line);
            let is_its_own = self.file.as_ref().zip(self.line).is_some_and(|(file, line)| is_known(file, line));
            if !is_its_own && !self.labels.iter().any(|own| is_known(&own.file, own.line)) {
                self.labels.push(label);
            }
        }
    }

    /// Those that it has taken in.
    #[cfg(feature = "cli")]
    pub(crate) fn other_places(&self) -> impl Iterator<Item = (&str, usize)> {
        self.labels.iter().filter(|label| label.message == SAME_HERE).map(|label| (label.file.as_str(), label.line))
    }

    /// `text`, which is that of its file, with its edit.
    pub(crate) fn edited(&self, text: &str) -> Option<String> {
        let (old, new) = self.edit.as_ref()?;
        Some(edited(text, self.line?, old, new))
    }

    /// Points a failure at `cause`. Where it failed stays as a second label, if that is in a script.
    pub(crate) fn caused_by(self, cause: Self) -> Self {
        let Self { code, message, fix, file, line, labels, diff, edit, .. } = cause;
        let own = self
            .file
            .clone()
            .zip(self.line)
            .filter(|place| Some(place) != file.clone().zip(line).as_ref() && !place.0.ends_with(".json"))
            .filter(|place| labels.iter().all(|label| (&label.file, label.line) != (&place.0, place.1)));
        let message = format!("{}: {message}", self.message.split(';').next().unwrap_or_default());
        let moved = Self { message, fix, file, line, labels, diff, edit, cause: Some(code), ..self };
        match own {
            Some((file, line)) => moved.also_at(file.as_ref(), line, "it fails here"),
            None => moved,
        }
    }

    /// Moves a finished finding to a line that has this `source`. Its own place stays as a label.
    pub(crate) fn moved_to(mut self, file: String, line: usize, source: Option<&str>) -> Self {
        if let Some(own) = self.file.take().zip(self.line).filter(|own| (&own.0, own.1) != (&file, line))
            && self.labels.iter().all(|label| (&label.file, label.line) != (&own.0, own.1))
        {
            let message = if self.cause.is_some() { "the cause is here" } else { "it comes from here" };
            self.labels.insert(0, Label { file: own.0, line: own.1, source: self.source, message: message.into() });
        }
        Self { file: Some(file), line: Some(line), source: source.map(String::from), ..self }
    }

    /// Whether it should fail the run.
    #[cfg(feature = "cli")]
    pub(crate) fn counts(&self) -> bool {
        self.severity != Severity::Advisory && self.filed.is_none()
    }

    /// The name of the control that it is the failure of.
    #[cfg(feature = "cli")]
    pub(crate) fn control(&self) -> Option<&str> {
        self.evidence.as_ref()?.control.as_deref()
    }

    /// Whether it is a control that ran, and showed the instrument at fault.
    #[cfg(feature = "cli")]
    pub(crate) fn is_a_failed_control(&self) -> bool {
        self.severity == Severity::Blocking && self.control().is_some() && self.code != GAP_CLOSED
    }

    /// Makes it fit to report: its line is quoted, its file is shown from the project, and it says how to see it again.
    pub(crate) fn finished(mut self, project: &Path, home: &Path, reproduce: &str) -> Self {
        let open = |file: &str| {
            let path = files::written(file, project, home);
            // A ledger may be compressed, or far too large to load for one line.
            let is_plain =
                !files::has_extension(&path, "gz") && path.metadata().is_ok_and(|meta| meta.len() <= LARGEST_QUOTED);
            (
                files::shown(&path, project, home),
                is_plain.then(|| files::read_text(&path).ok()).flatten().unwrap_or_default(),
            )
        };
        let quote = |text: &str, line: usize| Some(text.lines().nth(line.checked_sub(1)?)?.to_owned());
        match (self.file.take(), self.line) {
            (Some(file), Some(line)) => {
                let (shown, text) = open(&file);
                let mut mend = Mend { file: files::written(&file, project, home), edits: Vec::new() };
                if let Some(edit) = self.edit.take().filter(|_| self.diff.is_none()) {
                    mend.edits = [vec![(line, edit)], std::mem::take(&mut self.other_edits)].concat();
                    self.diff = diff(&mend.file, project, |text| mend.applied_to(text));
                }
                self.mend = self.mend.or(self.diff.is_some().then_some(mend));
                (self.file, self.source) = (Some(shown), self.source.or_else(|| quote(&text, line)));
            }
            (file, _) => {
                self.file = file.map(|file| files::shown(&files::written(&file, project, home), project, home))
            }
        }
        for label in &mut self.labels {
            let (shown, text) = open(&label.file);
            (label.file, label.source) = (shown, quote(&text, label.line));
        }
        if self.severity == Severity::Blocking && self.input.is_none() {
            self.input = self.subject.clone().or_else(|| self.file.clone()).map(Value::String);
        }
        self.reproduce.get_or_insert_with(|| reproduce.into());
        self
    }
}

fn edited(text: &str, line: usize, old: &str, new: &str) -> String {
    let change = |(own, number): (&str, usize)| if number == line { own.replace(old, new) } else { own.into() };
    text.split_inclusive('\n').zip(1..).map(change).collect()
}

/// A diff of `file` that `git apply` takes in `project`. There is none for a file that it could not reach or match.
pub(crate) fn diff(file: &Path, project: &Path, change: impl FnOnce(&str) -> String) -> Option<String> {
    let name = path_for_a_diff(file, project)?;
    // A byte order mark has to stay, or the first line would not match.
    let before =
        String::from_utf8(files::read(file).ok().filter(|bytes| bytes.len() as u64 <= LARGEST_QUOTED)?).ok()?;
    let text = before.trim_start_matches('\u{feff}');
    let after = format!("{}{}", &before[..before.len() - text.len()], change(text));
    git::diff::unified(&name, &before, &after)
}

/// Git patches no link, and nothing outside the folder that it is run in.
pub(crate) fn path_for_a_diff(file: &Path, folder: &Path) -> Option<String> {
    Some(files::slashed(files::resolved(file).strip_prefix(folder).ok()?))
}

impl From<Malformed> for Finding {
    fn from(mistake: Malformed) -> Self {
        Self::blocking("malformed-fixture", mistake.cause, "Correct the fixture.").at(mistake.file, mistake.line)
    }
}
