fixture: must-fire/korus-lost
