fixture: must-stay-quiet/unstaged-marker
branch: topic
