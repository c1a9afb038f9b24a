"""Calls whose arguments are more than values: reflection, patches, imports, paths and processes."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from ..python.syntax import chain_of, last_name, text_of
from .records import DOCTESTS, OWN_CLASS, THIS_MODULE, Signal, Use
from .strings import AUTO_REGISTER, HERE, OWN_NAME, OWN_PACKAGE, is_name_pattern

if TYPE_CHECKING:
    from .uses import Collector

_SPAWNERS = frozenset(
    "Popen check_call check_output system execv execvp execvpe spawn create_subprocess_exec create_subprocess_shell "
    "run_path spec_from_file_location SourceFileLoader load_source exec getoutput which".split()
)
_MESSAGES = frozenset(
    "print debug info warn warning error exception critical warning_once info_once skip skipTest fail".split()
)
_MESSAGE_KEYWORDS = frozenset({"help", "description", "epilog", "reason", "usage", "doc"})
_TARGET = re.compile(r"\w+(?:\.\w+)+:[\w.]+")
_PROCESS_MODULES = ("subprocess.", "sp.", "pexpect.", "script_runner.", "pytester.", "testdir.")


def visit_call(code: Collector, call: ast.Call) -> None:
    callee = call.func
    name = last_name(callee)
    if target := code.computed.get(name) if type(callee) is ast.Name else code.lookup(callee):
        code.dispatch(target)
    if type(callee) is ast.Call and last_name(callee.func) == "type" and callee.args and code.receiver:
        code.own.update([OWN_CLASS] if chain_of(callee.args[0]) == code.receiver else ())
    code.visit(callee)
    if name in _SPAWNERS or (
        name in ("run", "call") and (chain_of(callee) + ".").startswith(("run.", *_PROCESS_MODULES))
    ):
        _spawn(code, call)
    if name in _MESSAGES:
        for argument in (*call.args, *call.keywords):
            code.prose(argument)
        return
    if len(code.scopes) == 1 and AUTO_REGISTER.fullmatch(chain_of(callee)):
        for argument in (*call.args, *(keyword.value for keyword in call.keywords)):
            code.refer_to(Use.TYPE, argument)
            code.refs.update([(Use.HANDED, f"{chain_of(callee)} {chain_of(argument)}")] if chain_of(argument) else ())
        return
    special = _SPECIAL.get(name)
    handled = special(code, call) if special else 0
    if len(call.args) > 2:
        code.command_line(call.args)
    for argument in call.args[handled:]:
        if is_lazy_namespace(call, argument):
            continue
        if type(argument) is not ast.Name or argument.id not in ("__name__", "__package__"):
            code.visit(argument)
        elif "log" not in name.lower():
            code.refs.add((Use.VALUE, THIS_MODULE if argument.id == "__name__" else ".:"))
    for keyword in call.keywords:
        if keyword.arg in _MESSAGE_KEYWORDS:
            code.prose(keyword.value)
        elif keyword.arg in ("spec", "spec_set") and name.endswith("Mock"):
            code.refer_to(Use.TYPE, keyword.value)
        elif len(code.scopes) == 1 and (target := text_of(keyword.value)) and _TARGET.fullmatch(target):
            code.refs.add((Use.HANDED, f"{chain_of(callee)} {target}"))
        else:
            code.visit(keyword.value)


def is_lazy_namespace(call: ast.Call, argument: ast.expr) -> bool:
    """The `globals()` in `LazyLoader("name", globals(), "pkg.mod")`, which it only writes that name to."""
    is_globals = type(argument) is ast.Call and last_name(argument.func) == "globals"
    return is_globals and "lazy" in last_name(call.func).lower() and bool(text_of(call.args[0]))


def visit_namespace_item(code: Collector, node: ast.Subscript) -> bool:
    """`globals()[key]`, `sys.modules[key]` and `x.__dict__[key]`. False for any other subscript."""
    table = node.value
    if type(table) is ast.Call and last_name(table.func) == "globals":
        key = text_of(node.slice)
        if type(node.ctx) is ast.Load:
            code.refer(*((Use.VALUE, key) if key and key.isidentifier() else (Use.MEMBERS, THIS_MODULE)))
    elif type(table) is ast.Attribute and table.attr == "__dict__" and text_of(node.slice):
        code.visit(table.value)
    elif type(table) is ast.Attribute and chain_of(table) == "sys.modules":
        if type(node.ctx) is ast.Load and last_name(node.slice) == "__name__":
            code.refs.add((Use.VALUE, THIS_MODULE))
    else:
        return False
    code.visit(node.slice)
    return True


def _spawn(code: Collector, call: ast.Call) -> None:
    code.context.spawns = True
    code.names.add(Signal.SPAWN)
    first = call.args[0] if call.args else None
    if isinstance(first, ast.List | ast.Tuple) and first.elts:
        first = first.elts[0]
    if first and (words := code.pattern(first).split()):
        code.refs.add((Use.COMMAND, words[0].rpartition("/")[2]))


# Each of these returns how many leading arguments it has dealt with.


def _get_attribute(code: Collector, call: ast.Call) -> int:
    if len(call.args) < 2:
        return 0
    target, name = call.args[0], code.pattern(call.args[1])
    if name.isidentifier() and chain_of(target):
        code.refer(Use.VALUE, f"{chain_of(target)}.{name}")
        return 2
    if "*" in name and is_name_pattern(name):
        if code.receiver and chain_of(target) == code.receiver:
            code.own.add(name)
        else:
            code.refs.add((Use.PATTERN, name))
            code.reflect(target, methods=False)
    elif "*" in name and chain_of(call.args[1]) != (code.forwarded or None) and not walks_to_patch(code, target):
        code.reflect(target, methods=False)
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
    if not target:
        return _patch(code, call) if isinstance(call.func, ast.Attribute) else 0
    name = code.pattern(call.args[1]) if len(call.args) > 1 else "*"
    if not name.isidentifier():
        return 0
    code.refer(Use.TOUCH, f"{target}.{name}")
    return 2


def _patch(code: Collector, call: ast.Call) -> int:
    target = code.pattern(call.args[0]) if call.args else "*"
    if not all(part.isidentifier() for part in target.split(".")):
        return 0
    code.refs.add((Use.PATCHED, target))
    if not text_of(call.args[0]):
        for node in ast.walk(call.args[0]):
            if isinstance(node, ast.Name):
                code.visit(node)
    return 1


def _list_members(code: Collector, call: ast.Call) -> int:
    code.lists_members = True
    if call.args:
        code.reflect(call.args[0], methods=last_name(call.func) != "vars" or last_name(call.args[0]) == "cls")
    elif isinstance(call.func, ast.Name) and (len(code.scopes) == 1 or call.func.id == "globals"):
        code.refer(Use.MEMBERS, THIS_MODULE)
    return 0


def _evaluate(code: Collector, call: ast.Call) -> int:
    if isinstance(call.func, ast.Name) and call.args:
        if text := text_of(call.args[0]):
            code.code_in_string(text)
        elif len(call.args) == 1:
            code.refer(Use.MEMBERS, THIS_MODULE)
    return 0


def _check_type(code: Collector, call: ast.Call) -> int:
    checked = call.args[:2] if last_name(call.func).startswith("is") else call.args[:1]
    for argument in checked:
        code.refer_to(Use.TYPE, argument)
    return len(checked)


def _bare_instance(code: Collector, call: ast.Call) -> int:
    """`Cls.__new__(Cls)` and `create_autospec(Cls)`."""
    if not call.args:
        return 0
    code.refer_to(Use.BARE if last_name(call.func) == "__new__" else Use.TYPE, call.args[0])
    return 1


def _cast(code: Collector, call: ast.Call) -> int:
    if len(call.args) != 2 or chain_of(call.func) not in ("cast", "typing.cast", "t.cast"):
        return 0
    code.hint(call.args[0], Use.MENTION)
    return 1


def _import_module(code: Collector, call: ast.Call) -> int:
    arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
    if not arguments:
        return 0
    name = code.pattern(arguments[0])
    if name.startswith(".") and len(arguments) > 1:
        package = code.pattern(arguments[1])
        name = name if package == OWN_PACKAGE else package + name
    code.refs.add((Use.RUN if call is code.discarded else Use.LOAD, name))
    if last_name(call.func) == "__import__":
        listed = (text_of(item) for argument in arguments[1:] for item in getattr(argument, "elts", ()))
        code.refs.update((Use.LOAD, f"{name}.{item}") for item in listed if item and item.isidentifier())
    if name.startswith("*"):
        code.names.add(Signal.IMPORT)
    return 1 if text_of(arguments[0]) and call.args else 0


def _run_module(code: Collector, call: ast.Call) -> int:
    if call.args:
        code.refs.add((Use.LAUNCH, code.pattern(call.args[0])))
    return 0


def _list_modules(code: Collector, call: ast.Call) -> int:
    code.names.add(Signal.WALK if last_name(call.func) == "walk_packages" else Signal.LIST)
    if any(isinstance(node, ast.Name) and node.id in ("__path__", "__file__") for node in ast.walk(call)):
        code.refs.add((Use.LOAD, f"{OWN_PACKAGE}.*"))
    for folder in getattr(call.args[0], "elts", ()) if call.args else ():
        code.refs.add((Use.SCAN, f"{code.pattern(folder)}/*"))
    return 0


def _read_source(code: Collector, call: ast.Call) -> int:
    if call.args and (chain := chain_of(call.args[0])):
        code.refer(Use.SOURCE, chain)
    elif call.args:
        code.refs.add((Use.SOURCE, "*"))
    return 0


def _build_path(code: Collector, call: ast.Call) -> int:
    pattern = code.pattern(call)
    if not pattern.strip("*/."):
        return 0
    code.string(pattern)
    if last_name(call.func) in ("Path", "join") and pattern.isidentifier():
        code.refs.add((Use.PATH, pattern))
    for argument in call.args:
        code.visit_parts(argument)
    return len(call.args)


def _open(code: Collector, call: ast.Call) -> int:
    if call.args and (name := code.pattern(call.args[0])).strip("*/."):
        code.refs.add((Use.PATH, name))
    return 0


def _scan(code: Collector, call: ast.Call) -> int:
    name, callee = last_name(call.func), call.func
    argument = code.pattern(call.args[0]) if call.args else ""
    owner = callee.value if isinstance(callee, ast.Attribute) else None
    if owner is None or last_name(owner) in ("os", "glob", "shutil"):
        if name == "walk" and owner is None:
            return 0
        pattern = argument if name in ("glob", "iglob") else f"{argument or '*'}/{'*' if name == 'listdir' else '**'}"
    elif name == "walk" and call.args:
        return 0
    else:
        pattern = f"{code.pattern(owner)}/" + {"glob": argument, "rglob": f"**/{argument}"}.get(name, "**")
    code.refs.add((Use.SCAN, pattern))
    return 1 if call.args and text_of(call.args[0]) else 0


def _attach_stub(code: Collector, call: ast.Call) -> int:
    """lazy_loader takes a package's exports from its `.pyi` file."""
    code.refs.add((Use.PATH, f"{HERE}i"))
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
        code.words.update(word for word in text.replace(",", " ").split() if word.isidentifier())
    return 0


