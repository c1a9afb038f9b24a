"""From what a user types to the class, or the consumer, that they mean."""

from __future__ import annotations

import ast
import posixpath
import re

from ...core.errors import InputError
from ...core.git.snapshot import Snapshot
from ...core.text import nearest
from ..interface.lookup import class_in, class_named, require_parsed, suggest
from ..sources import Class, External, Module, Sources, Symbol

_CLASS_STATEMENT = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*class[ \t]+([\w\x80-\xff]+)", re.MULTILINE)
_SHOWN = 20


def find_class(sources: Sources, snapshot: Snapshot, name: str) -> Class:
    """`Name`, `pkg.module.Name` or `path.py::Name`."""
    path, separator, qualname = name.rpartition("::")
    if name.endswith(".py"):
        raise InputError(f"{name} is a file, not a class.", f"Write it as {name}::Name.")
    parts = re.split("[.:]", qualname)
    module = _module_at(sources, snapshot, path) if separator else None
    prefixes = (".".join(parts[:end]) for end in range(len(parts) - 1, 0, -1))
    if module is None and not any(isinstance(sources.module(prefix), Module) for prefix in prefixes):
        return _search(sources, snapshot, name, parts)
    try:
        return class_in(sources, module, qualname) if module else class_named(sources, name)
    except InputError as error:
        if elsewhere := _classes_called(sources, _class_statements(snapshot), parts[-1]):
            raise InputError(error.message, f"Did you mean one of these?\n{_listed(elsewhere)}") from None
        raise


def _search(sources: Sources, snapshot: Snapshot, name: str, parts: list[str]) -> Class:
    statements = _class_statements(snapshot)
    namesakes = _classes_called(sources, statements, parts[-1])
    matches = [cls for cls in namesakes if cls.dotted.split(".")[-len(parts) :] == parts]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"{len(matches)} classes are called {name}.", f"Name one of them:\n{_listed(matches)}")
    if namesakes:
        raise InputError(f"There is no class {name}.", f"Did you mean one of these?\n{_listed(namesakes)}")
    if paths := statements.get(parts[-1]):
        require_parsed(sources.at(paths[0]))
        raise InputError(f"{name} in {paths[0]} is not at the top of its module or inside a class.", "Move it there.")
    hint = suggest(parts[-1], statements) or "Check its spelling, and --repo."
    raise InputError(f"There is no class {name} in {snapshot.label}.", hint)


def _class_statements(snapshot: Snapshot) -> dict[str, list[str]]:
    """Each class name in the repository, with the files that seem to define it."""
    paths: dict[str, list[str]] = {}
    for path, data in sorted(snapshot.read_many(path for path in snapshot.files if path.endswith(".py")).items()):
        for name in set(_CLASS_STATEMENT.findall(data)):
            paths.setdefault(name.decode(errors="replace"), []).append(path)
    return paths


def _classes_called(sources: Sources, statements: dict[str, list[str]], name: str) -> list[Class]:
    found: list[Class] = []
    for path in statements.get(name, ()):
        module = sources.at(path)
        scopes = [("", module.scope)]
        for prefix, scope in scopes:
            for key, bindings in scope.items():
                if nodes := [binding.node for binding in bindings if isinstance(binding.node, ast.ClassDef)]:
                    cls = Class(module, nodes[-1], prefix + key)
                    scopes.append((f"{cls.qualname}.", sources.class_scope(cls)))
                    found += [class_in(sources, module, cls.qualname)] if key == name else []
    return found


def _listed(classes: list[Class]) -> str:
    lines = [f"  {cls.module.path}::{cls.qualname}" for cls in classes[:_SHOWN]]
    return "\n".join(lines + [f"  and {len(classes) - _SHOWN} more"] * (len(classes) > _SHOWN))


def find_consumer(sources: Sources, snapshot: Snapshot, name: str) -> tuple[str, Symbol]:
    """A file, module, class or function, and its name as `path.py` or `path.py::Name`."""
    path, _, qualname = name.partition("::")
    if not path.endswith(".py"):
        parts = name.split(".")
        for end in range(len(parts), 0, -1):
            if isinstance(found := sources.module(".".join(parts[:end])), Module):
                path, qualname = found.path, ".".join(parts[end:])
                break
        else:
            cls = find_class(sources, snapshot, name)
            path, qualname = cls.module.path, cls.qualname
    module = _module_at(sources, snapshot, path)
    require_parsed(module)
    symbol: Symbol | None = module
    for part in filter(None, qualname.split(".")):
        symbol = symbol and sources.member(symbol, part)
    if symbol is None or isinstance(symbol, External):
        hint = suggest(qualname, module.scope) or "Name a class or function of that file, or the file alone."
        raise InputError(f"{module.path} does not define {qualname}.", hint)
    return "::".join(filter(None, (module.path, qualname))), symbol


def _module_at(sources: Sources, snapshot: Snapshot, typed: str) -> Module:
    path = posixpath.normpath(typed.replace("\\", "/"))
    if snapshot.repo.root:
        path = path.removeprefix(f"{snapshot.repo.root.as_posix()}/")
    if path not in snapshot.files:
        same_name = [known for known in snapshot.files if posixpath.basename(known) == posixpath.basename(path)]
        close = nearest(path, same_name, 3, 0) or nearest(path, snapshot.files, 3, 0.8)
        hint = f"Did you mean {', '.join(close)}?" if close else "Paths start at the repository's root."
        raise InputError(f"There is no file {typed} in {snapshot.label}.", hint)
    return sources.at(path)
