"""Compares the interface read from source with the live class, for every class of the installed packages named.

python benchmarks/interface_accuracy.py click jinja2 networkx requests rich yaml
"""

import importlib
import pkgutil
import sys
from collections import Counter
from collections.abc import Iterator

from suitegate.core.errors import InputError
from suitegate.fakes.interface.functions import ANY_CALL
from suitegate.fakes.interface.introspection import live_members
from suitegate.fakes.interface.model import Interface, Member, is_special
from suitegate.fakes.runtime.catalog import Catalog
from suitegate.fakes.runtime.methods import call_signature

BOOKKEEPING = {"_abc_impl", "_is_protocol", "_is_runtime_protocol"}


def classes_of(package: str) -> Iterator[type]:
    folders = getattr(importlib.import_module(package), "__path__", [])
    for name in [package, *(found.name for found in pkgutil.walk_packages(folders, f"{package}.", lambda _: None))]:
        if {"tests", "__main__"} & set(name.split(".")):
            continue
        try:
            module = importlib.import_module(name)
        except Exception:  # for another platform, or in need of an extra
            continue
        for key, value in list(vars(module).items()):
            if isinstance(value, type) and (value.__module__, value.__qualname__) == (name, key):
                yield value


def verdicts(cls: type, interface: Interface) -> Iterator[tuple[str, str]]:
    live: dict[str, Member] = {}
    for base in cls.__mro__[:-1]:
        live = live_members(base) | live
    for name, actual in live.items():
        if not is_special(name) and name not in BOOKKEEPING:
            yield name, verdict(actual, interface.members.get(name), bool(interface.open_because))


def verdict(actual: Member, read: Member | None, is_open: bool) -> str:
    if read is None:
        return "unlisted, class open" if is_open else "WRONG: missing"
    if not actual.is_method:
        return "WRONG: kind" if read.is_method and not callable(actual.live and actual.live.value) else "same"
    if not read.is_method:
        return "method taken for a field"
    if read.is_async != actual.is_async and not read.wrapped:
        return "WRONG: async"
    ours = call_signature(read)
    if ours == call_signature(actual):
        return "same"
    if read.wrapped:
        return "signature read through a decorator"
    if call_signature(actual) is ANY_CALL:
        return "live signature unknown"
    return "accepts any call" if ours == ANY_CALL else "WRONG: signature"


def main(packages: list[str]) -> None:
    catalog, counts = Catalog(), Counter[str]()
    for cls in (cls for package in packages for cls in classes_of(package)):
        try:
            interface = catalog.named(f"{cls.__module__}.{cls.__qualname__}")
        except InputError:
            counts["classes without a class statement of their own"] += 1
            continue
        counts["classes"] += 1
        counts["open classes"] += bool(interface.open_because)
        for name, outcome in verdicts(cls, interface):
            counts[outcome] += 1
            if outcome.startswith("WRONG"):
                print(f"{outcome}: {interface.dotted}.{name}")
    for outcome, count in counts.most_common():
        print(f"{count:7,} {outcome}")


if __name__ == "__main__":
    main(sys.argv[1:])
