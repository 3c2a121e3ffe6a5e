fixture: must-stay-quiet/others-have-gone
