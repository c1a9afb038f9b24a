"""Starts the case reporter and the recorder in every Python process of a test file.

The runner puts this folder on PYTHONPATH.
The tests' interpreter need not have suitegate, or be as new: this folder uses the standard library of Python 3.9.
"""

import os
import sys


def _start_probes() -> None:
    if "SUITEGATE_SORTED_TESTS" in os.environ:
        import suitegate_only

        suitegate_only.start()
    if "SUITEGATE_TRACE_LOG" in os.environ:
        import suitegate_tracer

        suitegate_tracer.start(os.environ["SUITEGATE_TRACE_LOG"])
    if "SUITEGATE_CASE_LOG" in os.environ:
        import suitegate_cases

        suitegate_cases.start()


def _run_shadowed_module() -> None:
    """Give the environment's own sitecustomize its turn."""
    here = os.path.dirname(__file__)
    position = sys.path.index(here)
    sys.path.remove(here)
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    finally:
        sys.modules.setdefault(__name__, ours)
        sys.path.insert(position, here)  # tests may build a child's PYTHONPATH from sys.path


_start_probes()
_run_shadowed_module()  # site ignores the ImportError that says there is none
