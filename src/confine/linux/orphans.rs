//! Without a pid namespace: adopt whatever detaches itself, so that it can be ended.

use std::{fs, io};

use rustix::process::{Pid, Signal, WaitOptions};

pub(crate) fn adopt() -> io::Result<()> {
    Ok(rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?)
}

/// Ends every descendant. Each round's dead hand their own children to us for the next.
pub(crate) fn end_all() {
    loop {
        match rustix::process::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => continue,
            Ok(None) => {}
            Err(_) => return,
        }
        for child in children() {
            let _ = rustix::process::kill_process(child, Signal::KILL);
        }
        let _ = rustix::process::wait(WaitOptions::empty());
    }
}

fn children() -> Vec<Pid> {
    let me = std::process::id().to_string();
    let child = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        (String::from_utf8_lossy(&stat).rsplit(')').next()?.split_whitespace().nth(1)? == me).then_some(pid)
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
}
