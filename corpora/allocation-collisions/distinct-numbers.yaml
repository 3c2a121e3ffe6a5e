fixture: must-stay-quiet/distinct-numbers
git:
  commits:
    - {files: {adr/0001-first.md: a}}
    - {branch: a, files: {adr/0002-a.md: a}}
  worktrees: {a: {}}
  packed: true
