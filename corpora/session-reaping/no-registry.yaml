fixture: cannot-tell/no-registry
