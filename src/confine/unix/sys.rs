//! The calls that have no safe wrapper. This is the only file with `unsafe`.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::panic::{AssertUnwindSafe, catch_unwind};

use rustix::process::{Pid, WaitOptions};

/// Runs `child` in a copy of this process, which then exits.
pub(crate) fn fork(child: impl FnOnce()) -> io::Result<Pid> {
    // SAFETY: the child gets its own copy of memory and never returns into the caller's stack.
    // Callers fork before they start threads, so no lock is held by a thread that the child lacks.
    continue_as(unsafe { libc::fork() }, child)
}

/// As [`fork`], with the child in the new namespaces that `flags` names.
#[cfg(target_os = "linux")]
pub(crate) fn fork_into(flags: libc::c_int, child: impl FnOnce()) -> io::Result<Pid> {
    let flags = libc::c_long::from(flags | libc::SIGCHLD);
    let none = std::ptr::null_mut::<libc::c_void>();
    // SAFETY: with no stack and no sharing flag, `clone` is `fork`. It skips libc's fork handlers,
    // which only matter with several threads; the keeper and the workers have one.
    let pid = unsafe { libc::syscall(libc::SYS_clone, flags, none, none, none, none) };
    continue_as(pid as libc::pid_t, child)
}

/// Runs `work` in a child that has the new namespaces that `flags` names and borrows this process's
/// memory, while this process waits. Against a fork, that saves copying the page tables, faulting
/// every page in again and tearing them down, which is a third of what a world costs.
///
/// This process must have one thread, and `work` must join any that it starts. If the child is
/// killed halfway, so is this process, because their memory may then be in any state.
#[cfg(target_os = "linux")]
pub(crate) fn lend_into<T>(flags: libc::c_int, stack: &mut Vec<u128>, work: impl FnOnce() -> T) -> io::Result<T> {
    extern "C" fn enter(work: *mut libc::c_void) -> libc::c_int {
        // SAFETY: this is the pointer made below, whose owner is suspended until this child has exited.
        let work = unsafe { &mut *work.cast::<&mut dyn FnMut()>() };
        exit(i32::from(catch_unwind(AssertUnwindSafe(work)).is_err()))
    }
    let (mut work, mut result) = (Some(work), None);
    let mut once: &mut dyn FnMut() = &mut || result = work.take().map(|work| work());
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end.cast();
    let flags = flags | libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    // SAFETY: `top` is the aligned end of memory that nothing else uses. CLONE_VFORK suspends this
    // process's only thread until the child exits, so the two never touch their memory at once.
    checked(unsafe { libc::clone(enter, top, flags, (&raw mut once).cast()) }.into())?;
    Ok(result.unwrap_or_else(|| exit(1)))
}

fn continue_as(pid: libc::pid_t, child: impl FnOnce()) -> io::Result<Pid> {
    if pid < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(Pid::from_raw(pid).unwrap_or_else(|| exit(i32::from(catch_unwind(AssertUnwindSafe(child)).is_err()))))
}

/// Ends a forked process without running the exit handlers that it inherited.
pub(crate) fn exit(code: i32) -> ! {
    // SAFETY: `_exit` takes no pointer and does not return.
    unsafe { libc::_exit(code) }
}

pub(crate) fn wait(pid: Pid) {
    let _ = rustix::io::retry_on_intr(|| rustix::process::waitpid(Some(pid), WaitOptions::empty()));
}

/// In a forked process, closes every inherited descriptor above 2 but `keep`.
pub(crate) fn close_all_but(keep: BorrowedFd) {
    let listing = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<i32> = listing.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for fd in open.into_iter().filter(|fd| *fd > 2 && *fd != keep.as_raw_fd()) {
        // SAFETY: the objects that own these belong to stack frames that this process never returns to.
        unsafe { libc::close(fd) };
    }
}

/// Brings up `lo` in a new network namespace.
#[cfg(target_os = "linux")]
pub(crate) fn loopback_up() -> io::Result<()> {
    use rustix::net::{AddressFamily, SocketType};
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    let mut ifr_name = [0; libc::IFNAMSIZ];
    ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
    let ifr_ifru = libc::__c_anonymous_ifr_ifru { ifru_flags: libc::IFF_UP as libc::c_short };
    let request = libc::ifreq { ifr_name, ifr_ifru };
    // SAFETY: SIOCSIFFLAGS reads the name and the flags of one `ifreq`, and both are set.
    checked(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request) }.into())
}

/// Makes the mount at `path`, and every mount below it, read-only.
#[cfg(target_os = "linux")]
pub(crate) fn make_read_only(path: &std::ffi::CStr) -> io::Result<()> {
    let change = libc::mount_attr { attr_set: libc::MOUNT_ATTR_RDONLY, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let (at, below, size) = (libc::AT_FDCWD, libc::AT_RECURSIVE, size_of_val(&change));
    // SAFETY: the path ends in a NUL, and `change` is as long as `size` says. The kernel only reads them.
    checked(unsafe { libc::syscall(libc::SYS_mount_setattr, at, path.as_ptr(), below, &raw const change, size) })
}

/// Installs a seccomp filter on this thread, and returns the descriptor on which its calls wait for an answer.
#[cfg(target_os = "linux")]
pub(crate) fn filter_calls(steps: &[libc::sock_filter]) -> io::Result<std::os::fd::OwnedFd> {
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_ptr().cast_mut() };
    // Without `SPEC_ALLOW`, some kernels slow down every filtered program.
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: `program` points at as many steps as it says, and the kernel only copies them.
    let fd = unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program) };
    checked(fd)?;
    // SAFETY: the call has just opened this descriptor, so nothing else owns it.
    Ok(unsafe { std::os::fd::FromRawFd::from_raw_fd(fd as i32) })
}

/// Waits for a filtered call, which fails with the error that `decide` gives or else goes on. A caller that has gone is no error.
#[cfg(target_os = "linux")]
pub(crate) fn answer_next_call(
    listener: BorrowedFd,
    decide: impl FnOnce(&libc::seccomp_notif) -> Option<i32>,
) -> io::Result<()> {
    let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
    let mut call = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
    // SAFETY: this request fills one `seccomp_notif`, which it wants zeroed.
    let received = unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) };
    if let Err(cause) = checked(received.into()) {
        return if matches!(cause.raw_os_error(), Some(libc::ENOENT | libc::EINTR)) { Ok(()) } else { Err(cause) };
    }
    let (error, flags) = decide(&call).map_or((0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32), |errno| (-errno, 0));
    let answer = libc::seccomp_notif_resp { id: call.id, val: 0, error, flags };
    // SAFETY: this request reads one `seccomp_notif_resp`.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const answer) };
    Ok(())
}

#[cfg(target_os = "linux")]
fn checked(result: libc::c_long) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// `None` also for a kernel thread, whose group is 0.
pub(crate) fn group_of(pid: Pid) -> Option<Pid> {
    // SAFETY: the call takes a number and touches no memory.
    Pid::from_raw(unsafe { libc::getpgid(pid.as_raw_nonzero().get()) }.max(0))
}
