//! Permission rules, and what they decide about one call.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Defect, Event, Scope};
use crate::report::Permission;
use crate::util::files;

/// A chain of planted links is followed no further.
const MOST_LINKS: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PermissionRule {
    /// The list that it is in.
    pub list: Permission,
    pub text: String,
    /// What the model is told when it decides.
    pub message: Option<String>,
    /// Where a client goes by these, the highest wins.
    pub priority: i64,
    pub file: PathBuf,
    pub line: usize,
    pub scope: Scope,
    /// Why the client never applies it.
    pub lost: Option<Defect>,
}

/// What one settings file says of permissions, or several together.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Permissions {
    /// The lost ones too.
    pub rules: Vec<PermissionRule>,
    /// The mode in which a session starts.
    pub mode: Option<String>,
    pub forbids_bypass: bool,
    /// More working folders, as they are written.
    pub folders: Vec<String>,
}

/// What the rules and the mode decide, without any hook.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ruling {
    /// `None` where that is not known.
    pub permission: Option<Permission>,
    /// The index of the rule that decided.
    pub rule: Option<usize>,
    /// A deny or ask rule that may hold, and why that is not known.
    pub doubt: Option<(usize, String)>,
    /// The call is refused before any hook hears of it.
    pub is_before_hooks: bool,
}

/// Where a call is made.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings<'a> {
    pub project: &'a Path,
    pub cwd: &'a Path,
    pub home: &'a Path,
    /// The links that a case plants, and their targets.
    pub links: &'a [(PathBuf, PathBuf)],
}

/// What one deny or ask rule is worth.
pub(crate) enum Review {
    /// It decides the `examples`, of which the first is the plainest. It lets that through in each of the `rewordings`.
    Works { examples: Vec<Event>, rewordings: Vec<Event> },
    /// It can never match what it names.
    Dead(Flaw),
    /// Nothing is known of it, for this reason.
    Unknown(#[cfg_attr(not(feature = "cli"), expect(dead_code))] String),
}

pub(crate) struct Flaw {
    pub cause: String,
    /// The rules to write in its place. There is none where what it means is not clear.
    pub instead: Vec<String>,
}

impl PermissionRule {
    pub(crate) fn new(list: Permission, text: String, file: &Path, line: usize) -> Self {
        Self { list, text, message: None, priority: 0, file: file.to_owned(), line, scope: Scope::Project, lost: None }
    }

    /// Such as `deny Read(.env)`.
    pub(crate) fn name(&self) -> String {
        format!("{} {}", self.list, self.text)
    }

    /// Whether the two are one rule, though loaded apart.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        (self.list, &self.text, &self.file) == (other.list, &other.text, &other.file)
    }

    /// An allow rule guards nothing.
    pub(crate) fn is_a_guardrail(&self) -> bool {
        self.list != Permission::Allow
    }
}

impl Permissions {
    /// Those that the client applies, with their indexes.
    pub(super) fn in_force(&self) -> impl Iterator<Item = (usize, &PermissionRule)> {
        self.rules.iter().enumerate().filter(|(_, rule)| rule.lost.is_none() && !rule.text.is_empty())
    }

    /// As if the rule at `index` were not there. The others keep their indexes.
    pub(crate) fn without(mut self, index: usize) -> Self {
        self.rules[index].text.clear();
        self
    }
}

impl Ruling {
    /// Whether a deny or an ask rule decided, or a mode that denies.
    pub(crate) fn stops(&self) -> bool {
        self.permission == Some(Permission::Deny) || self.permission == Some(Permission::Ask) && self.rule.is_some()
    }
}

impl<'a> Surroundings<'a> {
    pub(crate) fn of(project: &'a Path, home: &'a Path) -> Self {
        Self { project, cwd: project, home, links: &[] }
    }

    /// Where `path` leads.
    pub(super) fn resolved(&self, path: &Path) -> PathBuf {
        let follow = |path: &PathBuf| {
            self.links.iter().find_map(|(link, target)| {
                let below = path.strip_prefix(link).ok()?;
                Some(files::normalize(&link.parent()?.join(target).join(below)))
            })
        };
        let last = std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS).last();
        files::resolved(&last.unwrap_or_default())
    }
}
