fixture: must-stay-quiet/quiet-subfolder
