//! Without a network namespace: each attempt to reach an address is refused, and counted.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};

use libc::sock_filter;

use super::calls::{ALLOW, HAND_OVER, is, load, step};

static IS_WATCHED: AtomicBool = AtomicBool::new(false);
static REFUSED: AtomicU64 = AtomicU64::new(0);

pub(crate) fn refused() -> Option<u64> {
    IS_WATCHED.load(SeqCst).then(|| REFUSED.load(SeqCst))
}

pub(super) fn set_watched(is_watched: bool) {
    IS_WATCHED.store(is_watched, SeqCst);
}

/// Counts one, and returns the error to give.
pub(super) fn refuse() -> i32 {
    REFUSED.fetch_add(1, SeqCst);
    libc::ENETUNREACH
}

/// A filter cannot read an address, but its length shows its family: IPv4, IPv6, or storage that fits either.
/// Binding counts only for IPv4, since libraries bind to IPv6 just to see whether it is there.
pub(super) fn filter() -> [sock_filter; 13] {
    let argument = |number: u32| load(16 + 8 * number + if cfg!(target_endian = "big") { 4 } else { 0 });
    [
        is(libc::SYS_bind as u32, 0, 2),
        argument(2),
        is(size_of::<libc::sockaddr_in>() as u32, 9, 8),
        is(libc::SYS_connect as u32, 0, 2),
        argument(2),
        step(libc::BPF_JMP | libc::BPF_JA, 2, 0, 0),
        is(libc::SYS_sendto as u32, 0, 4),
        argument(5),
        is(size_of::<libc::sockaddr_in>() as u32, 3, 0),
        is(size_of::<libc::sockaddr_in6>() as u32, 2, 0),
        is(size_of::<libc::sockaddr_storage>() as u32, 1, 0),
        ALLOW,
        HAND_OVER,
    ]
}
