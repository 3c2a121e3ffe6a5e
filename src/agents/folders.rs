//! Where an agent keeps things, and the variables through which it tells a hook.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::ALL;
use crate::util::files;
use crate::util::site::Site;
use crate::util::text::wildcard;

pub(crate) struct Folders {
    /// Its folder in HOME.
    pub own: &'static str,
    pub in_project: &'static str,
    /// The variable that moves the user's folder out of HOME.
    pub moved_by: &'static str,
    /// That variable stands for HOME, and not for the folder itself.
    pub moves_with_home: bool,

    // From the project.
    /// The usual file for hooks.
    pub project_settings: &'static str,
    /// Files where people put hooks, and the client does not look.
    pub never_read: &'static [&'static str],
    /// Where people keep their hooks' scripts.
    pub scripts: &'static str,
    /// Globs for the files that can name one of those.
    pub naming_scripts: &'static [&'static str],
    /// Any of these shows that a folder is set up for hooks.
    pub signs: &'static [&'static str],
    /// Where it puts the worktrees that it makes.
    pub worktrees: Option<&'static str>,

    /// From a plugin's folder.
    pub plugin_hooks: &'static str,

    // From the user's folder.
    pub transcripts: &'static str,
    /// One record for each running session, if it keeps those.
    pub sessions: &'static str,
    /// All that the client itself records. A `*` stands for any text.
    pub records: &'static [&'static str],
    /// What it installs. Nothing below these is state.
    pub installed: &'static [&'static str],

    /// Its account and state, from HOME.
    pub accounts: &'static [&'static str],
    /// Where an organisation puts settings that beat all others.
    pub managed: &'static [&'static str],
}

pub(crate) struct Variables {
    /// How the names of its own begin.
    pub prefix: &'static str,
    /// What follows `$` where a command names the project's folder.
    pub project: &'static str,
    /// All that it sets to that folder.
    pub with_the_project: &'static [&'static str],
    pub plugin: &'static str,
    /// Those that it sets only in some places, each with its value there.
    pub sometimes_set: &'static [(&'static str, &'static str)],
    /// How the names begin that hooks are known to read, and that it never sets.
    pub never_set: &'static [&'static str],
}

impl Folders {
    /// The folder of the user's own settings, hooks and transcripts.
    pub(crate) fn of_user(&self, home: &Path) -> PathBuf {
        let moved = std::env::var_os(self.moved_by).filter(|path| !path.is_empty());
        match moved.map(PathBuf::from) {
            Some(folder) if !self.moves_with_home => folder,
            other => other.as_deref().unwrap_or(home).join(self.own),
        }
    }

    /// The same, inside a world.
    pub(crate) fn of_user_in(&self, site: &Site) -> PathBuf {
        site.user_folders.get(self.own).cloned().unwrap_or_else(|| site.home.join(self.own))
    }
}

/// Where each agent's folder for this user is.
pub(crate) struct UserFolders(Vec<(&'static Folders, PathBuf)>);

impl UserFolders {
    pub(crate) fn of_this_machine(home: &Path) -> Self {
        Self(ALL.iter().map(|agent| (agent.folders(), agent.folders().of_user(home))).collect())
    }

    /// As they are where no variable moves them.
    pub(crate) fn in_home(home: &Path) -> Self {
        Self(ALL.iter().map(|agent| (agent.folders(), home.join(agent.folders().own))).collect())
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.iter().map(|(_, path)| path)
    }

    pub(crate) fn includes(&self, path: &Path) -> bool {
        self.paths().any(|own| own == path)
    }

    /// Whether `path` is where a client records something or keeps its credentials.
    pub(crate) fn is_record(&self, path: &Path) -> bool {
        self.is_listed(path, |folders| folders.records)
    }

    pub(crate) fn is_installed(&self, path: &Path) -> bool {
        self.is_listed(path, |folders| folders.installed)
    }

    fn is_listed(&self, path: &Path, list: fn(&Folders) -> &[&str]) -> bool {
        self.0.iter().any(|(folders, root)| {
            path.strip_prefix(root)
                .is_ok_and(|below| list(folders).iter().any(|listed| wildcard(listed, &files::slashed(below))))
        })
    }

    /// For [`Site::user_folders`].
    pub(crate) fn placed(&self, place_of: impl Fn(&Path) -> PathBuf) -> BTreeMap<String, PathBuf> {
        self.0.iter().map(|(folders, path)| (folders.own.into(), place_of(path))).collect()
    }
}
