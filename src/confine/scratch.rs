//! The temporary folders of one run.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, io};

use crate::util::files;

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
        let temp = std::env::temp_dir();
        let others = ["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from).into_iter().filter(|_| !suits_a_copy(&temp));
        let other = others.filter(|other| suits_a_copy(other)).find_map(|other| make(&other).ok());
        let roomy = other.map_or_else(|| make(&temp), Ok)?;
        let quick = make(Path::new("/dev/shm")).unwrap_or_else(|_| roomy.clone());
        Ok(Self { quick, roomy, next: AtomicUsize::new(0) })
    }

    /// A new, empty folder in `parent`, which is one of the two.
    pub(crate) fn folder_in(&self, parent: &Path) -> io::Result<PathBuf> {
        let path = parent.join(self.next.fetch_add(1, Ordering::Relaxed).to_string());
        fs::create_dir(&path)?;
        Ok(path)
    }

    /// Whether a copy of a project behaves here as the project does.
    pub(crate) fn suits_a_copy(&self) -> bool {
        suits_a_copy(&self.roomy)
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

/// Programs must be able to start there, and a shell must not split or expand its path. A missing folder is left to fail.
fn suits_a_copy(folder: &Path) -> bool {
    #[cfg(target_os = "linux")]
    if rustix::fs::statvfs(folder).is_ok_and(|mount| mount.f_flag.contains(rustix::fs::StatVfsMountFlags::NOEXEC)) {
        return false;
    }
    let is_plain = |c: char| c.is_alphanumeric() || "/_-.".contains(c);
    cfg!(windows) || folder.canonicalize().map_or(true, |path| path.to_string_lossy().chars().all(is_plain))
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
    let _ = files::set_mode(folder, 0o700);
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        unlock(&entry.path());
    }
}
