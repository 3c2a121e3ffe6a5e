fixture: must-fire/overdue
git:
  commits: [{branch: topic, files: {a.txt: a}}]
  worktrees: {topic: {}}
  packed: true
cwd: "${worktree:topic}"
