//! One program, run to its end under a time limit and an output limit.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

/// A program that prints more than this is stopped.
pub(crate) const OUTPUT_LIMIT: usize = 16 << 20;
/// So is one that has more processes than this at once.
pub(crate) const PROCESS_LIMIT: usize = 1_000;

/// The length of [`Linger::Briefly`].
pub(super) const LINGER: Duration = Duration::from_millis(500);

/// What a program's descriptors 0, 1 and 2 are. `/dev/stdin` cannot be opened on a socket.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Streams {
    Sockets,
    Pipes,
}

/// How long output is still read once the program has gone, while a child holds it open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Linger {
    Briefly,
    /// Reaching the time limit that way is a timeout too.
    UntilTheLimit,
}

pub(crate) struct Launch<'a> {
    /// The program and its arguments.
    pub words: &'a [String],
    pub cwd: &'a Path,
    /// The whole environment.
    pub env: &'a BTreeMap<String, String>,
    pub stdin: &'a [u8],
    pub channel: Streams,
    pub timeout: Duration,
    #[cfg_attr(windows, expect(dead_code))]
    pub linger: Linger,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum End {
    Exit(i32),
    Signal(i32),
    Timeout(Duration),
    /// It passed [`OUTPUT_LIMIT`].
    Flood,
    /// It passed [`PROCESS_LIMIT`].
    Swarm,
    NotStarted(String),
}

impl std::fmt::Display for End {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exit(code) => write!(f, "exit {code}"),
            Self::Signal(signal) => write!(f, "killed by signal {signal}"),
            Self::Timeout(limit) => write!(f, "timed out after {} s", limit.as_secs_f64()),
            Self::Flood => write!(f, "stopped after {} MB of output", OUTPUT_LIMIT >> 20),
            Self::Swarm => write!(f, "stopped with over {PROCESS_LIMIT} processes"),
            Self::NotStarted(cause) => write!(f, "could not be started: {cause}"),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Finished {
    pub end: End,
    pub stdout: String,
    pub stderr: String,
    /// A child still held stdout when reading ended.
    pub held_open: bool,
    pub took: Duration,
}

impl Finished {
    /// A run that produced nothing.
    pub(crate) fn never(end: End) -> Self {
        Self { end, stdout: String::new(), stderr: String::new(), held_open: false, took: Duration::ZERO }
    }
}

/// What the operating system's half hands back.
pub(super) struct Captured {
    pub end: End,
    pub output: [Vec<u8>; 2],
    pub held_open: bool,
}

impl Launch<'_> {
    pub(crate) fn run(&self) -> Finished {
        let started = Instant::now();
        let captured = self.command().and_then(|command| super::os::capture(command, self));
        let Captured { end, mut output, held_open } = match captured {
            Ok(captured) => captured,
            Err(cause) => return Finished::never(End::NotStarted(cause.to_string())),
        };
        if end == End::Flood {
            for bytes in &mut output {
                bytes.truncate(1 << 16);
            }
        }
        let [stdout, stderr] = output.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Finished { end, stdout, stderr, held_open, took: started.elapsed() }
    }

    fn command(&self) -> std::io::Result<Command> {
        let name = &self.words[0];
        let mut command = if cfg!(windows) && name == "/bin/sh" {
            Command::new("sh")
        } else if name.contains('/') {
            Command::new(self.cwd.join(name))
        } else {
            // Left to `execvp`, a script without a shebang would run, which it does not in the client.
            let found = which::which_in(name, self.env.get("PATH"), self.cwd);
            Command::new(found.map_err(|_| std::io::Error::other(format!("`{name}` is not on PATH")))?)
        };
        command.args(&self.words[1..]).current_dir(self.cwd).env_clear().envs(self.env);
        Ok(command)
    }
}
