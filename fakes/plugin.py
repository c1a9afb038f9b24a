"""The pytest plugin that offers `autospec` as a fixture. Every pytest run loads it, so it imports nothing up front."""

from collections.abc import Callable
from typing import Any

import pytest


@pytest.fixture(name="autospec", scope="session")
def autospec_fixture() -> Callable[..., Any]:
    """Build a strict fake of a class, or of a dotted name without importing it: `autospec(Pool, page_size=64)`."""
    from .runtime.fake import autospec

    return autospec
