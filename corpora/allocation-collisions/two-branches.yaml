fixture: must-fire/two-branches
git:
  commits:
    - {files: {adr/0001-first.md: a}}
    - {branch: refs/remotes/origin/a, files: {adr/0002-a.md: a}}
    - {branch: refs/stray/b, files: {adr/0002-b.md: b}}
  packed: true
