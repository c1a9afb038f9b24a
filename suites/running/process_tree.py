"""A command with all the processes that it starts. It runs under `reaper.py`, so that none of them outlives it."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import IO

REAPER = Path(__file__).with_name("reaper.py")
_MARK = "SUITEGATE_REAPER"
_ROUNDS = 10  # of killing, for what was forked meanwhile


class ProcessTree:
    def __init__(self, argv: list[str], env: dict[str, str], folder: Path, output: IO[bytes]) -> None:
        self._mark = os.urandom(8).hex()
        # A session of its own keeps the terminal's Ctrl-C for the caller, which then ends its commands in order.
        self._reaper = subprocess.Popen(
            [sys.executable, "-P", REAPER],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        assert self._reaper.stdin
        with contextlib.suppress(BrokenPipeError), self._reaper.stdin as pipe:
            pipe.write(json.dumps({"argv": argv, "env": env | {_MARK: self._mark}}).encode())

    @property
    def reaper_pid(self) -> int:
        return self._reaper.pid

    def has_ended(self) -> bool:
        return self._reaper.poll() is not None

    def stop(self) -> None:
        self._reaper.terminate()

    def wait(self, seconds: float | None = None) -> int:
        """The exit status, as a shell gives it."""
        status = self._reaper.wait(seconds)
        if status >= 0:
            return status
        self._kill_orphans()
        return 128 - status

    def _kill_orphans(self) -> None:
        """The reaper was killed. Its processes are known by its session, or, if they left that, by their mark."""
        import psutil

        for _ in range(_ROUNDS):
            orphans = []
            for process in psutil.process_iter():
                with contextlib.suppress(psutil.Error, OSError):
                    ours = os.getsid(process.pid) == self._reaper.pid or process.environ().get(_MARK) == self._mark
                    if ours and process.status() != psutil.STATUS_ZOMBIE:
                        orphans += [process, *process.children(recursive=True)]
            if not orphans:
                return
            for process in orphans:
                with contextlib.suppress(psutil.Error):
                    process.kill()
            psutil.wait_procs(orphans, timeout=0.1)
