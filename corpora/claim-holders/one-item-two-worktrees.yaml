fixture: must-fire/one-item-two-worktrees
git: {worktrees: {a: {}, b: {nested: true}}, packed: true}
