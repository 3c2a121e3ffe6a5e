fixture: cannot-tell/empty-root
