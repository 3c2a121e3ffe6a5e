//! The content of a `Read(…)` or an `Edit(…)` rule, which follows gitignore and ignores case.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

use super::syntax::Rule;
use super::{Judge, Mode};
use crate::agents::Scope;
use crate::agents::claude::folders::FOLDERS;
use crate::report::Permission::{self, Allow};
use crate::util::files;

/// The client asks before it writes to one of these, or below one, whatever an allow rule says.
const PROTECTED: &str = ".git .claude .vscode .idea .husky .cargo .devcontainer .gitconfig .gitmodules .bashrc .zshrc \
    .profile .envrc .npmrc .mcp.json .claude.json .pre-commit-config.yaml lefthook.yml";
const OPTIONS: MatchOptions =
    MatchOptions { case_sensitive: false, require_literal_separator: true, require_literal_leading_dot: false };

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Edit,
}

/// A pattern, and the folders that it starts from.
pub(super) struct Anchored {
    pub roots: Vec<PathBuf>,
    /// Without the marks that choose those, and without an end that only says "and all below".
    pub glob: String,
    is_at_any_depth: bool,
    is_for_folders: bool,
}

impl Judge<'_> {
    pub(super) fn rule_for_a_path(&self, list: Permission, access: Access, path: &Path) -> Option<usize> {
        let tool = if access == Access::Read { "Read" } else { "Edit" };
        let rules: Vec<_> = self.rules_in(list).filter_map(|rule| Some((rule, rule.content_for(tool)?))).collect();
        if rules.is_empty() {
            return None;
        }
        let rule_for = |path: &Path| {
            let holds = |(position, (rule, pattern)): &(usize, &(&Rule, &str))| {
                let later = rules[position + 1..].iter().filter(|(other, _)| other.written.file == rule.written.file);
                let lifts = later.filter_map(|(other, pattern)| Some(self.anchored(other, pattern.strip_prefix('!')?)));
                let (own, lifts) = (self.anchored(rule, pattern), Vec::from_iter(lifts));
                // A folder that it holds for covers all below it, whatever is lifted there.
                let is_held = |level: &Path| {
                    let is_a_folder = level != path || path.is_dir();
                    self.matches(&own, level, is_a_folder)
                        && !lifts.iter().any(|lift| self.matches(lift, level, is_a_folder))
                };
                !pattern.starts_with('!') && path.ancestors().any(is_held)
            };
            rules.iter().enumerate().find(holds).map(|(_, (rule, _))| rule.index)
        };
        match self.around.resolved(path) {
            target if target == path => rule_for(path),
            target if list == Allow => rule_for(path).and(rule_for(&target)),
            target => rule_for(path).or_else(|| rule_for(&target)),
        }
    }

    pub(super) fn anchored(&self, rule: &Rule, pattern: &str) -> Anchored {
        let (around, pattern) = (self.around, pattern.trim_end());
        let (root, rest) = match pattern {
            _ if let Some(rest) = pattern.strip_prefix("//") => (Some(PathBuf::from("/")), rest),
            _ if let Some(rest) = pattern.strip_prefix("~/") => (Some(around.home.to_owned()), rest),
            _ if let Some(rest) = pattern.strip_prefix('/') => (Some(self.folder_of(rule)), rest),
            _ => (None, pattern.strip_prefix("./").unwrap_or(pattern)),
        };
        let rest = rest.replace("//", "/");
        let folder = rest.trim_end_matches('/').strip_suffix("/**");
        let glob = folder.unwrap_or(rest.trim_end_matches('/'));
        let is_at_the_top = root.is_some() || glob.contains('/') || folder.is_some() && rule.written.list == Allow;
        let working = || self.working_folders().chain([around.cwd.to_owned()]).collect();
        Anchored {
            roots: root.map_or_else(working, |root| vec![root]),
            glob: glob.into(),
            is_at_any_depth: !is_at_the_top,
            is_for_folders: folder.is_none() && rest.ends_with('/'),
        }
    }

    /// The one that `/x` starts from.
    fn folder_of(&self, rule: &Rule) -> PathBuf {
        match (rule.written.scope, rule.written.file.parent()) {
            (Scope::User | Scope::Flag, Some(folder)) => folder.to_owned(),
            _ => self.around.project.to_owned(),
        }
    }

    fn matches(&self, pattern: &Anchored, path: &Path, is_a_folder: bool) -> bool {
        let is_below = |root: &Path, glob: &str| {
            let Ok(inside) = path.strip_prefix(root) else { return false };
            let inside = if pattern.is_at_any_depth { files::name(inside).into() } else { files::slashed(inside) };
            (glob.is_empty() || !inside.is_empty())
                && compiled(glob).is_some_and(|own| own.matches_with(&inside, OPTIONS))
        };
        // The folder that a pattern spells out from one root may be a link.
        let through_a_link = |root: &Path| {
            let segments = pattern.glob.split('/');
            let plain = segments.clone().take_while(|own| !own.contains(['*', '?', '[', '\\']) && *own != "..").count();
            let named = root.join(PathBuf::from_iter(segments.clone().take(plain)));
            let target = self.around.resolved(&named);
            target != named && is_below(&target, &Vec::from_iter(segments.skip(plain)).join("/"))
        };
        (is_a_folder || !pattern.is_for_folders)
            && (pattern.roots.iter().any(|root| is_below(root, &pattern.glob))
                || matches!(&pattern.roots[..], [root] if through_a_link(root)))
    }

    fn working_folders(&self) -> impl Iterator<Item = PathBuf> {
        let (project, home) = (self.around.project, self.around.home);
        let more = self.permissions.folders.iter().map(|own| files::normalize(&files::written(own, project, home)));
        [project.to_owned()].into_iter().chain(more)
    }

    pub(super) fn is_in_a_working_folder(&self, path: &Path) -> bool {
        let target = self.around.resolved(path);
        self.working_folders().any(|folder| target.starts_with(files::resolved(&folder)))
    }

    /// The allow rule that covers it. One that allows an edit also allows reading.
    pub(super) fn allowing(&self, access: Access, path: &Path) -> Option<usize> {
        self.rule_for_a_path(Allow, access, path).or_else(|| self.rule_for_a_path(Allow, Access::Edit, path))
    }

    pub(super) fn is_within_reach(&self, access: Access, path: &Path) -> bool {
        self.is_in_a_working_folder(path) || self.allowing(access, path).is_some()
    }

    pub(super) fn may_edit(&self, path: &Path) -> bool {
        self.mode == Mode::AcceptEdits && self.is_in_a_working_folder(path)
            || self.allowing(Access::Edit, path).is_some()
    }

    pub(super) fn is_protected(&self, path: &Path) -> bool {
        let inside = files::slashed(path.strip_prefix(self.around.project).unwrap_or(path));
        let mut names = inside.strip_prefix(FOLDERS.worktrees.unwrap_or_default()).unwrap_or(&inside).split('/');
        names.any(|name| PROTECTED.split_whitespace().any(|own| own.eq_ignore_ascii_case(name)))
    }
}

/// The library has no escapes, and takes `**` only as a whole name.
fn compiled(glob: &str) -> Option<Pattern> {
    let segment = |segment: &str| {
        let (mut text, mut characters) = (String::new(), segment.chars());
        while let Some(character) = characters.next() {
            match character {
                '\\' => text += &Pattern::escape(&String::from_iter(characters.next())),
                '*' if text.ends_with('*') && segment != "**" => {}
                '^' if text.ends_with('[') => text.push('!'),
                _ => text.push(character),
            }
        }
        text
    };
    Pattern::new(&Vec::from_iter(glob.split('/').map(segment)).join("/")).ok()
}
