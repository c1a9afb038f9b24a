"""One sitting of the recorder: the folder that the tracers log to, and the way from their logs to traces."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ...core.cache import Cache
from ...core.git.repository import Repository
from ...core.git.snapshot import Snapshot
from ...core.text import some
from ..running.file_status import read_records
from ..running.jobs import INJECTED_FOLDER
from .format import Source, Trace, TraceKey, Use
from .kernels import CUDA, kernel_names, names_in
from .shared_process import share
from .sources import Sources, UseMaker
from .tracer_log import Collector, Locator

_PROBED_DAYS = 7  # for which a module that was compiled with probes is kept


class Run(NamedTuple):
    key: TraceKey
    log: Collector
    gap: str | None
    skipped: Collection[str]


class Session:
    def __init__(self, repo: Repository, root: Path, cache: Cache) -> None:
        self.repo, self.cache = repo, cache
        self.commit = repo.resolve("HEAD")
        self.snapshot = Snapshot.of(repo, None)
        self.locator = Locator(root, self.snapshot.files)
        self._scratch = tempfile.TemporaryDirectory(prefix="suitegate-record-", ignore_cleanup_errors=True)
        self.folder = Path(self._scratch.name)
        self.write_list("names", self.locator.names())

    def close(self) -> None:
        self._scratch.cleanup()

    def write_list(self, name: str, items: Sequence[str]) -> None:
        (self.folder / name).write_text("\0".join(items), "utf-8", "surrogateescape")

    def environment(self, log: str) -> dict[str, str]:
        """Starts the log of that name."""
        (self.folder / log).write_bytes(b"")
        return {"SUITEGATE_TRACE_LOG": str(self.folder / log), **self._for_probes, **self._for_kernels}

    @cached_property
    def _for_probes(self) -> dict[str, str]:
        folder = self.cache.folder.absolute() / "probed"
        with suppress(OSError):
            for entry in os.scandir(folder):
                if entry.stat().st_mtime < time.time() - _PROBED_DAYS * 86400:
                    os.unlink(entry)
        return {"SUITEGATE_TRACE_CACHE": str(folder)}

    @cached_property
    def _for_kernels(self) -> dict[str, str]:
        """Without a GPU or a C compiler no launch is seen, and CUDA sources are selected for statically."""
        compiler, library = shutil.which("cc") or shutil.which("gcc"), str(self.folder / "kernels.so")
        if not (self._cuda_files and compiler and shutil.which("nvidia-smi")) or "CUDA_INJECTION64_PATH" in os.environ:
            return {}
        source = INJECTED_FOLDER / "suitegate_kernels.c"
        command = [compiler, "-O2", "-shared", "-fPIC", "-w", "-o", library, source, "-ldl", "-lpthread"]
        if subprocess.run(command, capture_output=True).returncode:
            return {}
        return {"CUDA_INJECTION64_PATH": library, "SUITEGATE_TRACE_KERNELS": library}

    @cached_property
    def _cuda_files(self) -> list[str]:
        return [path for path in self.snapshot.files if path.endswith(CUDA)]

    @cached_property
    def _kernels(self) -> dict[str, tuple[Source, set[str]]]:
        texts = self.snapshot.read_many(self._cuda_files)
        return {path: (Source(path, self.snapshot.files[path], {}), kernel_names(text)) for path, text in texts.items()}

    def read(self, log: str) -> Collector:
        file = self.folder / log
        try:
            return Collector(self.locator, read_records(file))
        except (OSError, UnicodeError):
            return Collector(self.locator, [("lost", "its log was lost")])

    def traces(self, runs: Sequence[Run], common: Collector | None = None, *, shared: bool = False) -> list[Trace]:
        """`common` counts for every run. `shared` says that some ran in one process."""
        common = common or Collector(self.locator, ())
        maker, sources = UseMaker(self.snapshot), Sources(self.snapshot, self.cache)
        if shared:
            share({run.key[0]: run.log.seen for run in runs}, common.seen, maker)
        maker.prepare([seen for log in (common, *(run.log for run in runs)) for seen in (log.seen, log.unwatched)])
        handed = [path for path in self.snapshot.files if path in common.reads or path in common.arguments]
        for_all = [*maker.uses(common.seen, is_common=True), *map(maker.unknown, handed), *self._launches(common, True)]
        for_all += maker.unwatched(common.unwatched)
        now = Snapshot.of(self.repo, None).files
        edited = {path for path, blob in self.snapshot.files.items() if path.endswith(".py") and now.get(path) != blob}
        traces = []
        for key, log, gap, skipped in runs:
            used = log.seen.keys() | log.reads | common.seen.keys() | common.reads
            gaps = [gap, *log.gaps, *common.gaps]
            gaps += [f"{some(sorted(edited & used))} changed during the run"] if edited & used else []
            gaps += [] if key[0] in used or not key[0].endswith(".py") else ["the recorder did not see the file run"]
            reads, listings = sorted(log.reads), sorted(log.listings)
            sees_kernels = log.kernel_watch | common.kernel_watch == {"seen"}
            own = [*maker.uses(log.seen), *maker.unwatched(log.unwatched), *self._launches(log, False)]
            traces.append(
                Trace(
                    *key,
                    commit=self.commit,
                    time=time.time(),
                    gap=next(filter(None, gaps), None),
                    skipped=sorted(skipped),
                    reads=reads,
                    listings=listings,
                    arguments=sorted(log.arguments),
                    inputs=sources.inputs(reads, listings, sees_kernels),
                    sees_kernels=sees_kernels,
                    uses=own + for_all,
                )
            )
        return traces

    def _launches(self, log: Collector, is_common: bool) -> list[Use]:
        launched = names_in(log.kernels)
        found = [(source, names & launched) for source, names in self._kernels.values()] if launched else []
        return [Use(source, dict.fromkeys(names, 1), (), is_common) for source, names in found if names]
