//! A seccomp filter that hands some system calls to a thread of ours. A process can have only one such filter.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::mpsc;

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter};
use rustix::event::{PollFd, PollFlags};

use super::{connections, lookups};
use crate::confine::unix::sys;

#[derive(Clone, Copy)]
pub(crate) struct Watched {
    /// Each attempt to reach an address is refused and counted.
    pub connections: bool,
    /// Each path that is looked up can be recorded.
    pub lookups: bool,
}

/// Does `work`, and watches this thread and all that it starts. Afterwards those calls fail.
///
/// Where the filter is not allowed, nothing is seen.
pub(crate) fn watching<T>(watched: Watched, work: impl FnOnce() -> T) -> io::Result<T> {
    if !watched.connections && !watched.lookups {
        return Ok(work());
    }
    let ((hand_over, receive), (is_over, while_working)) = (mpsc::channel::<OwnedFd>(), io::pipe()?);
    rustix::thread::set_no_new_privs(true)?;
    Ok(std::thread::scope(|scope| {
        // The thread that answers must be older than the filter, or it would wait for itself.
        let answering = scope.spawn(move || receive.recv().map(|listener| answer(&listener, &is_over)));
        let is_installed = sys::filter_calls(&filter(watched)).is_ok_and(|listener| hand_over.send(listener).is_ok());
        drop(hand_over);
        connections::set_watched(is_installed && watched.connections);
        lookups::set_watched(is_installed && watched.lookups);
        let result = work();
        lookups::set_watched(false);
        drop(while_working);
        let _ = answering.join();
        result
    }))
}

fn answer(listener: &OwnedFd, is_over: &io::PipeReader) {
    let decide = |call: &libc::seccomp_notif| match lookups::note(call) {
        true => None,
        false => Some(connections::refuse()),
    };
    loop {
        let mut both = [PollFd::new(listener, PollFlags::IN), PollFd::new(is_over, PollFlags::IN)];
        let _ = rustix::io::retry_on_intr(|| rustix::event::poll(&mut both, None));
        if !both[1].revents().is_empty() || sys::answer_next_call(listener.as_fd(), decide).is_err() {
            return;
        }
    }
}

fn filter(watched: Watched) -> Vec<sock_filter> {
    let mut steps = vec![load(0)];
    for number in lookups::numbers().filter(|_| watched.lookups) {
        steps.extend([is(number as u32, 0, 1), HAND_OVER]);
    }
    if watched.connections {
        steps.extend(connections::filter());
    }
    steps.push(ALLOW);
    steps
}

pub(super) const ALLOW: sock_filter = step(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0, 0);
pub(super) const HAND_OVER: sock_filter = step(BPF_RET | BPF_K, libc::SECCOMP_RET_USER_NOTIF, 0, 0);

pub(super) const fn step(code: u32, k: u32, jt: u8, jf: u8) -> sock_filter {
    sock_filter { code: code as u16, jt, jf, k }
}

pub(super) fn load(offset: u32) -> sock_filter {
    step(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0)
}

/// The two numbers are how many steps to skip when it is so, and when it is not.
pub(super) fn is(value: u32, then: u8, otherwise: u8) -> sock_filter {
    step(BPF_JMP | BPF_JEQ | BPF_K, value, then, otherwise)
}
