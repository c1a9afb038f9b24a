"""A job: one test file, and how to start it."""

import glob
import os
import re
import shlex
from pathlib import Path

import msgspec

from ...core.config.settings import Style
from .interpreter import search_path

INJECTED_FOLDER = Path(__file__).parent / "injected"
_OUTER_RUN = ("SUITEGATE_CASE_", "SUITEGATE_ONLY", "SUITEGATE_SORTED_TESTS")
_ID_SYNTAX = re.compile(r"\[|::")  # pytest takes no path that holds these


class Job(msgspec.Struct, frozen=True):
    path: str
    selectors: list[str] = []
    """Cases to run, as `Class::method`; none means the whole file."""
    suite: str | None = None
    backend: str | None = None
    style: Style = "pytest"
    folder: str = "."
    python_arguments: list[str] = []
    arguments: list[str] = []
    env: dict[str, str] = {}
    timeout: float | None = None
    gpus: int = 0
    seconds: float = 0.0
    defines_tests: bool = True
    has_main: bool = False

    def command(self, python: str, root: Path) -> list[str]:
        file = os.path.relpath(root / self.path, root / self.folder)
        if file.startswith(("-", "@")):
            file = f"./{file}"
        if self.style == "script":
            return [python, *self.python_arguments, file, *self.arguments]
        if syntax := _ID_SYNTAX.search(file):
            folder, name = os.path.dirname(file[: syntax.start()]) or ".", glob.escape(os.path.basename(file))
            targets = [folder, "-p", "suitegate_one_file", f"--one-file={file}"]
            targets += ["-o", f"python_files={shlex.quote(name)}"]
        else:
            targets = [f"{file}::{selector}" for selector in self.selectors] or [file]
        return [python, *self.python_arguments, "-m", "pytest", *targets, *self.arguments]

    def environment(self, python: str, root: Path, case_log: Path) -> dict[str, str]:
        # A run inside a test of an outer run must not inherit that run's selectors and logs.
        env = {name: value for name, value in os.environ.items() if not name.startswith(_OUTER_RUN)}
        env |= self.env
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(INJECTED_FOLDER), env.get("PYTHONPATH")]))
        env["PATH"] = search_path(python, env.get("PATH", os.defpath))
        env["PWD"] = os.path.normpath(root / self.folder)
        env["SUITEGATE_CASE_LOG"] = str(case_log)
        env.setdefault("PYTHONUNBUFFERED", "1")  # a file that is killed would lose its last output
        if self.style == "script" or _ID_SYNTAX.search(self.path):
            # The command line cannot hold the selectors, so the injected code applies them.
            env["SUITEGATE_CASE_SELECTORS"] = "\n".join(self.selectors)
        if self.style == "script" and self.defines_tests:
            env["SUITEGATE_CASE_SCRIPT"] = os.path.realpath(root / self.path)
        return env
