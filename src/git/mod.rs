//! Git: finding the real repository, and building the one that a world gets. Only this module uses git2.

pub(crate) mod baseline;
pub(crate) mod change;
pub(crate) mod checkout;
pub(crate) mod diff;
pub(crate) mod forks;
pub(crate) mod history;
pub(crate) mod ignores;
pub(crate) mod live;
pub(crate) mod outline;
mod pack;
#[cfg(feature = "cli")]
pub(crate) mod revision;
pub(crate) mod trees;
pub(crate) mod usage;

/// The branch that holds a world's first commit, unless the real repository has another trunk.
pub(crate) const TRUNK: &str = "main";
/// The names that git and its hosts give a first branch.
pub(crate) const TRUNKS: [&str; 2] = [TRUNK, "master"];
const AUTHOR: &str = "mustfire";
const EMAIL: &str = "mustfire@example.invalid";

#[cfg(feature = "cli")]
pub(crate) fn is_branch_name(name: &str) -> bool {
    git2::Branch::name_is_valid(name) == Ok(true)
}
