"""The facts of every file of a snapshot: from the cache, or parsed in a pool of processes."""

import gc
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from ...core.cache import Cache
from ...core.git.snapshot import SUBMODULE, SYMLINK, UNREADABLE, Snapshot
from ...core.progress import Progress
from ..processes import start_worker, usable_cores
from ..version import source_version
from .records import FileFacts
from .symbols import python_facts, unreadable
from .text import read_as, text_facts

_FILES_PER_TASK = 40
_FILES_PER_READ = 8000  # bounds the source held in memory
_WORTH_A_POOL = 2_000_000  # bytes
_DEPGRAPH = Path(__file__).parents[1]
Task = list[tuple[str, str, bytes | None]]  # cache key, suffix, source


class FactsOnDemand(Mapping[str, FileFacts]):
    """The facts of a snapshot's Python files, for a reader that needs only a few."""

    def __init__(self, snapshot: Snapshot, cache: Cache) -> None:
        self._snapshot, self._cache = snapshot, cache
        self._known: dict[str, FileFacts] = {}

    def __getitem__(self, path: str) -> FileFacts:
        if path not in self._known:
            stored = self._cache.get(f"facts:{_version()}:{self._snapshot.files[path]}.py")
            source = None if stored else self._snapshot.read_many([path]).get(path)
            self._known[path] = msgspec.msgpack.decode(stored, type=FileFacts) if stored else _facts(".py", source)
        return self._known[path]

    def __contains__(self, path: object) -> bool:
        return isinstance(path, str) and path.endswith(".py") and path in self._snapshot.files

    def __iter__(self) -> Iterator[str]:
        return (path for path in self._snapshot.files if path.endswith(".py"))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _version() -> str:
    return source_version(
        *(_DEPGRAPH / name for name in ("facts", "python", "paths.py", "libraries.py", "libraries.toml"))
    )


def decode_facts(encoded: dict[str, bytes]) -> dict[str, FileFacts]:
    decode = msgspec.msgpack.Decoder(FileFacts).decode
    return {path: decode(data) for path, data in encoded.items()}


def encoded_facts(snapshot: Snapshot, cache: Cache, progress: Progress) -> dict[str, bytes]:
    version = _version()
    plain = (path for path in sorted(snapshot.files) if snapshot.modes.get(path) not in (SYMLINK, SUBMODULE))
    suffixes = {path: suffix for path in plain if (suffix := read_as(path))}
    keys = {path: f"facts:{version}:{snapshot.files[path]}{suffix}" for path, suffix in suffixes.items()}
    encoded = cache.get_many(set(keys.values()))
    missing = list({key: path for path, key in keys.items() if key not in encoded}.values())
    with progress("Indexing", len(missing)) as advance:
        for start in range(0, len(missing), _FILES_PER_READ):
            paths = missing[start : start + _FILES_PER_READ]
            sources = snapshot.read_many(paths)
            fresh: dict[str, bytes] = {}
            for done in _extract_all([(keys[path], suffixes[path], sources.get(path)) for path in paths]):
                fresh |= done
                advance(len(done))
            cache.put_many({keys[path]: fresh[keys[path]] for path in sources})  # an absent blob may yet be fetched
            encoded |= fresh
    return {path: encoded[key] for path, key in keys.items()}


def _extract_all(work: Task) -> Iterator[dict[str, bytes]]:
    tasks = [work[start : start + _FILES_PER_TASK] for start in range(0, len(work), _FILES_PER_TASK)]
    cores = usable_cores()
    if cores < 2 or sum(len(source or b"") for _, _, source in work) < _WORTH_A_POOL:
        yield from map(_extract, tasks)
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    with ProcessPoolExecutor(min(cores, 16), get_context("fork"), start_worker, (os.getpid(),)) as pool:
        try:
            yield from pool.map(_extract, tasks)
        finally:
            pool.shutdown(cancel_futures=True)


def _extract(task: Task) -> dict[str, bytes]:
    encoded = {key: _encode(_facts(suffix, source)) for key, suffix, source in task}
    gc.collect(0)  # the collector is off; this frees the few cycles that the task left
    return encoded


def _encode(facts: FileFacts) -> bytes:
    try:
        return msgspec.msgpack.encode(facts)
    except UnicodeEncodeError:
        return msgspec.msgpack.encode(unreadable("a name in it is not valid Unicode"))


def _facts(suffix: str, source: bytes | None) -> FileFacts:
    if suffix != ".py":
        return text_facts(suffix, source or b"")
    return unreadable(f"it {UNREADABLE}") if source is None else python_facts(source)
