//! What a world keeps of the real repository: where it is, its trunk and its remotes.

use std::path::Path;

use git2::{Config, Repository};

use super::TRUNK;
use super::checkout::Checkout;
use crate::util::site::Layout;

#[derive(Clone, Debug)]
pub(crate) struct Outline {
    pub layout: Layout,
    /// The branch that holds a world's first commit.
    pub trunk: String,
    pub(super) remotes: Vec<Remote>,
}

#[derive(Clone, Debug)]
pub(super) struct Remote {
    pub name: String,
    /// Without a user or password.
    pub url: String,
    pub has_trunk: bool,
    /// The branch that its `HEAD` names.
    pub head: Option<String>,
}

impl Outline {
    /// A new repository in `top`.
    pub(crate) fn fresh(top: &Path) -> Self {
        Self { layout: Layout::plain(top), trunk: TRUNK.into(), remotes: Vec::new() }
    }

    pub(crate) fn of(checkout: &Checkout) -> Self {
        let Checkout { top, git, common, .. } = checkout;
        let is_linked = git.parent() == Some(&common.join("worktrees"));
        let layout =
            Layout { top: top.clone(), git: git.clone(), common: if is_linked { common } else { git }.clone() };
        let Ok(repo) = Repository::open_bare(common) else { return Self { layout, ..Self::fresh(top) } };
        let named_by = |name: &str, prefix: &str| {
            let reference = repo.find_reference(name).ok()?;
            Some(str::from_utf8(reference.symbolic_target_bytes()?).ok()?.strip_prefix(prefix)?.to_owned())
        };
        let mut remotes = remotes(common);
        for remote in &mut remotes {
            let prefix = format!("refs/remotes/{}/", remote.name);
            remote.head = named_by(&format!("{prefix}HEAD"), &prefix);
        }
        let own = named_by("HEAD", "refs/heads/");
        let exists = |branch: &&str| own.as_deref() == Some(branch) || has_branch(&repo, branch);
        let defaults = remotes.iter().filter_map(|remote| remote.head.as_deref());
        let trunk = [TRUNK].into_iter().chain(defaults).chain(["master"]).find(exists).map(String::from);
        let trunk = trunk.or_else(|| oldest_branch(&repo)).unwrap_or_else(|| TRUNK.into());
        for remote in &mut remotes {
            remote.has_trunk = repo.find_reference(&format!("refs/remotes/{}/{trunk}", remote.name)).is_ok();
        }
        Self { layout, trunk, remotes }
    }

    /// Whether the real repository has `branch`, itself or from a remote.
    pub(crate) fn has_branch(&self, branch: &str) -> bool {
        branch == self.trunk || Repository::open_bare(&self.layout.common).is_ok_and(|repo| has_branch(&repo, branch))
    }
}

/// `None` for a clone of only some history or some branches, as CI makes. That may just lack the trunk.
fn oldest_branch(repo: &Repository) -> Option<String> {
    let is_partial = repo.is_shallow() || super::live::is_single_branch(repo);
    let made_at = |name: &str| Some(repo.reflog(name).ok()?.iter().next_back()?.committer().when().seconds());
    let mut branches = repo.references_glob("refs/heads/*").ok().filter(|_| !is_partial)?;
    let oldest = branches.names().flatten().min_by_key(|name| (made_at(name), *name))?;
    oldest.strip_prefix("refs/heads/").map(String::from)
}

fn has_branch(repo: &Repository, branch: &str) -> bool {
    let on_a_remote = |remote: &Remote| format!("refs/remotes/{}/{branch}", remote.name);
    repo.find_reference(&format!("refs/heads/{branch}")).is_ok()
        || remotes(repo.commondir()).iter().any(|remote| repo.find_reference(&on_a_remote(remote)).is_ok())
}

fn remotes(common: &Path) -> Vec<Remote> {
    let mut remotes = Vec::new();
    let add = |entry: &git2::ConfigEntry| {
        let [key, url] = [entry.name_bytes(), entry.value_bytes()].map(String::from_utf8_lossy);
        let name = key.strip_prefix("remote.").and_then(|rest| rest.strip_suffix(".url"));
        if let Some(name) = name.filter(|name| git2::Remote::is_valid_name(name)) {
            remotes.push(Remote { name: name.into(), url: without_login(&url), has_trunk: false, head: None });
        }
    };
    let _ = Config::open(&common.join("config")).and_then(|config| config.entries(Some("remote"))?.for_each(add));
    remotes
}

/// CI systems put a token there.
fn without_login(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://").filter(|(scheme, _)| *scheme != "ssh") else { return url.into() };
    let login = rest.split('/').next().and_then(|authority| authority.rfind('@')).map_or(0, |at| at + 1);
    format!("{scheme}://{}", &rest[login..])
}
