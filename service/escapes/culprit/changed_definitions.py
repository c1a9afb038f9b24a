"""The lines that a commit changes, grouped by the definition that holds them.

A window holds hundreds of file versions, and only their text is needed here, so they are split by indentation and
never parsed.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ....core.files import decode
from ....core.git.repository import Repository
from ....depgraph.facts.records import MODULE
from .commits import Commit, Edit
from .words import names_in, words_in

MAX_BYTES = 2 << 20  # a larger file counts as changed, with no lines
_BLOBS_PER_READ = 500
_START = re.compile(
    r"^(?:(?P<indent>[ \t]*)(?P<keyword>def|async def|class) +(?P<name>\w+)"
    r"|(?P<variable>\w+) *(?::[^=\n]{1,200})?=(?!=)"
    r"|(?:from|import|if|try|for|with|else)\b|[\w.]+\(|(?P<decorator>[ \t]*@))",
    re.MULTILINE,
)
_PROSE = re.compile(r'''^[ \t]*r?"""(?:[^"]|"(?!""))*+"""[ \t]*$|(?:^|[ \t])#(?: [^\n]*)?$''', re.MULTILINE)


@dataclass
class Touch:
    """One definition, or one file that is not Python, in one commit. `path` is its name at the end of the window."""

    path: str
    symbol: str
    before: str
    after: str
    old_path: str

    @cached_property
    def _lines(self) -> tuple[Counter[str], Counter[str]]:
        old, new = (Counter(filter(None, map(str.strip, text.splitlines()))) for text in (self.before, self.after))
        return old - new, new - old

    @cached_property
    def removed(self) -> str:
        return "\n".join(self._lines[0].elements())

    @cached_property
    def added(self) -> str:
        return "\n".join(self._lines[1].elements())

    @cached_property
    def gained(self) -> Counter[str]:
        """The names that the definition mentions more often after the commit than before."""
        return Counter(names_in(self.added)) - Counter(names_in(self.removed))

    @cached_property
    def lost(self) -> Counter[str]:
        return Counter(names_in(self.removed)) - Counter(names_in(self.added))

    @cached_property
    def names(self) -> set[str]:
        """The names in the changed lines."""
        return {*names_in(self.added), *names_in(self.removed)}

    @cached_property
    def words(self) -> set[str]:
        return words_in(" ".join([self.symbol, *self.names]))

    @property
    def is_definition(self) -> bool:
        return self.symbol not in ("", MODULE)

    @property
    def stem(self) -> str:
        """The module's own name."""
        return self.path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]

    @property
    def verb(self) -> str:
        return "changes" if bool(self.before) == bool(self.after) else "adds" if self.after else "removes"

    @property
    def name(self) -> str:
        return self.symbol.rpartition(".")[2]

    @property
    def label(self) -> str:
        return f"`{self.symbol}` in `{self.path}`" if self.is_definition else f"`{self.path}`"


def definitions(source: str) -> Iterator[tuple[str, int]]:
    """Each stretch of a Python file, as its symbol and the offset at which it starts."""
    scopes: list[tuple[int, str, bool]] = []  # indentation, name, whether it is a function
    decorated: int | None = None
    yield MODULE, 0
    for start in _START.finditer(source):
        if start["decorator"]:
            decorated = start.start() if decorated is None else decorated
            continue
        indent = len(start["indent"] or "")
        scopes = [scope for scope in scopes if scope[0] < indent]
        if not any(is_function for _, _, is_function in scopes):
            if start["name"]:
                scopes.append((indent, start["name"], start["keyword"] != "class"))
            symbol = ".".join(name for _, name, _ in scopes) or start["variable"] or MODULE
            yield symbol, decorated if decorated is not None and start["name"] else start.start()
        decorated = None


def symbol_at(source: str, offset: int) -> str:
    return [symbol for symbol, start in definitions(source) if start <= offset][-1]


def _by_symbol(path: str, source: str) -> dict[str, str]:
    if not path.endswith(".py"):
        return {"": source}
    starts = list(definitions(source))
    texts: dict[str, str] = defaultdict(str)
    for (symbol, start), (_, end) in zip(starts, [*starts[1:], ("", len(source))], strict=True):
        texts[symbol] += source[start:end]
    return texts


def _touches(edit: Edit, path: str, old: str, new: str) -> Iterator[Touch]:
    if edit.path != edit.old_path or not (old or new):
        yield Touch(path, MODULE if path.endswith(".py") else "", "", "", edit.old_path)
    before, after = _by_symbol(edit.old_path, old), _by_symbol(edit.path, new)
    for symbol in dict.fromkeys([*after, *before]):
        texts = before.get(symbol, ""), after.get(symbol, "")
        if texts[0] != texts[1]:
            texts = tuple(_PROSE.sub("", text) for text in texts) if symbol else texts
            if _significant(texts[0]) != _significant(texts[1]):
                yield Touch(path, symbol, texts[0], texts[1], edit.old_path)


def _significant(text: str) -> list[str]:
    return [line.rstrip() for line in text.splitlines() if line.strip()]


def touches_of(repo: Repository, commits: Sequence[Commit]) -> list[list[Touch]]:
    """The definitions that each commit changes. `commits` are oldest first."""
    found: list[list[Touch]] = [[] for _ in commits]
    work: list[tuple[int, Edit, str]] = []
    latest_name: dict[str, str] = {}
    for position, commit in reversed(list(enumerate(commits))):
        named = [(position, edit, latest_name.get(edit.path, edit.path)) for edit in commit.edits]
        latest_name |= {edit.old_path: path for _, edit, path in named}
        work += named
    blobs = {blob for _, edit, _ in work for blob in (edit.old, edit.new) if blob}
    for objects in (f"{commits[0].parent}^{{tree}}", f"{commits[0].parent}..{commits[-1].id}"):
        repo.prefetch(objects, blobs)
    for start in range(0, len(work), _BLOBS_PER_READ):
        batch = work[start : start + _BLOBS_PER_READ]
        texts = _texts(repo, {blob for _, edit, _ in batch for blob in (edit.old, edit.new) if blob})
        for position, edit, path in batch:
            whole = all(blob is None or blob in texts for blob in (edit.old, edit.new))
            old, new = (texts.get(blob or "", "") if whole else "" for blob in (edit.old, edit.new))
            found[position] += _touches(edit, path, old, new)
    return found


def _texts(repo: Repository, blobs: set[str]) -> dict[str, str]:
    small = [blob for blob, size in repo.blob_sizes(blobs).items() if size <= MAX_BYTES]
    return {blob: as_text(data) for blob, data in repo.read_blobs(small).items() if b"\0" not in data[:8000]}


def as_text(data: bytes) -> str:
    return decode(data).replace("\r\n", "\n")
