//! The process that starts workers and tidies up after the caller.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use rustix::process::{Pid, Signal};

use super::{sys, wire, worker};
#[cfg(target_os = "linux")]
use crate::confine::linux::{namespaces, orphans};
use crate::confine::{Scratch, Serve};

pub(super) fn run(caller: &UnixStream, serve: Serve, scratch: &Scratch) {
    // Out of the terminal's reach: Ctrl-C ends the caller, and the closed socket then ends the rest.
    let _ = rustix::process::setsid();
    sys::close_all_but(caller.as_fd());
    if let Ok(null) = std::fs::File::options().read(true).write(true).open("/dev/null") {
        let _ = rustix::stdio::dup2_stdin(&null);
        let _ = rustix::stdio::dup2_stdout(&null);
        let _ = rustix::stdio::dup2_stderr(&null);
    }
    let mut workers = Vec::new();
    while let Some((in_namespaces, socket)) = wire::receive_socket(caller) {
        match start_worker(&socket, in_namespaces, serve) {
            Ok(pid) => workers.push((pid, in_namespaces)),
            Err(cause) => drop(wire::send_result(&mut &socket, &Err(cause))),
        }
    }
    // A worker in namespaces sleeps while its cell runs, and takes the cell with it. The others see
    // for themselves that the caller has gone, and have orphans to end first.
    for (pid, _) in workers.iter().filter(|(_, in_namespaces)| *in_namespaces) {
        let _ = rustix::process::kill_process(*pid, Signal::KILL);
    }
    for (pid, _) in workers {
        sys::wait(pid);
    }
    scratch.remove();
}

fn start_worker(socket: &UnixStream, in_namespaces: bool, serve: Serve) -> io::Result<Pid> {
    let work = |prepared| worker::run(socket, prepared, in_namespaces, serve);
    #[cfg(target_os = "linux")]
    return match in_namespaces {
        true => namespaces::fork_worker(work),
        false => sys::fork(|| work(orphans::adopt())),
    };
    #[cfg(not(target_os = "linux"))]
    sys::fork(|| work(Ok(())))
}
