fixture: must-fire/outcome-mirrors-action
