fixture: must-fire/linked-folder
