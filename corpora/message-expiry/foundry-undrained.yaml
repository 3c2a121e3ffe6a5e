fixture: must-fire/foundry-undrained
