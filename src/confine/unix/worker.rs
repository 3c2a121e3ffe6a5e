//! A worker takes one request at a time and forks a cell to answer it.

use std::io;
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags};
use rustix::process::{Pid, WaitOptions};

use super::{capture, sys, wire};
#[cfg(target_os = "linux")]
use crate::confine::linux::{landlock, namespaces, orphans};
use crate::confine::{Serve, Walls};

pub(super) fn run(mut caller: &UnixStream, prepared: io::Result<()>, in_namespaces: bool, serve: Serve) {
    let failure = prepared.err().map(|cause| cause.to_string()).unwrap_or_default();
    if wire::send(&mut caller, &[failure.as_bytes()]).is_err() || !failure.is_empty() {
        return;
    }
    let mut refused_before = 0;
    while let Ok([walls, request]) = wire::receive(&mut caller) {
        let [failure, bytes] = answer(caller, &walls, &request, serve)
            .unwrap_or_else(|cause| [cause.to_string().into_bytes(), Vec::new()]);
        let refused = after_request(in_namespaces);
        let wanted_network = [u8::from(refused > std::mem::replace(&mut refused_before, refused))];
        let _ = wire::send(&mut caller, &[&failure, &wanted_network, &bytes]);
        // Earlier cells take their mounts down while the next one already runs.
        while let Ok(Some(_)) = rustix::process::wait(WaitOptions::NOHANG) {}
    }
}

/// Ends what the request left running, and counts the connections refused so far.
fn after_request(in_namespaces: bool) -> u64 {
    #[cfg(target_os = "linux")]
    if !in_namespaces {
        orphans::end_all();
    }
    #[cfg(target_os = "linux")]
    return if in_namespaces { namespaces::refused_connections() } else { 0 };
    #[cfg(not(target_os = "linux"))]
    u64::from(in_namespaces)
}

fn answer(caller: &UnixStream, walls: &[u8], request: &[u8], serve: Serve) -> io::Result<[Vec<u8>; 2]> {
    let walls: Walls = serde_json::from_slice(walls)?;
    let (mut ours, theirs) = UnixStream::pair()?;
    fork_cell(&walls, caller, |built| {
        let served = built.map(|()| if request.is_empty() { Vec::new() } else { serve(request) });
        end_programs(&walls);
        let _ = match served {
            Ok(bytes) => wire::send(&mut &theirs, &[b"", &bytes]),
            Err(cause) => wire::send(&mut &theirs, &[cause.to_string().as_bytes(), b""]),
        };
    })?;
    drop(theirs);
    if !readable_first(&ours, caller) {
        return Err(io::Error::other("the caller has gone"));
    }
    wire::receive(&mut ours)
}

fn fork_cell(walls: &Walls, caller: &UnixStream, work: impl FnOnce(io::Result<()>)) -> io::Result<Pid> {
    #[cfg(target_os = "linux")]
    if let Walls::Namespaces(mounts) = walls {
        return namespaces::fork_cell(mounts, work);
    }
    let caller = caller.try_clone()?;
    sys::fork(|| {
        let built = match walls {
            #[cfg(target_os = "linux")]
            Walls::Landlock(writable) => landlock::restrict(writable),
            _ => Ok(()),
        };
        // Without a pid namespace, nothing else ends the programs when the caller dies.
        std::thread::spawn(move || {
            let _ = rustix::net::recv(&caller, &mut [0], rustix::net::RecvFlags::PEEK);
            capture::end_all_groups();
            sys::exit(1)
        });
        work(built);
    })
}

fn end_programs(walls: &Walls) {
    match walls {
        #[cfg(target_os = "linux")]
        Walls::Namespaces(_) => namespaces::end_all(),
        _ => capture::end_all_groups(),
    }
}

/// Waits until one of the two has something to say. A caller only speaks now by hanging up.
fn readable_first(cell: &UnixStream, caller: &UnixStream) -> bool {
    let mut both = [PollFd::new(cell, PollFlags::IN), PollFd::new(caller, PollFlags::IN)];
    let _ = rustix::io::retry_on_intr(|| rustix::event::poll(&mut both, None));
    !both[0].revents().is_empty()
}
