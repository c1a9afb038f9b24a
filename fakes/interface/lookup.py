"""From a dotted name to the class that it means."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from ...core.errors import InputError
from ...core.text import nearest
from ..sources import Class, External, Module, Sources, Symbol


def class_named(sources: Sources, name: str) -> Class:
    """The class `pkg.module.Name` or `pkg.module:Name`."""
    parts = name.replace(":", ".").split(".")
    if len(parts) < 2 or not all(part.isidentifier() for part in parts):
        raise InputError(f"{name!r} is not a dotted class name.", "Write it as package.module.Class.")
    for split in range(len(parts) - 1, 0, -1):
        if isinstance(module := sources.module(".".join(parts[:split])), Module):
            return class_in(sources, module, ".".join(parts[split:]))
    raise InputError(
        f"No Python source was found for the module {'.'.join(parts[:-1])}.",
        "Check its spelling, and that it is on the import path.",
    )


def class_in(sources: Sources, module: Module, qualname: str) -> Class:
    """The class `Name` or `Outer.Inner` of a module, which may have imported it."""
    require_parsed(module)
    first, *rest = qualname.split(".")
    options = list(dict.fromkeys(found for found in sources.candidates(module, first) if isinstance(found, Class)))
    if len(options) > 1:
        places = "\n".join(f"  {cls.dotted} ({cls.module.path}:{cls.node.lineno})" for cls in options)
        raise InputError(
            f"{module.name}.{first} is one of several classes, chosen when the module runs:\n{places}",
            "Name one by its own module, or pass the imported class to autospec.",
        )
    symbol: Symbol | None = sources.member(module, first)
    for part in rest:
        symbol = symbol and sources.member(symbol, part)
    if isinstance(symbol, Class):
        return symbol
    if isinstance(symbol, External):
        raise InputError(f"{qualname} in {module.path} is {symbol.dotted}, whose source was not found.")
    classes = [name for name, bindings in module.scope.items() if isinstance(bindings[-1].node, ast.ClassDef)]
    re_exported = [name for name, bindings in module.scope.items() if bindings[-1].alias and name[0].isupper()]
    hint = suggest(first, {*classes, *re_exported} - {first}) or _listed(classes)
    raise InputError(f"{module.path} has no class {qualname}.", hint)


def require_parsed(module: Module) -> None:
    if module.error:
        raise InputError(f"{module.path} cannot be parsed: {module.error}.", "Mend its syntax.")


def suggest(name: str, known: Iterable[str]) -> str:
    by_lowercase = {option.lower(): option for option in sorted(known)}
    close = [by_lowercase[match] for match in nearest(name.lower(), by_lowercase, 5, 0.6)]
    return f"Did you mean {', '.join(close)}?" if close else ""


def _listed(classes: list[str]) -> str:
    return f"Its classes are {', '.join(classes[:20])}." if classes else "It defines no class at all."
