"""What a test file says about itself: its registration calls, and whether it can run as a script."""

import ast
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from ...core.cache import Cache
from ...core.config.settings import Allowlist, Registration
from ...core.git.snapshot import Snapshot
from ...depgraph.processes import collector_off
from ...depgraph.python.parsing import Unparsable, parse
from ...depgraph.version import cache_key, source_version


class Call(msgspec.Struct, array_like=True, gc=False):
    backend: str
    suite: str | None
    seconds: float | None
    nightly: bool
    disabled: str | None
    line: int


class Declared(msgspec.Struct, array_like=True, gc=False):
    calls: list[Call] = []
    has_main: bool = False
    defines_tests: bool = False
    unparsable: bool = False


def read_declared(
    snapshot: Snapshot, paths: Iterable[str], registration: Registration | None, cache: Cache
) -> dict[str, Declared]:
    """One cache entry holds the latest test files' answers, since one read is quicker than thousands."""
    key = cache_key("declared", registration, version=source_version(Path(__file__)))
    stored = cache.get(key)
    known = msgspec.msgpack.decode(stored, type=dict[str, Declared]) if stored else {}
    paths = list(paths)
    blobs = {path: snapshot.files[path] for path in paths if path.endswith(".py")}
    if missing := [path for path, blob in blobs.items() if blob not in known]:
        sources = snapshot.read_many(missing)
        with collector_off():
            known |= {blobs[path]: _declared(sources.get(path), registration) for path in missing}
        keep = [*list(known)[-2 * len(blobs) - 2000 :], *blobs.values()]
        cache.put(key, msgspec.msgpack.encode({blob: known[blob] for blob in keep}))
    return {path: known[blobs[path]] if path in blobs else Declared() for path in paths}


def read_allowlist(snapshot: Snapshot, allowlist: Allowlist) -> dict[str, set[str]] | None:
    """The accepted suite names by backend, or None where the file does not hold such tables."""
    try:
        tree = parse(snapshot.read(allowlist.file))
    except (KeyError, Unparsable):
        return None
    accepted: dict[str, set[str]] = {}
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name(name)], ast.Dict() as table) | ast.AnnAssign(
                ast.Name(name), _, ast.Dict() as table
            ) if name in allowlist.variables:
                for key, names in zip(table.keys, table.values, strict=True):
                    backend = ast.unparse(key).rpartition(".")[2].strip("'").lower() if key else ""
                    accepted.setdefault(backend, set()).update(_literal(names) or ())
    return accepted or None


def _declared(source: bytes | None, registration: Registration | None) -> Declared:
    try:
        if source is None:
            return Declared(unparsable=True)
        tree = parse(source)
    except Unparsable:
        return Declared(unparsable=True)
    declared = Declared()
    for statement in tree.body:
        match statement:
            case ast.Expr(ast.Call(ast.Name(name)) as call) if registration and name in registration.calls:
                declared.calls.append(_read_call(call, registration.calls[name], registration))
            case ast.If(ast.Compare() as test) if "__name__" in (text := ast.unparse(test)) and "__main__" in text:
                declared.has_main |= any(isinstance(node, ast.Call) for node in ast.walk(statement))
            case _:
                declared.defines_tests |= _defines_test(statement)
    # Without a `__main__` block, such a class is as likely to be a base for other files.
    declared.defines_tests |= declared.has_main and any(map(_seems_to_inherit_tests, tree.body))
    return declared


def _defines_test(statement: ast.AST) -> bool:
    match statement:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
            return name.startswith("test")
        case ast.ClassDef(name, bases, body=body):
            inherits = bool(bases) and name.startswith("Test")
            return inherits or ((bool(bases) or name.startswith("Test")) and any(map(_defines_test, body)))
        case ast.If() | ast.Try():
            return any(map(_defines_test, statement.body + statement.orelse))
    return False


def _seems_to_inherit_tests(statement: ast.AST) -> bool:
    if not isinstance(statement, ast.ClassDef) or not statement.name.endswith(("Test", "Tests", "TestCase")):
        return False
    return any(re.search("Test|Case|Base|Mixin", ast.unparse(base)) for base in statement.bases)


def _read_call(call: ast.Call, backend: str, registration: Registration) -> Call:
    nodes = dict(zip(registration.positional, call.args, strict=False))
    nodes |= {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
    given = {name: value for name, node in nodes.items() if (value := _literal(node)) is not None}
    seconds = next((given[name] for name in registration.seconds if isinstance(given.get(name), int | float)), None)
    disabled = given.get(registration.disabled)
    return Call(
        backend,
        next(filter(None, (_fill(template, given) for template in registration.suite)), None),
        None if seconds is None else float(min(max(seconds, 0), 1e7)),
        given.get(registration.nightly) is True,
        _text(disabled) if disabled else None,
        call.lineno,
    )


def _fill(template: str, arguments: dict[str, Any]) -> str | None:
    try:
        return _text(template.format_map(arguments))
    except (LookupError, ValueError, AttributeError):
        return None


def _literal(node: ast.expr) -> Any:
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        return None


def _text(value: object) -> str:
    return str(value).encode(errors="replace").decode()  # a literal may hold a lone surrogate
