//! Without a network namespace: a seccomp filter refuses each attempt to reach an address, and counts it.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc;

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter};

use crate::confine::unix::sys;

static IS_WATCHING: AtomicBool = AtomicBool::new(false);
static REFUSED: AtomicU64 = AtomicU64::new(0);

pub(crate) fn refused() -> Option<u64> {
    IS_WATCHING.load(SeqCst).then(|| REFUSED.load(SeqCst))
}

/// Watches this thread and all that it starts, for as long as the process lives.
pub(crate) fn watch() -> io::Result<()> {
    // The thread that answers must be older than the filter, or it would wait for itself.
    let (hand_over, receive) = mpsc::channel::<OwnedFd>();
    std::thread::spawn(move || {
        let Ok(listener) = receive.recv() else { return };
        while sys::refuse_next_call(listener.as_fd(), libc::ENETUNREACH, || _ = REFUSED.fetch_add(1, SeqCst)).is_ok() {}
    });
    rustix::thread::set_no_new_privs(true)?;
    hand_over.send(sys::filter_calls(&filter())?).map_err(io::Error::other)?;
    IS_WATCHING.store(true, SeqCst);
    Ok(())
}

/// A filter cannot read an address, but its length shows its family: IPv4, IPv6, or storage that fits either.
/// Binding counts only for IPv4, since libraries bind to IPv6 just to see whether it is there.
fn filter() -> [sock_filter; 14] {
    let step = |code: u32, k: u32, jt: u8, jf: u8| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset: u32| step(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    let argument = |number: u32| load(16 + 8 * number + if cfg!(target_endian = "big") { 4 } else { 0 });
    // The two numbers are how many steps to skip when it is so, and when it is not.
    let is = |value: u32, then: u8, otherwise: u8| step(BPF_JMP | BPF_JEQ | BPF_K, value, then, otherwise);
    [
        load(0),
        is(libc::SYS_bind as u32, 0, 2),
        argument(2),
        is(size_of::<libc::sockaddr_in>() as u32, 9, 8),
        is(libc::SYS_connect as u32, 0, 2),
        argument(2),
        step(BPF_JMP | libc::BPF_JA, 2, 0, 0),
        is(libc::SYS_sendto as u32, 0, 4),
        argument(5),
        is(size_of::<libc::sockaddr_in>() as u32, 3, 0),
        is(size_of::<libc::sockaddr_in6>() as u32, 2, 0),
        is(size_of::<libc::sockaddr_storage>() as u32, 1, 0),
        step(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0, 0),
        step(BPF_RET | BPF_K, libc::SECCOMP_RET_USER_NOTIF, 0, 0),
    ]
}
