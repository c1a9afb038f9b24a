"""The facts of files that are not Python: includes, and the modules and paths that scripts and settings name."""

import re

from ...core.files import decode
from .records import MODULE, FileFacts, Kind, Symbol, Use, Uses
from .strings import INCLUDE, MAX_WORD, imports_in, meanings

INCLUDING = tuple(f".{suffix}" for suffix in "c cc cpp cxx cu cuh h hh hpp hxx hip inc inl mu muh mm metal".split())
NATIVE = (*INCLUDING, ".rs", ".pyx", ".pxd", ".pxi", ".f90", ".s", ".S", ".ptx", ".cmake", ".proto")
SCRIPTS = (".sh", ".bash")
TEMPLATES = (".html", ".jinja", ".jinja2", ".j2", ".mako", ".tmpl", ".ipynb")
_SETTINGS = (".yaml", ".yml", ".toml", ".json", ".ini", ".cfg", ".conf")
READABLE = (*INCLUDING, *SCRIPTS, *TEMPLATES, *_SETTINGS, ".pyx", ".pxd")
PROGRAM_FOLDERS = ("bin", "scripts")  # a file there with no suffix is a script

_LIST = ".txt"  # of other files, if it is short
_MAX_LIST = 65536
_MANIFEST = re.compile(r"^\[(?:project|build-system|package|workspace|metadata)\]", re.MULTILINE)
_TOKEN = re.compile(r"[\w.:/-]+")


def read_as(path: str) -> str | None:
    """The suffix that says how to get a file's facts; None if it has none."""
    folder, _, name = path.rpartition("/")
    if name.endswith((".py", _LIST, *READABLE)):
        return name[name.rfind(".") :]
    return ".sh" if "." not in name and folder.rpartition("/")[2] in PROGRAM_FOLDERS else None


def text_facts(suffix: str, source: bytes) -> FileFacts:
    text = decode(source)
    uses = Uses()
    symbols = [Symbol(MODULE, Kind.CODE, 1, uses)]
    if suffix == _LIST:
        lines = text.splitlines() if len(text) <= _MAX_LIST else ()
        uses.refs = sorted({ref for line in lines for ref in meanings(line.strip()) if ref[0] == Use.PATH})
        return FileFacts(symbols)
    if "\0" in text:
        return FileFacts(symbols, error=(1, "it is not UTF-8 text"))
    if suffix in NATIVE:
        uses.refs = [(Use.IMPORT, name) for name in sorted(set(INCLUDE.findall(text)))]
    if suffix not in INCLUDING and not _MANIFEST.search(text):
        tokens = {token for token in _TOKEN.findall(text) if len(token) <= MAX_WORD and not token[0].isdigit()}
        refs = {meaning for token in tokens - {"README.md"} for meaning in meanings(token)}  # that one is for people
        if suffix in SCRIPTS or suffix in _SETTINGS:
            refs.update(meaning for line in text.splitlines() if " -" in line for meaning in meanings(line))
        python = [ref for ref in imports_in(text) if ref[0] >= Use.DOTTED] if suffix in (*SCRIPTS, ".pyx") else []
        uses.refs += sorted(refs.union(python))
        if suffix not in SCRIPTS or python:
            uses.words = sorted({word for token in tokens for word in token.split(".") if word.isidentifier()})
    return FileFacts(symbols, spawns=suffix in SCRIPTS)
