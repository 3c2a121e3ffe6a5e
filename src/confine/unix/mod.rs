//! Unix: a chain of forks, so that each request gets a process of its own for the price of a small one.
//!
//! ```text
//! caller ── keeper ── worker (one per job) ── cell (one per request) ── the instrument
//! ```
//!
//! The keeper is forked while the caller is still small and has one thread. It outlives the caller
//! just long enough to remove the scratch folders, so a Ctrl-C or a `kill -9` leaves nothing behind.

mod capture;
mod keeper;
pub(super) mod sys;
mod wire;
mod worker;

use std::io;
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub(super) use capture::{capture, has_stragglers};
use rustix::process::Pid;

use super::{Scratch, Serve, Walls};

pub(super) struct Pool {
    keeper: Mutex<UnixStream>,
    keeper_pid: Pid,
    /// Workers that wait for a request, and whether each lives in namespaces.
    idle: Mutex<Vec<(bool, UnixStream)>>,
}

impl Pool {
    pub(super) fn start(serve: Serve, scratch: &Scratch) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let keeper_pid = sys::fork(|| keeper::run(&theirs, serve, scratch))?;
        Ok(Self { keeper: Mutex::new(ours), keeper_pid, idle: Mutex::default() })
    }

    pub(super) fn run(&self, walls: &Walls, records_lookups: bool, request: &[u8]) -> io::Result<Vec<u8>> {
        let in_namespaces = matches!(walls, Walls::Namespaces(_));
        let mut worker = self.worker(in_namespaces)?;
        wire::send(&mut worker, &[&serde_json::to_vec(&(walls, records_lookups))?, request])?;
        let served = wire::receive_result(&mut worker)?;
        lock(&self.idle).push((in_namespaces, worker));
        served
    }

    fn worker(&self, in_namespaces: bool) -> io::Result<UnixStream> {
        let mut idle = lock(&self.idle);
        if let Some(at) = idle.iter().position(|(kind, _)| *kind == in_namespaces) {
            return Ok(idle.swap_remove(at).1);
        }
        drop(idle);
        let (mut ours, theirs) = UnixStream::pair()?;
        wire::send_socket(&lock(&self.keeper), in_namespaces, theirs)?;
        wire::receive_result(&mut ours)?.map(|_| ours)
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        lock(&self.idle).clear();
        let _ = lock(&self.keeper).shutdown(std::net::Shutdown::Both);
        sys::wait(self.keeper_pid);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
