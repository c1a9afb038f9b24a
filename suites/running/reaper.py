"""A small process that stands between the runner and one test file, so that nothing the file starts outlives it.

It reads `{"argv", "env"}` from stdin. As a subreaper it adopts daemons that leave their session and lose their parent.
It is run by path and imports nothing of suitegate, which keeps it quick.
"""

import ctypes
import json
import os
import signal
import sys

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
GRACE_SECONDS = 3.0
CANNOT_START = 127


class Stop(Exception):
    """The runner asked for the end, or died."""


def main() -> int:
    job = json.load(sys.stdin)
    try:
        signal.signal(signal.SIGTERM, _raise_stop)
        _adopt_orphans()
        status = _wait_for(_spawn(job["argv"], job["env"]))
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    except Stop:
        status = 128 + signal.SIGTERM
    except OSError as error:
        print(f"cannot start {job['argv'][0]}: {error.strerror}", file=sys.stderr)
        status = CANNOT_START
    if _has_children():
        _end_descendants()
    return status


def _raise_stop(number: int, frame: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise Stop


def _adopt_orphans() -> None:
    if sys.platform == "linux":
        prctl = ctypes.CDLL(None).prctl
        prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        prctl(PR_SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)


def _spawn(argv: list[str], env: dict[str, str]) -> int:
    # Its own group: tests that signal their whole group must not hit the reaper.
    return os.posix_spawnp(argv[0], argv, env, setpgroup=0, setsigdef=(signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT))


def _wait_for(child: int) -> int:
    while True:
        ended, status = os.wait()  # reaps adopted orphans too
        if ended == child:
            if sys.platform != "linux":
                _kill_group(child)
            code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else 128 - code


def _kill_group(group: int) -> None:
    try:
        os.killpg(group, signal.SIGKILL)
    except OSError:
        return  # nothing was left


def _has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _end_descendants() -> None:
    """Ask first, so that servers free their GPUs and shared memory; repeat for what was forked meanwhile."""
    import contextlib

    import psutil

    for number in (signal.SIGTERM, *[signal.SIGKILL] * 10):
        descendants = psutil.Process().children(recursive=True)
        if not descendants:
            return
        for process in descendants:
            with contextlib.suppress(psutil.Error):
                process.send_signal(number)
        # A dead grandchild stays a zombie until it has been adopted and reaped, so poll in short steps.
        for _ in range(int(GRACE_SECONDS / 0.1)):
            descendants = psutil.wait_procs(descendants, timeout=0.1)[1]


if __name__ == "__main__":
    sys.exit(main())
