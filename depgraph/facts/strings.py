"""What strings may mean: module names, paths and commands, also where they are put together from parts."""

import ast
import posixpath
import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from ..python.syntax import chain_of, last_name, text_of
from .records import Text

HERE = "<file>"  # the path of the file that holds the string
OWN_NAME, OWN_PACKAGE = "<name>", "<package>"
MAX_WORD = 120
INCLUDE = re.compile(r"""^[ \t]*#?[ \t]*(?:include|import)[ \t]*[<"]([^>"\n]+)[>"]""", re.MULTILINE)

_IMPORT = re.compile(r"(?m)(?:^|;|-c +\W)[ \t]*(?:from +([\w.]+) +import +\(?\s*([\w, *]+)|import +([\w.]+))")
_DOTTED = re.compile(r"\.*[A-Za-z_]\w*(?:\.\w+)*(?::[\w.]+)?")
_DOTTED_PATTERN = re.compile(r"(?:[A-Za-z_]\w*|<\w+>)(?:\.\w+)*\.\w*\*[\w.*:]*")
_DOTTED_IN_TEXT = re.compile(r"(?m)(?:[=:] *|://)([A-Za-z_]\w*(?:\.\w+)+(?::[\w.]+)?)[\"',]?[ \t]*$")
_PICKLED = re.compile(r"([A-Za-z_]\w*(?:\.\w+)+)[^\w.]{1,6}([A-Za-z_]\w*)")
_OPTION = re.compile(r"(?<![^ ])[+-]{0,2}[\w.-]+=([\w./*-]+)(?![^ ])")
_FILE = re.compile(r"[^\n]*[^/.\n]\.[A-Za-z][\w+]{0,11}|[\w.*/<>:=,+@-]*/[\w.*/=,+@-]*|[A-Z]\w*file|\.\w[\w.-]+")
_RUN_MODULE = re.compile(r"(?:^|\s)(?:-m|--module)\s+([\w.*]+)")
_SCRIPT = re.compile(r"(?<![\w./-])[\w./-]+\.(?:py|sh|ya?ml|json|toml)\b")
_COMMAND = re.compile(r"(?:^|&&|[;|\n])[ \t]*(?:\w+=\S* +|exec +|uv run +){0,8}([a-z][\w-]*) +(?:[\w*-]+ +)?[-*]")
_TARGET = re.compile(r"(?<= )[A-Za-z_][\w.]*:[A-Za-z_][\w.]*(?= |$)")  # as in `uvicorn shop.web:app`
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%[sdr]")
_SAME_PATH = frozenset(
    "Path PurePath PosixPath str fspath abspath realpath normpath resolve absolute expanduser as_posix as_file".split()
)
PATH_STEPS = _SAME_PATH | {"dirname", "join", "joinpath"}
_OWN = {"__file__": HERE, "__name__": OWN_NAME, "__package__": OWN_PACKAGE, "__path__": f"{HERE}/.."}


@lru_cache(maxsize=2**16)
def meanings(text: str) -> tuple[tuple[int, str], ...]:
    """What a string or a pattern may refer to, whatever the code around it does."""
    return tuple(_meanings(text))


def _meanings(text: str) -> Iterator[tuple[int, str]]:
    if len(text) <= 300 and "://" not in text:
        if (_DOTTED.fullmatch(text) and not text.isidentifier()) or ("*" in text and _DOTTED_PATTERN.fullmatch(text)):
            yield Text.DOTTED, text
        if _FILE.fullmatch(text) and text.count(" ") < 3:
            yield Text.PATH, text
        if ".py::" in text and " " not in text:  # a test's id
            yield Text.PATH, text.partition("::")[0]
    if "=" in text and len(text) <= 2000:  # `--config=path`, or an override
        yield from (meaning for value in _OPTION.findall(text) for meaning in meanings(value))
    if "." in text and ("=" in text or ":" in text) and not text.startswith("http"):  # settings
        yield from ((Text.DOTTED, name) for name in _DOTTED_IN_TEXT.findall(text[:20000]))
    if "#include" in text:  # the source of a kernel
        yield from ((Text.PATH, name) for name in INCLUDE.findall(text) if "." in name)
    if " " in text:
        yield from ((Text.LAUNCH, module) for module in _RUN_MODULE.findall(text))
        commands = _COMMAND.findall(text[:2000])
        yield from ((Text.COMMAND, word) for word in commands)
        yield from ((Text.DOTTED, target) for target in (_TARGET.findall(text[:2000]) if " -" in text else ()))
        if commands or re.match(r"\s*(?:\*|python|bash|sh |torchrun)", text):
            yield from ((Text.PATH, path) for path in _SCRIPT.findall(text[:2000]))


