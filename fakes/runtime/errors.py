"""What a fake raises when a test has not said enough."""


class UnsetValue(AssertionError):
    """The real class has the member, but the test gave it no value.

    It is no AttributeError, so `hasattr` and `getattr` with a default cannot mistake the member for an absent one.
    """
