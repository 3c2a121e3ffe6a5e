fixture: must-stay-quiet/acted-on
cwd: src
