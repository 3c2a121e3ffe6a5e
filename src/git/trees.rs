//! Finds paths in the trees of many refs. Refs share most of their trees, so each is read once.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use git2::{ErrorCode, ObjectType, Oid, Repository};
use rayon::prelude::*;

use super::live::{Blob, Tip};

/// Below this, opening the repository once more costs more than a second core saves.
const TIPS_PER_THREAD: usize = 64;

/// libgit2 caches every commit and tree that it has read, until the repository is closed.
const TIPS_PER_OPENING: usize = 1_024;

#[derive(Default)]
pub(crate) struct Found {
    /// Each wanted path, and the first tip that has it.
    pub first_holders: HashMap<String, usize>,
    /// How many (tip, wanted path) pairs there are.
    pub pairs: usize,
    /// Each version of the files whose content is asked for.
    pub versions: BTreeSet<(String, Blob)>,
    /// The tips that cannot be read whole.
    pub broken: Vec<(usize, String)>,
}

/// What is known of one folder path.
#[derive(Default)]
struct Folder {
    /// How many wanted paths each tree that has stood there holds.
    trees: HashMap<Oid, usize>,
    /// Whether each file name seen there is wanted.
    names: HashMap<Box<[u8]>, bool>,
    below: HashMap<Box<[u8]>, Folder>,
}

struct Search<'a> {
    repo: Repository,
    wanted: &'a dyn Fn(&str) -> bool,
    contents: &'a [&'a str],
    path: String,
    tip: usize,
    found: Found,
}

pub(crate) fn search(git: &Path, tips: &[Tip], wanted: &(impl Fn(&str) -> bool + Sync), contents: &[&str]) -> Found {
    let share = tips.len().div_ceil(rayon::current_num_threads()).max(TIPS_PER_THREAD);
    let total = Mutex::new(Found::default());
    tips.par_chunks(share).enumerate().for_each(|(part, tips)| {
        let first = part * share;
        let found = match Repository::open_bare(git) {
            Ok(repo) => {
                Search { repo, wanted, contents, path: String::new(), tip: first, found: Found::default() }.all(tips)
            }
            Err(cause) => Found { broken: vec![(first, cause.message().into())], ..Found::default() },
        };
        let mut total = total.lock().unwrap_or_else(PoisonError::into_inner);
        for (path, tip) in found.first_holders {
            total.first_holders.entry(path).and_modify(|first| *first = tip.min(*first)).or_insert(tip);
        }
        total.pairs += found.pairs;
        total.versions.extend(found.versions);
        total.broken.extend(found.broken);
        total.broken.sort();
    });
    total.into_inner().unwrap_or_else(PoisonError::into_inner)
}

impl Search<'_> {
    fn all(mut self, tips: &[Tip]) -> Found {
        let mut root = Folder::default();
        for tip in tips {
            self.path.clear();
            let counted = self.root_of(tip).and_then(|tree| tree.map_or(Ok(0), |tree| self.tree(tree, &mut root)));
            match counted {
                Ok(count) => self.found.pairs += count,
                Err(cause) => self.found.broken.push((self.tip, cause.message().into())),
            }
            self.tip += 1;
            if self.tip.is_multiple_of(TIPS_PER_OPENING)
                && let Ok(afresh) = Repository::open_bare(self.repo.path())
            {
                self.repo = afresh;
            }
        }
        self.found
    }

    /// A tag may point at a blob, which has no paths.
    fn root_of(&self, tip: &Tip) -> Result<Option<Oid>, git2::Error> {
        let Some(id) = tip.id else { return Ok(None) };
        let object = self.repo.find_object(id, None)?;
        match object
            .as_commit()
            .map_or_else(|| object.peel(ObjectType::Tree).map(|tree| tree.id()), |commit| Ok(commit.tree_id()))
        {
            Err(cause) if matches!(cause.code(), ErrorCode::Peel | ErrorCode::InvalidSpec) => Ok(None),
            tree => tree.map(Some),
        }
    }

    fn tree(&mut self, id: Oid, folder: &mut Folder) -> Result<usize, git2::Error> {
        if let Some(count) = folder.trees.get(&id) {
            return Ok(*count);
        }
        let (start, mut count) = (self.path.len(), 0);
        let mut subtrees = Vec::new();
        for entry in &self.repo.find_tree(id)? {
            let name = entry.name_bytes();
            if entry.kind() == Some(ObjectType::Tree) {
                match folder.below.get(name).and_then(|known| known.trees.get(&entry.id())) {
                    Some(known) => count += known,
                    None => subtrees.push((Box::<[u8]>::from(name), entry.id())),
                }
                continue;
            }
            if let Some(path) = self
                .contents
                .iter()
                .find(|path| path.strip_prefix(&self.path[..start]).is_some_and(|rest| rest.as_bytes() == name))
            {
                self.found.versions.insert(((*path).into(), entry.id()));
            }
            count += usize::from(folder.names.get(name).copied().unwrap_or_else(|| {
                self.path.replace_range(start.., &String::from_utf8_lossy(name));
                let is_wanted = (self.wanted)(&self.path);
                self.found.first_holders.extend(is_wanted.then(|| (self.path.clone(), self.tip)));
                *folder.names.entry(name.into()).or_insert(is_wanted)
            }));
        }
        for (name, subtree) in subtrees {
            self.path.replace_range(start.., &(String::from_utf8_lossy(&name) + "/"));
            count += self.tree(subtree, folder.below.entry(name).or_default())?;
        }
        folder.trees.insert(id, count);
        Ok(count)
    }
}
