//! What a run's error messages show of the walls around it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Difference, Signs};
use crate::confine;
use crate::util::files;
use crate::util::site::Site;

// What the system calls these errors. Such words only say where to look: the path beside them has to bear them out.
const DENIED: [&str; 6] =
    ["read-only file system", "erofs", "permission denied", "operation not permitted", "eacces", "eperm"];
const MISSING: [&str; 7] =
    ["no such file", "not found", "cannot find", "can't open", "cannot open", "could not open", "enoent"];
/// Errors that come of the walls, and may name no path.
const OF_MOUNTS: [&str; 3] =
    ["read-only file system", "value too large for defined data type", "no space left on device"];
const OF_RULES: [&str; 2] = ["operation not permitted", "eperm"];
/// For a system on which an attempt to reach the network cannot be seen.
const OFFLINE: [&str; 9] = [
    "could not resolve",
    "name resolution",
    "eai_again",
    "enotfound",
    "network is unreachable",
    "failed to connect",
    "couldn't connect",
    "dns error",
    "nodename nor servname",
];

pub(super) fn tell_of_no_network(printed: &str) -> bool {
    lines_with(printed, &OFFLINE).next().is_some()
}

/// A write that the user could make, and that the walls refused.
pub(super) fn denial(signs: &Signs) -> Option<Difference> {
    let site = signs.site;
    let is_walled_off = |path: &Path| {
        let is_outside = match &site.copy {
            Some(copy) => !files::resolved(path).starts_with(copy),
            None => !site.writable.iter().any(|(_, folder)| path.starts_with(folder)),
        };
        is_outside && files::is_writable(path)
    };
    // The first path on such a line is often the program that complains.
    let is_a_target = |path: &&Path| !(signs.input)().contains(&*path.to_string_lossy()) && !is_a_program(path);
    let names_one = |line: &&str| paths_in(line).filter(is_a_target).any(|path| is_walled_off(&site.cwd.join(path)));
    let phrases = if site.copy.is_some() { &OF_RULES[..] } else { &OF_MOUNTS };
    let names_none = |line: &&str| !paths_in(line).filter(is_a_target).any(Path::is_absolute);
    let unexplained =
        || lines_with(signs.printed, phrases).find(|line| signs.crashed || is_a_system_error(line) && names_none(line));
    let line = lines_with(signs.printed, &DENIED).filter(is_a_system_error).find(names_one).or_else(unexplained)?;
    let why = format!("the confinement denied it something: {}", site.unlocate(line.trim()));
    Some(Difference::lasting(
        why,
        "Have it write below the project, HOME or $TMPDIR, or give the case a stand-in in bin/.",
    ))
}

/// A service of this machine, such as Docker, that the run says it could not reach.
pub(super) fn missed_socket(signs: &Signs) -> Option<Difference> {
    let named = lines_with(signs.printed, &["connect"]).take(100).flat_map(paths_in).filter(|path| path.is_absolute());
    let own = named.map(Path::to_string_lossy).filter(|path| !(signs.input)().contains(&**path));
    let mut real = own.map(|path| files::resolved(signs.site.unlocate(&path).as_ref()));
    let socket = real.find(|path| confine::bound_sockets().contains(path))?;
    let why = format!("it tried to reach the service at {}, and a control cannot", socket.display());
    (!signs.spec.offline).then(|| Difference { why, ..Difference::network() })
}

/// Inside a world, after a run: the paths that `printed` calls missing, and that the run did not go on to make.
pub(crate) fn missed_paths(printed: &str, site: &Site) -> Vec<PathBuf> {
    let named = lines_with(printed, &MISSING).take(100).flat_map(paths_in);
    let paths: BTreeSet<_> = named.map(|path| files::normalize(&site.cwd.join(path))).collect();
    paths.into_iter().filter(|path| !path.exists()).collect()
}

#[cfg(feature = "cli")]
pub(crate) fn tells_of_a_missing_file(printed: &str) -> bool {
    lines_with(printed, &["no such file", "enoent", "does not exist"]).next().is_some()
}

fn lines_with<'t>(text: &'t str, phrases: &'t [&str]) -> impl Iterator<Item = &'t str> {
    text.lines().filter(|line| {
        let line = line.to_lowercase();
        phrases.iter().any(|phrase| line.contains(phrase))
    })
}

/// The pieces of an error message that may be paths: quoted text, and text between colons or spaces.
fn paths_in(line: &str) -> impl Iterator<Item = &Path> {
    let pieces = line.split(['\'', '"', '‘', '’', ':']).chain(line.split([' ', ':']));
    let pieces = pieces.map(|piece| piece.trim().trim_end_matches(['.', ',']));
    pieces.filter(|piece| piece.contains(['/', '.']) && piece.len() > 1).map(Path::new)
}

/// As against a hook's own sentence that has the same words.
fn is_a_system_error(line: &&str) -> bool {
    let line = line.trim_end().to_lowercase();
    DENIED.iter().any(|phrase| line.ends_with(&format!(": {phrase}")))
        || ["[errno ", "(os error ", "eacces:", "erofs:", "eperm:"].iter().any(|mark| line.contains(mark))
}

fn is_a_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|meta| meta.is_file() && (files::is_executable(&meta) || files::is_code(path)))
}
