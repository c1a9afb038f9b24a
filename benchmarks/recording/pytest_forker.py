"""Reads lists of test files, one a line, and answers with pytest's exit status. Each run is a quick fork."""

import json
import os
import resource
import signal
import sys

import _pytest.config
import pytest

for plugin in _pytest.config.default_plugins:
    __import__(f"_pytest.{plugin}")

for line in sys.stdin:
    if os.fork() == 0:
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
        signal.alarm(600)
        for descriptor in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        sys.path[0] = os.getcwd()
        os._exit(pytest.main(["-xq", "--tb=no", "-p", "no:cacheprovider", *json.loads(line)]))
    print(os.wait()[1], flush=True)
