fixture: cannot-tell/gone-silent
