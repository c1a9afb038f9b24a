"""`pytest --affected`. pytest imports this module on every start, so the analysis is imported only when asked for."""

from __future__ import annotations  # pytest 6 lacks these types, and must still start

import os
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("suitegate")
    group.addoption(
        "--affected", action="store_true", help="Run only the tests that your changes affect, likely failures first."
    )
    group.addoption(
        "--affected-base", metavar="REV", help="As --affected, comparing with REV in place of the default branch."
    )
    group.addoption(
        "--affected-recording",
        action="append",
        default=[],
        metavar="PATH",
        help="Narrow --affected with a file or folder from `suitegate record`.",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    options: Any = early_config.known_args_namespace
    if (options.affected or options.affected_base) and not options.help and hasattr(pytest, "version_tuple"):
        from ...core.requirements import unmet_requirement

        if problem := unmet_requirement():
            raise pytest.UsageError(f"--affected: {problem}")
        from .recording import start

        start(early_config, early_config.rootpath)


def pytest_configure(config: pytest.Config) -> None:
    options: Any = config.option
    if os.environ.get("SUITEGATE_ONLY") and not options.help and hasattr(pytest, "version_tuple"):
        from .only import narrow

        narrow(config)
    if (options.affected or options.affected_base) and not options.help:
        if not hasattr(pytest, "version_tuple"):
            raise pytest.UsageError("--affected needs pytest 7 or newer.")
        from .recording import paused
        from .selection import Selection

        with paused(config):
            selection = Selection.of(config)
        config.pluginmanager.register(selection, "suitegate-selection")
