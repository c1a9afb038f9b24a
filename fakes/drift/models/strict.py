"""suitegate's own `autospec`. Its keywords are checked against the interface that it will read when it runs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ....core.errors import InputError
from ....core.text import nearest
from ...interface.lookup import class_in, class_named
from ...interface.model import Interface, is_special
from ...interface.reader import Interfaces
from ...sources import Sources
from ..faults import Fault, Place
from ..interpreter import attributes, calls
from ..interpreter.machine import Machine
from ..interpreter.program import Reader
from ..interpreter.values import MISSING, UNKNOWN, Args, Class, Native, Value
from . import containers

_NAMES_A_FIXTURE = re.compile(rb"def autospec\b|name\s*=\s*[\"']autospec")


def autospec(m: Machine, args: Args) -> Value:
    """Only the building of the fake is checked: what is then done with it is not followed."""
    target = args.get(0)
    interface = _interface(m, target)
    if interface and not interface.open_because:
        for name in _unlisted(m, interface, args):
            if type(target) is not Class or attributes.lookup(m, target, name) is MISSING:
                _complain(m, interface, name)
    return calls.call(m, UNKNOWN, args)


def fixture(m: Machine, files: Iterable[str]) -> Value:
    """The fixture `autospec`, unless a plugin that one of `files` lists has another of that name."""
    for path in files:
        for listed in re.findall(rb"(?s)\bpytest_plugins\b[^=]*=\s*([\[(].*?[\])]|[^\n]*)", m.reader.text(path)):
            plugins = (_Finder(m.reader).locate(name.decode(), path) for name in re.findall(rb"\w[\w.]*", listed))
            if any(plugin and _NAMES_A_FIXTURE.search(m.reader.text(plugin)) for plugin in plugins):
                return UNKNOWN
    return Native(autospec)


def _interface(m: Machine, target: Value) -> Interface | None:
    sources = Sources(_Finder(m.reader))
    try:
        if type(target) is str:
            return Interfaces(sources).of(class_named(sources, target))
        if type(target) is Class and target.node and target.site.path:
            found = class_in(sources, sources.at(target.site.path), target.node.name)
            is_same = (found.module.path, found.node.lineno) == (target.site.path, target.node.lineno)
            return Interfaces(sources).of(found) if is_same else None
    except InputError:
        pass  # it may be in an installed package
    return None


def _unlisted(m: Machine, interface: Interface, args: Args) -> Iterator[str]:
    """The members that the keywords need and the class lacks. Of `pool__size` that is `pool`."""
    real, members = args.named.get("real", False), interface.members
    items, exact = ([real], True) if type(real) in (str, bool) else containers.elements(m, real)
    yield from (name for name in items if exact and type(name) is str and name not in members and not is_special(name))
    for key in args.named:
        is_known = key in members or any(key.startswith((f"{name}__", f"{name}.")) for name in members)
        if key != "real" and not is_known and not key.startswith("__"):
            yield re.split(r"\.|(?<=[^_])__(?=.)", key)[0]


def _complain(m: Machine, interface: Interface, name: str) -> None:
    has, cls = sorted(member for member in interface.members if not is_special(member)), interface.cls
    hint = "".join(f" Was it renamed to `{close}`?" for close in nearest(name, has, cutoff=0.6))
    fault = Fault(
        rule="missing-member",
        subject=interface.name,
        member=name,
        message=f"{interface.name} has no `{name}`, which the test gives to autospec",
        fix=f"Name a member that {interface.name} has.{hint}",
        real=cls and Place(cls.module.path, cls.node.lineno, f"{interface.name} is defined"),
    )
    m.report(fault, "AttributeError")


class _Finder:
    """Finds source through the reader, so that a cached result is dropped when the class changes."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader

    def locate(self, dotted: str, importer: str | None) -> str | None:
        paths = self.reader.resolve(dotted, importer or self.reader.test)
        return paths[0] if len(paths) == 1 and paths[0].endswith(".py") and self.exists(paths[0]) else None

    def name_of(self, path: str) -> str:
        return self.reader.program.modules.name_of(path)

    def exists(self, path: str) -> bool:
        return self.reader.exists(path)

    def read(self, path: str) -> bytes:
        return self.reader.text(path)
