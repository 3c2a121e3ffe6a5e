fixture: must-fire/two-sessions-in-one-worktree
