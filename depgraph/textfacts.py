"""The facts of files that are not Python: includes, and the modules and paths that scripts and settings name."""

import re

from .facts import MODULE, FileFacts, Kind, Symbol, Use, Uses
from .strings import MAX_WORD, meanings

INCLUDING = tuple(f".{suffix}" for suffix in "c cc cpp cxx cu cuh h hh hpp hxx hip inc inl mu muh mm metal".split())
NATIVE = (*INCLUDING, ".rs", ".pyx", ".pxd", ".pxi", ".f90", ".s", ".S", ".ptx", ".cmake", ".proto")
SCRIPTS = (".sh", ".bash")
TEMPLATES = (".html", ".jinja", ".jinja2", ".j2", ".mako", ".tmpl", ".ipynb")
_SETTINGS = (".yaml", ".yml", ".toml", ".json", ".ini", ".cfg", ".conf")
READABLE = (*INCLUDING, *SCRIPTS, *TEMPLATES, *_SETTINGS, ".pyx", ".pxd")

_INCLUDE = re.compile(r"""^[ \t]*#?[ \t]*(?:include|import)[ \t]*[<"]([^>"\n]+)[>"]""", re.MULTILINE)
_MANIFEST = re.compile(r"^\[(?:project|build-system|package|workspace|metadata)\]", re.MULTILINE)
_TOKEN = re.compile(r"[\w.:/-]+")


def text_facts(suffix: str, source: bytes) -> FileFacts:
    text = source.decode("utf-8-sig", "replace")
    uses = Uses()
    if "\0" in text:
        return FileFacts([Symbol(MODULE, Kind.CODE, 1, uses)], error=(1, "it is not UTF-8 text"))
    if suffix in NATIVE:
        uses.refs = [(Use.IMPORT, name) for name in sorted(set(_INCLUDE.findall(text)))]
    if suffix not in INCLUDING and not _MANIFEST.search(text):
        tokens = {token for token in _TOKEN.findall(text) if len(token) <= MAX_WORD and not token[0].isdigit()}
        refs = {meaning for token in tokens - {"README.md"} for meaning in meanings(token)}  # that one is for people
        if suffix in SCRIPTS or suffix in _SETTINGS:
            refs.update(meaning for line in text.splitlines() if " -" in line for meaning in meanings(line))
        uses.refs += sorted((use, target) for use, target in refs)
        if suffix not in SCRIPTS:
            uses.words = sorted({word for token in tokens for word in token.split(".") if word.isidentifier()})
    return FileFacts([Symbol(MODULE, Kind.CODE, 1, uses)], spawns=suffix in SCRIPTS)
