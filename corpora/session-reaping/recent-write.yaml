fixture: must-stay-quiet/recent-write
git: {worktrees: {a: {files: {src/a.txt: a}}}, packed: true}
sessions: [{worktree: a}, {state: dead}]
ages: {"${worktree:a}": 3d, "${worktree:a}/src/a.txt": 23h}
