//! Whether the world, rather than the instrument, made a control fail.

use std::path::Path;

use super::Stage;
use crate::confine::Level;
use crate::files;

const DENIED_BY_MOUNTS: [&str; 4] =
    ["read-only file system", "erofs", "value too large for defined data type", "no space left on device"];
const DENIED_BY_RULES: [&str; 4] = ["permission denied", "operation not permitted", "eacces", "eperm"];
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
const MISSING: [&str; 7] =
    ["no such file", "not found", "cannot find", "can't open", "cannot open", "could not open", "enoent"];

impl Stage {
    /// `printed` is the instrument's output, with real paths, and `source` is its code.
    pub(crate) fn blame(&self, wanted_network: bool, printed: &str, source: &str) -> Option<String> {
        let reached = self.sandbox.reached();
        let line_with = |phrases: &[&str]| -> Vec<&str> {
            printed.lines().filter(|line| phrases.iter().any(|phrase| line.to_lowercase().contains(phrase))).collect()
        };
        let by_rules = matches!(reached.level, Level::Landlock | Level::SandboxExec);
        if wanted_network || by_rules && !line_with(&OFFLINE).is_empty() {
            return Some("it tried to use the network, and a control has none".into());
        }
        let mut denials = line_with(if by_rules { &DENIED_BY_RULES } else { &DENIED_BY_MOUNTS });
        // A script without its execute bit gets the same words, in real use too.
        let is_about_a_script = |line: &str| {
            line.rsplit(": ")
                .nth(1)
                .map(Path::new)
                .is_some_and(|path| files::is_code(path) && self.views[0].root.join(path).is_file())
        };
        denials.retain(|line| !by_rules || !is_about_a_script(line));
        if let Some(line) = denials.first().filter(|_| reached.level != Level::None) {
            return Some(format!("the confinement denied it something: {}", line.trim()));
        }
        let mut missed = line_with(&MISSING)
            .into_iter()
            .flat_map(paths_in)
            .map(|path| files::normalize(&self.views[0].root.join(path)));
        if let Some(path) = missed.find(|path| path.exists() && self.withholds(path)) {
            let shown = files::shown(&path, &self.needs.project, &self.needs.home);
            return Some(format!("it looked for {shown}, which a control's world leaves out as state"));
        }
        (!reached.promises.private_tmp && source.contains("/tmp/"))
            .then(|| "it uses a fixed path in /tmp, and controls have no /tmp of their own here".into())
    }

    fn withholds(&self, path: &Path) -> bool {
        let innermost = self
            .views
            .iter()
            .filter(|view| path.starts_with(&view.root))
            .max_by_key(|view| view.root.as_os_str().len());
        match innermost {
            Some(view) => view.withholds(path),
            None => {
                self.needs.hides(path)
                    && !self.reach.kept.iter().any(|kept| path.starts_with(kept) || kept.starts_with(path))
            }
        }
    }
}

/// The pieces of an error message that may be paths: quoted text, and text between colons or spaces.
fn paths_in(line: &str) -> impl Iterator<Item = &Path> {
    let pieces = line.split(['\'', '"', '‘', '’', ':']).chain(line.split([' ', ':'])).map(str::trim);
    pieces.filter(|piece| piece.contains(['/', '.']) && piece.len() > 1).map(Path::new)
}

pub(crate) fn tells_of_a_missing_file(printed: &str) -> bool {
    let printed = printed.to_lowercase();
    ["no such file", "enoent", "does not exist"].iter().any(|phrase| printed.contains(phrase))
}
