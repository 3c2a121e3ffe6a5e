fixture: must-fire/idle
git: {worktrees: {a: {files: {src/a.txt: a}}}, packed: true}
sessions: [{worktree: a}, {state: dead}]
ages: {"${worktree:a}": 25h}
