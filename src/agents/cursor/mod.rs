//! Cursor, whose client cannot be run. Its hooks are listed, and only a fault that no source disputes is reported.

#[cfg(feature = "cli")]
mod hooks;

use std::path::Path;

#[cfg(feature = "cli")]
pub(crate) use hooks::hooks;

const FOLDER: &str = ".cursor";

/// Whether `file` is where Cursor looks for hooks.
pub(crate) fn owns(file: &Path) -> bool {
    file.parent().is_some_and(|folder| folder.ends_with(FOLDER))
}
