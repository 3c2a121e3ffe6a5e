//! A worker takes one request at a time and starts a cell to answer it.

use std::io;
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags};
use rustix::process::{Resource, Rlimit, WaitOptions};

use super::{capture, sys, wire};
#[cfg(target_os = "linux")]
use crate::confine::linux::{calls, calls::Watched, landlock, namespaces, orphans};
use crate::confine::{Serve, Walls};

const LARGEST_FILE: u64 = 2 << 30;

pub(super) fn run(mut caller: &UnixStream, prepared: io::Result<()>, in_namespaces: bool, serve: Serve) {
    // Without namespaces, a world is on the real disk.
    let current = rustix::process::getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX).min(LARGEST_FILE);
    let _ = rustix::process::setrlimit(Resource::Fsize, Rlimit { current: Some(current), maximum: Some(current) });
    let ready = prepared.map(|()| Vec::new());
    if wire::send_result(&mut caller, &ready).is_err() || ready.is_err() {
        return;
    }
    while let Ok([walls, request]) = wire::receive(&mut caller) {
        let served = answer(caller, &walls, &request, serve);
        if !in_namespaces {
            #[cfg(target_os = "linux")]
            orphans::end_all();
        }
        let _ = wire::send_result(&mut caller, &served);
        // Earlier cells take their mounts down while the next one already runs.
        while let Ok(Some(_)) = rustix::process::wait(WaitOptions::NOHANG) {}
    }
}

fn answer(caller: &UnixStream, walls: &[u8], request: &[u8], serve: Serve) -> io::Result<Vec<u8>> {
    let work = || if request.is_empty() { Vec::new() } else { serve(request) };
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    let (walls, lookups): (Walls, bool) = serde_json::from_slice(walls)?;
    match walls {
        #[cfg(target_os = "linux")]
        Walls::Namespaces(mounts) => {
            namespaces::in_cell(&mounts, || calls::watching(Watched { connections: false, lookups }, work))?
        }
        // Where the filter is not allowed, Landlock still denies the network, unseen.
        #[cfg(target_os = "linux")]
        Walls::Landlock(writable, port) => in_fork(caller, || {
            let watched = Watched { connections: port == 0, lookups };
            calls::watching(watched, || landlock::restrict(&writable, port).map(|()| work()))?
        }),
        #[cfg(target_os = "linux")]
        Walls::Open => in_fork(caller, || calls::watching(Watched { connections: false, lookups }, work)),
        #[cfg(not(target_os = "linux"))]
        Walls::Open => in_fork(caller, || Ok(work())),
        #[cfg(not(target_os = "linux"))]
        _ => Err(io::Error::other("these walls need Linux")),
    }
}

fn in_fork(caller: &UnixStream, work: impl FnOnce() -> io::Result<Vec<u8>>) -> io::Result<Vec<u8>> {
    let (mut ours, mut theirs) = UnixStream::pair()?;
    let lifeline = caller.try_clone()?;
    sys::fork(move || {
        // Without a pid namespace, nothing else ends the programs when the caller dies.
        std::thread::spawn(move || {
            let _ = rustix::net::recv(&lifeline, &mut [0], rustix::net::RecvFlags::PEEK);
            capture::end_all_groups();
            sys::exit(1)
        });
        let served = work();
        capture::end_all_groups();
        let _ = wire::send_result(&mut theirs, &served);
    })?;
    if !readable_first(&ours, caller) {
        return Err(io::Error::other("the caller has gone"));
    }
    wire::receive_result(&mut ours)?
}

/// Waits until one of the two has something to say. A caller only speaks now by hanging up.
fn readable_first(cell: &UnixStream, caller: &UnixStream) -> bool {
    let mut both = [PollFd::new(cell, PollFlags::IN), PollFd::new(caller, PollFlags::IN)];
    let _ = rustix::io::retry_on_intr(|| rustix::event::poll(&mut both, None));
    !both[0].revents().is_empty()
}
