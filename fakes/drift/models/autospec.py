"""suitegate's own `autospec`, answering from the same interface that it will read when it runs."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator

from ....core.errors import InputError
from ....core.text import nearest
from ...interface.accessors import is_accessor
from ...interface.functions import returns_nothing
from ...interface.inference import Inference
from ...interface.lookup import class_in, class_named
from ...interface.model import MOCK_SETTINGS, Interface, Kind, Member, is_special
from ...interface.reader import Interfaces
from ...sources import Sources
from ..faults import Fault, Place
from ..interpreter import attributes, modules
from ..interpreter.machine import Machine, Native
from ..interpreter.program import Reader
from ..interpreter.values import MISSING, OPEN, UNKNOWN, Args, Bound, Class, Function, Obj, Value, class_slot
from . import containers
from .strict_fakes import Strict, class_at

_NAMES_A_FIXTURE = re.compile(rb"def autospec\b|name\s*=\s*[\"']autospec")


def autospec(m: Machine, args: Args) -> Value:
    target = args.get(0)
    interfaces = Interfaces(Sources(_Finder(m.reader)))
    faked = _interface(interfaces, target)
    if faked:
        for owner, name in _unlisted(m, Inference(interfaces), faked, args):
            # An imported class may have been given more than its source shows.
            if owner.open_because:
                _complain(m, owner, name, doubt=1)  # an installed base class may have it
            elif type(target) is not Class or attributes.lookup(m, _imported(m, owner, faked, target), name) is MISSING:
                _complain(m, owner, name)
    real = args.named.get("real", False)
    names, exact = ([real], True) if type(real) in (str, bool) else containers.elements(m, real)
    cls = target if type(target) is Class else faked and _class_of(m, faked)
    if not (faked and cls and exact and all(type(name) in (str, bool) for name in names)):
        return m.call(UNKNOWN, args)
    fake = Autospec(m, cls, Inference(interfaces), faked, frozenset(names), imported=cls is target)
    values = {key: value for key, value in args.named.items() if key != "real"}
    return fake.configure(m, Args([], values, more_named=args.more_named))


def _class_of(m: Machine, interface: Interface) -> Class | None:
    return interface.cls and class_at(m, modules.space_at(m, interface.cls.module.path), interface.cls.qualname)


class Autospec(Strict):
    """Mirrors `runtime.state.State`. `real` holds the names of the members that run, or True for every accessor."""

    def __init__(
        self,
        m: Machine,
        cls: Class,
        inference: Inference,
        interface: Interface,
        real: frozenset[str | bool],
        imported: bool,
        parent: Strict | None = None,
        name: str = "",
    ) -> None:
        super().__init__(m, cls, f"autospec({interface.name})", parent, name)
        self.inference, self.interface, self.real, self.imported = inference, interface, real, imported
        self.imitates, self.passes_for = interface.name, [base.name for base in cls.mro]

    def is_method(self, m: Machine, name: str) -> bool:
        return name in self.interface.members and self.interface.members[name].is_method

    def checked_against(self, m: Machine, name: str) -> Value:
        function = attributes.class_member(m, self.obj.cls, name)
        is_plain = type(function) is Function and not self.interface.members[name].wrapped
        return Bound(function, Args([UNKNOWN])) if is_plain else MISSING

    def call_unset(self, m: Machine, name: str, args: Args) -> Value:
        member = self.interface.members[name]
        if self._runs(member):
            return m.call(self._bound(m, self.obj, name), args)
        return None if member.routine and returns_nothing(member.routine.node) else self._unset(m, member)

    def read_unset(self, m: Machine, obj: Obj, name: str) -> Value:
        member = self.interface.members.get(name)
        if member is None:
            return UNKNOWN if self._may_have(m, name) else MISSING
        if member.kind is Kind.PROPERTY and self._runs(member):
            return self._bound(m, obj, name)
        is_shared = member.kind is Kind.ATTRIBUTE and not member.assignments
        if is_shared and (member.constant or (self.imported and class_slot(obj.cls, name) is not MISSING)):
            return member.constant.value if isinstance(member.constant, ast.Constant) else UNKNOWN
        held = self.inference.held(self.interface, member)
        if self.inference.nested_class(self.interface, member) and not (held.optional or held.others or held.unknown):
            return self.nested(m, name)
        return self._unset(m, member)

    def assign(self, m: Machine, obj: Obj, name: str, value: Value) -> None:
        is_known = name in self.interface.members or name in obj.slots or OPEN in obj.slots
        if not is_known and not self._may_have(m, name):
            _complain(m, self.interface, name)
        self.write(m, obj, name, value)

    def make_nested(self, m: Machine, name: str) -> Strict | None:
        member = self.interface.members.get(name)
        if not (inner := member and self.inference.nested_class(self.interface, member)):
            return None
        interface = self.inference.interfaces.of(inner)
        cls = _class_of(m, interface)
        return cls and Autospec(m, cls, self.inference, interface, self.real & {True}, self.imported, self, name)

    def split(self, m: Machine, key: str) -> tuple[str, str]:
        member, rest = self.interface.enclosing(key)
        return (member.name, rest) if member and key not in self.interface.members else (key, "")

    def _may_have(self, m: Machine, name: str) -> bool:
        """An imported class may have been given more than its source shows."""
        extended = self.imported and attributes.lookup(m, self.obj.cls, name) is not MISSING
        return bool(self.interface.open_because) or extended

    def _runs(self, member: Member) -> bool:
        return is_accessor(self.interface, member) if True in self.real else member.name in self.real

    def _bound(self, m: Machine, obj: Obj, name: str) -> Value:
        found = attributes.class_member(m, obj.cls, name)
        return UNKNOWN if found is MISSING else attributes.bind(m, found, obj, obj.cls, name)

    def _unset(self, m: Machine, member: Member) -> Value:
        owner = member.owner
        real = owner and Place(owner.module.path, member.line, f"the real member: {owner.node.name}.{member.name}")
        return self.unset(m, member.name, real)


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
        if type(name) is str and name not in faked.members and not is_special(name) and not faked.open_because:
            yield faked, name
    for key in args.named:
        if key != "real":
            yield from _unlisted_along(inference, faked, key)


def _unlisted_along(inference: Inference, owner: Interface, key: str) -> Iterator[tuple[Interface, str]]:
    """Follows `pool__size` into the nested fakes, as `autospec` will."""
    if key in owner.members or key.startswith("__"):
        return
    member, rest = owner.enclosing(key)
    if member is None:
        if not owner.open_because or owner.misspelt(key):
            yield owner, re.split(r"\.|(?<=[^_])__(?=.)", key)[0]
    elif not (member.is_method and rest in MOCK_SETTINGS) and (cls := inference.nested_class(owner, member)):
        yield from _unlisted_along(inference, inference.interfaces.of(cls), rest)


def _complain(m: Machine, interface: Interface, name: str, doubt: int = 0) -> None:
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
    m.report(fault, "AttributeError", doubt)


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
