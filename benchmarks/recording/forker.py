"""Reads lists of test files, one a line, and answers with a status that is 0 if they pass. Each run is a quick fork.

They run under pytest; with the argument `scripts`, as programs.
"""

import json
import os
import resource
import runpy
import signal
import socket  # noqa: F401  loaded once, for every fork
import subprocess  # noqa: F401
import sys

AS_SCRIPTS = sys.argv[1:] == ["scripts"]


def run(files: list[str]) -> int:
    if not AS_SCRIPTS:
        sys.path[0] = os.getcwd()
        return sys.modules["pytest"].main(["-xq", "--tb=no", "-p", "no:cacheprovider", *files])
    (script,) = sys.argv[:] = files
    sys.path[0] = os.path.abspath(os.path.dirname(script))
    runpy.run_path(script, run_name="__main__")
    return 0


if AS_SCRIPTS:
    __import__("pkgutil")  # as run_path would in each fork
else:
    import _pytest.config

    for module in ("pytest", *(f"_pytest.{plugin}" for plugin in _pytest.config.default_plugins)):
        __import__(module)

for line in sys.stdin:
    if os.fork() == 0:
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
        signal.alarm(600)
        for descriptor in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        os._exit(run(json.loads(line)))
    print(os.wait()[1], flush=True)
