fixture: cannot-tell/no-deadline
