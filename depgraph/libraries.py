"""What is known of code outside the repository. The knowledge itself is data, in `libraries.toml`."""

import fnmatch
import re
import sys
from functools import cache
from pathlib import Path

from ..core.toml import parse_toml

_DATA = parse_toml(Path(__file__).with_suffix(".toml").read_bytes())


def _matcher(names: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, names.split())))


def _names(section: str, key: str) -> frozenset[str]:
    return frozenset(_DATA[section][key].split())


METHODS = {role: _names("methods", role) for role in _DATA["methods"]}
PROTOCOL_NAMES = _names("names", "protocols")
LASTING_TYPES, LASTING_VALUES = _names("names", "lasting_types"), _names("names", "lasting_values")
FIXTURES = _names("names", "fixtures")
FOLDERS = {library: _names("folders", library) for library in _DATA["folders"]}
DUNDER = r"__\w+__"


@cache
def _section(name: str) -> dict[str, re.Pattern[str]]:
    return {role: _matcher(names) for role, names in _DATA[name].items()}


@cache
def roles(name: str) -> frozenset[str]:
    """The keys under `[calls]` that list this full name."""
    return frozenset(role for role, names in _section("calls").items() if names.match(name))


@cache
def class_roles(base: str) -> frozenset[str]:
    return frozenset(role for role, names in _section("classes").items() if names.match(base))


@cache
def hooks_of(base: str) -> str | None:
    """A pattern for the methods of a subclass that `base` calls. None if it may call any."""
    return next((hooks for names, hooks in _DATA["bases"].items() if _matcher(names).match(base)), None)


@cache
def is_hook(name: str) -> bool:
    """Whether Python or any known base may call a method of this name."""
    return name in PROTOCOL_NAMES or re.fullmatch("|".join([DUNDER, *_DATA["bases"].values()]), name) is not None


def changes_no_state(name: str) -> bool:
    return not roles(name).isdisjoint(("holds", "inspects", "computes"))


def leaves_members(name: str) -> bool:
    """Whether an object that is handed to it keeps its other methods to itself."""
    return changes_no_state(name) or not roles(name).isdisjoint(("leaves_members", "files_under_class"))


def leaves_annotations(decorator: str) -> bool:
    """Whether it belongs to a library whose class decorators build nothing that an annotation names."""
    library = decorator.partition(".")[0]
    return library in sys.stdlib_module_names or library in _names("names", "leave_annotations")


def is_familiar(name: str) -> bool:
    """Whether it belongs to a library whose import is known to change nothing."""
    library = name.partition(".")[0]
    return library in sys.stdlib_module_names or library in _names("names", "quiet_imports")
