"""suitegate can be installed for `autospec` alone: on Python 3.10, or without its dependencies."""

import sys
from importlib.util import find_spec


def unmet_requirement() -> str:
    """Why the rest of suitegate cannot run here; empty if it can."""
    if sys.version_info < (3, 11):
        return "On Python 3.10 suitegate offers only `autospec`. Install it under Python 3.11 or newer for the rest."
    if not all(map(find_spec, ("click", "msgspec", "platformdirs"))):
        return "Without its dependencies suitegate offers only `autospec`. Install it again, without --no-deps."
    return ""
