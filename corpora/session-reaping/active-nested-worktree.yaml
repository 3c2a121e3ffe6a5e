fixture: must-fire/active-nested-worktree
