fixture: must-stay-quiet/two-items
cwd: "${worktree:b}"
