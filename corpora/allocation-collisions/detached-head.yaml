fixture: must-fire/detached-head
