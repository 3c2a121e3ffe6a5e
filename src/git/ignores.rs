//! What git ignores, asked folder by folder on the way down a tree.

use std::path::Path;
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::checkout::Checkout;

/// The rules in force in one folder.
#[derive(Clone, Default)]
pub(crate) struct Ignores {
    checkout: Option<Arc<Checkout>>,
    /// Weakest first.
    rules: Vec<Arc<Gitignore>>,
    /// The folder itself is ignored, and so is everything untracked in it.
    within_ignored: bool,
}

impl Ignores {
    /// The rules for the entries of `folder`. Whether `folder` itself is ignored plays no part.
    pub(crate) fn at(folder: &Path) -> Self {
        let checkout = Checkout::around(folder).map(Arc::new);
        let mut ignores = Self { checkout: checkout.clone(), ..Self::default() };
        let top = checkout.as_ref().map_or(folder, |checkout| &checkout.top);
        if let Some(checkout) = &checkout {
            ignores.rules.push(Arc::new(GitignoreBuilder::new(top).build_global().0));
            ignores.add(top, &checkout.common.join("info/exclude"));
        }
        let chain: Vec<_> = folder.ancestors().take_while(|ancestor| ancestor.starts_with(top)).collect();
        for ancestor in chain.into_iter().rev() {
            ignores.add(ancestor, &ancestor.join(".gitignore"));
        }
        ignores
    }

    pub(crate) fn in_a_checkout(&self) -> bool {
        self.checkout.is_some()
    }

    /// The rules for the entries of `folder`, which is an entry of this one.
    pub(crate) fn enter(&self, folder: &Path) -> Self {
        Self { within_ignored: self.matches_folder(folder), ..self.with_file_in(folder) }
    }

    pub(crate) fn with_file_in(&self, folder: &Path) -> Self {
        let mut inner = self.clone();
        inner.add(folder, &folder.join(".gitignore"));
        inner
    }

    /// A tracked file is never ignored.
    pub(crate) fn ignores_file(&self, path: &Path) -> bool {
        self.matches_file(path) && !self.tracks(path)
    }

    /// Nor is a folder that holds one.
    pub(crate) fn ignores_folder(&self, path: &Path) -> bool {
        self.matches_folder(path) && !self.tracks(path)
    }

    pub(crate) fn tracks(&self, path: &Path) -> bool {
        self.checkout.as_ref().is_some_and(|checkout| checkout.tracks(path))
    }

    /// By the patterns alone.
    pub(crate) fn matches_file(&self, path: &Path) -> bool {
        self.matches(path, false)
    }

    pub(crate) fn matches_folder(&self, path: &Path) -> bool {
        self.matches(path, true)
    }

    fn matches(&self, path: &Path, is_folder: bool) -> bool {
        let mut verdicts = self.rules.iter().rev().map(|rules| rules.matched(path, is_folder));
        self.within_ignored || verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }

    fn add(&mut self, base: &Path, file: &Path) {
        if file.is_file() {
            let mut builder = GitignoreBuilder::new(base);
            builder.add(file);
            self.rules.extend(builder.build().map(Arc::new));
        }
    }
}
