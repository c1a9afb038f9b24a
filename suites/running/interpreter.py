"""The Python that runs the tests, which need not be the one that runs suitegate."""

import importlib.util
import os
import shutil
import sys

from ...core.errors import InputError


def find_python(name: str | None) -> str:
    """`name`; or the activated environment's; or suitegate's own if that has pytest; or the first on PATH."""
    if name:
        if found := shutil.which(name):
            return os.path.abspath(found)  # not resolved: a virtual environment's interpreter is a link
        raise InputError(f"{name} is not a program.", "Give --python the name or path of a Python interpreter.")
    activated = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_DEFAULT_ENV", "base") != "base"
    if not activated and importlib.util.find_spec("pytest"):
        return sys.executable
    return os.path.abspath(shutil.which("python3") or shutil.which("python") or sys.executable)


def search_path(python: str, path: str) -> str:
    """PATH such that a test which starts `python3` or a console script stays in the environment of `python`."""
    folder, name = os.path.split(python)
    return path if shutil.which(name, path=path) == python else folder + os.pathsep + path
