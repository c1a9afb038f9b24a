"""Calls, and those among them whose arguments are more than values: reflection, patches, imports, paths, processes."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from ..libraries import METHODS, leaves_members, roles
from ..python.syntax import chain_of, last_name, text_of
from .records import DOCTESTS, FORWARDS, KEY, OWN_CLASS, THIS_MODULE, Call, Is, Signal, Text, Use, Value
from .strings import HERE, OWN_NAME, OWN_PACKAGE, is_name_pattern

if TYPE_CHECKING:
    from .uses import Collector

Handler = Callable[["Collector", ast.Call], int]  # gives how many leading arguments it has dealt with
_OBJECTS = (Is.NAMED, Is.MADE, Is.PARAMETER, Is.SELF)
_APPLY = ("map", "filter", "reduce", "functools.reduce")
_OWN_MODULE = {"__name__": THIS_MODULE, "__package__": ".:"}
_CONTAINER_METHODS = METHODS["adds"] | METHODS["takes"] | METHODS["counts"] | METHODS["derives"]


def visit_call(code: Collector, call: ast.Call) -> None:
    callee = call.func
    chain = chain_of(callee)
    method = callee.attr if type(callee) is ast.Attribute else ""
    if target := code.computed.get(chain) if chain else code.lookup(callee):
        code.dispatch(target)
    if type(callee) is ast.Call and chain_of(callee.func) == "type" and callee.args and code.receiver:
        code.part.own.update([OWN_CLASS] if chain_of(callee.args[0]) == code.receiver else ())
    library = code.full_name(chain) if chain else ""
    handler, tells, keeps_to_itself = _model(library, method)
    resolvable = chain and code.global_chain(chain)
    if not code.function and (
        not (method or resolvable) or chain in _APPLY or any(k.arg == "key" for k in call.keywords)
    ):
        code.part.names.add(Signal.RUNS_VALUE)
    if not chain:
        code.visit(callee)
    elif not (method in _CONTAINER_METHODS and not keeps_to_itself and _on_container(code, call, chain)):
        code.refer(Use.CALL if resolvable and not keeps_to_itself else Use.VALUE, chain)
    if tells or (method in METHODS["logs"] and chain.partition(".")[0] in code.context.loggers):
        for argument in (*call.args, *call.keywords):
            code.prose(argument)
        return
    if not keeps_to_itself:
        _note_arguments(code, call, resolvable, method)
    handled = handler(code, call) if handler else 0
    if len(call.args) > 2:
        code.command_line(call.args)
    for argument in call.args[handled:]:
        if type(argument) is ast.Name and argument.id in _OWN_MODULE and not keeps_to_itself and not handler:
            code.part.refs.add((Use.VALUE, _OWN_MODULE[argument.id]))
        else:
            code.visit(argument)
    for keyword in call.keywords:
        if handler is _imitate and keyword.arg in ("spec", "spec_set"):
            code.refer_to(Use.IMITATE, keyword.value)
        elif method in METHODS["describes"] and keyword.arg in ("help", "description", "epilog", "usage"):
            code.prose(keyword.value)
        else:
            code.visit(keyword.value)


@cache
def _model(library: str, method: str) -> tuple[Handler | None, bool, bool]:
    """A callee's handler, whether it takes a message, and whether it leaves its arguments' other members alone."""
    known = roles(library) if library else frozenset()
    handler = next((_BY_ROLE[role] for role in _BY_ROLE if role in known), None)
    if handler is None and not library.startswith(("ast.", "os.", "glob.")):
        handler = next((_BY_METHOD[role] for role in _BY_METHOD if method in METHODS[role]), None)
    if method == "__new__":
        handler = _bare_instance
    return handler, "tells" in known, bool(library) and (leaves_members(library) or handler is _imitate)


def _on_container(code: Collector, call: ast.Call, chain: str) -> bool:
    """`TABLE.get(key)` and its like. The linker reads them as plain calls where `TABLE` proves to be no table."""
    table, _, method = chain.rpartition(".")
    if method == "get" and call.args and code.look_up_entry(table, call.args[0]):
        if resolvable := code.global_chain(chain):
            code.part.refs.add((Use.GET, resolvable))
        else:
            code.part.names.add(method)
        return True
    if method in METHODS["adds"] and table.partition(".")[0] == code.receiver and table.count(".") == 1:
        code.fill(table)
        code.part.names.add(method)
        return method not in ("setdefault", "update") or call is code.discarded
    return False


def _note_arguments(code: Collector, call: ast.Call, resolvable: str, method: str) -> None:
    given = [*call.args, *(keyword.value for keyword in call.keywords)] if call.keywords else call.args
    if not resolvable and (not given or not method or method in _CONTAINER_METHODS):
        if given and method in METHODS["adds"]:
            code.hold(getattr(call.func, "value", call), code.with_objects(given[-1]))
        return
    values = tuple(map(code.value_of, given))
    inner = [(at, value) for at, each in enumerate(given) for value in code.objects_in(each) if value != values[at]]
    if not resolvable:
        if not inner and not any(value.kind in _OBJECTS for value in values):
            return
        callee = call.func
        assert isinstance(callee, ast.Attribute)
        is_own = chain_of(callee.value) == code.receiver or chain_of(getattr(callee.value, "func", callee)) == "super"
        resolvable = f"{'..' if is_own and code.receiver else '.'}{method}"
    spread = any(type(each) is ast.Starred for each in call.args) or any(not each.arg for each in call.keywords)
    keywords = tuple(each.arg or "" for each in call.keywords)
    # An object in a container goes wherever the container does, so it counts as given in its place.
    for arguments in (values, *((*values[:at], value, *values[at + 1 :]) for at, value in inner)):
        code.part.calls[Call(resolvable, arguments, keywords, spread)] = None


def visit_namespace_item(code: Collector, node: ast.Subscript) -> bool:
    """`globals()[key]`, `sys.modules[key]` and `x.__dict__[key]`. False for any other subscript."""
    table, reads = node.value, type(node.ctx) is ast.Load
    if type(table) is ast.Call and chain_of(table.func) == "globals":
        key = text_of(node.slice)
        if reads:
            code.refer(*((Use.VALUE, key) if key and key.isidentifier() else (Use.MEMBERS, THIS_MODULE)))
        elif not code.forwarded:
            code.context.republishes = True
    elif type(table) is not ast.Attribute:
        return False
    elif table.attr == "__dict__" and text_of(node.slice):
        code.visit(table.value)
    elif table.attr == "modules" and code.full_name(chain_of(table)) == "sys.modules":
        if not reads:
            pass
        elif last_name(node.slice) == "__name__":
            code.part.refs.add((Use.VALUE, THIS_MODULE))
        elif (name := code.pattern(node.slice)).startswith("<"):
            code.part.texts.add((Text.LOAD, name))
        else:
            code.part.names.add(Signal.LOADED)
    else:
        return False
    code.visit(node.slice)
    return True


def _spawn(code: Collector, call: ast.Call) -> int:
    code.context.spawns = True
    code.part.names.add(Signal.SPAWN)
    if "loads_file" in roles(code.full_name(chain_of(call.func))):
        code.part.names.add(Signal.LOADS_FILE)
    first = call.args[0] if call.args else None
    if isinstance(first, ast.List | ast.Tuple) and first.elts:
        first = first.elts[0]
    if first and (words := code.pattern(first).split()) and words[0].isascii():
        code.part.texts.add((Text.COMMAND, words[0].rpartition("/")[2]))
    return 0


def _read_attribute(code: Collector, call: ast.Call) -> int:
    if len(call.args) < 2:
        return 0
    target, name = call.args[0], code.pattern(call.args[1])
    chain = chain_of(target)
    if name.isidentifier() and chain:
        code.refer(Use.VALUE, f"{chain}.{name}")
        return 2
    if "*" in name and is_name_pattern(name):
        if code.receiver and chain == code.receiver:
            code.part.own.add(name)
        else:
            code.part.texts.add((Text.ATTRIBUTES, name))
    elif code.forwarded and chain_of(call.args[1]) == code.forwarded:
        code.part.calls[Call(FORWARDS, (code.value_of(target),))] = None
    elif "*" in name and not code.is_given_name(call.args[1]) and not walks_to_patch(code, target):
        code.reflect(target, methods=False)
        return 1 if chain and "." not in chain else 0
    return 0


def _call_attribute(code: Collector, call: ast.Call) -> int:
    if call.args and "*" in code.pattern(call.args[0]):
        code.dispatch(call)
    return 0


def walks_to_patch(code: Collector, target: ast.expr) -> bool:
    """`owner = getattr(owner, part)`, where all that is ever done with `owner` is to replace a member of it."""
    if type(target) is not ast.Name or not code.function or not code.context.sets_attributes:
        return False
    loads, harmless, patches = 0, 0, False
    for node in ast.walk(code.function):
        match node:
            case ast.Name(target.id, ast.Load()):
                loads += 1
            case ast.Assign([ast.Name(target.id)], ast.Call(ast.Name("getattr"), [ast.Name(target.id), *_])):
                harmless += 1
            case ast.Call(ast.Name("hasattr" | "setattr" as callee), [ast.Name(target.id), *_]):
                harmless, patches = harmless + 1, patches or callee == "setattr"
    return patches and loads == harmless


def _replace_attribute(code: Collector, call: ast.Call) -> int:
    """`setattr`, `patch.object` and `monkeypatch.setattr`."""
    if not call.args:
        return 0
    target = chain_of(call.args[0])
    if isinstance(call.func, ast.Attribute) and "." in code.pattern(call.args[0]):
        return _patch(code, call)
    name = code.pattern(call.args[1]) if len(call.args) > 1 else "*"
    if not name.isidentifier():
        code.part.names.update([Signal.SETS_ANY] if target != code.receiver else ())
        if target == code.receiver:
            code.fields.setdefault("*", set())
        return 0
    code.part.names.add(Signal.SETS + name)
    if target:
        code.refer(Use.REPLACE, f"{target}.{name}")
    return 2 if target else 0


def _patch(code: Collector, call: ast.Call) -> int:
    target = code.pattern(call.args[0]) if call.args else "*"
    last = target.rpartition(".")[2]
    code.part.names.add(Signal.SETS + last if last.isidentifier() else Signal.SETS_ANY)
    if not all(part.isidentifier() for part in target.split(".")):
        return 0
    code.part.texts.add((Text.PATCHED, target))
    if not text_of(call.args[0]):
        code.visit_all(node for node in ast.walk(call.args[0]) if isinstance(node, ast.Name))
    return 1


def _imitate(code: Collector, call: ast.Call) -> int:
    if call.args:
        code.refer_to(Use.IMITATE, call.args[0])
    return len(call.args[:1])


def _list_members(code: Collector, call: ast.Call) -> int:
    code.lists_members = True
    if call.args and last_name(call.func) == "dir":  # names alone, which a `getattr` must then look up
        # A lazy module lists the names that it offers, and whoever wants one asks for it.
        code.refer_to(Use.MENTION if code.context.is_lazy and not code.function else Use.IMITATE, call.args[0])
        return 1
    if call.args:
        code.reflect(call.args[0], methods=last_name(call.func) != "vars" or chain_of(call.args[0]) == "cls")
    elif not code.scopes or last_name(call.func) == "globals":
        code.refer(Use.MEMBERS, THIS_MODULE)
    return 0


def _evaluate(code: Collector, call: ast.Call) -> int:
    if call.args and (text := text_of(call.args[0])):
        code.code_in_string(text)
    elif len(call.args) == 1:
        code.refer(Use.MEMBERS, THIS_MODULE)
    return _spawn(code, call) if last_name(call.func) == "exec" else 0


def _check_type(code: Collector, call: ast.Call) -> int:
    checked = call.args[:2] if last_name(call.func).startswith("is") else call.args[:1]
    for argument in checked:
        code.refer_to(Use.TYPE, argument)
    return len(checked)


def _bare_instance(code: Collector, call: ast.Call) -> int:
    if call.args:
        code.refer_to(Use.BARE, call.args[0])
    return len(call.args[:1])


def _cast(code: Collector, call: ast.Call) -> int:
    if call.args:
        code.hint(call.args[0], Use.MENTION)
    return len(call.args[:1])


def _import_module(code: Collector, call: ast.Call) -> int:
    arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
    if not arguments:
        return 0
    name, parameter = code.keyed_pattern(arguments[0])
    if name.startswith(".") and len(arguments) > 1:
        package = code.pattern(arguments[1])
        name = name if package == OWN_PACKAGE else package + name
    meaning = Text.RUN if call is code.discarded else Text.TRY_LOAD if code.catching else Text.LOAD
    if parameter and not name.startswith(("*", KEY)):
        code.look_up(meaning, name, Value(Is.PARAMETER, parameter))
    else:
        code.part.texts.add((meaning, name := name.replace(KEY, "*")))
    if last_name(call.func) == "__import__":
        listed = (text_of(item) for argument in arguments[1:] for item in getattr(argument, "elts", ()))
        code.part.texts.update((Text.LOAD, f"{name}.{item}") for item in listed if item and item.isidentifier())
    if name.startswith("*"):
        if last_name(call.func) == "find_spec":  # it runs nothing of the module
            return 0
        code.part.names.update((Signal.IMPORT, *([Signal.TRY_IMPORT] * code.catching)))
        return 0
    if call.args:
        code.visit_parts(call.args[0])
    return len(call.args[:1])


def _run_module(code: Collector, call: ast.Call) -> int:
    if call.args:
        code.part.texts.add((Text.LAUNCH, code.pattern(call.args[0])))
    return 0


def _list_modules(code: Collector, call: ast.Call) -> int:
    code.part.names.add(Signal.WALK if last_name(call.func) == "walk_packages" else Signal.LIST)
    for folder in getattr(call.args[0], "elts", ()) if call.args else ():
        code.part.texts.add((Text.SCAN, f"{code.pattern(folder)}/*"))
    if any(isinstance(node, ast.Name) and node.id in ("__path__", "__file__") for node in ast.walk(call)):
        code.part.texts.add((Text.LOAD, f"{OWN_PACKAGE}.*"))
    return 0


def _read_source(code: Collector, call: ast.Call) -> int:
    chain = chain_of(call.args[0]) if call.args else ""
    if chain:
        code.refer(Use.SOURCE, chain)
    if call.args and not (chain and code.global_chain(chain)):
        code.part.names.add(Signal.SOURCE)
    return 0


def _build_path(code: Collector, call: ast.Call) -> int:
    pattern = code.pattern(call)
    if not pattern.strip("*/."):
        return 0
    code.string(pattern)
    if last_name(call.func) in ("Path", "join") and pattern.isidentifier():
        code.part.texts.add((Text.PATH, pattern))
    for argument in call.args:
        code.visit_parts(argument)
    return len(call.args) if code.full_name(chain_of(call.func)) or not chain_of(call.func) else 0


def _open(code: Collector, call: ast.Call) -> int:
    code.part.names.add("open")
    if call.args and (name := code.pattern(call.args[0])).strip("*/.") and name.isprintable():
        code.part.texts.add((Text.PATH, name))
    return 0


def _scan(code: Collector, call: ast.Call) -> int:
    name, argument = last_name(call.func), code.pattern(call.args[0]) if call.args else ""
    pattern = argument if name in ("glob", "iglob") else f"{argument or '*'}/{'*' if name == 'listdir' else '**'}"
    code.part.texts.add((Text.SCAN, pattern))
    return 1 if call.args and text_of(call.args[0]) else 0


def _scan_path(code: Collector, call: ast.Call) -> int:
    assert isinstance(call.func, ast.Attribute)
    name, argument = call.func.attr, code.pattern(call.args[0]) if call.args else ""
    if name != "walk" or not call.args:
        below = {"glob": argument, "rglob": f"**/{argument}"}.get(name, "**")
        code.part.texts.add((Text.SCAN, f"{code.pattern(call.func.value)}/{below}"))
    return 1 if name != "walk" and call.args and "*" in (text_of(call.args[0]) or "") else 0


def _read_stub(code: Collector, call: ast.Call) -> int:
    """lazy_loader takes a package's exports from its `.pyi` file."""
    code.part.texts.add((Text.PATH, f"{HERE}i"))
    return len(call.args)


