fixture: must-stay-quiet/renamed-on-the-trunk
