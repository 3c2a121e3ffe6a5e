//! Records the paths that programs look up, whatever language they are in.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, MutexGuard, PoisonError};

use indexmap::IndexSet;

use crate::confine::{Access, Lookup};
use crate::util::files;

const MOST_LOOKUPS: usize = 50_000;

static IS_WATCHED: AtomicBool = AtomicBool::new(false);
/// The file whose size is the clock, and what has been looked up.
static RECORD: Mutex<Option<(File, IndexSet<Lookup>)>> = Mutex::new(None);

/// Where a call has its path: first, or after the folder that it starts from.
#[derive(Clone, Copy)]
enum Form {
    Plain,
    At,
}

/// Each call, and what it does with its path. For `None` the flags after the path say that.
const CALLS: &[(libc::c_long, Form, Option<Access>)] = &[
    (libc::SYS_openat, Form::At, None),
    (libc::SYS_statx, Form::At, Some(Access::Look)),
    (libc::SYS_faccessat, Form::At, Some(Access::Look)),
    (libc::SYS_faccessat2, Form::At, Some(Access::Look)),
    (libc::SYS_mkdirat, Form::At, Some(Access::Write)),
    (libc::SYS_chdir, Form::Plain, Some(Access::Look)),
    (libc::SYS_execve, Form::Plain, Some(Access::Execute)),
    #[cfg(target_pointer_width = "64")]
    (libc::SYS_newfstatat, Form::At, Some(Access::Look)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, Form::Plain, None),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_stat, Form::Plain, Some(Access::Look)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_lstat, Form::Plain, Some(Access::Look)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_access, Form::Plain, Some(Access::Look)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mkdir, Form::Plain, Some(Access::Write)),
];

pub(super) fn numbers() -> impl Iterator<Item = libc::c_long> {
    CALLS.iter().map(|(number, ..)| *number)
}

pub(super) fn set_watched(is_watched: bool) {
    IS_WATCHED.store(is_watched, SeqCst);
}

pub(crate) fn record<T>(clock: File, work: impl FnOnce() -> T) -> (T, Option<Vec<Lookup>>) {
    *lock() = IS_WATCHED.load(SeqCst).then(|| (clock, IndexSet::new()));
    let result = work();
    (result, lock().take().map(|(_, lookups)| lookups.into_iter().collect()))
}

/// Whether `call` is a lookup. It has not happened yet, so the file system is as it will find it.
pub(super) fn note(call: &libc::seccomp_notif) -> bool {
    let Some(&(_, form, access)) = CALLS.iter().find(|(number, ..)| *number == libc::c_long::from(call.data.nr)) else {
        return false;
    };
    if let Some((clock, lookups)) = lock().as_mut().filter(|(_, lookups)| lookups.len() < MOST_LOOKUPS)
        && let Some(path) = path_of(call, form)
        && !["/proc", "/sys", "/dev"].iter().any(|system| path.starts_with(system))
    {
        let access = access.unwrap_or_else(|| access_of(call.data.args[form as usize + 1] as i32));
        let (was_found, time) = (path.exists(), clock.metadata().map_or(0, |meta| meta.len()));
        lookups.insert(Lookup { path: files::normalize(&path), access, was_found, time });
    }
    true
}

fn access_of(flags: i32) -> Access {
    match flags {
        _ if flags & (libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT) != 0 => Access::Write,
        _ if flags & libc::O_PATH != 0 => Access::Look,
        _ if flags & libc::O_DIRECTORY != 0 => Access::List,
        _ => Access::Read,
    }
}

fn path_of(call: &libc::seccomp_notif, form: Form) -> Option<PathBuf> {
    let (process, mut bytes) = (PathBuf::from(format!("/proc/{}", call.pid)), [0; libc::PATH_MAX as usize]);
    let length = File::open(process.join("mem")).ok()?.read_at(&mut bytes, call.data.args[form as usize]).ok()?;
    let written = bytes[..length].split(|byte| *byte == 0).next().filter(|path| !path.is_empty())?;
    // A path that is not text could not be reported, or be kept.
    let written = Path::new(OsStr::from_bytes(written).to_str()?);
    let start = match (form, call.data.args[0] as i32) {
        _ if written.is_absolute() => return Some(written.to_owned()),
        (Form::Plain, _) | (Form::At, libc::AT_FDCWD) => "cwd".into(),
        (Form::At, folder) => format!("fd/{folder}"),
    };
    Some(fs::read_link(process.join(start)).ok().filter(|start| start.to_str().is_some())?.join(written))
}

fn lock() -> MutexGuard<'static, Option<(File, IndexSet<Lookup>)>> {
    RECORD.lock().unwrap_or_else(PoisonError::into_inner)
}
