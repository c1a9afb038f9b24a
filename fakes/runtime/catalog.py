"""The interfaces of this process's classes, imported or not."""

from __future__ import annotations

import ast
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from weakref import WeakKeyDictionary

from ...depgraph.python.syntax import Function
from ..finders import ImportPathFinder
from ..interface.inference import Inference
from ..interface.introspection import live_members
from ..interface.lookup import class_named
from ..interface.model import Interface, Kind, Member
from ..interface.reader import Interfaces, Layer, merge
from ..sources import Class, Sources
from .real_code import RealCode

_IMMUTABLE_TYPE = 1 << 8  # the flag of classes written in C
_LIBRARY_FOLDERS = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]


class Catalog:
    def __init__(self) -> None:
        self.finder = ImportPathFinder()
        self.sources = Sources(self.finder)
        self.interfaces = Interfaces(self.sources)
        self.inference = Inference(self.interfaces)
        self.real_code = RealCode(self.sources)
        self._source_of: WeakKeyDictionary[type, Class | None] = WeakKeyDictionary()

    def named(self, dotted: str) -> Interface:
        return self.interfaces.of(class_named(self.sources, dotted))

    def imported(self, cls: type) -> Interface:
        """The class says what it holds, which may change; its source says what instances are given."""
        layers = [self._layer(base) for base in cls.__mro__[:-1]]
        return merge(f"{cls.__module__}.{cls.__qualname__}", layers, self._source(cls))

    def _layer(self, cls: type) -> Layer:
        members = live_members(cls)
        source = self._source(cls)
        if source is None:
            for name in inspect.get_annotations(cls):
                members.setdefault(name, Member(name, Kind.ATTRIBUTE, declared_only=True))
            has_code = not cls.__flags__ & _IMMUTABLE_TYPE and "__init__" in members
            return Layer(members, open_because=[f"the source of {cls.__qualname__} was not found"] * has_code)
        read = self.interfaces.layer(source)
        for name, member in read.members.items():
            live = members.get(name)
            if live is None and member.annotation:
                members[name] = member
            elif live and (member.annotation and not live.is_method):
                members[name] = replace(member, live=live.live)  # a field, whatever descriptor serves it
            elif live:
                is_async = live.is_async or (member.wrapped and member.is_async)
                members[name] = replace(member, kind=live.kind, is_async=is_async, live=live.live)
        return Layer(members, read.assignments, read.open_because, cls=source)

    def _source(self, cls: type) -> Class | None:
        if cls not in self._source_of:
            self._source_of[cls] = self._find_source(cls)
        return self._source_of[cls]

    def _find_source(self, cls: type) -> Class | None:
        functions = [value for value in vars(cls).values() if inspect.isfunction(value)]
        # A library may set `__module__` to the package that re-exports the class; its functions know better.
        for name in dict.fromkeys([cls.__module__, *(function.__module__ for function in functions)]):
            if path := self.finder.file_of_loaded(name):
                module = self.sources.at(path)
                nodes = list(_definitions(module.tree, cls.__qualname__.split(".")))
                lines = [function.__code__.co_firstlineno for function in functions]
                nodes.sort(key=lambda node: any(node.lineno <= line <= (node.end_lineno or 0) for line in lines))
                if nodes:
                    return Class(module, nodes[-1], cls.__qualname__)
        return None


def _definitions(parent: ast.AST, path: list[str]) -> Iterator[ast.ClassDef]:
    """The class statements whose qualified name is `path`."""
    for node in ast.iter_child_nodes(parent):
        if not isinstance(node, ast.ClassDef | Function):
            if not isinstance(node, ast.expr):
                yield from _definitions(node, path)
        elif node.name == path[0]:
            if len(path) > 1:
                yield from _definitions(node, path[2:] if path[1] == "<locals>" else path[1:])
            elif isinstance(node, ast.ClassDef):
                yield node


def loaded_class(cls: Class) -> type | None:
    """The class itself, if something else has imported its module."""
    found: object = sys.modules.get(cls.module.name)
    for part in cls.qualname.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    return found if isinstance(found, type) else None


def is_foreign(cls: Class, interface: Interface) -> bool:
    """Whether `cls` comes from an installed library other than the faked class's own."""
    same_package = cls.dotted.partition(".")[0] == interface.dotted.partition(".")[0]
    return not same_package and any(Path(cls.module.path).is_relative_to(folder) for folder in _LIBRARY_FOLDERS)


_current: Catalog | None = None


def current_catalog() -> Catalog:
    """One catalog serves every fake, until a file or the import path changes."""
    global _current
    if _current is None or not _current.finder.is_current():
        _current = Catalog()
    return _current
