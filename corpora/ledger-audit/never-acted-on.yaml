fixture: must-fire/never-acted-on
