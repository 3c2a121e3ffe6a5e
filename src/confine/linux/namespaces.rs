//! A worker owns the user, network and IPC namespaces, which are slow to make. Each cell gets its
//! own mount and pid namespaces, and is process 1 of the latter, so nothing outlives it.

use std::cell::RefCell;
use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rustix::process::{Pid, Signal, WaitOptions, getegid, geteuid};
use rustix::thread::CapabilitySet;

use super::mounts;
use crate::confine::unix::sys;
use crate::confine::{Mount, MountKind, Promises, Sandbox, Walls};

const STACK_BYTES: usize = 16 << 20;

/// What root keeps, so that a hook run by root can still do what root does with files. Without
/// `SYS_ADMIN` it cannot undo a mount.
const ROOT_KEEPS: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID);

pub(crate) fn probe(sandbox: &Sandbox) -> io::Result<Promises> {
    let layer = sandbox.scratch.folder_in(&sandbox.scratch.quick)?;
    mounts::whiteout(&layer.join("hidden"))?;
    let kind = MountKind::Overlay { layers: vec![layer], without: Vec::new() };
    sandbox.run(&Walls::Namespaces(vec![Mount { target: "/tmp".into(), kind }]), false, &[])?;
    Ok(Promises {
        real_files_unwritable: true,
        real_files_hidden: true,
        private_tmp: true,
        no_tcp: true,
        no_udp: true,
        no_sockets: true,
        no_signals: true,
        nothing_outlives: true,
    })
}

/// The kernel refuses a layer with a mount below it, and a write to a file whose owner is not mapped.
pub(crate) fn can_overlay(folder: &Path) -> bool {
    static MOUNT_POINTS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        let table = fs::read("/proc/self/mountinfo").unwrap_or_default();
        let point = |row: &str| {
            let escapes = [("\\040", " "), ("\\011", "\t"), ("\\012", "\n"), ("\\134", "\\")];
            Some(
                escapes
                    .iter()
                    .fold(row.split(' ').nth(4)?.to_owned(), |path, (code, plain)| path.replace(code, plain))
                    .into(),
            )
        };
        String::from_utf8_lossy(&table).lines().filter_map(point).collect()
    });
    let ours = |meta: fs::Metadata| (meta.uid(), meta.gid()) == (geteuid().as_raw(), getegid().as_raw());
    (geteuid().is_root() || fs::metadata(folder).is_ok_and(ours))
        && !MOUNT_POINTS.iter().any(|point| point != folder && point.starts_with(folder))
}

pub(crate) fn fork_worker(work: impl FnOnce(io::Result<()>)) -> io::Result<Pid> {
    let (mut mapped, mut announce) = io::pipe()?;
    let flags = libc::CLONE_NEWUSER | libc::CLONE_NEWNS | libc::CLONE_NEWNET | libc::CLONE_NEWIPC;
    let pid = sys::fork_into(flags, || work(mapped.read_exact(&mut [0]).and_then(|()| prepare_worker())))?;
    if let Err(cause) = map_ids(pid).and_then(|()| announce.write_all(&[0])) {
        let _ = rustix::process::kill_process(pid, Signal::KILL);
        sys::wait(pid);
        return Err(cause);
    }
    Ok(pid)
}

/// Everyone keeps their own id. Only root may map ids other than its own.
fn map_ids(worker: Pid) -> io::Result<()> {
    let folder = PathBuf::from(format!("/proc/{}", worker.as_raw_nonzero()));
    for (file, own) in [("uid_map", geteuid().as_raw()), ("gid_map", getegid().as_raw())] {
        let range = |row: &str| {
            let fields: Vec<_> = row.split_whitespace().collect();
            Some(format!("{0} {0} {1}\n", fields.first()?, fields.get(2)?))
        };
        let all: String = fs::read_to_string(Path::new("/proc/self").join(file))?.lines().filter_map(range).collect();
        if fs::write(folder.join(file), all).is_err() {
            fs::write(folder.join("setgroups"), "deny")?;
            fs::write(folder.join(file), format!("{own} {own} 1"))?;
        }
    }
    Ok(())
}

fn prepare_worker() -> io::Result<()> {
    mounts::seal_system()?;
    sys::loopback_up()?;
    for bit in 0..u64::BITS {
        let capability = CapabilitySet::from_bits_retain(1 << bit);
        match ROOT_KEEPS.contains(capability) {
            true => {}
            false => match rustix::thread::remove_capability_from_bounding_set(capability) {
                Err(rustix::io::Errno::INVAL) => break,
                other => other?,
            },
        }
    }
    Ok(rustix::thread::set_no_new_privs(true)?)
}

/// Does `work` as process 1 of a new cell, and then ends all the others there, so that no port of
/// theirs meets the next request.
pub(crate) fn in_cell<T>(plan: &[Mount], work: impl FnOnce() -> T) -> io::Result<T> {
    thread_local!(static STACK: RefCell<Vec<u128>> = RefCell::new(Vec::with_capacity(STACK_BYTES / size_of::<u128>())));
    let cell = || {
        rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
        mounts::build(plan)?;
        let result = work();
        if rustix::process::getpid().is_init() {
            let _ = rustix::process::kill_process_group(Pid::INIT, Signal::KILL);
            while rustix::process::wait(WaitOptions::empty()).is_ok() {}
        }
        Ok(result)
    };
    STACK.with_borrow_mut(|stack| sys::lend_into(libc::CLONE_NEWNS | libc::CLONE_NEWPID, stack, cell))?
}

/// How often something in this network namespace has tried to reach an address in vain.
pub(crate) fn refused_connections() -> u64 {
    let mut table = String::with_capacity(4096);
    let _ = fs::File::open("/proc/self/net/snmp").and_then(|mut file| file.read_to_string(&mut table));
    let rows: Vec<_> = table.lines().collect();
    let cells = rows.as_chunks().0.iter().flat_map(|[names, counts]| names.split(' ').zip(counts.split(' ')));
    cells
        .filter(|(name, _)| matches!(*name, "OutNoRoutes" | "AttemptFails" | "NoPorts"))
        .filter_map(|(_, count)| count.parse::<u64>().ok())
        .sum()
}
