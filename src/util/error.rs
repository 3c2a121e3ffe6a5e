//! The errors that stop a whole run. A fault in one fixture is a finding instead.

use std::path::PathBuf;

/// Why mustfire could not do its work.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file that the user wrote does not say what it must.
    #[error(transparent)]
    Malformed(#[from] Malformed),
    /// The command cannot be carried out as given.
    #[error("{0}")]
    Usage(String),
    /// The system refused something.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// A mistake in a file, and where it is.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}:{line}: {cause}", file.display())]
pub struct Malformed {
    pub(crate) file: PathBuf,
    pub(crate) line: usize,
    pub(crate) cause: String,
}

impl Malformed {
    pub(crate) fn new(file: impl Into<PathBuf>, line: usize, cause: impl ToString) -> Self {
        Self { file: file.into(), line, cause: cause.to_string() }
    }
}
