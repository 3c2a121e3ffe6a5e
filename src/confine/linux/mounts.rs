//! The file system that a worker and its cells see.

use std::ffi::CString;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::fs::{CWD, FileType, Mode, OFlags};
use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_bind, mount_bind_recursive, mount_change};

use crate::confine::unix::sys;
use crate::confine::{Mount, MountKind, STORE, room};
use crate::util::files;

const STORE_OPTIONS: &std::ffi::CStr = c"size=2g,mode=700";

pub(crate) fn whiteout(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::mknodat(CWD, path, FileType::CharacterDevice, Mode::empty(), 0)?)
}

/// Makes everything read-only. That does not stop writes to a disk or a terminal, so `/dev` is replaced.
pub(super) fn seal_system() -> io::Result<()> {
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    let real = Handle::open(Path::new("/dev"))?;
    mount("tmpfs", "/dev", "tmpfs", MountFlags::NOSUID, c"mode=755")?;
    for device in ["null", "zero", "full", "random", "urandom", "tty"] {
        let target = Path::new("/dev").join(device);
        fs::File::create(&target)?;
        mount_bind(real.path().join(device), &target)?;
    }
    for (name, descriptor) in [("fd", ""), ("stdin", "/0"), ("stdout", "/1"), ("stderr", "/2")] {
        symlink(format!("/proc/self/fd{descriptor}"), Path::new("/dev").join(name))?;
    }
    ["/dev/pts", "/dev/shm", STORE].into_iter().try_for_each(fs::create_dir)?;
    symlink("pts/ptmx", "/dev/ptmx")?;
    // A system may have neither, and few hooks would notice.
    let _ = mount("devpts", "/dev/pts", "devpts", MountFlags::NOSUID, c"newinstance,ptmxmode=666");
    let _ = mount_bind_recursive(real.path().join("shm"), "/dev/shm");
    sys::make_read_only(c"/")
}

/// Carries out `plan`, in which a mount comes after those that it lies in.
pub(super) fn build(plan: &[Mount]) -> io::Result<()> {
    let sealed = MountFlags::NOSUID | MountFlags::NODEV;
    mount("proc", "/proc", "proc", sealed | MountFlags::NOEXEC | MountFlags::RDONLY, None)
        .map_err(|cause| io::Error::other(format!("mounting /proc: {cause}")))?;
    mount("tmpfs", STORE, "tmpfs", sealed, STORE_OPTIONS)?;
    // One mount may cover the source of a later one, so all are opened first.
    let sources: Vec<_> = plan.iter().map(open_sources).collect();
    for (number, (step, sources)) in plan.iter().zip(sources).enumerate() {
        sources
            .and_then(|sources| attach(step, &sources, &room(number)))
            .map_err(|cause| io::Error::other(format!("mounting {}: {cause}", step.target.display())))?;
    }
    Ok(())
}

fn open_sources(step: &Mount) -> io::Result<Vec<Handle>> {
    match &step.kind {
        MountKind::Overlay { layers, .. } => layers.iter().map(|layer| Handle::open(layer)).collect(),
        MountKind::ReadOnly => Ok(vec![Handle::open(&step.target)?]),
        MountKind::Private | MountKind::Hidden => Ok(Vec::new()),
    }
}

fn attach(step: &Mount, sources: &[Handle], room: &Path) -> io::Result<()> {
    let target = &step.target;
    match &step.kind {
        MountKind::Private => {
            fs::create_dir(room)?;
            files::set_mode(room, 0o1777)?;
            mount_bind(room, target)?;
        }
        MountKind::Overlay { without, .. } => {
            let work = room.with_extension("work");
            fs::create_dir(room)?;
            fs::create_dir(&work)?;
            for name in without {
                whiteout(&room.join(name))?;
            }
            // The top folder has the mode of the upper layer. The lowest one has the real mode.
            if let Some(lowest) = sources.last() {
                files::set_mode(room, files::mode(&lowest.path().metadata()?))?;
            }
            let layers: Vec<_> = sources.iter().map(|layer| layer.path().display().to_string()).collect();
            let (lower, upper, work) = (layers.join(":"), room.display(), work.display());
            let options = format!("lowerdir={lower},upperdir={upper},workdir={work},userxattr");
            make_target(target, true)?;
            mount("overlay", target, "overlay", MountFlags::empty(), CString::new(options)?.as_c_str())?;
        }
        MountKind::ReadOnly => {
            make_target(target, sources[0].path().is_dir())?;
            mount_bind_recursive(sources[0].path(), target)?;
        }
        MountKind::Hidden => match fs::metadata(target) {
            Ok(meta) if meta.is_dir() => mount("tmpfs", target, "tmpfs", MountFlags::RDONLY, None)?,
            Ok(_) => mount_bind("/dev/null", target)?,
            Err(_) => {}
        },
    }
    Ok(())
}

fn make_target(target: &Path, folder: bool) -> io::Result<()> {
    if target.exists() {
        return Ok(());
    }
    fs::create_dir_all(if folder { target } else { target.parent().unwrap_or(target) })?;
    if folder { Ok(()) } else { fs::write(target, "") }
}

/// A place that stays reachable once it is covered, by a name that needs no escaping.
struct Handle(OwnedFd);

impl Handle {
    fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?))
    }

    fn path(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.0.as_raw_fd()).into()
    }
}
