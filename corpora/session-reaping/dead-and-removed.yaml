fixture: must-stay-quiet/dead-and-removed
