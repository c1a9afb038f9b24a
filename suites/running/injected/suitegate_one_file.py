"""A pytest plugin that collects one file of a folder, for a path that pytest would read as a test's id."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pytest


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--one-file", help="Collect only this file.")


@pytest.hookimpl(tryfirst=True)
def pytest_ignore_collect(collection_path: Path, config: Any) -> bool:
    file = config.invocation_params.dir / config.getoption("one_file")
    return not file.resolve().is_relative_to(collection_path.resolve())
