"""suitegate's own `autospec`. Its keywords are checked against the interface that it will read when it runs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ....core.errors import InputError
from ....core.text import nearest
from ...interface.inference import Inference
from ...interface.lookup import class_in, class_named
from ...interface.model import MOCK_SETTINGS, Interface, is_special
from ...interface.reader import Interfaces
from ...sources import Sources
from ..faults import Fault, Place
from ..interpreter import attributes, modules
from ..interpreter.machine import Machine, Native
from ..interpreter.program import Reader
from ..interpreter.values import MISSING, UNKNOWN, Args, Class, Value
from . import containers

_NAMES_A_FIXTURE = re.compile(rb"def autospec\b|name\s*=\s*[\"']autospec")


def autospec(m: Machine, args: Args) -> Value:
    """Only the building of the fake is checked: what is then done with it is not followed."""
    target = args.get(0)
    interfaces = Interfaces(Sources(_Finder(m.reader)))
    faked = _interface(interfaces, target)
    if faked and not faked.open_because:
        for owner, name in _unlisted(m, Inference(interfaces), faked, args):
            # An imported class may have been given more than its source shows.
            if type(target) is not Class or attributes.lookup(m, _imported(m, owner, faked, target), name) is MISSING:
                _complain(m, owner, name)
    return m.call(UNKNOWN, args)


def fixture(m: Machine, files: Iterable[str]) -> Value:
    """The fixture `autospec`, unless a plugin that one of `files` lists has another of that name."""
    for path in files:
        for listed in re.findall(rb"(?s)\bpytest_plugins\b[^=]*=\s*([\[(].*?[\])]|[^\n]*)", m.reader.text(path)):
            plugins = (_Finder(m.reader).locate(name.decode(), path) for name in re.findall(rb"\w[\w.]*", listed))
            if any(plugin and _NAMES_A_FIXTURE.search(m.reader.text(plugin)) for plugin in plugins):
                return UNKNOWN
    return Native(autospec)


def _interface(interfaces: Interfaces, target: Value) -> Interface | None:
    sources = interfaces.sources
    try:
        if type(target) is str:
            return interfaces.of(class_named(sources, target))
        if type(target) is Class and target.node and target.site.path:
            found = class_in(sources, sources.at(target.site.path), target.node.name)
            is_same = (found.module.path, found.node.lineno) == (target.site.path, target.node.lineno)
            return interfaces.of(found) if is_same else None
    except InputError:
        pass  # it may be in an installed package
    return None


def _imported(m: Machine, owner: Interface, faked: Interface, target: Class) -> Value:
    if owner is faked:
        return target
    assert owner.cls
    found: Value = modules.space_at(m, owner.cls.module.path)
    for part in owner.cls.qualname.split("."):
        if (found := attributes.lookup(m, found, part)) is MISSING:
            return UNKNOWN
    return found


def _unlisted(m: Machine, inference: Inference, faked: Interface, args: Args) -> Iterator[tuple[Interface, str]]:
    """The members that the keywords need and their classes lack."""
    real = args.named.get("real", False)
    items, exact = ([real], True) if type(real) in (str, bool) else containers.elements(m, real)
    for name in items if exact else ():
        if type(name) is str and name not in faked.members and not is_special(name):
            yield faked, name
    for key in args.named:
        if key != "real":
            yield from _unlisted_along(inference, faked, key)


def _unlisted_along(inference: Inference, owner: Interface, key: str) -> Iterator[tuple[Interface, str]]:
    """Follows `pool__size` into the nested fakes, as `autospec` will."""
    if owner.open_because or key in owner.members or key.startswith("__"):
        return
    member, rest = owner.enclosing(key)
    if member is None:
        yield owner, re.split(r"\.|(?<=[^_])__(?=.)", key)[0]
    elif not (member.is_method and rest in MOCK_SETTINGS) and (cls := inference.nested_class(owner, member)):
        yield from _unlisted_along(inference, inference.interfaces.of(cls), rest)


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
