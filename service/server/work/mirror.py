"""A worker's bare copy of one repository. It names no remote, so no address or token is ever written into it."""

import shutil
import time
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from ....core.git.repository import Repository
from ..storage.locks import file_lock

_SETTINGS = {"gc.cruftPacks": "true", "http.lowSpeedLimit": "1000", "http.lowSpeedTime": "120"}
_ABANDONED_AFTER = 3600  # seconds; longer than any job


class Mirror:
    def __init__(self, data: Path, repository: str) -> None:
        self._locks = data / "mirrors.lock"
        self._folder = data / "mirrors" / f"{repository}.git"

    def lock(self, subject: str) -> AbstractContextManager[object]:
        return file_lock(self._locks, f"{subject} of {self._folder}")

    def open(self) -> Repository:
        with self.lock("creation"):
            if not self._folder.exists():
                self._create()
        return Repository(self._folder, None)

    def is_empty(self) -> bool:
        return not any(self._folder.glob("objects/pack/pack-*.idx"))

    def _create(self) -> None:
        unfinished = self._folder.with_suffix(".new")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        repo = Repository(unfinished, None)
        repo.run("init", "--quiet", "--bare", "--template=", "--object-format=sha1")  # as GitHub has
        for name, value in _SETTINGS.items():
            repo.run("config", name, value)
        unfinished.rename(self._folder)

    def tidy(self) -> None:
        """Remove what a killed git left: a lock would keep a branch from ever moving again."""
        for pattern in ("*.lock", "refs/**/*.lock", "reftable/*.lock", "objects/pack/tmp_*", "objects/pack/*.keep"):
            for path in self._folder.glob(pattern):
                with suppress(FileNotFoundError):  # another job's git has just let go of it
                    if path.stat().st_mtime < time.time() - _ABANDONED_AFTER:
                        path.unlink()
