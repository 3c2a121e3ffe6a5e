//! macOS: every program is started through `sandbox-exec`.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use super::Promises;

/// Later rules win. The folder arrives as a parameter, so its name is never parsed as a rule.
const PROFILE: &str = r#"(version 1)
(allow default)
(deny network*)
(deny appleevent-send)
(deny signal)
(allow signal (target same-sandbox))
(deny file-write*)
(allow file-write* (subpath (param "WORLD")))
(allow file-write-data (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper") (subpath "/dev/fd"))"#;

pub(super) fn wrapper(writable: &Path, port: u16) -> Vec<String> {
    let world = format!("WORLD={}", writable.display());
    let loopback =
        if port == 0 { String::new() } else { format!("\n(allow network-outbound (remote tcp \"localhost:{port}\"))") };
    ["/usr/bin/sandbox-exec", "-D", &world, "-p", &format!("{PROFILE}{loopback}")].map(String::from).to_vec()
}

/// Sees one write succeed and one fail before promising anything.
pub(super) fn probe(scratch: &Path) -> io::Result<Promises> {
    let inside = scratch.join("probe");
    std::fs::create_dir_all(&inside)?;
    let words = wrapper(&inside, 0);
    Command::new(&words[0])
        .args(&words[1..])
        .args(["/bin/sh", "-c", "echo > allowed; echo > ../denied"])
        .current_dir(&inside)
        .stderr(Stdio::null())
        .status()?;
    if !inside.join("allowed").exists() || scratch.join("denied").exists() {
        return Err(io::Error::other("a trial run was not confined as asked"));
    }
    Ok(Promises {
        real_files_unwritable: true,
        no_tcp: true,
        no_udp: true,
        no_sockets: true,
        no_signals: true,
        ..Promises::default()
    })
}
