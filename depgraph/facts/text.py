"""The facts of files that are not Python: includes, and the modules and paths that any other text names."""

import re

from ...core.files import decode
from ..paths import is_in_every_project
from .records import MODULE, FileFacts, Kind, Signal, Symbol, Text, Uses
from .strings import INCLUDE, MAX_WORD, imports_in, meanings, pickled_in

INCLUDING = tuple(f".{suffix}" for suffix in "c cc cpp cxx cu cuh h hh hpp hxx hip inc inl mu muh mm metal".split())
NATIVE = (*INCLUDING, ".rs", ".pyx", ".pxd", ".pxi", ".f90", ".s", ".S", ".ptx", ".cmake", ".proto")
SCRIPTS = (".sh", ".bash", ".mk")
DOCUMENTS = (".md", ".rst", ".mdx", ".ipynb")
TEMPLATES = (".html", ".jinja", ".jinja2", ".j2", ".mako", ".tmpl")
_OPERATOR = re.compile(r'\.\s*(?:def|impl)\s*\(\s*(?:(?://.*|\w+\s*\()\s*)*"(?:\w+::)?(\w+)')
_SETTINGS = (".yaml", ".yml", ".toml", ".json", ".ini", ".cfg", ".conf", ".env", ".xml", ".properties", ".gin")
_PICKLES = (".pkl", ".pickle", ".pt", ".pth", ".joblib", ".ckpt", ".npy")
READABLE = (*INCLUDING, *SCRIPTS, *TEMPLATES, *_SETTINGS, ".pyx", ".pxd")
PROGRAM_FOLDERS = ("bin", "scripts")  # a file there with no suffix is a script
MAKEFILES = ("Makefile", "GNUmakefile", "makefile", "justfile")

_LIST = ".txt"  # of other files or of words, if it is short
_MAX_LIST = 65536
_MANIFEST = re.compile(r"^\[(?:project|build-system|package|workspace|metadata)\]", re.MULTILINE)
_TOKEN = re.compile(r"[\w.:/*-]+")
_ASSIGNMENT = re.compile(r"""(?m)^[ \t]*(?:export +)?(\w+) *[:?]?= *["']?([\w./-]+)["']?[ \t]*$""")
_VARIABLE = re.compile(r"\$\{(\w+)[^{}]*\}|\$\((\w+)\)|\$(\w+)")
_IMPORTED_BY_C = re.compile(r"""(?:PyImport_\w+|module_?::import\w*|\.import)\s*\(\s*"([\w.]+)"\s*[,)]""")


def read_as(path: str) -> str | None:
    """The suffix that says how to get a file's facts; None if it has none."""
    folder, _, name = path.rpartition("/")
    if name.endswith((".py", _LIST, *READABLE, *DOCUMENTS, *_PICKLES)):
        return name[name.rfind(".") :]
    if name.startswith(".env"):
        return ".env"
    is_program = "." not in name and folder.rpartition("/")[2] in PROGRAM_FOLDERS
    return ".sh" if is_program or name in MAKEFILES else None


def text_facts(suffix: str, source: bytes) -> FileFacts:
    uses = Uses()
    facts = FileFacts([Symbol(MODULE, Kind.CODE, 1, uses)], spawns=suffix in SCRIPTS)
    if suffix in _PICKLES:
        uses.texts = sorted(set(pickled_in(source)))
        return facts
    text = decode(source)
    if suffix in DOCUMENTS or (suffix == _LIST and ">>> " in text):
        _read_code(text.replace("\\n", "\n").replace('"', "\n") if suffix == ".ipynb" else text, uses)
    elif suffix == _LIST:
        is_list = len(text) <= _MAX_LIST and "cmake_" not in text and "set(" not in text
        lines = [line.strip() for line in text.splitlines()] if is_list else []
        uses.texts = sorted({ref for line in lines for ref in meanings(line) if ref[0] in (Text.PATH, Text.DOTTED)})
        uses.words = sorted({word for line in lines for word in line.split()[:4] if word.isidentifier()})
    elif "\0" in text:
        facts.error = (1, "it is not UTF-8 text")
    elif suffix in INCLUDING:
        facts.operators = dict.fromkeys(_OPERATOR.findall(text), "TORCH_LIBRARY" not in text or "_MODULE(" in text)
        imported = _IMPORTED_BY_C.findall(text) if "mport" in text else []
        uses.texts = sorted({*((Text.INCLUDE, n) for n in INCLUDE.findall(text)), *((Text.LOAD, n) for n in imported)})
        uses.words = sorted(set(re.findall(r'"([A-Za-z_]\w*)"', text))) if imported else []
    elif not _MANIFEST.search(text):
        _read_tokens(_expand(text) if suffix in SCRIPTS else text, suffix, uses)
    return facts


def _read_tokens(text: str, suffix: str, uses: Uses) -> None:
    tokens = {token for token in _TOKEN.findall(text) if len(token) <= MAX_WORD and not token[0].isdigit()}
    tokens = {token for token in tokens if "*" not in token or (suffix in SCRIPTS and "/" in token)}
    # Settings that mention a README or a licence point people to it. A script may well read it.
    for_people = {
        token for token in tokens if suffix not in SCRIPTS and "/" not in token and is_in_every_project(token)
    }
    texts = {meaning for token in tokens if token not in for_people for meaning in meanings(token)}
    if suffix in NATIVE:
        texts.update((Text.INCLUDE, name) for name in INCLUDE.findall(text))
    if suffix in SCRIPTS or suffix in _SETTINGS:
        unquoted = text.replace('"', "").replace("'", "") if suffix in SCRIPTS else text
        texts.update(meaning for line in unquoted.splitlines() if " -" in line for meaning in meanings(line))
    python = [*imports_in(text)] if suffix in (*SCRIPTS, ".pyx") else []
    uses.texts = sorted(texts.union(python))
    if suffix not in SCRIPTS or python:
        uses.words = sorted({word for token in tokens for word in token.split(".") if word.isidentifier()})
    if suffix in SCRIPTS:
        uses.names = [Signal.SPAWN]


def _read_code(text: str, uses: Uses) -> None:
    """What the examples in a document import, and any name that they may then use."""
    uses.texts = sorted(set(imports_in(re.sub(r"(?m)^[ \t]*(?:>>>|\.\.\.) ", "", text))))
    if uses.texts:
        uses.names = sorted(set(re.findall(r"\.([A-Za-z_]\w*)", text)))


def _expand(script: str) -> str:
    """Variables that the script sets once are put in; any other is a computed part."""
    values: dict[str, str] = {}
    for name, value in _ASSIGNMENT.findall(script):
        values[name] = "*" if name in values else value
    expanded = _VARIABLE.sub(lambda found: values.get(found[found.lastindex or 0], "*"), script)
    return expanded.replace("\t@", "\t")
