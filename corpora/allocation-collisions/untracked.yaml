fixture: must-fire/untracked
cwd: adr