def _doctest(code: Collector, call: ast.Call) -> int:
    if call.args and (module := chain_of(call.args[0])):
        code.refer(Use.VALUE, f"{module}.{DOCTESTS}")
    return 0


def _affix(code: Collector, call: ast.Call) -> int:
    for node in ast.walk(call.args[0]) if call.args else ():
        if (text := text_of(node)) and is_name_pattern(f"*{text}"):
            code.affixes.add(f"{text}*" if last_name(call.func) == "startswith" else f"*{text}")
    return 0


def _split(code: Collector, call: ast.Call) -> int:
    if isinstance(call.func, ast.Attribute) and (text := text_of(call.func.value)):
        code.part.words.update(word for word in text.replace(",", " ").split() if word.isidentifier())
    return 0


def _name_logger(code: Collector, call: ast.Call) -> int:
    """A logger's name looks like a module's, and imports nothing."""
    return 1 if call.args and (text_of(call.args[0]) or code.pattern(call.args[0]) == OWN_NAME) else 0


_BY_ROLE: dict[str, Handler] = {
    "reads_attribute": _read_attribute,
    "calls_attribute": _call_attribute,
    "replaces_attribute": _replace_attribute,
    "patches": _patch,
    "imitates": _imitate,
    "lists_members": _list_members,
    "evaluates": _evaluate,
    "checks_type": _check_type,
    "casts": _cast,
    "imports": _import_module,
    "runs_module": _run_module,
    "lists_modules": _list_modules,
    "reads_source": _read_source,
    "builds_path": _build_path,
    "opens": _open,
    "scans": _scan,
    "runs_doctests": _doctest,
    "reads_stub": _read_stub,
    "names_logger": _name_logger,
    "spawns": _spawn,
}
_BY_METHOD: dict[str, Handler] = {
    "spawns": _spawn,
    "imports": _import_module,
    "builds_path": _build_path,
    "scans": _scan_path,
    "opens": _open,
    "matches_names": _affix,
    "splits": _split,
}


def has_handler(library: str, method: str) -> bool:
    """Whether the call's arguments say more than their values, so that it must be read as a whole."""
    handler, tells, _ = _model(library, method)
    return (tells and "holds" not in roles(library)) or handler not in (None, _name_logger, _affix)