def _logger(code: Collector, call: ast.Call) -> int:
    """A logger's name looks like a module's, and imports nothing."""
    return 1 if call.args and (text_of(call.args[0]) or code.pattern(call.args[0]) == OWN_NAME) else 0


_SPECIAL: dict[str, Callable[[Collector, ast.Call], int]] = {
    name: handler
    for names, handler in {
        "getattr hasattr getattr_static": _get_attribute,
        "setattr delattr object spy": _replace_attribute,
        "patch": _patch,
        "dir vars getmembers getmembers_static globals locals": _list_members,
        "eval exec": _evaluate,
        "isinstance issubclass raises assertRaises": _check_type,
        "cast": _cast,
        "__new__ create_autospec": _bare_instance,
        "import_module __import__ importorskip find_spec resolve_name": _import_module,
        "run_module": _run_module,
        "iter_modules walk_packages": _list_modules,
        "getsource getsourcelines getsourcefile getfile": _read_source,
        "Path dirname join joinpath with_name with_suffix files resource_filename get_data format": _build_path,
        "open": _open,
        "testmod DocTestSuite": _doctest,
        "attach_stub": _attach_stub,
        "glob iglob rglob walk listdir scandir iterdir copytree": _scan,
        "startswith endswith": _affix,
        "split": _split,
        "getLogger assertLogs assertNoLogs": _logger,
    }.items()
    for name in names.split()
}
