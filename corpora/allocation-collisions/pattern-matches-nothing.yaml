fixture: cannot-tell/pattern-matches-nothing
