fixture: cannot-tell/corrupt-ref
