//! Where each of many revisions left a trunk. One merge base for each would walk the history that many times.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use git2::{Oid, Sort};

use super::live::{Repo, Revision};

/// A commit of the trunk, after its place there. Children come before their parents.
type Fork = Option<(usize, Oid)>;

pub(crate) struct Forks<'a> {
    repo: &'a Repo,
    pub trunk: Revision,
    /// The trunk's own commits, and the others that have been passed. It is filled on first use.
    known: OnceCell<RefCell<HashMap<Oid, Fork>>>,
}

impl<'a> Forks<'a> {
    pub(crate) fn new(repo: &'a Repo, trunk: Revision) -> Self {
        Self { repo, trunk, known: OnceCell::new() }
    }

    /// The newest commit that `revision` shares with the trunk.
    pub(crate) fn of(&self, revision: Revision) -> Option<Revision> {
        let mut known = self.known.get_or_init(|| RefCell::new(self.trunk_commits().unwrap_or_default())).borrow_mut();
        let mut pending = vec![revision.0];
        while let Some(&id) = pending.last() {
            if known.contains_key(&id) {
                pending.pop();
                continue;
            }
            let parents: Vec<_> = self.repo.0.find_commit(id).iter().flat_map(|commit| commit.parent_ids()).collect();
            match parents.iter().find(|parent| !known.contains_key(parent)) {
                Some(parent) => pending.push(*parent),
                None => {
                    let newest = parents.iter().filter_map(|parent| known[parent]).min();
                    known.insert(id, newest);
                }
            }
        }
        known[&revision.0].map(|(_, id)| Revision(id))
    }

    fn trunk_commits(&self) -> Result<HashMap<Oid, Fork>, git2::Error> {
        let mut walk = self.repo.0.revwalk()?;
        walk.set_sorting(Sort::TOPOLOGICAL | Sort::TIME)?;
        walk.push(self.trunk.0)?;
        walk.enumerate().map(|(place, id)| id.map(|id| (id, Some((place, id))))).collect()
    }
}