def imports_in(text: str) -> Iterator[tuple[int, str]]:
    """What the import statements in a text refer to, where it cannot be parsed as a whole."""
    for module, names, plain in _IMPORT.findall(text):
        yield from ((Text.DOTTED, f"{module}:{name}") for name in re.findall(r"\w+", names))
        if "*" in names:
            yield Text.DOTTED, f"{module}:*"
        yield (Text.LOAD, plain) if plain else (Text.RUN, module)


def pickled_in(data: bytes) -> Iterator[tuple[int, str]]:
    """A pickle names each class by its module and then its name. It is never loaded."""
    for module, name in _PICKLED.findall(data[: 1 << 20].decode("ascii", "replace")):
        yield from ((Text.DOTTED, f"{start}:{name}") for start in (module, module[1:]))  # `c` may stand before it


def is_name_pattern(pattern: str) -> bool:
    """Whether it says enough about a name to pick methods by: `visit_*` does, and `*_*` does not."""
    return pattern.replace("*", "a").isidentifier() and len(pattern.replace("*", "").replace("_", "")) > 1


def pattern_of(node: ast.AST, known: Callable[[str], str | None]) -> str:
    """The text or path that an expression gives, with `*` for unknown parts. `known` looks up variables."""
    return re.sub(r"\*{3,}", "**", _evaluate(node, known))[:1000]


def _evaluate(node: ast.AST, known: Callable[[str], str | None]) -> str:
    def value(part: ast.AST) -> str:
        return _evaluate(part, known)[:1000]

    match node:
        case ast.Constant(str(text)):
            return text
        case ast.Name(name):
            return _OWN.get(name) or known(name) or "*"
        case ast.JoinedStr(parts):
            return _concatenate(*map(value, parts))
        case ast.FormattedValue(inner) | ast.Starred(inner):
            return value(inner)
        case ast.BinOp(left, ast.Add(), right):
            return _concatenate(value(left), value(right))
        case ast.BinOp(left, ast.Div(), right):
            return f"{value(left)}/{value(right)}"
        case ast.BinOp(ast.Constant(str(template)), ast.Mod()):
            return _concatenate(*re.split(r"(\*)", _PLACEHOLDER.sub("*", template)))
        case ast.Attribute(inner, "parent"):
            return f"{value(inner)}/.."
        case ast.Attribute(inner, "__file__" | "__path__") if chain := chain_of(inner):
            return f"<{chain}>" + "/.." * (node.attr == "__path__")
        case ast.Subscript(ast.Attribute(inner, "parents"), ast.Constant(int(level))) if 0 <= level < 30:
            return value(inner) + "/.." * (level + 1)
        case ast.Subscript(ast.Attribute(attr="__path__") | ast.Name("__path__") as inner):
            return value(inner)
        case ast.Call():
            return _evaluate_call(node, value)
    return "*"


def _evaluate_call(call: ast.Call, value: Callable[[ast.AST], str]) -> str:
    name, arguments = last_name(call.func), call.args
    receiver = call.func.value if isinstance(call.func, ast.Attribute) else None
    template = text_of(receiver)
    if template is not None and name == "join" and arguments and isinstance(arguments[0], ast.List | ast.Tuple):
        return template.join(map(value, arguments[0].elts))
    if name == "format" and receiver and template is None and "{" in value(receiver):
        template = value(receiver)
    if template is not None:
        return _concatenate(*re.split(r"(\*)", _PLACEHOLDER.sub("*", template))) if name == "format" else "*"
    if name in _SAME_PATH or (name == "join" and (receiver is None or last_name(receiver) in ("path", "osp"))):
        return "/".join(map(value, arguments)) if arguments else value(receiver) if receiver else "*"
    if name in ("next", "iter", "list") and arguments:
        return value(arguments[0])
    if name == "dirname" and arguments:
        return f"{value(arguments[0])}/.."
    if name in ("joinpath", "with_name") and receiver:
        return "/".join([value(receiver) + "/.." * (name == "with_name"), *map(value, arguments)])
    if name == "with_suffix" and receiver and arguments:
        path = value(receiver)
        return (
            f"{path.rpartition('/')[0] or '*'}/*{value(arguments[0])}"
            if "/" in path
            else f"{path}/../*{value(arguments[0])}"
        )
    if name in ("files", "resource_filename", "get_data") and arguments:
        package = value(arguments[0]) if not chain_of(arguments[0]) else _OWN.get(last_name(arguments[0]))
        start = (
            HERE if package in (OWN_NAME, OWN_PACKAGE) else f"<{package}:>" if package else f"<{value(arguments[0])}>"
        )
        return posixpath.join(f"{start}/..", *map(value, arguments[1:]))
    return "*"


def _concatenate(*parts: str) -> str:
    """Two unknown parts in a row are one: `**` would cross folders."""
    text = ""
    for part in parts:
        text += part[1:] if text.endswith("*") and part.startswith("*") else part
    return text
