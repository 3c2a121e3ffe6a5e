//! One thing that is wrong, or in doubt, or worth knowing.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Effect;
use crate::files;

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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
pub struct Finding {
    pub(crate) code: String,
    /// For a reading's blocking finding: the name to file it by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) id: Option<String>,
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
}

/// What happened in the run that a finding is about.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Evidence {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub control: Option<String>,
    pub expected: Effect,
    pub observed: Effect,
    /// How the process ended, if one ran.
    pub end: Option<String>,
    pub stdout: String,
    pub stderr: String,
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
        let (file, line, source, subject, input, reproduce, evidence) = Default::default();
        Self {
            code: code.into(),
            id: None,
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

    /// Makes it fit to report: its line is quoted, its file is shown from the project, and it says how to see it again.
    pub(crate) fn finished(mut self, project: &Path, home: &Path, reproduce: &str) -> Self {
        if let Some(path) = self.file.as_ref().map(|file| files::written(file, project, home)) {
            let quote = |line: usize| Some(files::read_text(&path).ok()?.lines().nth(line.checked_sub(1)?)?.to_owned());
            self.source = self.source.or_else(|| self.line.and_then(quote));
            self.file = Some(files::shown(&path, project, home));
        }
        if self.severity == Severity::Blocking && self.input.is_none() {
            self.input = self.subject.clone().or_else(|| self.file.clone()).map(Value::String);
        }
        self.reproduce.get_or_insert_with(|| reproduce.into());
        self
    }
}

impl From<crate::error::Malformed> for Finding {
    fn from(mistake: crate::error::Malformed) -> Self {
        Self::blocking("malformed-fixture", mistake.cause, "Correct the fixture.").at(mistake.file, mistake.line)
    }
}
