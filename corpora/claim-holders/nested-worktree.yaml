fixture: must-stay-quiet/nested-worktree
