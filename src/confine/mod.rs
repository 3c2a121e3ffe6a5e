//! Runs work behind the strongest walls that this system offers.
//!
//! The module knows nothing about hooks or fixtures: it takes [`Walls`] and a request, and has the
//! function given to [`Sandbox::start`] answer that request in a confined process of its own.

#[cfg(target_os = "linux")]
mod linux;
pub(crate) mod process;
mod scratch;
mod seatbelt;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::io;
use std::path::PathBuf;
use std::sync::OnceLock;

pub(crate) use scratch::{Scratch, remove_tree};
use serde::{Deserialize, Serialize};
#[cfg(unix)]
use unix as os;
#[cfg(windows)]
use windows as os;

/// Names the strongest level to try, for tests and for systems where a level misbehaves.
const LEVEL_VARIABLE: &str = "MUSTFIRE_CONFINEMENT";

/// Where a cell mounts the memory that takes all its writes.
const STORE: &str = "/dev/.cell";

/// Answers one request. It runs inside the walls.
pub(crate) type Serve = fn(&[u8]) -> Vec<u8>;

/// A kind of confinement, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Level {
    Namespaces,
    Landlock,
    SandboxExec,
    None,
}

impl Level {
    const ALL: [Self; 4] = [Self::Namespaces, Self::Landlock, Self::SandboxExec, Self::None];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Namespaces => "namespaces",
            Self::Landlock => "landlock",
            Self::SandboxExec => "sandbox-exec",
            Self::None => "none",
        }
    }
}

/// The promises that hold at the level that was reached.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct Promises {
    pub real_files_unwritable: bool,
    pub real_files_hidden: bool,
    pub private_tmp: bool,
    pub no_tcp: bool,
    pub no_udp: bool,
    pub no_sockets: bool,
    pub no_signals: bool,
    pub nothing_outlives: bool,
}

/// The outcome of trying each level in turn.
#[derive(Clone, Debug)]
pub(crate) struct Reached {
    pub level: Level,
    pub promises: Promises,
    /// Why each stronger level was not used.
    pub shortfall: Vec<String>,
}

/// What one request may touch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Walls {
    /// A read-only system with these mounts on top.
    Namespaces(Vec<Mount>),
    /// Only this folder may be written, and only this TCP port used unless it is 0.
    Landlock(PathBuf, u16),
    /// No walls around the serving process. It may still wrap what it starts.
    Open,
}

/// One change to the file system that a request sees.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Mount {
    pub target: PathBuf,
    pub kind: MountKind,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum MountKind {
    /// An empty, writable folder.
    Private,
    /// The layers, topmost first, less the named entries. Writes last as long as the request.
    Overlay { layers: Vec<PathBuf>, without: Vec<String> },
    /// The real thing, brought back from under another mount.
    ReadOnly,
    /// Nothing, where there is something.
    Hidden,
}

/// A path that a program asked the system for.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Lookup {
    pub path: PathBuf,
    pub access: Access,
    pub was_found: bool,
    pub time: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Access {
    Look,
    List,
    Read,
    Write,
    Execute,
}

/// A pool of confined workers.
pub(crate) struct Sandbox {
    pool: os::Pool,
    reached: OnceLock<Reached>,
    pub scratch: Scratch,
}

impl Sandbox {
    /// Call this before any thread is started: it forks the small process that all others come from.
    pub(crate) fn start(serve: Serve) -> io::Result<Self> {
        let scratch = Scratch::new()?;
        Ok(Self { pool: os::Pool::start(serve, &scratch)?, reached: OnceLock::new(), scratch })
    }

    /// Whether there are any walls at all.
    pub(crate) fn confines(&self) -> bool {
        self.reached().level != Level::None
    }

    /// The strongest level that works here, found by trying.
    pub(crate) fn reached(&self) -> &Reached {
        self.reached.get_or_init(|| {
            let mut shortfall = Vec::new();
            let asked = std::env::var(LEVEL_VARIABLE).ok();
            let ceiling = Level::ALL.into_iter().find(|level| Some(level.name()) == asked.as_deref());
            if ceiling > Some(Level::Namespaces) {
                shortfall.push(format!("{LEVEL_VARIABLE} asks for less"));
            }
            for level in Level::ALL.into_iter().filter(|level| Some(*level) >= ceiling) {
                match self.probe(level) {
                    Some(Ok(promises)) => return Reached { level, promises, shortfall },
                    Some(Err(cause)) => shortfall.push(format!("{}: {cause}", level.name())),
                    None => {}
                }
            }
            let promises = Promises { nothing_outlives: cfg!(target_os = "linux"), ..Promises::default() };
            Reached { level: Level::None, promises, shortfall }
        })
    }

