"""The files of a snapshot as recordings see them, and the way from lines that ran to steps."""

import hashlib
import posixpath
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path

import msgspec

from ...core.cache import Cache
from ...core.git.snapshot import Snapshot
from ...core.globs import matcher
from ...depgraph.python.parsing import Unparsable
from ...depgraph.version import cache_key, source_version
from .blocks import TOP, Steps, cut, near
from .format import WHOLE_FILE, Source, Use
from .kernels import COMPILED

Functions = dict[str, Steps]
_PACKAGES = [
    "**/{pyproject*.toml,setup.py,setup.cfg,Pipfile,pixi.toml,pylock*.toml,*.lock,.python-version,environment*.y*ml}",
    "**/{*requirements*,*constraints*}.{txt,in}",
    "**/requirements/*.{txt,in}",
]
_DECODER = msgspec.msgpack.Decoder(Functions | None)


class Sources:
    """Cuts each version of a file once."""

    def __init__(self, snapshot: Snapshot, cache: Cache) -> None:
        self.snapshot, self._cache = snapshot, cache
        self._cut: dict[str, Functions | None] = {}

    def functions(self, path: str) -> Functions | None:
        """None where the file is absent, is not Python, or cannot be parsed."""
        if path not in self._cut:
            self.prepare([path])
        return self._cut[path]

    def steps(self, path: str, name: str) -> Steps | None:
        return (self.functions(path) or {}).get(name)

    def prepare(self, paths: Iterable[str]) -> None:
        """Many files at once cost one call of git."""
        files, version = self.snapshot.files, source_version(Path(__file__).with_name("blocks.py"))
        wanted = set(paths) - self._cut.keys()
        self._cut |= dict.fromkeys(wanted)
        keys = {p: cache_key("steps", files[p], version=version) for p in wanted if p in files and p.endswith(".py")}
        stored = self._cache.get_many(keys.values())
        self._cut |= {path: _DECODER.decode(stored[key]) for path, key in keys.items() if key in stored}
        texts = self.snapshot.read_many(path for path, key in keys.items() if key not in stored)
        self._cut |= {path: _cut(text) for path, text in texts.items()}
        self._cache.put_many({keys[path]: msgspec.msgpack.encode(self._cut[path]) for path in texts})

    def inputs(self, reads: Iterable[str], listings: Iterable[str], has_kernels: bool = False) -> str:
        """A digest of what steers a test from outside its Python code."""
        files = self.snapshot.files
        seen = [self._packages, [files.get(path) for path in reads], [self._listed.get(one) for one in listings]]
        seen += [self._native] * has_kernels  # host code anywhere may pick another kernel
        return hashlib.sha256(msgspec.json.encode(seen)).hexdigest()[:16]

    @cached_property
    def _packages(self) -> str:
        return self._digest(matcher(_PACKAGES))

    @cached_property
    def _native(self) -> str:
        return self._digest(lambda path: path.endswith(COMPILED))

    def _digest(self, is_wanted: Callable[[str], object]) -> str:
        files = self.snapshot.files
        return hashlib.sha256(" ".join(files[path] for path in sorted(filter(is_wanted, files))).encode()).hexdigest()

    @cached_property
    def _listed(self) -> dict[str, list[str]]:
        names: dict[str, set[str]] = {}
        for path in self.snapshot.files:
            while path:
                path, name = posixpath.split(path)
                if name in (known := names.setdefault(path or ".", set())):
                    break
                known.add(name)
        return {folder: sorted(map(ascii, inside)) for folder, inside in names.items()}


class Seen(msgspec.Struct):
    """The lines of one file that a run touched."""

    lines: set[int] = set()  # they ran
    whole: set[int] = set()  # any part of their function may have run
    inspected: set[int] = set()  # their function's signature was looked at

    def add(self, other: "Seen") -> None:
        self.lines |= other.lines
        self.whole |= other.whole
        self.inspected |= other.inspected


class UseMaker:
    """Turns lines into uses. It cuts only the functions that ran, since a runner seldom has a warm cache."""

    def __init__(self, snapshot: Snapshot, *, with_definitions: bool = False) -> None:
        self._snapshot, self._with_definitions = snapshot, with_definitions
        self._sources: dict[str, Source] = {}
        self._known: dict[str, set[int]] = {}
        self._uses: dict[tuple[str, bool, frozenset[tuple[str, int]]], Use] = {}
        self.functions: dict[str, Functions | None] = {}

    def prepare(self, runs: Collection[Mapping[str, Seen]]) -> None:
        wanted: dict[str, set[int]] = {}
        for run in runs:
            for path, seen in run.items():
                wanted.setdefault(path, set()).update(seen.lines, seen.whole, seen.inspected)
        lacking = [path for path, lines in wanted.items() if path not in self._known or lines - self._known[path]]
        texts = self._snapshot.read_many(lacking)
        for path in lacking:
            self._known[path] = wanted[path] | self._known.get(path, set())
            functions = self.functions[path] = _cut(texts[path], sorted(self._known[path])) if path in texts else None
            source = self._sources.setdefault(path, Source(path, self._snapshot.files.get(path, ""), {}))
            source.functions = {name: "".join(steps.keys) for name, steps in (functions or {}).items()}

    def uses(self, run: Mapping[str, Seen], *, is_common: bool = False) -> list[Use]:
        self.prepare([run])
        return [self._use(path, run[path], is_common) for path in sorted(run)]

    def unwatched(self, run: Mapping[str, Seen]) -> list[Use]:
        """Functions that had no probes. They count as run in full, which is no proof that they ran."""
        uses = self.uses(run, is_common=True)
        return [Use(use.source, use.ran, use.unseen or tuple(use.ran), is_common=True) for use in uses]

    def unknown(self, path: str) -> Use:
        """For a file of which any part may have been used."""
        return Use(Source(path, self._snapshot.files[path], {}), {}, (WHOLE_FILE,), is_common=True)

    def _use(self, path: str, seen: Seen, is_common: bool) -> Use:
        functions = self.functions[path]
        lines, whole, inspected = sorted(seen.lines), near(sorted(seen.whole)), near(sorted(seen.inspected))
        touched, ran = near(lines), {}
        for name, steps in (functions or {}).items():
            if name == TOP or not steps.keys:
                continue
            spans = [span for span, parent in zip(steps.spans, steps.parents, strict=True) if parent < 0]
            if any(whole(*span) for span in spans):
                ran[name] = steps.everything
            elif any(touched(*span) for span in spans) and (
                found := steps.ran(lines, with_definitions=self._with_definitions)
            ):
                ran[name] = found
            elif any(inspected(*span) for span in spans):
                ran[name] = 0
        use = Use(self._sources[path], ran, () if functions else (WHOLE_FILE,), is_common)
        return self._uses.setdefault((path, is_common, frozenset(ran.items())), use)


def _cut(source: bytes, lines: list[int] | None = None) -> Functions | None:
    try:
        return cut(source) if lines is None else cut(source, near(lines))
    except (Unparsable, RecursionError):
        return None
