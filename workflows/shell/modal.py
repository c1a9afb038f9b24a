"""The commands that `modal run` would start on a rented machine."""

import ast
import shlex
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...depgraph.python.parsing import Unparsable, parse
from ...depgraph.python.syntax import chain_of, text_of
from ..files.problems import Unknown

_STARTERS = ("subprocess.run", "subprocess.check_call", "subprocess.check_output", "subprocess.call", "os.system")


class Remote(NamedTuple):
    script: str
    folder: str
    has_gpu: bool


def remote_commands(read: Callable[[str], str | None], arguments: Sequence[str]) -> list[Remote] | None:
    """For `FILE::function` or `-m MODULE::function`. None, unless the function plainly starts one after another."""
    target = next((word for word in arguments if not word.startswith("-")), "")
    place, _, name = target.partition("::")
    path = place if place.endswith(".py") else place.replace(".", "/") + ".py"
    try:
        body = parse((read(path) or "").encode()).body
    except Unparsable:
        return None
    functions = [each for each in body if isinstance(each, ast.FunctionDef) and each.decorator_list]
    chosen = [each for each in functions if each.name == name.rpartition(".")[2] or not name]
    if len(chosen) != 1:
        return None
    settings = {given.arg for each in chosen[0].decorator_list for given in getattr(each, "keywords", ())}
    found = []
    for statement in chosen[0].body:
        match statement:
            case ast.Import() | ast.ImportFrom() | ast.Expr(ast.Constant() | ast.Call(ast.Name("print"))):
                pass
            case ast.Expr(ast.Call(callee, [command], options)) if chain_of(callee) in _STARTERS:
                given = {option.arg: option.value for option in options}
                folder = text_of(given.get("cwd")) or ""  # a variable is taken to hold the checkout
                found.append(Remote(_script(command, "shell" in given), folder, "gpu" in settings))
            case _:
                return None
    return found or None


def _script(command: ast.expr, by_shell: bool) -> str:
    if isinstance(command, ast.List | ast.Tuple) and command.elts:
        words = [_text(word) for word in command.elts]
        return words[0] if by_shell else shlex.join(words)
    return _text(command)


def _text(node: ast.expr) -> str:
    parts = node.values if isinstance(node, ast.JoinedStr) else [node]
    return "".join(text_of(part) or Unknown("a value in a Modal function").text for part in parts)
