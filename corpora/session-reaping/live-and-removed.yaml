fixture: must-fire/live-and-removed
