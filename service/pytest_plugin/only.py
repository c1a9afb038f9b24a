"""`SUITEGATE_ONLY` in a pytest that has suitegate beside it. It needs neither git nor the rest of the repository."""

import os
from pathlib import Path

import pytest

from ...suites.running.injected.suitegate_coverage import lift_coverage_floor
from ...suites.running.injected.suitegate_only import ONLY, Only, listed_files


def narrow(config: pytest.Config) -> None:
    try:
        kept, barred = listed_files(os.environ[ONLY])
    except ValueError as error:
        raise pytest.UsageError(str(error)) from None
    if kept is None and not barred:
        return
    root = _root(config, [*(kept or ()), *barred])
    if kept and not any(os.path.isfile(root / path) for path in kept):
        raise pytest.UsageError(f"{ONLY} names no file that is here. Give paths from the repository's root.")
    keep, bar = ({os.path.realpath(root / path) for path in paths} for paths in (kept or (), barred))
    config.pluginmanager.register(Only(lambda path: path in bar or (kept is not None and path not in keep)))
    lift_coverage_floor(config)


def _root(config: pytest.Config, paths: list[str]) -> Path:
    """The folder at or above pytest's in which most of `paths` are files. A container may have no `.git`."""
    starts = (config.invocation_params.dir, config.rootpath)
    folders = dict.fromkeys(folder for start in starts for folder in (start, *start.parents))
    return max(folders, key=lambda up: (sum(os.path.isfile(up / path) for path in paths), os.path.exists(up / ".git")))
