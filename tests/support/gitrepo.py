"""A real git repository for a test, and the command line run against it."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

from click.testing import CliRunner

from suitegate.service.cli import cli


class GitRepo:
    def __init__(self, path, init=True):
        self.path = Path(path)
        if init:
            self.path.mkdir(parents=True, exist_ok=True)
            self.git("init", "-q", "-b", "main")

    def git(self, *args):
        done = subprocess.run(["git", "-C", self.path, *map(str, args)], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        """Text is dedented, bytes are written as they are, and None deletes."""
        for name, content in files.items():
            target = self.path / name
            if content is None:
                target.unlink()
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            data = content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode()
            target.write_bytes(data)

    def replace(self, name, old, new):
        text = (self.path / name).read_bytes()
        assert old.encode() in text
        self.write({name: text.replace(old.encode(), new.encode())})

    def commit(self, files=None, message="Change"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def cli(self, *args, stdin=None, env=None, cwd=None):
        """`suitegate ARGS` as a real process, started in the repository."""
        return subprocess.run(
            [Path(sys.executable).with_name("suitegate"), *map(str, args)],
            cwd=cwd or self.path,
            input=stdin or "",
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, **(env or {})},
        )

    def json(self, *args, stdin=None):
        """The JSON of an analysing command, run in this process for speed."""
        arguments = [*map(str, args), "--repo", str(self.path), "--format", "json"]
        result = CliRunner().invoke(cli, arguments, input=stdin, catch_exceptions=False)
        assert result.exit_code in (0, 1), result.output
        return json.loads(result.stdout)

    def selected(self, *args):
        """The affected test files, for the working tree against main unless told otherwise."""
        return {test["path"] for test in self.json("select", *args)["tests"]}
