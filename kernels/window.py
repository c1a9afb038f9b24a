"""The sliding window, which the sparse pool, the backend and the row counts must agree on."""

WINDOW = 128


def ring_capacity(page_size: int) -> int:
    """The rows that a request's ring holds: the window, rounded up to whole pages."""
    return -(-WINDOW // page_size) * page_size
