fixture: must-fire/staged-marker
