//! The temporary folders of one run.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, io};

/// Two folders that are gone when the run ends, however it ends.
pub(crate) struct Scratch {
    /// In memory where the system has that: for many small files.
    pub quick: PathBuf,
    /// On disk: for copies of a project.
    pub roomy: PathBuf,
    next: AtomicUsize,
}

impl Scratch {
    pub(super) fn new() -> io::Result<Self> {
        let make = |parent: &Path| {
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
            builder.prefix("mustfire-").tempdir_in(parent)?.keep().canonicalize()
        };
        let roomy = make(&std::env::temp_dir())?;
        let quick = make(Path::new("/dev/shm")).unwrap_or_else(|_| roomy.clone());
        Ok(Self { quick, roomy, next: AtomicUsize::new(0) })
    }

    /// A new, empty folder in `parent`, which is one of the two.
    pub(crate) fn folder_in(&self, parent: &Path) -> io::Result<PathBuf> {
        let path = parent.join(self.next.fetch_add(1, Ordering::Relaxed).to_string());
        fs::create_dir(&path)?;
        Ok(path)
    }

    pub(super) fn remove(&self) {
        remove_tree(&self.quick);
        remove_tree(&self.roomy);
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.remove();
    }
}

/// Removes a folder even where a copy or a hook left parts of it read-only.
pub(crate) fn remove_tree(path: &Path) {
    if fs::remove_dir_all(path).is_err() {
        unlock(path);
        let _ = fs::remove_dir_all(path);
    }
}

fn unlock(folder: &Path) {
    if !folder.symlink_metadata().is_ok_and(|meta| meta.is_dir()) {
        return;
    }
    let _ = crate::files::set_mode(folder, 0o700);
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        unlock(&entry.path());
    }
}
