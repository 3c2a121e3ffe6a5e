fixture: must-fire/registry-at-config-dir
