//! Work in progress, branches and worktrees, for a step that asks git.

use std::collections::BTreeMap;

use super::Supplier;
use crate::scan::inputs;
use crate::scan::setup::{Change, ChangeState, TOPIC_BRANCH, WORKTREE};
use crate::util::files;

impl Supplier<'_> {
    pub(super) fn git(&mut self) {
        let step = &self.trace.steps[self.step];
        let runs_git = step.started.iter().any(|program| program.ends_with("git"));
        if self.hook.trunk.is_none() || !runs_git && !step.found_files.iter().any(|path| path.ends_with(".git")) {
            return;
        }
        // What it asks git only sets the order in which these are tried.
        let code = self.code();
        let cost = |words: &[&str]| if words.iter().any(|word| code.contains(word)) { 1 } else { 8 };
        let states = [
            (ChangeState::Staged, cost(&["cached", "staged"])),
            (ChangeState::Modified, cost(&["diff", "status"]) + 1),
            (ChangeState::Untracked, cost(&["ls-files", "status"]) + 1),
            (
                ChangeState::Committed,
                cost(&["..", "log", "merge-base", "rev-list"]) + usize::from(!code.contains("..")),
            ),
        ];
        // A helper that runs git is asked another question by each of its callers.
        let asker = self.trace.callers(self.step).take(2).last().map_or(0, |step| self.trace.steps[step].point);
        let refs = self.missed_refs(&code);
        if !refs.is_empty() {
            self.offer(format!("refs {refs:?}"), 3, vec![self.with(|setup| setup.refs.extend(refs.clone()))]);
        }
        for (state, cost) in states {
            let probe = self.with(|setup| {
                setup.refs.extend(refs.clone());
                let (path, text) = (inputs::CHANGED_PATH.into(), "A changed line.".into());
                setup.change = Some(Change { state, ..setup.change.take().unwrap_or(Change { path, text, state }) });
                if state == ChangeState::Committed {
                    setup.branch.get_or_insert(TOPIC_BRANCH.into());
                }
            });
            self.offer(
                if cost > 2 { format!("change {state:?}") } else { format!("change {state:?} {asker}") },
                cost,
                vec![probe],
            );
        }
        let on_a_branch = self.with(|setup| _ = setup.branch.get_or_insert(TOPIC_BRANCH.into()));
        self.offer("branch".into(), cost(&["branch", "abbrev-ref", "symbolic-ref"]) + 1, vec![on_a_branch]);
        if !self.setup().is_in_a_worktree {
            let (mut probe, path) = (self.with(|setup| setup.is_in_a_worktree = true), self.probed.probe.event.path());
            let moved =
                |text: &str| if Some(text) == path.as_deref() { format!("{WORKTREE}/{text}") } else { text.into() };
            probe.event = probe.event.map_text(&moved);
            self.offer("worktree".into(), cost(&["worktree", "git-dir", "common-dir", ".git"]) + 1, vec![probe]);
        }
    }

    /// The remote branches that `code` names and git did not find, each at the trunk.
    fn missed_refs(&self, code: &str) -> BTreeMap<String, String> {
        let missed = self.trace.steps[self.step].missing_files.iter().map(|path| files::slashed(path));
        let names = missed.filter_map(|path| Some(path.split_once("/refs/remotes/")?.1.to_owned()));
        let is_meant =
            |name: &String| name.starts_with("origin/") && name.matches('/').count() == 1 && code.contains("origin");
        names
            .filter(is_meant)
            .filter_map(|name| Some((format!("refs/remotes/{name}"), self.hook.trunk.clone()?)))
            .collect()
    }
}
