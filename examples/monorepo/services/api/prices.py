def with_tax(cents: int) -> int:
    """
    >>> with_tax(100)
    120
    """
    return cents * 120 // 100
