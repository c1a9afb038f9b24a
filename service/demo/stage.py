"""Runs the demo's commands in the scratch repository, shows them, and checks that each does what the story says."""

import os
import re
import shlex
import subprocess
import sys
import textwrap
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import click

from ...core.cache import Cache
from ...core.git.repository import Repository
from ...core.text import printable
from .history import PullRequest
from .repository import GIT_ENVIRONMENT

Ran = tuple[Path, subprocess.CompletedProcess[str]]  # where a command ran, and what it did
_PROGRAMS = {"python": [sys.executable], "suitegate": [sys.executable, "-m", "suitegate"]}


class Surprise(Exception):
    """Something did not happen as the demo says that it does."""


class Stage:
    def __init__(self, folder: Path, commits: dict[int, str], cache: Path) -> None:
        self.folder = folder
        self.commits = commits
        self.repo = Repository.open(folder)
        self.cache = Cache(cache)
        self._early: dict[tuple[str, str], Future[Ran]] = {}
        own = {key: value for key, value in os.environ.items() if not key.startswith(("GIT_", "GITHUB_", "PYTEST_"))}
        self._environment = own | GIT_ENVIRONMENT
        self._environment |= {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
            "SUITEGATE_CACHE_DIR": str(cache),
            "OPENBLAS_NUM_THREADS": "1",  # the interpreter's products are too small to share
            "COLUMNS": "110",
        }

    def say(self, text: str) -> None:
        click.echo(textwrap.fill(text, 110, break_on_hyphens=False) + "\n")

    def commit(self, pull: PullRequest) -> str:
        return self.commits[pull.number][:10]

    def check_out(self, pull: PullRequest) -> None:
        self.git("checkout", "--quiet", "--force", "--detach", self.commit(pull))

    def git(self, *arguments: str) -> None:
        self.repo.run(*arguments, env=GIT_ENVIRONMENT)

    def write(self, path: str, text: str) -> None:
        (self.folder / path).write_text(text, "utf-8")

    def run(self, line: str, *, status: int = 0, prints: Sequence[str] = (), only: str = "") -> str:
        """Run a command that must exit with `status` and print each of `prints`. Show the lines that match `only`."""
        click.secho(f"  $ {line}", bold=True)
        early = (
            None if self.repo.run("status", "--porcelain") else self._early.pop((self.repo.resolve("HEAD"), line), None)
        )
        folder, done = early.result() if early else (self.folder, self._execute(line, self.folder))
        # A terminal's width decides where messages wrap.
        missing = [text for text in prints if text not in " ".join(done.stdout.split())]
        surprising = done.returncode != status or missing
        lines = done.stdout.replace(f"{folder.resolve()}{os.sep}", "").rstrip().splitlines()
        shown = lines if surprising or not only else dict.fromkeys(text for text in lines if re.search(only, text))
        click.echo(textwrap.indent(printable("\n".join(shown)), "    ") + "\n")
        if done.returncode != status:
            raise Surprise(f"`{line}` should exit with {status}, but exited with {done.returncode}.")
        if missing:
            raise Surprise(f"`{line}` should print `{missing[0]}`.")
        return done.stdout

    @contextmanager
    def running_ahead(self, commands: Sequence[tuple[PullRequest, str]], scratch: Path) -> Iterator[None]:
        """Meanwhile run slow commands on another core, each in a clone at its commit. `run` shows and checks them."""

        def in_clone(commit: str, line: str, folder: Path) -> Ran:
            self.git("clone", "--quiet", "--no-checkout", "--no-local", str(self.folder.resolve()), str(folder))
            Repository.open(folder).run("checkout", "--quiet", "--detach", commit, env=GIT_ENVIRONMENT)
            return folder, self._execute(line, folder)

        pool = ThreadPoolExecutor(1)
        try:
            for number, (pull, line) in enumerate(commands):
                commit = self.commits[pull.number]
                self._early[commit, line] = pool.submit(in_clone, commit, line, scratch / f"ahead{number}")
            yield
        finally:
            pool.shutdown(cancel_futures=True)

    def _execute(self, line: str, folder: Path) -> subprocess.CompletedProcess[str]:
        program, *arguments = shlex.split(line)
        return subprocess.run(
            [*_PROGRAMS.get(program, [program]), *arguments],
            cwd=folder,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="backslashreplace",
        )
