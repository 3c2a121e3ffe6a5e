fixture: must-fire/uncommitted-in-two-worktrees