    /// `None` for a level that this operating system never has.
    fn probe(&self, level: Level) -> Option<io::Result<Promises>> {
        match level {
            #[cfg(target_os = "linux")]
            Level::Namespaces => Some(linux::namespaces::probe(self)),
            #[cfg(target_os = "linux")]
            Level::Landlock => Some(linux::landlock::probe()),
            Level::SandboxExec if cfg!(target_os = "macos") => Some(seatbelt::probe(&self.scratch.roomy)),
            _ => None,
        }
    }

    /// The walls that let only `folder` be written, and the words to put before each program.
    pub(crate) fn around(&self, folder: &std::path::Path, port: u16) -> (Walls, Vec<String>) {
        match self.reached().level {
            Level::Landlock => (Walls::Landlock(folder.to_owned(), port), Vec::new()),
            Level::SandboxExec => (Walls::Open, seatbelt::wrapper(folder, port)),
            Level::Namespaces | Level::None => (Walls::Open, Vec::new()),
        }
    }

    /// Serves one request in a fresh process. An empty request only builds the walls.
    pub(crate) fn run(&self, walls: &Walls, records_lookups: bool, request: &[u8]) -> io::Result<Vec<u8>> {
        self.pool.run(walls, records_lookups, request)
    }
}

/// Whether an overlay can lie directly on `folder`, or needs a copy of it.
pub(crate) fn can_overlay(folder: &std::path::Path) -> bool {
    #[cfg(target_os = "linux")]
    return linux::namespaces::can_overlay(folder);
    #[cfg(not(target_os = "linux"))]
    folder.as_os_str().is_empty()
}

/// Makes `path`, in an overlay's layer, hide whatever lower layers have there.
pub(crate) fn whiteout(path: &std::path::Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    return linux::mounts::whiteout(path);
    #[cfg(not(target_os = "linux"))]
    Err(io::Error::other(format!("cannot hide {}: overlays need Linux", path.display())))
}

/// Inside the walls: a count that grows whenever something tries the network in vain. `None` where that cannot be seen.
pub(crate) fn network_attempts() -> Option<u64> {
    #[cfg(target_os = "linux")]
    return match rustix::process::getpid().is_init() {
        true => Some(linux::namespaces::refused_connections()),
        false => linux::connections::refused(),
    };
    #[cfg(not(target_os = "linux"))]
    None
}

/// Inside the walls: does `work`, and lists the paths that are looked up meanwhile, where the request was run for that
/// and the system can. The time of each is the size that `clock` had.
pub(crate) fn recording_lookups<T>(clock: std::fs::File, work: impl FnOnce() -> T) -> (T, Option<Vec<Lookup>>) {
    #[cfg(target_os = "linux")]
    return linux::lookups::record(clock, work);
    #[cfg(not(target_os = "linux"))]
    (work(), Some(clock).and(None))
}

/// Inside the walls: whether a program that was started there left a process behind.
pub(crate) fn has_stragglers() -> bool {
    #[cfg(unix)]
    return unix::has_stragglers();
    #[cfg(not(unix))]
    false
}

/// Where a cell with `mounts` keeps what is written, each with the folder that it stands for.
pub(crate) fn writable_layers(mounts: &[Mount]) -> Vec<(PathBuf, PathBuf)> {
    let is_writable =
        |(_, mount): &(usize, &Mount)| matches!(mount.kind, MountKind::Private | MountKind::Overlay { .. });
    let layer = |(number, mount): (usize, &Mount)| (room(number), mount.target.clone());
    mounts.iter().enumerate().filter(is_writable).map(layer).collect()
}

/// The folder that takes the writes to a cell's mount of this number.
fn room(number: usize) -> PathBuf {
    std::path::Path::new(STORE).join(number.to_string())
}

/// The sockets that other processes are listening on, which a read-only mount does not close.
pub(crate) fn bound_sockets() -> Vec<PathBuf> {
    let table = std::fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let named = table.lines().filter_map(|row| row.find(" /").map(|at| &row[at + 1..]));
    let unique: std::collections::BTreeSet<_> = named.collect();
    unique.into_iter().filter_map(|path| std::fs::canonicalize(path).ok()).collect()
}

/// Does `work` on a thread that cannot write to `project`, where the system can hold one thread to that.
pub(crate) fn sparing<T: Send>(project: &std::path::Path, work: impl FnOnce() -> T + Send) -> T {
    let temp = std::env::temp_dir();
    let writable = if project.starts_with(&temp) { PathBuf::from("/dev/null") } else { temp };
    let confined = move || {
        #[cfg(target_os = "linux")]
        let _ = linux::landlock::restrict(&writable, 0);
        drop(writable);
        work()
    };
    std::thread::scope(|scope| scope.spawn(confined).join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
}
