//! Feeds a program and reads its output on one thread.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::process::{Pid, Signal};

use super::lock;
use crate::confine::process::{Captured, End, LINGER, Launch, Linger, OUTPUT_LIMIT, PROCESS_LIMIT, Streams};

/// How often a program's processes are counted. A kernel limit would be shared with all of the user's own.
const HEADCOUNT: Duration = Duration::from_millis(100);

/// The client refills a socket from its event loop, so a reader that does not wait finds it empty on a large input.
const REFILL: Duration = Duration::from_millis(3);

/// The process groups that this cell has started.
static GROUPS: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

pub(super) fn end_all_groups() {
    lock(&GROUPS).drain(..).for_each(end_group);
}

pub(in crate::confine) fn has_stragglers() -> bool {
    match rustix::process::getpid() {
        ourselves if ourselves.is_init() => {
            while let Ok(Some(_)) = rustix::process::wait(rustix::process::WaitOptions::NOHANG) {}
            processes(ourselves) > 1
        }
        _ => lock(&GROUPS).iter().any(|group| rustix::process::test_kill_process_group(*group).is_ok()),
    }
}

fn end_group(group: Pid) {
    let _ = rustix::process::kill_process_group(group, Signal::KILL);
}

pub(in crate::confine) fn capture(mut command: Command, launch: &Launch) -> io::Result<Captured> {
    let (its_stdin, feed) = channel(launch.channel)?;
    let (stdout, its_stdout) = channel(launch.channel)?;
    let (stderr, its_stderr) = channel(launch.channel)?;
    let mut child = command.stdin(its_stdin).stdout(its_stdout).stderr(its_stderr).process_group(0).spawn()?;
    drop(command);
    let group = Pid::from_child(&child);
    // A cell with a pid namespace needs no list, and would share it with the next cell.
    if !rustix::process::getpid().is_init() {
        lock(&GROUPS).push(group);
    }
    for fd in [&feed, &stdout, &stderr] {
        rustix::io::ioctl_fionbio(fd, true)?;
    }

    let exit_notice = exit_notice(group);
    let (mut feed, mut unsent) = (Some(feed), launch.stdin);
    let mut streams = [Some(stdout), Some(stderr)];
    let mut output = [Vec::new(), Vec::new()];
    let (mut started, mut allowed) = (Instant::now(), launch.timeout);
    let (mut exited, mut counted) = (None, started);
    let end = loop {
        feed = feed.filter(|fd| write_some(fd, &mut unsent));
        for (stream, bytes) in streams.iter_mut().zip(&mut output) {
            *stream = stream.take().filter(|fd| read_some(fd, bytes));
        }
        if output.iter().any(|bytes| bytes.len() > OUTPUT_LIMIT) {
            break End::Flood;
        }
        if counted.elapsed() >= HEADCOUNT {
            counted = Instant::now();
            if processes(group) > PROCESS_LIMIT {
                break End::Swarm;
            }
        }
        if exited.is_none()
            && let Some(status) = child.try_wait()?
        {
            exited = Some(status.code().map_or_else(|| End::Signal(status.signal().unwrap_or(0)), End::Exit));
            if launch.linger == Linger::Briefly {
                (started, allowed) = (Instant::now(), LINGER);
            }
        }
        let left = allowed.saturating_sub(started.elapsed());
        let is_read = streams.iter().all(Option::is_none) || left.is_zero() && launch.linger == Linger::Briefly;
        match &exited {
            Some(end) if is_read => break end.clone(),
            _ if left.is_zero() => break End::Timeout(launch.timeout),
            _ => {}
        }
        let awaited = exit_notice.as_ref().filter(|_| exited.is_none());
        let reads = streams.iter().flatten().chain(awaited).map(|fd| PollFd::new(fd, PollFlags::IN));
        let mut watched: Vec<_> = reads.chain(feed.iter().map(|fd| PollFd::new(fd, PollFlags::OUT))).collect();
        let tick = if exit_notice.is_some() { HEADCOUNT } else { Duration::from_millis(1) };
        let _ = rustix::event::poll(&mut watched, Timespec::try_from(left.min(tick)).ok().as_ref());
        let has_room = feed.is_some() && watched.last().is_some_and(|fd| fd.revents() == PollFlags::OUT);
        if has_room && launch.channel == Streams::Sockets {
            std::thread::sleep(REFILL);
        }
    };
    if exited.is_none() || matches!(end, End::Flood | End::Swarm | End::Timeout(_)) {
        end_group(group);
        let _ = child.kill();
        child.wait()?;
    }
    Ok(Captured { end, output, held_open: exited.is_some() && streams[0].is_some() })
}

/// In a pid namespace, all of them. Elsewhere those in `group`, and without `/proc` none.
fn processes(group: Pid) -> usize {
    let is_our_own_namespace = rustix::process::getpid().is_init();
    let pids = std::fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    pids.filter(|pid| is_our_own_namespace || super::sys::group_of(*pid) == Some(group)).count()
}

/// The reading end, then the writing end.
fn channel(kind: Streams) -> io::Result<(OwnedFd, OwnedFd)> {
    match kind {
        Streams::Sockets => UnixStream::pair().map(|(read, write)| (read.into(), write.into())),
        Streams::Pipes => io::pipe().map(|(read, write)| (read.into(), write.into())),
    }
}

/// A descriptor that becomes readable when the process exits, where the system has one.
fn exit_notice(pid: Pid) -> Option<OwnedFd> {
    #[cfg(target_os = "linux")]
    return rustix::process::pidfd_open(pid, rustix::process::PidfdFlags::empty()).ok();
    #[cfg(not(target_os = "linux"))]
    Some(pid).and(None)
}

/// Whether there is more to write. A program need not read its input.
fn write_some(fd: &OwnedFd, unsent: &mut &[u8]) -> bool {
    match rustix::io::write(fd, unsent) {
        Ok(count) => {
            *unsent = &unsent[count..];
            !unsent.is_empty()
        }
        Err(cause) => matches!(cause, Errno::AGAIN | Errno::INTR),
    }
}

/// Whether there may be more to read.
fn read_some(fd: &OwnedFd, bytes: &mut Vec<u8>) -> bool {
    bytes.reserve(2048);
    match rustix::io::read(fd, spare_capacity(bytes)) {
        Ok(count) => count > 0,
        Err(cause) => matches!(cause, Errno::AGAIN | Errno::INTR),
    }
}
