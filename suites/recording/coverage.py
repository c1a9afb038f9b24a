"""Makes traces from the report of `coverage json --show-contexts`."""

import json
import posixpath
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

import msgspec

from ...core.errors import InputError
from ...core.files import read_within
from ...core.git.snapshot import Snapshot
from ...core.text import some
from ..project import Project
from .blocks import SILENT, TOP, Steps
from .format import ANY, Trace
from .shared_process import share
from .sources import Seen, Sources, UseMaker

MAX_MEBIBYTES = 1024
_REMEDY = "Run `pytest --cov --cov-context=test`, then `coverage json --show-contexts`."
# Code under these is compiled, and runs where coverage cannot see it.
_COMPILES = re.compile(r"jit|compile|script|kernel|prim_func|vectorize|autotune")


class _File(msgspec.Struct):
    contexts: dict[int, list[str]] = {}
    missing_lines: list[int] = []
    excluded_lines: list[int] = []


class _Report(msgspec.Struct):
    files: dict[str, _File]


def from_coverage(
    project: Project, snapshot: Snapshot, report: Path, keys: Iterable[tuple[str, str]] = ((ANY, ANY),)
) -> tuple[list[Trace], list[str]]:
    """A trace for each test file that the contexts name and each backend and suite of `keys`; and warnings."""
    files, tests = _read(report), project.registry(snapshot).tests.keys()
    sources, contexts = _Paths(snapshot.files), _Paths(tests)
    measured = {path: file for name, file in files.items() if (path := sources.find(name))}
    runs: dict[str, dict[str, Seen]] = {}
    common: dict[str, Seen] = defaultdict(Seen)
    for path, file in measured.items():
        for line, names in file.contexts.items():
            for name in names:
                test = contexts.find(name.partition("::")[0]) if "::" in name else None
                run = runs.setdefault(test, defaultdict(Seen)) if test else common
                # A fixture may be set up once, for many files.
                (run if name.endswith("|run") else common)[path].lines.add(line)
    if not runs:
        raise InputError(f"No context in {report} names a test file of {snapshot.label}.", _REMEDY)
    texts = snapshot.read_many(measured)
    _check_lines(texts, measured, f"{report} was not made at {snapshot.label}")
    maker = UseMaker(snapshot, with_definitions=True)
    maker.prepare([{path: Seen(set(range(len(texts.get(path, b"").splitlines()) + 1))) for path in measured}])
    share(runs, common, maker)
    # A module's top level runs once, in whichever test imports it first.
    for_all = maker.uses(
        {path: common[path] for path, file in measured.items() if file.contexts or not file.missing_lines},
        is_common=True,
    )
    for use in for_all:
        use.unseen = use.unseen or _unseen(maker.functions[use.source.path] or {}, measured[use.source.path])
    for_all += map(maker.unknown, _unmeasured(snapshot, measured))
    facts = {"commit": snapshot.commit, "time": time.time(), "sees_files": False}
    facts["inputs"] = Sources(snapshot, project.cache).inputs((), ())
    traces = []
    for test, run in sorted(runs.items()):
        traces += [Trace(test, *key, uses=maker.uses(run) + for_all, **facts) for key in keys]
    strangers = sorted(name for name in files if not sources.find(name))
    return traces, [f"{report} measures files that {snapshot.label} lacks: {some(strangers)}."] * bool(strangers)


def _read(report: Path) -> dict[str, _File]:
    data = read_within(report, MAX_MEBIBYTES, _REMEDY)
    try:
        return msgspec.json.decode(data.decode(json.detect_encoding(data)), type=_Report).files
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise InputError(f"{report} is not a JSON report of coverage.py: {str(error)[:200]}.", _REMEDY) from None


class _Paths:
    """A report's paths start wherever it was made, or at an installed copy."""

    def __init__(self, known: Collection[str]) -> None:
        self._known, self._named = known, defaultdict[str, list[str]](list)
        self._found: dict[str, str | None] = {}
        for path in known:
            self._named[posixpath.basename(path)].append(path)

    def find(self, name: str) -> str | None:
        if name not in self._found:
            path = posixpath.normpath(name.replace("\\", "/")).rpartition("-packages/")[2]
            alike = self._named.get(posixpath.basename(path), [])
            within = [known for known in alike if f"/{path}".endswith(f"/{known}")]
            around = [known for known in alike if known.endswith(f"/{path}")]
            self._found[name] = max(within, key=len) if within else around[0] if len(around) == 1 else None
        return self._found[name]


def _check_lines(texts: dict[str, bytes], measured: dict[str, _File], complaint: str) -> None:
    for path, text in texts.items():
        lines = text.splitlines() or [b""]
        for line in measured[path].contexts:
            if line > len(lines) or (line > 1 and not lines[line - 1].strip() and not _may_be_in_string(lines[:line])):
                problem = f"{complaint}, where {path} has no code on line {line}."
                raise InputError(problem, "Give the commit that was measured with --head.")


def _may_be_in_string(lines: list[bytes]) -> bool:
    text = b"\n".join(lines)
    return bool(text.count(b'"""') % 2 or text.count(b"'''") % 2)


def _unseen(functions: dict[str, Steps], file: _File) -> tuple[str, ...]:
    """The functions that may have run without a line to show for it."""
    excluded, found = sorted(set(file.excluded_lines) - file.contexts.keys()), set[str]()
    for name, steps in functions.items():
        is_empty = all(kind == SILENT for kind, parent in zip(steps.kinds, steps.parents, strict=True) if parent >= 0)
        if name != TOP and (is_empty or steps.ran(excluded, with_definitions=True)):
            found.add(name)
    compiled = [name for name, steps in functions.items() if _COMPILES.search(" ".join(steps.decorators))]
    for name in compiled:
        words = functions[name].words_of(functions[name].everything)
        compiled += [other for other in functions if other.rpartition(".")[2] in words and other not in compiled]
    return tuple(sorted(found.union(compiled)))


def _unmeasured(snapshot: Snapshot, measured: dict[str, _File]) -> list[str]:
    """The files of which the report says nothing, not even that they did not run."""
    # With --source it lists the files that never ran, so one that is absent was omitted. Without, it lists none.
    lists_idle = any(file.missing_lines and not file.contexts for file in measured.values())
    folders = {str(folder) for path in measured for folder in Path(path).parents}
    packages = () if lists_idle else tuple(f"{one}/" for one in folders if f"{one}/__init__.py" in snapshot.files)
    absent = [path for path in snapshot.files if path.endswith(".py") and path not in measured]
    return [path for path in absent if not path.startswith(packages)]
